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
