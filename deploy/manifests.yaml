# Generated from deploy/chart by `make manifests`. Do not edit.
---
# Source: graceguard/templates/deployment.yaml
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: graceguard
  labels:
    app.kubernetes.io/name: graceguard
    app.kubernetes.io/component: webhook
# The highest priority below the system classes, which GKE reserves for system namespaces.
value: 1000000000
# The webhook's pods are scheduled first, but an install or an upgrade evicts no other pod.
preemptionPolicy: Never
description: The graceguard webhook starts before the pods that it admits.
---
# Source: graceguard/templates/deployment.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: graceguard
  namespace: graceguard-system
  labels:
    app.kubernetes.io/name: graceguard
    app.kubernetes.io/component: webhook
spec:
  maxUnavailable: 1
  # A broken webhook must not hold up a node drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: graceguard
      app.kubernetes.io/component: webhook
---
# Source: graceguard/templates/observe-rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: graceguard-observe
  namespace: graceguard-system
  labels:
    app.kubernetes.io/name: graceguard
    app.kubernetes.io/component: observe
---
# Source: graceguard/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: graceguard
  namespace: graceguard-system
  labels:
    app.kubernetes.io/name: graceguard
    app.kubernetes.io/component: webhook
---
# Source: graceguard/templates/certificate.yaml
# The webhook fills this in. It is listed so that an uninstall removes it.
apiVersion: v1
kind: Secret
metadata:
  name: graceguard-ca
  namespace: graceguard-system
  labels:
    app.kubernetes.io/name: graceguard
    app.kubernetes.io/component: webhook
---
# Source: graceguard/templates/crds/graceguard.io_drainprofiles.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/component: crd
    app.kubernetes.io/name: graceguard
  name: drainprofiles.graceguard.io
spec:
  group: graceguard.io
  names:
    kind: DrainProfile
    listKind: DrainProfileList
    plural: drainprofiles
    singular: drainprofile
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - description: Drains in the window
      jsonPath: .status.samples
      name: Samples
      type: integer
    - description: Measured drain in seconds
      jsonPath: .status.drainP99Seconds
      name: P99
      type: number
    - description: Declared drain in seconds
      jsonPath: .status.declaredDrainSeconds
      name: Declared
      type: number
    - description: Pods killed at the deadline
      jsonPath: .status.killed
      name: Kills
      type: integer
    - description: Seconds from the signal to the latest kill
      jsonPath: .status.idleSeconds
      name: Idle
      type: number
    - jsonPath: .status.verdict
      name: Verdict
      type: string
    - jsonPath: .status.rollouts[-1].outcome
      name: Last-Rollout
      type: string
    - description: Requests that the last rollout surely lost
      jsonPath: .status.rollouts[-1].lostRequests
      name: Lost
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.hookFailed
      name: Hook-Failed
      priority: 1
      type: integer
    - jsonPath: .status.invalid
      name: Invalid
      priority: 1
      type: integer
    - description: Measured deregistration delay in seconds
      jsonPath: .status.delaySeconds
      name: Delay
      priority: 1
      type: number
    - jsonPath: .status.delaySamples
      name: Delay-Samples
      priority: 1
      type: integer
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: DrainProfile holds what graceguard observe has measured of one
          workload's terminations.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: DrainProfileSpec says which workload was measured.
            properties:
              workload:
                description: WorkloadReference names a workload in the profile's namespace.
                properties:
                  kind:
                    minLength: 1
                    type: string
                  name:
                    minLength: 1
                    type: string
                  uid:
                    description: |-
                      UID, if set, keeps a later workload of the same name from getting this profile. The owner reference
                      cannot do that, since a delete with the orphan policy removes it.
                    type: string
                required:
                - kind
                - name
                type: object
            required:
            - workload
            type: object
          status:
            description: |-
              DrainProfileStatus holds the measurements. Its counts run from the creation of the profile. One pod can count
              as drained, killed and hookFailed at once: its apps can drain while a sidecar is killed.
            properties:
              counted:
                description: |-
                  Counted lists the pods that the latest writes counted, so that a retried write or a new leader does not
                  count them again.
                items:
                  description: CountedBatch names the pods that one write counted,
                    by the last characters of their UIDs.
                  properties:
                    pods:
                      items:
                        type: string
                      type: array
                    time:
                      format: date-time
                      type: string
                  type: object
                type: array
              declaredDrainSeconds:
                description: DeclaredDrainSeconds is the longest drain-p99 that an
                  app container declares.
                minimum: 0
                type: number
              delayFloorSeconds:
                description: |-
                  DelayFloorSeconds is set until there are 5 samples since the profile was made, or since the last lower bound.
                  Meanwhile, dereg-delay: auto takes the delay from the next source, and raises it to at least this.
                minimum: 0
                type: number
              delayHeldSeconds:
                description: 'DelayHeldSeconds is how far the delay has been allowed
                  to fall so far. dereg-delay: auto takes no less.'
                minimum: 0
                type: number
              delaySamples:
                description: DelaySamples is the number of entries in delays that
                  are samples.
                minimum: 0
                type: integer
              delaySeconds:
                description: 'DelaySeconds is the measured deregistration delay: the
                  largest of the entries in delays.'
                minimum: 0
                type: number
              delays:
                description: Delays has the last 20 samples of the deregistration
                  delay and the other entries among them, oldest first.
                items:
                  description: Delay is what a witness saw in one terminating pod.
                  properties:
                    lowerBound:
                      description: LowerBound says that requests were still arriving
                        when the app stopped, so the real delay may be longer.
                      type: boolean
                    raiseOnly:
                      description: RaiseOnly says that the pod was not ready or had
                        little traffic, so that the entry is no sample.
                      type: boolean
                    seconds:
                      description: Seconds is the time from the start of the termination
                        to the last request.
                      minimum: 0
                      type: number
                    thinSeconds:
                      description: |-
                        ThinSeconds is the time of the last arrival that probes do not explain. It may be a slow load balancer's or a scrape,
                        so it keeps the delay from falling below it, and never raises it.
                      minimum: 0
                      type: number
                  type: object
                type: array
              drainP99Seconds:
                description: DrainP99Seconds is the 99th percentile of the slowest
                  container of each sample, rounded up.
                minimum: 0
                type: number
              drained:
                description: Drained counts the pods whose app containers all exited
                  by themselves.
                minimum: 0
                type: integer
              drains:
                description: |-
                  Drains has an entry for each of the last 100 drained pods, oldest first. An entry gives the seconds
                  that each app container took to exit after the stop signal.
                items:
                  additionalProperties:
                    description: Seconds is a length of time.
                    minimum: 0
                    type: number
                  type: object
                type: array
              hookFailed:
                description: HookFailed counts the pods in which a preStop hook failed
                  or was cut short.
                minimum: 0
                type: integer
              idleSeconds:
                description: IdleSeconds is the time from the stop signal to SIGKILL,
                  for the latest killed pod in recent.
                minimum: 0
                type: number
              invalid:
                description: Invalid counts the pods whose termination could not be
                  measured.
                minimum: 0
                type: integer
              killed:
                description: Killed counts the pods in which a container was killed
                  at the end of the grace period.
                minimum: 0
                type: integer
              rates:
                description: Rates has the requests a second that each of the last
                  20 witnessed pods served before its deletion.
                items:
                  type: number
                type: array
              recent:
                description: Recent describes the last 10 valid and the last 5 invalid
                  terminations, oldest first.
                items:
                  description: Termination is how one pod ended.
                  properties:
                    containers:
                      items:
                        description: ContainerTermination is how one container ended.
                        properties:
                          drainSeconds:
                            description: DrainSeconds is the time from the stop signal
                              to the container's exit.
                            type: number
                          holdSeconds:
                            description: HoldSeconds is the time from the start of
                              the termination to the stop signal.
                            type: number
                          idleSeconds:
                            description: IdleSeconds is the time from the stop signal
                              to SIGKILL.
                            type: number
                          name:
                            type: string
                          outcome:
                            type: string
                          reason:
                            type: string
                        type: object
                      type: array
                    graceSeconds:
                      type: number
                    outcome:
                      description: Outcome is drained, killed, hook-failed or invalid.
                      type: string
                    pod:
                      type: string
                    reason:
                      type: string
                    time:
                      format: date-time
                      type: string
                  type: object
                type: array
              rollouts:
                description: Rollouts sums up the last 10 rollouts, oldest first.
                  Those without a fault are dropped first, but never the newest.
                items:
                  description: Rollout sums up the terminations of one rollout. Those
                    outside a rollout, as in a node's drain, are grouped by time.
                  properties:
                    causes:
                      additionalProperties:
                        type: integer
                      description: 'Causes has the lost requests by cause: refused,
                        cut or reset. A cause with 0 put requests at risk.'
                      type: object
                    delaySeconds:
                      description: DelaySeconds is the longest deregistration delay
                        that was in force during the rollout, which can at most halve
                        it.
                      type: number
                    end:
                      description: End is when the last pod had ended.
                      format: date-time
                      type: string
                    hookFailed:
                      description: HookFailed counts the pods whose preStop hook failed
                        or was cut short.
                      type: integer
                    killed:
                      description: Killed counts the pods with a container that was
                        killed at the deadline.
                      type: integer
                    lostRequests:
                      description: LostRequests is a lower bound.
                      type: integer
                    neededHoldSeconds:
                      description: NeededHoldSeconds is the hold to try, if a pod
                        refused requests that another pod could have taken.
                      type: number
                    noOtherPod:
                      description: NoOtherPod says that a pod refused requests while
                        no other was ready.
                      type: boolean
                    outcome:
                      description: |-
                        Outcome is the worst among the pods: lost, killed, at-risk, unknown or clean.
                        It is unknown only if no pod was witnessed.
                      type: string
                    pods:
                      description: Pods counts the pods that ended.
                      type: integer
                    reason:
                      description: Reason says why the outcome is unknown.
                      type: string
                    revision:
                      description: |-
                        Revision is the workload's revision that replaced the pods. It is empty outside a rollout.
                        An Argo Rollout's abort adds -aborted to it, and its restart adds -restart and the time.
                      type: string
                    start:
                      description: Start is when the first pod was deleted.
                      format: date-time
                      type: string
                    timelines:
                      description: 'Timelines has the worst pods first: up to 20 in
                        the newest rollout, and 5 in the others.'
                      items:
                        description: Timeline is one pod's end. Its seconds count
                          from the start.
                        properties:
                          exitSeconds:
                            description: ExitSeconds is when the last container ended.
                              It is 0 if that is not known.
                            type: number
                          holdSeconds:
                            description: HoldSeconds is when the first app got its
                              stop signal.
                            type: number
                          killed:
                            description: Killed says that SIGKILL ended a container
                              at the deadline.
                            type: boolean
                          losses:
                            items:
                              description: Loss is what one cause did in one pod,
                                and when.
                              properties:
                                cause:
                                  description: Cause is refused, cut or reset.
                                  type: string
                                firstSeconds:
                                  type: number
                                lastSeconds:
                                  type: number
                                requests:
                                  description: Requests is a lower bound. With 0,
                                    requests were at risk.
                                  type: integer
                              type: object
                            type: array
                          outcome:
                            description: Outcome says what a termination or a rollout
                              did to requests.
                            type: string
                          pod:
                            type: string
                          start:
                            format: date-time
                            type: string
                        type: object
                      type: array
                    witnessed:
                      description: Witnessed counts the pods whose losses a witness
                        could judge.
                      type: integer
                    witnessedKills:
                      description: WitnessedKills counts the pods that were killed
                        or whose hook failed, and whose witness saw no loss.
                      type: integer
                  type: object
                type: array
              samples:
                description: Samples is the number of entries in drains.
                minimum: 0
                type: integer
              verdict:
                description: Verdict is lost, hook-failed, killed, drain-exceeded,
                  learning or ok.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
