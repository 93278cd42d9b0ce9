{{- /* A template, not a file in crds/, so that helm upgrade updates it. */ -}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: drainprofiles.graceguard.io
  labels:
    {{- include "graceguard.labels" "observe" | nindent 4 }}
spec:
  group: graceguard.io
  scope: Namespaced
  names: {kind: DrainProfile, listKind: DrainProfileList, plural: drainprofiles, singular: drainprofile}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Samples, type: integer, jsonPath: .status.samples, description: Drains in the window}
        - {name: P99, type: number, jsonPath: .status.drainP99Seconds, description: Measured drain in seconds}
        - {name: Declared, type: number, jsonPath: .status.declaredDrainSeconds, description: Declared drain in seconds}
        - {name: Kills, type: integer, jsonPath: .status.killed, description: Pods killed at the deadline}
        - {name: Idle, type: number, jsonPath: .status.idleSeconds, description: Seconds from the signal to the latest kill}
        - {name: Verdict, type: string, jsonPath: .status.verdict}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Hook-Failed, type: integer, jsonPath: .status.hookFailed, priority: 1}
        - {name: Invalid, type: integer, jsonPath: .status.invalid, priority: 1}
      schema:
        openAPIV3Schema:
          description: What graceguard observe has measured of one workload's terminations.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [workload]
              properties:
                workload:
                  description: The workload, in the same namespace.
                  type: object
                  required: [kind, name]
                  properties:
                    kind: {type: string, minLength: 1}
                    name: {type: string, minLength: 1}
                    uid: {type: string, description: "If set, a later workload of the same name does not get this profile."}
            status:
              type: object
              properties:
                drained: {type: integer, minimum: 0, description: "Pods whose app containers all exited by themselves, since the profile was made."}
                killed: {type: integer, minimum: 0, description: Pods with a container killed at the deadline.}
                hookFailed: {type: integer, minimum: 0, description: Pods with a preStop hook that failed or was cut short.}
                invalid: {type: integer, minimum: 0, description: Pods that gave no valid sample.}
                samples: {type: integer, minimum: 0, description: The length of drains.}
                drainP99Seconds: {type: number, minimum: 0, description: "The p99 of each sample's slowest container, rounded up."}
                declaredDrainSeconds: {type: number, minimum: 0, description: The longest drain-p99 that an app container declares.}
                idleSeconds: {type: number, minimum: 0, description: Seconds from the stop signal to the latest kill in recent.}
                verdict: {type: string, description: "hook-failed, killed, drain-exceeded, learning or ok."}
                drains:
                  description: For each of the last 100 drained pods, oldest first, the seconds of its app containers.
                  type: array
                  items: {type: object, additionalProperties: {type: number, minimum: 0}}
                recent:
                  description: The last 10 valid and 5 invalid terminations, oldest first.
                  type: array
                  items:
                    type: object
                    properties:
                      pod: {type: string}
                      time: {type: string, format: date-time}
                      outcome: {type: string, description: "drained, killed, hook-failed or invalid."}
                      reason: {type: string}
                      graceSeconds: {type: number}
                      containers:
                        type: array
                        items:
                          type: object
                          properties:
                            name: {type: string}
                            outcome: {type: string}
                            reason: {type: string}
                            holdSeconds: {type: number, description: From the start of the termination to the stop signal.}
                            drainSeconds: {type: number, description: From the signal to the exit.}
                            idleSeconds: {type: number, description: From the signal to SIGKILL.}
                counted:
                  description: The ends of the UIDs that the latest writes counted, so that no pod is counted twice.
                  type: array
                  items:
                    type: object
                    properties:
                      time: {type: string, format: date-time}
                      pods: {type: array, items: {type: string}}
---
# Whoever can view a namespace can read its profiles.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: graceguard-view
  labels:
    {{- include "graceguard.labels" "observe" | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [graceguard.io], resources: [drainprofiles], verbs: [get, list, watch]}
