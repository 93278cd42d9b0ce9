---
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