# Source: graceguard/templates/crds/graceguard.io_shutdownpolicies.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/component: crd
    app.kubernetes.io/name: graceguard
  name: shutdownpolicies.graceguard.io
spec:
  group: graceguard.io
  names:
    kind: ShutdownPolicy
    listKind: ShutdownPolicyList
    plural: shutdownpolicies
    singular: shutdownpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.priority
      name: Priority
      type: integer
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .spec.expires
      name: Expires
      type: string
    - jsonPath: .spec.match
      name: Matches
      type: string
    - jsonPath: .spec.values
      name: Values
      priority: 1
      type: string
    - jsonPath: .spec.reason
      name: Reason
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ShutdownPolicy sets graceguard's values for the managed pods that it matches. It comes after a pod's and a
          workload's annotations, and before the namespace's. It opts no pod in.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: ShutdownPolicySpec says which pods get which values, and
              until when.
            properties:
              expires:
                description: Expires is the time from which the policy is ignored,
                  such as 2027-03-01T00:00:00Z.
                format: date-time
                type: string
              match:
                description: Match selects pods. All its conditions must hold, and
                  it needs at least one. Leave it out to match every managed pod.
                nullable: true
                properties:
                  gatewayClasses:
                    description: GatewayClasses matches a pod behind an HTTPRoute
                      or GRPCRoute whose Gateway has one of these classes.
                    items:
                      type: string
                    minItems: 1
                    nullable: true
                    type: array
                  ingressClasses:
                    description: IngressClasses matches a pod behind an Ingress of
                      one of these classes.
                    items:
                      type: string
                    minItems: 1
                    nullable: true
                    type: array
                  namespaceSelector:
                    description: NamespaceSelector matches the labels of the pod's
                      namespace. A policy needs it to loosen a strict namespace.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: MatchExpressions are requirements that must all
                          hold.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              type: string
                            operator:
                              description: |-
                                operator represents a key's relationship to a set of values.
                                Valid operators are In, NotIn, Exists and DoesNotExist.
                              type: string
                            values:
                              description: |-
                                values is an array of string values. If the operator is In or NotIn,
                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                the values array must be empty. This array is replaced during a strategic
                                merge patch.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        nullable: true
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: MatchLabels are labels that must all be present,
                          with these values.
                        nullable: true
                        type: object
                        x-kubernetes-validations:
                        - message: a label has no value
                          rule: self.all(key, dyn(self[key]) != null)
                    type: object
                    x-kubernetes-map-type: atomic
                    x-kubernetes-preserve-unknown-fields: true
                    x-kubernetes-validations:
                    - message: a field is unknown or has no value; the fields are
                        matchLabels and matchExpressions
                      rule: size(dyn(self)) == [has(self.matchLabels), has(self.matchExpressions)].filter(set,
                        set).size()
                    - message: an empty selector would match everything; give it a
                        label with a value, or leave it out
                      optionalOldSelf: true
                      rule: size(self.?matchLabels.orValue({})) + size(self.?matchExpressions.orValue([]))
                        > 0 || oldSelf.hasValue() && size(oldSelf.value().?matchLabels.orValue({}))
                        + size(oldSelf.value().?matchExpressions.orValue([])) == 0
                  podSelector:
                    description: PodSelector matches the labels of the pod or pod
                      template.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: MatchExpressions are requirements that must all
                          hold.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              type: string
                            operator:
                              description: |-
                                operator represents a key's relationship to a set of values.
                                Valid operators are In, NotIn, Exists and DoesNotExist.
                              type: string
                            values:
                              description: |-
                                values is an array of string values. If the operator is In or NotIn,
                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                the values array must be empty. This array is replaced during a strategic
                                merge patch.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        nullable: true
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: MatchLabels are labels that must all be present,
                          with these values.
                        nullable: true
                        type: object
                        x-kubernetes-validations:
                        - message: a label has no value
                          rule: self.all(key, dyn(self[key]) != null)
                    type: object
                    x-kubernetes-map-type: atomic
                    x-kubernetes-preserve-unknown-fields: true
                    x-kubernetes-validations:
                    - message: a field is unknown or has no value; the fields are
                        matchLabels and matchExpressions
                      rule: size(dyn(self)) == [has(self.matchLabels), has(self.matchExpressions)].filter(set,
                        set).size()
                    - message: an empty selector would match everything; give it a
                        label with a value, or leave it out
                      optionalOldSelf: true
                      rule: size(self.?matchLabels.orValue({})) + size(self.?matchExpressions.orValue([]))
                        > 0 || oldSelf.hasValue() && size(oldSelf.value().?matchLabels.orValue({}))
                        + size(oldSelf.value().?matchExpressions.orValue([])) == 0
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: a field is unknown or has no value; the fields are namespaceSelector,
                    podSelector, ingressClasses and gatewayClasses
                  rule: size(dyn(self)) == [has(self.namespaceSelector), has(self.podSelector),
                    has(self.ingressClasses), has(self.gatewayClasses)].filter(set,
                    set).size()
                - message: give at least one condition; to match every pod, leave
                    match out
                  optionalOldSelf: true
                  rule: size(dyn(self)) > 0 || oldSelf.hasValue() && size(dyn(oldSelf.value()))
                    == 0
              priority:
                description: Priority decides between policies that set the same key.
                  The higher one wins, and then the name that sorts first.
                format: int32
                type: integer
              reason:
                description: Reason tells other people why the policy exists.
                type: string
              values:
                description: Values are written like the defaults in the config file.
                properties:
                  buffer:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Buffer is added to the sleep and the drain, to give
                      the grace period.
                    pattern: (?i)^ *([0-9]*[.]?[0-9]+|([0-9]*[.]?[0-9]+ *(ms|s|m|h)
                      *)+|pt([0-9]*[.]?[0-9]+[hms])+) *$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a duration from 0 to 1h, such as 30, 30s or 1m30s
                      rule: 'type(self) == int ? self >= 0 && self <= 3600 : self.matches(''^[0-9.]+$'')
                        ? double(self) <= 3600.0 : !self.matches(''^([0-9.]+[hms]+)+$'')
                        || duration(self) <= duration(''1h'')'
                  deregDelay:
                    anyOf:
                    - type: integer
                    - type: string
                    description: DeregDelay is how long the load balancer keeps sending
                      requests to a terminating pod, or auto.
                    pattern: (?i)^ *(auto|[0-9]*[.]?[0-9]+|([0-9]*[.]?[0-9]+ *(ms|s|m|h)
                      *)+|pt([0-9]*[.]?[0-9]+[hms])+) *$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a duration from 0 to 1h, such as 30, 30s or 1m30s
                      rule: 'type(self) == int ? self >= 0 && self <= 3600 : self.matches(''^[0-9.]+$'')
                        ? double(self) <= 3600.0 : !self.matches(''^([0-9.]+[hms]+)+$'')
                        || duration(self) <= duration(''1h'')'
                  drainP99:
                    anyOf:
                    - type: integer
                    - type: string
                    description: 'DrainP99 is how long the app takes to exit after
                      the stop signal, or auto. It can name containers: "12s, worker=40s".'
                    pattern: (?i)^ *((([a-z0-9-]+ *= *)?(auto|[0-9]*[.]?[0-9]+|([0-9]*[.]?[0-9]+
                      *(ms|s|m|h) *)+|pt([0-9]*[.]?[0-9]+[hms])+)\s*(,\s*|$))+) *$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a duration from 0 to 24h, such as 30, 30s or
                        1m30s
                      rule: 'type(self) == int ? self >= 0 && self <= 86400 : self.matches(''^[0-9.]+$'')
                        ? double(self) <= 86400.0 : !self.matches(''^([0-9.]+[hms]+)+$'')
                        || duration(self) <= duration(''24h'')'
                  ignore:
                    description: Ignore lists the rules whose warnings are silenced.
                      An empty list overrides the weaker sources.
                    items:
                      pattern: ^[A-Za-z0-9-]+$
                      type: string
                    type: array
                  margin:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Margin is added to the delay, to give the length
                      of the preStop sleep.
                    pattern: (?i)^ *([0-9]*[.]?[0-9]+|([0-9]*[.]?[0-9]+ *(ms|s|m|h)
                      *)+|pt([0-9]*[.]?[0-9]+[hms])+) *$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a duration from 0 to 1h, such as 30, 30s or 1m30s
                      rule: 'type(self) == int ? self >= 0 && self <= 3600 : self.matches(''^[0-9.]+$'')
                        ? double(self) <= 3600.0 : !self.matches(''^([0-9.]+[hms]+)+$'')
                        || duration(self) <= duration(''1h'')'
                  mode:
                    description: Mode cannot be strict, which only a namespace's label
                      sets.
                    enum:
                    - disabled
                    - audit
                    - repair
                    - enforce
                    type: string
                  sidecars:
                    description: Sidecars names the containers that must outlive the
                      app. An empty list overrides the weaker sources.
                    items:
                      pattern: ^[A-Za-z0-9-]+$
                      type: string
                    type: array
                  traffic:
                    description: Traffic says whether the pods get requests, and so
                      need a hold.
                    enum:
                    - auto
                    - served
                    - none
                    type: string
                  witness:
                    description: 'Witness says when pods get the witness, which counts
                      lost requests: auto is only for a deregDelay of auto.'
                    enum:
                    - auto
                    - always
                    type: string
                type: object
            required:
            - values
            type: object
            x-kubernetes-preserve-unknown-fields: true
            x-kubernetes-validations:
            - message: a field is unknown, or match has no value; the fields are match,
                values, priority, expires and reason
              rule: size(dyn(self)) == [has(self.priority), has(self.match), has(self.values),
                has(self.expires), has(self.reason)].filter(set, set).size()
          status:
            description: ShutdownPolicyStatus is written by graceguard observe. The
              webhook does not depend on it.
            properties:
              message:
                description: Message says why the policy is not active, or what to
                  correct in an active one.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              state:
                description: State is Active, Expired or Invalid. Only an active policy
                  has an effect.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
