{{- if and .Values.observe.enabled .Values.observe.witness.enabled -}}
{{- $image := include "graceguard.image" . -}}
# The right to add an ephemeral container is as strong as the right to exec into a pod.
# This policy leaves observe's account only the right to add one witness to a pod. It does not apply to other users.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: graceguard-witness
  labels:
    {{- include "graceguard.labels" "observe" | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods/ephemeralcontainers]}
  matchConditions:
    - name: by-observe
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:graceguard-observe'
  variables:
    # The API server itself refuses to change or remove an ephemeral container, or to repeat a name.
    - name: added
      expression: |-
        object.spec.?ephemeralContainers.orValue([])
          .filter(c, !oldObject.spec.?ephemeralContainers.orValue([]).exists(old, old.name == c.name))
  validations:
    - message: graceguard-observe may add no container to a pod in this namespace
      reason: Forbidden
      expression: |-
        !(request.namespace in {{ include "graceguard.excludedNamespaces" . }})
    - message: graceguard-observe may add no container to a pod that uses hostNetwork
      reason: Forbidden
      expression: |-
        !object.spec.?hostNetwork.orValue(false)
    # The fields are listed, so one that a later Kubernetes adds is refused too.
    - message: graceguard-observe may add only the witness, from graceguard's own image
      reason: Forbidden
      expression: |-
        variables.added.all(c,
          dyn(c).all(field, field in ['name', 'image', 'imagePullPolicy', 'command', 'args', 'resources',
            'securityContext', 'terminationMessagePath', 'terminationMessagePolicy'])
          && c.name == 'graceguard-witness'
          && c.image == {{ toJson $image }}
          && c.imagePullPolicy == 'IfNotPresent'
          && c.?command.orValue([]) == ['/witness']
          && c.?args.orValue([]).size() in [2, 3]
          && c.args[0].matches('^ports=[0-9,]*$')
          && c.args[1].matches('^probes=[0-9,]*$')
          && (c.args.size() == 2 || c.args[2].matches('^plain=[0-9,]*$'))
          && c.terminationMessagePath == '/dev/termination-log'
          && c.terminationMessagePolicy == 'File')
    # Before this policy runs, OpenShift's restricted SCCs set a user from the namespace's range, and may drop capabilities by name.
    - message: graceguard-observe may add only a witness that has no privilege
      reason: Forbidden
      expression: |-
        variables.added.all(c, has(c.securityContext) && [c.securityContext].all(s,
          dyn(s).all(field, field in ['runAsNonRoot', 'runAsUser', 'allowPrivilegeEscalation', 'readOnlyRootFilesystem',
            'capabilities', 'seccompProfile'])
          && s.?runAsNonRoot.orValue(false)
          && s.?runAsUser.orValue(1) > 0
          && !s.?allowPrivilegeEscalation.orValue(true)
          && s.?readOnlyRootFilesystem.orValue(false)
          && 'ALL' in s.?capabilities.?drop.orValue([])
          && !s.?capabilities.?add.hasValue()
          && s.?seccompProfile.?type.orValue('') == 'RuntimeDefault'))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: graceguard-witness
  labels:
    {{- include "graceguard.labels" "observe" | nindent 4 }}
spec:
  policyName: graceguard-witness
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: graceguard-witness
  labels:
    {{- include "graceguard.labels" "observe" | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [""], resources: [pods/ephemeralcontainers], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: graceguard-witness
  labels:
    {{- include "graceguard.labels" "observe" | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: graceguard-witness}
subjects:
  - {kind: ServiceAccount, name: graceguard-observe, namespace: {{ .Release.Namespace }}}
{{- end }}