# Source: graceguard/templates/observe-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: graceguard-observe
  labels:
    app.kubernetes.io/name: graceguard
    app.kubernetes.io/component: observe
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  # To read the kubelets' events, and write its own.
  - {apiGroups: [""], resources: [events], verbs: [watch, create]}
  # Delete is for the profile of a workload that was replaced by one of the same name.
  - {apiGroups: [graceguard.io], resources: [drainprofiles], verbs: [create, delete]}
  - {apiGroups: [graceguard.io], resources: [drainprofiles/status], verbs: [update]}
  - {apiGroups: [graceguard.io], resources: [shutdownpolicies/status], verbs: [patch]}
  # It judges a pod from the same inputs as the webhook.
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
  - {apiGroups: ["apps"], resources: [deployments, statefulsets, daemonsets, replicasets], verbs: [get, list, watch]}
  - {apiGroups: ["argoproj.io"], resources: [rollouts], verbs: [get, list, watch]}
  - {apiGroups: ["batch"], resources: [jobs, cronjobs], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [services], verbs: [list, watch]}
  - {apiGroups: ["admissionregistration.k8s.io"], resources: [mutatingwebhookconfigurations], verbs: [list, watch]}
  - {apiGroups: ["cloud.google.com"], resources: [backendconfigs], verbs: [list, watch]}
  - {apiGroups: ["eks.amazonaws.com"], resources: [targetgroupbindings], verbs: [list, watch]}
  - {apiGroups: ["elbv2.k8s.aws"], resources: [ingressclassparams, targetgroupbindings], verbs: [list, watch]}
  - {apiGroups: ["gateway.k8s.aws"], resources: [targetgroupconfigurations, loadbalancerconfigurations], verbs: [list, watch]}
  - {apiGroups: ["gateway.networking.k8s.io"], resources: [httproutes, grpcroutes, tcproutes, udproutes, tlsroutes, listenersets, gateways, gatewayclasses], verbs: [list, watch]}
  - {apiGroups: ["networking.gke.io"], resources: [gcpbackendpolicies], verbs: [list, watch]}
  - {apiGroups: ["networking.k8s.io"], resources: [ingresses, ingressclasses], verbs: [list, watch]}
  - {apiGroups: ["graceguard.io"], resources: [drainprofiles, shutdownpolicies], verbs: [get, list, watch]}
---
# Source: graceguard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: graceguard
  labels:
    app.kubernetes.io/name: graceguard
    app.kubernetes.io/component: webhook
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
  - {apiGroups: ["apps"], resources: [deployments, statefulsets, daemonsets, replicasets], verbs: [get, list, watch]}
  - {apiGroups: ["argoproj.io"], resources: [rollouts], verbs: [get, list, watch]}
  - {apiGroups: ["batch"], resources: [jobs, cronjobs], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [services], verbs: [list, watch]}
  - {apiGroups: ["admissionregistration.k8s.io"], resources: [mutatingwebhookconfigurations], verbs: [list, watch]}
  - {apiGroups: ["cloud.google.com"], resources: [backendconfigs], verbs: [list, watch]}
  - {apiGroups: ["eks.amazonaws.com"], resources: [targetgroupbindings], verbs: [list, watch]}
  - {apiGroups: ["elbv2.k8s.aws"], resources: [ingressclassparams, targetgroupbindings], verbs: [list, watch]}
  - {apiGroups: ["gateway.k8s.aws"], resources: [targetgroupconfigurations, loadbalancerconfigurations], verbs: [list, watch]}
  - {apiGroups: ["gateway.networking.k8s.io"], resources: [httproutes, grpcroutes, tcproutes, udproutes, tlsroutes, listenersets, gateways, gatewayclasses], verbs: [list, watch]}
  - {apiGroups: ["networking.gke.io"], resources: [gcpbackendpolicies], verbs: [list, watch]}
  - {apiGroups: ["networking.k8s.io"], resources: [ingresses, ingressclasses], verbs: [list, watch]}
  - {apiGroups: ["graceguard.io"], resources: [drainprofiles, shutdownpolicies], verbs: [get, list, watch]}
  # To let an undo of a StatefulSet or DaemonSet pass, and to read the template that an Argo Rollout refers to.
  - {apiGroups: [apps], resources: [controllerrevisions], verbs: [list]}
  - {apiGroups: [""], resources: [podtemplates], verbs: [get]}
  # To see whether a webhook that dropped a sleep action will be called again.
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], verbs: [list]}
  # To publish the CA.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [graceguard]
    verbs: [get, list, watch, patch]
---
# Source: graceguard/templates/rbac.yaml
# Whoever can view a namespace can read graceguard's custom resources in it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: graceguard-view
  labels:
    app.kubernetes.io/name: graceguard
    app.kubernetes.io/component: observe
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: ["graceguard.io"], resources: [drainprofiles, shutdownpolicies], verbs: [get, list, watch]}
---
# Source: graceguard/templates/observe-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: graceguard-observe
  labels:
    app.kubernetes.io/name: graceguard
    app.kubernetes.io/component: observe
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: graceguard-observe}
subjects:
  - {kind: ServiceAccount, name: graceguard-observe, namespace: graceguard-system}
---
# Source: graceguard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: graceguard
  labels:
    app.kubernetes.io/name: graceguard
    app.kubernetes.io/component: webhook
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: graceguard}
subjects:
  - {kind: ServiceAccount, name: graceguard, namespace: graceguard-system}
---
# Source: graceguard/templates/observe-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: graceguard-observe
  namespace: graceguard-system
  labels:
    app.kubernetes.io/name: graceguard
    app.kubernetes.io/component: observe
rules:
  # Leader election. A name cannot limit a plain create.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [graceguard-observe], verbs: [get, update]}
---
# Source: graceguard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: graceguard
  namespace: graceguard-system
  labels:
    app.kubernetes.io/name: graceguard
    app.kubernetes.io/component: webhook
rules:
  # The name limits create too, since the webhook creates by server-side apply.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [graceguard-ca]
    verbs: [get, list, watch, create, update, patch]
---
# Source: graceguard/templates/observe-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: graceguard-observe
  namespace: graceguard-system
  labels:
    app.kubernetes.io/name: graceguard
    app.kubernetes.io/component: observe
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: graceguard-observe}
subjects:
  - {kind: ServiceAccount, name: graceguard-observe, namespace: graceguard-system}
---
# Source: graceguard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: graceguard
  namespace: graceguard-system
  labels:
    app.kubernetes.io/name: graceguard
    app.kubernetes.io/component: webhook
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: graceguard}
subjects:
  - {kind: ServiceAccount, name: graceguard, namespace: graceguard-system}
---
# Source: graceguard/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: graceguard
  namespace: graceguard-system
  labels:
    app.kubernetes.io/name: graceguard
    app.kubernetes.io/component: webhook
spec:
  selector:
    app.kubernetes.io/name: graceguard
    app.kubernetes.io/component: webhook
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
---
# Source: graceguard/templates/service.yaml
# Every component's pods, by their port named metrics.
apiVersion: v1
kind: Service
metadata:
  name: graceguard-metrics
  namespace: graceguard-system
  labels:
    app.kubernetes.io/name: graceguard
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: graceguard
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
---
# Source: graceguard/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: graceguard
  namespace: graceguard-system
  labels:
    app.kubernetes.io/name: graceguard
    app.kubernetes.io/component: webhook
spec:
  replicas: 2
  # The Service lags behind its pods, as for the preStop sleep below. Whatever waits for this Deployment then waits for that too.
  minReadySeconds: 5
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: graceguard
      app.kubernetes.io/component: webhook
  template:
    metadata:
      labels:
        app.kubernetes.io/component: webhook
        app.kubernetes.io/name: graceguard
      annotations:
        graceguard-config: '{"defaults":{"mode":"enforce"}}'
    spec:
      serviceAccountName: graceguard
      priorityClassName: graceguard
      # This covers preStop 5s + drain 15s (10s for open connections, 5s for the last call) + buffer 5s.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: graceguard
              app.kubernetes.io/component: webhook
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: graceguard
              app.kubernetes.io/component: webhook
      containers:
        - name: graceguard
          image: "localhost/graceguard:dev"
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          env:
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: GOMEMLIMIT
              valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}
          args:
            - serve
            - --config=/etc/graceguard/config/config.yaml
            - --namespace=$(POD_NAMESPACE)
            - --address=:9443
            - --metrics-address=:8080
            - --health-address=:8081
          ports:
            - {name: webhook, containerPort: 9443}
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # The API server goes on calling a pod until it sees that the pod has left the Service.
            preStop: {sleep: {seconds: 5}}
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 100Mi
          volumeMounts:
            - {name: config, mountPath: /etc/graceguard/config, readOnly: true}
      volumes:
        - name: config
          downwardAPI:
            items:
              - {path: config.yaml, fieldRef: {fieldPath: "metadata.annotations['graceguard-config']"}}
---
# Source: graceguard/templates/observe.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: graceguard-observe
  namespace: graceguard-system
  labels:
    app.kubernetes.io/name: graceguard
    app.kubernetes.io/component: observe
spec:
  replicas: 1
  strategy:
    # The new pod watches before the old one stops, so an upgrade loses no sample.
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: graceguard
      app.kubernetes.io/component: observe
  template:
    metadata:
      labels:
        app.kubernetes.io/component: observe
        app.kubernetes.io/name: graceguard
      annotations:
        graceguard-config: '{"defaults":{"mode":"enforce"}}'
    spec:
      serviceAccountName: graceguard-observe
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: observe
          image: "localhost/graceguard:dev"
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          env:
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: GOMEMLIMIT
              valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}
          args:
            - observe
            - --config=/etc/graceguard/config/config.yaml
            - --namespace=$(POD_NAMESPACE)
            - --metrics-address=:8080
            - --health-address=:8081
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 20m
              memory: 128Mi
          volumeMounts:
            - {name: config, mountPath: /etc/graceguard/config, readOnly: true}
      volumes:
        - name: config
          downwardAPI:
            items:
              - {path: config.yaml, fieldRef: {fieldPath: "metadata.annotations['graceguard-config']"}}
---
# Source: graceguard/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: graceguard
  labels:
    app.kubernetes.io/name: graceguard
    app.kubernetes.io/component: webhook
  annotations:
    # Otherwise AKS rewrites the namespace selectors, and the next server-side apply conflicts with it.
    admissions.enforcer/disabled: "true"
webhooks:
  # All pods: the annotations may be on an owner, and a pod's mode beats its namespace's.
  # It has no match condition, since each costs the API server a conversion of the whole pod.
  - name: pods.graceguard.io
    failurePolicy: Ignore
    timeoutSeconds: 2
    reinvocationPolicy: IfNeeded
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: graceguard, namespace: graceguard-system, path: /mutate}
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","graceguard-system"]}
---
# Source: graceguard/templates/webhooks.yaml
# There are 15 entries because an entry has only one failure policy, one namespace selector and one object selector,
# and its match conditions cannot read a namespace's labels. So each of four classes of namespace has, for pods and
# for workloads, a "closed" entry for what is refused while the webhook is down, and an "open" one for the rest.
# Pods in strict namespaces need no open entry. A request matches at most one entry.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: graceguard
  labels:
    app.kubernetes.io/name: graceguard
    app.kubernetes.io/component: webhook
  annotations:
    # Otherwise AKS rewrites the namespace selectors, and the next server-side apply conflicts with it.
    admissions.enforcer/disabled: "true"
webhooks:
  - name: closed.pods.enforced.graceguard.io
    failurePolicy: Fail
    timeoutSeconds: 5
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: graceguard, namespace: graceguard-system, path: /validate}
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","graceguard-system"]}
        - {key: graceguard.io/mode, operator: Exists}
        - {key: graceguard.io/mode, operator: NotIn, values: [disabled, audit, repair, strict]}
    objectSelector:
      matchExpressions:
        - {key: pod-template-hash, operator: DoesNotExist}
        - {key: controller-revision-hash, operator: DoesNotExist}
        - {key: batch.kubernetes.io/controller-uid, operator: DoesNotExist}
    matchConditions:
      - name: refused-while-down
        expression: |-
          !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
          && !object.metadata.?annotations[?'kubernetes.io/config.mirror'].hasValue()
          && [[object]].exists(now,
            ['mode', 'dereg-delay', 'drain-p99', 'margin', 'buffer', 'sidecars', 'skip-containers', 'hook-duration', 'ignore', 'traffic', 'witness'].exists(key,
              now.exists(holder, holder.?metadata.?annotations[?('graceguard.io/' + key)].hasValue()))
            && (now.map(holder, holder.?metadata.?annotations[?'graceguard.io/mode'].orValue(''))
              .map(mode, type(mode) == string, mode.trim().lowerAscii())
              .filter(mode, mode in ['disabled', 'audit', 'repair', 'enforce']) + ['enforce'])[0] == 'enforce')
  - name: open.pods.enforced.graceguard.io
    failurePolicy: Ignore
    timeoutSeconds: 2
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: graceguard, namespace: graceguard-system, path: /validate}
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","graceguard-system"]}
        - {key: graceguard.io/mode, operator: Exists}
        - {key: graceguard.io/mode, operator: NotIn, values: [disabled, audit, repair, strict]}
    objectSelector:
      matchExpressions:
        - {key: pod-template-hash, operator: DoesNotExist}
        - {key: controller-revision-hash, operator: DoesNotExist}
        - {key: batch.kubernetes.io/controller-uid, operator: DoesNotExist}
    matchConditions:
      - name: may-be-managed
        expression: |-
          !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
          && !object.metadata.?annotations[?'kubernetes.io/config.mirror'].hasValue()
          && !(
            [[object]].exists(now,
              ['mode', 'dereg-delay', 'drain-p99', 'margin', 'buffer', 'sidecars', 'skip-containers', 'hook-duration', 'ignore', 'traffic', 'witness'].exists(key,
                now.exists(holder, holder.?metadata.?annotations[?('graceguard.io/' + key)].hasValue()))
              && (now.map(holder, holder.?metadata.?annotations[?'graceguard.io/mode'].orValue(''))
                .map(mode, type(mode) == string, mode.trim().lowerAscii())
                .filter(mode, mode in ['disabled', 'audit', 'repair', 'enforce']) + ['enforce'])[0] == 'enforce'))
  - name: closed.workloads.enforced.graceguard.io
    failurePolicy: Fail
    timeoutSeconds: 5
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: graceguard, namespace: graceguard-system, path: /validate}
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: ["apps"], apiVersions: [v1], resources: [deployments, statefulsets, daemonsets, replicasets]}
      - {operations: [CREATE, UPDATE], apiGroups: ["argoproj.io"], apiVersions: [v1alpha1], resources: [rollouts]}
      - {operations: [CREATE, UPDATE], apiGroups: ["batch"], apiVersions: [v1], resources: [jobs, cronjobs]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","graceguard-system"]}
        - {key: graceguard.io/mode, operator: Exists}
        - {key: graceguard.io/mode, operator: NotIn, values: [disabled, audit, repair, strict]}
    matchConditions:
      - name: refused-while-down
        expression: |-
          !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
          && [[dyn(object.?spec.?jobTemplate.orValue(object).?spec.?template.orValue({})), dyn(object.?spec.?jobTemplate.orValue({})), object]].exists(now,
            ['mode', 'dereg-delay', 'drain-p99', 'margin', 'buffer', 'sidecars', 'skip-containers', 'hook-duration', 'ignore', 'traffic', 'witness'].exists(key,
              now.exists(holder, holder.?metadata.?annotations[?('graceguard.io/' + key)].hasValue()))
            && (now.map(holder, holder.?metadata.?annotations[?'graceguard.io/mode'].orValue(''))
              .map(mode, type(mode) == string, mode.trim().lowerAscii())
              .filter(mode, mode in ['disabled', 'audit', 'repair', 'enforce']) + ['enforce'])[0] == 'enforce'
            && (request.operation == 'CREATE'
              || [[dyn(oldObject.?spec.?jobTemplate.orValue(oldObject).?spec.?template.orValue({})), dyn(oldObject.?spec.?jobTemplate.orValue({})), oldObject]].exists(was,
                [0, 1, 2].exists(i,
                  ['dereg-delay', 'drain-p99', 'margin', 'buffer', 'sidecars', 'skip-containers', 'hook-duration', 'ignore', 'traffic', 'witness'].exists(key,
                    now[i].?metadata.?annotations[?('graceguard.io/' + key)] != was[i].?metadata.?annotations[?('graceguard.io/' + key)])
                  || [now[i].?metadata.?annotations[?'graceguard.io/mode'].orValue('')].exists(mode,
                    mode != was[i].?metadata.?annotations[?'graceguard.io/mode'].orValue('')
                    && !(type(mode) == string && mode.trim().lowerAscii() in ['disabled', 'audit', 'repair'])))
                || now[0].?spec.?terminationGracePeriodSeconds.orValue(30) != was[0].?spec.?terminationGracePeriodSeconds.orValue(30)
                || ['containers', 'initContainers'].map(field, dyn(now[0].?spec[?field].orValue([]))).filter(found, type(found) == list)
                  .map(found, found.map(c, c.?lifecycle.?preStop.hasValue(), [c.?name, c.?lifecycle.?preStop]))
                != ['containers', 'initContainers'].map(field, dyn(was[0].?spec[?field].orValue([]))).filter(found, type(found) == list)
                  .map(found, found.map(c, c.?lifecycle.?preStop.hasValue(), [c.?name, c.?lifecycle.?preStop])))))
  - name: open.workloads.enforced.graceguard.io
    failurePolicy: Ignore
    timeoutSeconds: 2
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: graceguard, namespace: graceguard-system, path: /validate}
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: ["apps"], apiVersions: [v1], resources: [deployments, statefulsets, daemonsets, replicasets]}
      - {operations: [CREATE, UPDATE], apiGroups: ["argoproj.io"], apiVersions: [v1alpha1], resources: [rollouts]}
      - {operations: [CREATE, UPDATE], apiGroups: ["batch"], apiVersions: [v1], resources: [jobs, cronjobs]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","graceguard-system"]}
        - {key: graceguard.io/mode, operator: Exists}
        - {key: graceguard.io/mode, operator: NotIn, values: [disabled, audit, repair, strict]}
    matchConditions:
      - name: may-be-managed
        expression: |-
          !(
            !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
            && [[dyn(object.?spec.?jobTemplate.orValue(object).?spec.?template.orValue({})), dyn(object.?spec.?jobTemplate.orValue({})), object]].exists(now,
              ['mode', 'dereg-delay', 'drain-p99', 'margin', 'buffer', 'sidecars', 'skip-containers', 'hook-duration', 'ignore', 'traffic', 'witness'].exists(key,
                now.exists(holder, holder.?metadata.?annotations[?('graceguard.io/' + key)].hasValue()))
              && (now.map(holder, holder.?metadata.?annotations[?'graceguard.io/mode'].orValue(''))
                .map(mode, type(mode) == string, mode.trim().lowerAscii())
                .filter(mode, mode in ['disabled', 'audit', 'repair', 'enforce']) + ['enforce'])[0] == 'enforce'
              && (request.operation == 'CREATE'
                || [[dyn(oldObject.?spec.?jobTemplate.orValue(oldObject).?spec.?template.orValue({})), dyn(oldObject.?spec.?jobTemplate.orValue({})), oldObject]].exists(was,
                  [0, 1, 2].exists(i,
                    ['dereg-delay', 'drain-p99', 'margin', 'buffer', 'sidecars', 'skip-containers', 'hook-duration', 'ignore', 'traffic', 'witness'].exists(key,
                      now[i].?metadata.?annotations[?('graceguard.io/' + key)] != was[i].?metadata.?annotations[?('graceguard.io/' + key)])
                    || [now[i].?metadata.?annotations[?'graceguard.io/mode'].orValue('')].exists(mode,
                      mode != was[i].?metadata.?annotations[?'graceguard.io/mode'].orValue('')
                      && !(type(mode) == string && mode.trim().lowerAscii() in ['disabled', 'audit', 'repair'])))
                  || now[0].?spec.?terminationGracePeriodSeconds.orValue(30) != was[0].?spec.?terminationGracePeriodSeconds.orValue(30)
                  || ['containers', 'initContainers'].map(field, dyn(now[0].?spec[?field].orValue([]))).filter(found, type(found) == list)
                    .map(found, found.map(c, c.?lifecycle.?preStop.hasValue(), [c.?name, c.?lifecycle.?preStop]))
                  != ['containers', 'initContainers'].map(field, dyn(was[0].?spec[?field].orValue([]))).filter(found, type(found) == list)
                    .map(found, found.map(c, c.?lifecycle.?preStop.hasValue(), [c.?name, c.?lifecycle.?preStop]))))))
  - name: closed.pods.lenient.graceguard.io
    failurePolicy: Fail
    timeoutSeconds: 5
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: graceguard, namespace: graceguard-system, path: /validate}
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","graceguard-system"]}
        - {key: graceguard.io/mode, operator: In, values: [disabled, audit, repair]}
    objectSelector:
      matchExpressions:
        - {key: pod-template-hash, operator: DoesNotExist}
        - {key: controller-revision-hash, operator: DoesNotExist}
        - {key: batch.kubernetes.io/controller-uid, operator: DoesNotExist}
    matchConditions:
      - name: refused-while-down
        expression: |-
          !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
          && !object.metadata.?annotations[?'kubernetes.io/config.mirror'].hasValue()
          && [[object]].exists(now,
            ['mode', 'dereg-delay', 'drain-p99', 'margin', 'buffer', 'sidecars', 'skip-containers', 'hook-duration', 'ignore', 'traffic', 'witness'].exists(key,
              now.exists(holder, holder.?metadata.?annotations[?('graceguard.io/' + key)].hasValue()))
            && (now.map(holder, holder.?metadata.?annotations[?'graceguard.io/mode'].orValue(''))
              .map(mode, type(mode) == string, mode.trim().lowerAscii())
              .filter(mode, mode in ['disabled', 'audit', 'repair', 'enforce']) + ['audit'])[0] == 'enforce')
  - name: open.pods.lenient.graceguard.io
    failurePolicy: Ignore
    timeoutSeconds: 2
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: graceguard, namespace: graceguard-system, path: /validate}
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","graceguard-system"]}
        - {key: graceguard.io/mode, operator: In, values: [disabled, audit, repair]}
    objectSelector:
      matchExpressions:
        - {key: pod-template-hash, operator: DoesNotExist}
        - {key: controller-revision-hash, operator: DoesNotExist}
        - {key: batch.kubernetes.io/controller-uid, operator: DoesNotExist}
    matchConditions:
      - name: may-be-managed
        expression: |-
          !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
          && !object.metadata.?annotations[?'kubernetes.io/config.mirror'].hasValue()
          && !(
            [[object]].exists(now,
              ['mode', 'dereg-delay', 'drain-p99', 'margin', 'buffer', 'sidecars', 'skip-containers', 'hook-duration', 'ignore', 'traffic', 'witness'].exists(key,
                now.exists(holder, holder.?metadata.?annotations[?('graceguard.io/' + key)].hasValue()))
              && (now.map(holder, holder.?metadata.?annotations[?'graceguard.io/mode'].orValue(''))
                .map(mode, type(mode) == string, mode.trim().lowerAscii())
                .filter(mode, mode in ['disabled', 'audit', 'repair', 'enforce']) + ['audit'])[0] == 'enforce'))
  - name: closed.workloads.lenient.graceguard.io
    failurePolicy: Fail
    timeoutSeconds: 5
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: graceguard, namespace: graceguard-system, path: /validate}
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: ["apps"], apiVersions: [v1], resources: [deployments, statefulsets, daemonsets, replicasets]}
      - {operations: [CREATE, UPDATE], apiGroups: ["argoproj.io"], apiVersions: [v1alpha1], resources: [rollouts]}
      - {operations: [CREATE, UPDATE], apiGroups: ["batch"], apiVersions: [v1], resources: [jobs, cronjobs]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","graceguard-system"]}
        - {key: graceguard.io/mode, operator: In, values: [disabled, audit, repair]}
    matchConditions:
      - name: refused-while-down
        expression: |-
          !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
          && [[dyn(object.?spec.?jobTemplate.orValue(object).?spec.?template.orValue({})), dyn(object.?spec.?jobTemplate.orValue({})), object]].exists(now,
            ['mode', 'dereg-delay', 'drain-p99', 'margin', 'buffer', 'sidecars', 'skip-containers', 'hook-duration', 'ignore', 'traffic', 'witness'].exists(key,
              now.exists(holder, holder.?metadata.?annotations[?('graceguard.io/' + key)].hasValue()))
            && (now.map(holder, holder.?metadata.?annotations[?'graceguard.io/mode'].orValue(''))
              .map(mode, type(mode) == string, mode.trim().lowerAscii())
              .filter(mode, mode in ['disabled', 'audit', 'repair', 'enforce']) + ['audit'])[0] == 'enforce'
            && (request.operation == 'CREATE'
              || [[dyn(oldObject.?spec.?jobTemplate.orValue(oldObject).?spec.?template.orValue({})), dyn(oldObject.?spec.?jobTemplate.orValue({})), oldObject]].exists(was,
                [0, 1, 2].exists(i,
                  ['dereg-delay', 'drain-p99', 'margin', 'buffer', 'sidecars', 'skip-containers', 'hook-duration', 'ignore', 'traffic', 'witness'].exists(key,
                    now[i].?metadata.?annotations[?('graceguard.io/' + key)] != was[i].?metadata.?annotations[?('graceguard.io/' + key)])
                  || [now[i].?metadata.?annotations[?'graceguard.io/mode'].orValue('')].exists(mode,
                    mode != was[i].?metadata.?annotations[?'graceguard.io/mode'].orValue('')
                    && !(type(mode) == string && mode.trim().lowerAscii() in ['disabled', 'audit', 'repair'])))
                || now[0].?spec.?terminationGracePeriodSeconds.orValue(30) != was[0].?spec.?terminationGracePeriodSeconds.orValue(30)
                || ['containers', 'initContainers'].map(field, dyn(now[0].?spec[?field].orValue([]))).filter(found, type(found) == list)
                  .map(found, found.map(c, c.?lifecycle.?preStop.hasValue(), [c.?name, c.?lifecycle.?preStop]))
                != ['containers', 'initContainers'].map(field, dyn(was[0].?spec[?field].orValue([]))).filter(found, type(found) == list)
                  .map(found, found.map(c, c.?lifecycle.?preStop.hasValue(), [c.?name, c.?lifecycle.?preStop])))))
  - name: open.workloads.lenient.graceguard.io
    failurePolicy: Ignore
    timeoutSeconds: 2
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: graceguard, namespace: graceguard-system, path: /validate}
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: ["apps"], apiVersions: [v1], resources: [deployments, statefulsets, daemonsets, replicasets]}
      - {operations: [CREATE, UPDATE], apiGroups: ["argoproj.io"], apiVersions: [v1alpha1], resources: [rollouts]}
      - {operations: [CREATE, UPDATE], apiGroups: ["batch"], apiVersions: [v1], resources: [jobs, cronjobs]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","graceguard-system"]}
        - {key: graceguard.io/mode, operator: In, values: [disabled, audit, repair]}
    matchConditions:
      - name: may-be-managed
        expression: |-
          !(
            !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
            && [[dyn(object.?spec.?jobTemplate.orValue(object).?spec.?template.orValue({})), dyn(object.?spec.?jobTemplate.orValue({})), object]].exists(now,
              ['mode', 'dereg-delay', 'drain-p99', 'margin', 'buffer', 'sidecars', 'skip-containers', 'hook-duration', 'ignore', 'traffic', 'witness'].exists(key,
                now.exists(holder, holder.?metadata.?annotations[?('graceguard.io/' + key)].hasValue()))
              && (now.map(holder, holder.?metadata.?annotations[?'graceguard.io/mode'].orValue(''))
                .map(mode, type(mode) == string, mode.trim().lowerAscii())
                .filter(mode, mode in ['disabled', 'audit', 'repair', 'enforce']) + ['audit'])[0] == 'enforce'
              && (request.operation == 'CREATE'
                || [[dyn(oldObject.?spec.?jobTemplate.orValue(oldObject).?spec.?template.orValue({})), dyn(oldObject.?spec.?jobTemplate.orValue({})), oldObject]].exists(was,
                  [0, 1, 2].exists(i,
                    ['dereg-delay', 'drain-p99', 'margin', 'buffer', 'sidecars', 'skip-containers', 'hook-duration', 'ignore', 'traffic', 'witness'].exists(key,
                      now[i].?metadata.?annotations[?('graceguard.io/' + key)] != was[i].?metadata.?annotations[?('graceguard.io/' + key)])
                    || [now[i].?metadata.?annotations[?'graceguard.io/mode'].orValue('')].exists(mode,
                      mode != was[i].?metadata.?annotations[?'graceguard.io/mode'].orValue('')
                      && !(type(mode) == string && mode.trim().lowerAscii() in ['disabled', 'audit', 'repair'])))
                  || now[0].?spec.?terminationGracePeriodSeconds.orValue(30) != was[0].?spec.?terminationGracePeriodSeconds.orValue(30)
                  || ['containers', 'initContainers'].map(field, dyn(now[0].?spec[?field].orValue([]))).filter(found, type(found) == list)
                    .map(found, found.map(c, c.?lifecycle.?preStop.hasValue(), [c.?name, c.?lifecycle.?preStop]))
                  != ['containers', 'initContainers'].map(field, dyn(was[0].?spec[?field].orValue([]))).filter(found, type(found) == list)
                    .map(found, found.map(c, c.?lifecycle.?preStop.hasValue(), [c.?name, c.?lifecycle.?preStop]))))))
  - name: closed.pods.strict.graceguard.io
    failurePolicy: Fail
    timeoutSeconds: 5
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: graceguard, namespace: graceguard-system, path: /validate}
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","graceguard-system"]}
        - {key: graceguard.io/mode, operator: In, values: [strict]}
    matchConditions:
      - name: refused-while-down
        expression: |-
          !object.metadata.?annotations[?'kubernetes.io/config.mirror'].hasValue()
  - name: closed.workloads.strict.graceguard.io
    failurePolicy: Fail
    timeoutSeconds: 5
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: graceguard, namespace: graceguard-system, path: /validate}
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: ["apps"], apiVersions: [v1], resources: [deployments, statefulsets, daemonsets, replicasets]}
      - {operations: [CREATE, UPDATE], apiGroups: ["argoproj.io"], apiVersions: [v1alpha1], resources: [rollouts]}
      - {operations: [CREATE, UPDATE], apiGroups: ["batch"], apiVersions: [v1], resources: [jobs, cronjobs]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","graceguard-system"]}
        - {key: graceguard.io/mode, operator: In, values: [strict]}
    matchConditions:
      - name: refused-while-down
        expression: |-
          !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
          && [[dyn(object.?spec.?jobTemplate.orValue(object).?spec.?template.orValue({})), dyn(object.?spec.?jobTemplate.orValue({})), object]].exists(now,
            ['mode', 'dereg-delay', 'drain-p99', 'margin', 'buffer', 'sidecars', 'skip-containers', 'hook-duration', 'ignore', 'traffic', 'witness'].exists(key,
              now.exists(holder, holder.?metadata.?annotations[?('graceguard.io/' + key)].hasValue()))
            && (request.operation == 'CREATE'
              || [[dyn(oldObject.?spec.?jobTemplate.orValue(oldObject).?spec.?template.orValue({})), dyn(oldObject.?spec.?jobTemplate.orValue({})), oldObject]].exists(was,
                [0, 1, 2].exists(i,
                  ['dereg-delay', 'drain-p99', 'margin', 'buffer', 'sidecars', 'skip-containers', 'hook-duration', 'ignore', 'traffic', 'witness'].exists(key,
                    now[i].?metadata.?annotations[?('graceguard.io/' + key)] != was[i].?metadata.?annotations[?('graceguard.io/' + key)])
                  || [now[i].?metadata.?annotations[?'graceguard.io/mode'].orValue('')].exists(mode,
                    mode != was[i].?metadata.?annotations[?'graceguard.io/mode'].orValue('')
                    && !(type(mode) == string && mode.trim().lowerAscii() in ['disabled', 'audit', 'repair'])))
                || now[0].?spec.?terminationGracePeriodSeconds.orValue(30) != was[0].?spec.?terminationGracePeriodSeconds.orValue(30)
                || ['containers', 'initContainers'].map(field, dyn(now[0].?spec[?field].orValue([]))).filter(found, type(found) == list)
                  .map(found, found.map(c, c.?lifecycle.?preStop.hasValue(), [c.?name, c.?lifecycle.?preStop]))
                != ['containers', 'initContainers'].map(field, dyn(was[0].?spec[?field].orValue([]))).filter(found, type(found) == list)
                  .map(found, found.map(c, c.?lifecycle.?preStop.hasValue(), [c.?name, c.?lifecycle.?preStop])))))
  - name: open.workloads.strict.graceguard.io
    failurePolicy: Ignore
    timeoutSeconds: 2
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: graceguard, namespace: graceguard-system, path: /validate}
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: ["apps"], apiVersions: [v1], resources: [deployments, statefulsets, daemonsets, replicasets]}
      - {operations: [CREATE, UPDATE], apiGroups: ["argoproj.io"], apiVersions: [v1alpha1], resources: [rollouts]}
      - {operations: [CREATE, UPDATE], apiGroups: ["batch"], apiVersions: [v1], resources: [jobs, cronjobs]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","graceguard-system"]}
        - {key: graceguard.io/mode, operator: In, values: [strict]}
    matchConditions:
      - name: may-be-managed
        expression: |-
          !(
            !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
            && [[dyn(object.?spec.?jobTemplate.orValue(object).?spec.?template.orValue({})), dyn(object.?spec.?jobTemplate.orValue({})), object]].exists(now,
              ['mode', 'dereg-delay', 'drain-p99', 'margin', 'buffer', 'sidecars', 'skip-containers', 'hook-duration', 'ignore', 'traffic', 'witness'].exists(key,
                now.exists(holder, holder.?metadata.?annotations[?('graceguard.io/' + key)].hasValue()))
              && (request.operation == 'CREATE'
                || [[dyn(oldObject.?spec.?jobTemplate.orValue(oldObject).?spec.?template.orValue({})), dyn(oldObject.?spec.?jobTemplate.orValue({})), oldObject]].exists(was,
                  [0, 1, 2].exists(i,
                    ['dereg-delay', 'drain-p99', 'margin', 'buffer', 'sidecars', 'skip-containers', 'hook-duration', 'ignore', 'traffic', 'witness'].exists(key,
                      now[i].?metadata.?annotations[?('graceguard.io/' + key)] != was[i].?metadata.?annotations[?('graceguard.io/' + key)])
                    || [now[i].?metadata.?annotations[?'graceguard.io/mode'].orValue('')].exists(mode,
                      mode != was[i].?metadata.?annotations[?'graceguard.io/mode'].orValue('')
                      && !(type(mode) == string && mode.trim().lowerAscii() in ['disabled', 'audit', 'repair'])))
                  || now[0].?spec.?terminationGracePeriodSeconds.orValue(30) != was[0].?spec.?terminationGracePeriodSeconds.orValue(30)
                  || ['containers', 'initContainers'].map(field, dyn(now[0].?spec[?field].orValue([]))).filter(found, type(found) == list)
                    .map(found, found.map(c, c.?lifecycle.?preStop.hasValue(), [c.?name, c.?lifecycle.?preStop]))
                  != ['containers', 'initContainers'].map(field, dyn(was[0].?spec[?field].orValue([]))).filter(found, type(found) == list)
                    .map(found, found.map(c, c.?lifecycle.?preStop.hasValue(), [c.?name, c.?lifecycle.?preStop]))))))
  - name: closed.pods.unlabelled.graceguard.io
    failurePolicy: Fail
    timeoutSeconds: 5
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: graceguard, namespace: graceguard-system, path: /validate}
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","graceguard-system"]}
        - {key: graceguard.io/mode, operator: DoesNotExist}
    objectSelector:
      matchExpressions:
        - {key: pod-template-hash, operator: DoesNotExist}
        - {key: controller-revision-hash, operator: DoesNotExist}
        - {key: batch.kubernetes.io/controller-uid, operator: DoesNotExist}
    matchConditions:
      - name: refused-while-down
        expression: |-
          !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
          && !object.metadata.?annotations[?'kubernetes.io/config.mirror'].hasValue()
          && [[object]].exists(now,
            ['mode', 'dereg-delay', 'drain-p99', 'margin', 'buffer', 'sidecars', 'skip-containers', 'hook-duration', 'ignore', 'traffic', 'witness'].exists(key,
              now.exists(holder, holder.?metadata.?annotations[?('graceguard.io/' + key)].hasValue()))
            && (now.map(holder, holder.?metadata.?annotations[?'graceguard.io/mode'].orValue(''))
              .map(mode, type(mode) == string, mode.trim().lowerAscii())
              .filter(mode, mode in ['disabled', 'audit', 'repair', 'enforce']) + ['enforce'])[0] == 'enforce')
  - name: open.pods.unlabelled.graceguard.io
    failurePolicy: Ignore
    timeoutSeconds: 2
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: graceguard, namespace: graceguard-system, path: /validate}
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","graceguard-system"]}
        - {key: graceguard.io/mode, operator: DoesNotExist}
    objectSelector:
      matchExpressions:
        - {key: pod-template-hash, operator: DoesNotExist}
        - {key: controller-revision-hash, operator: DoesNotExist}
        - {key: batch.kubernetes.io/controller-uid, operator: DoesNotExist}
    matchConditions:
      - name: may-be-managed
        expression: |-
          !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
          && !object.metadata.?annotations[?'kubernetes.io/config.mirror'].hasValue()
          && [object].exists(holder,
            [dyn(holder.?metadata.?annotations.orValue({}))].exists(found,
              type(found) == map && found.exists(key, key.startsWith('graceguard.io/'))))
          && !(
            [[object]].exists(now,
              ['mode', 'dereg-delay', 'drain-p99', 'margin', 'buffer', 'sidecars', 'skip-containers', 'hook-duration', 'ignore', 'traffic', 'witness'].exists(key,
                now.exists(holder, holder.?metadata.?annotations[?('graceguard.io/' + key)].hasValue()))
              && (now.map(holder, holder.?metadata.?annotations[?'graceguard.io/mode'].orValue(''))
                .map(mode, type(mode) == string, mode.trim().lowerAscii())
                .filter(mode, mode in ['disabled', 'audit', 'repair', 'enforce']) + ['enforce'])[0] == 'enforce'))
  - name: closed.workloads.unlabelled.graceguard.io
    failurePolicy: Fail
    timeoutSeconds: 5
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: graceguard, namespace: graceguard-system, path: /validate}
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: ["apps"], apiVersions: [v1], resources: [deployments, statefulsets, daemonsets, replicasets]}
      - {operations: [CREATE, UPDATE], apiGroups: ["argoproj.io"], apiVersions: [v1alpha1], resources: [rollouts]}
      - {operations: [CREATE, UPDATE], apiGroups: ["batch"], apiVersions: [v1], resources: [jobs, cronjobs]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","graceguard-system"]}
        - {key: graceguard.io/mode, operator: DoesNotExist}
    matchConditions:
      - name: refused-while-down
        expression: |-
          !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
          && [[dyn(object.?spec.?jobTemplate.orValue(object).?spec.?template.orValue({})), dyn(object.?spec.?jobTemplate.orValue({})), object]].exists(now,
            ['mode', 'dereg-delay', 'drain-p99', 'margin', 'buffer', 'sidecars', 'skip-containers', 'hook-duration', 'ignore', 'traffic', 'witness'].exists(key,
              now.exists(holder, holder.?metadata.?annotations[?('graceguard.io/' + key)].hasValue()))
            && (now.map(holder, holder.?metadata.?annotations[?'graceguard.io/mode'].orValue(''))
              .map(mode, type(mode) == string, mode.trim().lowerAscii())
              .filter(mode, mode in ['disabled', 'audit', 'repair', 'enforce']) + ['enforce'])[0] == 'enforce'
            && (request.operation == 'CREATE'
              || [[dyn(oldObject.?spec.?jobTemplate.orValue(oldObject).?spec.?template.orValue({})), dyn(oldObject.?spec.?jobTemplate.orValue({})), oldObject]].exists(was,
                [0, 1, 2].exists(i,
                  ['dereg-delay', 'drain-p99', 'margin', 'buffer', 'sidecars', 'skip-containers', 'hook-duration', 'ignore', 'traffic', 'witness'].exists(key,
                    now[i].?metadata.?annotations[?('graceguard.io/' + key)] != was[i].?metadata.?annotations[?('graceguard.io/' + key)])
                  || [now[i].?metadata.?annotations[?'graceguard.io/mode'].orValue('')].exists(mode,
                    mode != was[i].?metadata.?annotations[?'graceguard.io/mode'].orValue('')
                    && !(type(mode) == string && mode.trim().lowerAscii() in ['disabled', 'audit', 'repair'])))
                || now[0].?spec.?terminationGracePeriodSeconds.orValue(30) != was[0].?spec.?terminationGracePeriodSeconds.orValue(30)
                || ['containers', 'initContainers'].map(field, dyn(now[0].?spec[?field].orValue([]))).filter(found, type(found) == list)
                  .map(found, found.map(c, c.?lifecycle.?preStop.hasValue(), [c.?name, c.?lifecycle.?preStop]))
                != ['containers', 'initContainers'].map(field, dyn(was[0].?spec[?field].orValue([]))).filter(found, type(found) == list)
                  .map(found, found.map(c, c.?lifecycle.?preStop.hasValue(), [c.?name, c.?lifecycle.?preStop])))))
  - name: open.workloads.unlabelled.graceguard.io
    failurePolicy: Ignore
    timeoutSeconds: 2
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: graceguard, namespace: graceguard-system, path: /validate}
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: ["apps"], apiVersions: [v1], resources: [deployments, statefulsets, daemonsets, replicasets]}
      - {operations: [CREATE, UPDATE], apiGroups: ["argoproj.io"], apiVersions: [v1alpha1], resources: [rollouts]}
      - {operations: [CREATE, UPDATE], apiGroups: ["batch"], apiVersions: [v1], resources: [jobs, cronjobs]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","graceguard-system"]}
        - {key: graceguard.io/mode, operator: DoesNotExist}
    matchConditions:
      - name: may-be-managed
        expression: |-
          [object, oldObject].exists(version, version != null
            && [dyn(version.?spec.?jobTemplate.orValue(version).?spec.?template.orValue({})), dyn(version.?spec.?jobTemplate.orValue({})), version].exists(holder,
              [dyn(holder.?metadata.?annotations.orValue({}))].exists(found,
                type(found) == map && found.exists(key, key.startsWith('graceguard.io/')))))
          && !(
            !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
            && [[dyn(object.?spec.?jobTemplate.orValue(object).?spec.?template.orValue({})), dyn(object.?spec.?jobTemplate.orValue({})), object]].exists(now,
              ['mode', 'dereg-delay', 'drain-p99', 'margin', 'buffer', 'sidecars', 'skip-containers', 'hook-duration', 'ignore', 'traffic', 'witness'].exists(key,
                now.exists(holder, holder.?metadata.?annotations[?('graceguard.io/' + key)].hasValue()))
              && (now.map(holder, holder.?metadata.?annotations[?'graceguard.io/mode'].orValue(''))
                .map(mode, type(mode) == string, mode.trim().lowerAscii())
                .filter(mode, mode in ['disabled', 'audit', 'repair', 'enforce']) + ['enforce'])[0] == 'enforce'
              && (request.operation == 'CREATE'
                || [[dyn(oldObject.?spec.?jobTemplate.orValue(oldObject).?spec.?template.orValue({})), dyn(oldObject.?spec.?jobTemplate.orValue({})), oldObject]].exists(was,
                  [0, 1, 2].exists(i,
                    ['dereg-delay', 'drain-p99', 'margin', 'buffer', 'sidecars', 'skip-containers', 'hook-duration', 'ignore', 'traffic', 'witness'].exists(key,
                      now[i].?metadata.?annotations[?('graceguard.io/' + key)] != was[i].?metadata.?annotations[?('graceguard.io/' + key)])
                    || [now[i].?metadata.?annotations[?'graceguard.io/mode'].orValue('')].exists(mode,
                      mode != was[i].?metadata.?annotations[?'graceguard.io/mode'].orValue('')
                      && !(type(mode) == string && mode.trim().lowerAscii() in ['disabled', 'audit', 'repair'])))
                  || now[0].?spec.?terminationGracePeriodSeconds.orValue(30) != was[0].?spec.?terminationGracePeriodSeconds.orValue(30)
                  || ['containers', 'initContainers'].map(field, dyn(now[0].?spec[?field].orValue([]))).filter(found, type(found) == list)
                    .map(found, found.map(c, c.?lifecycle.?preStop.hasValue(), [c.?name, c.?lifecycle.?preStop]))
                  != ['containers', 'initContainers'].map(field, dyn(was[0].?spec[?field].orValue([]))).filter(found, type(found) == list)
                    .map(found, found.map(c, c.?lifecycle.?preStop.hasValue(), [c.?name, c.?lifecycle.?preStop]))))))
