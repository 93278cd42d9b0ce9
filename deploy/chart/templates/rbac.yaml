{{- /* What is read to judge a pod: its namespace, its owners, the load balancers in front of it, and graceguard's own resources. */}}
{{- define "graceguard.rbac.inputs" -}}
- {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
{{ include "graceguard.rbac.workloads" . }}
{{ include "graceguard.rbac.routes" . }}
{{ include "graceguard.rbac.own" . }}
{{- end }}

{{- $selfManaged := not (include "graceguard.tlsSecret" .) -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: graceguard
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "graceguard.labels" "webhook" | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: graceguard
  labels:
    {{- include "graceguard.labels" "webhook" | nindent 4 }}
rules:
  {{- include "graceguard.rbac.inputs" . | nindent 2 }}
  # To let an undo of a StatefulSet or DaemonSet pass, and to read the template that an Argo Rollout refers to.
  - {apiGroups: [apps], resources: [controllerrevisions], verbs: [list]}
  - {apiGroups: [""], resources: [podtemplates], verbs: [get]}
  # To see whether a webhook that dropped a sleep action will be called again.
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], verbs: [list]}
  {{- if $selfManaged }}
  # To publish the CA.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [graceguard]
    verbs: [get, list, watch, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: graceguard
  labels:
    {{- include "graceguard.labels" "webhook" | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: graceguard}
subjects:
  - {kind: ServiceAccount, name: graceguard, namespace: {{ .Release.Namespace }}}
{{- if $selfManaged }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: graceguard
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "graceguard.labels" "webhook" | nindent 4 }}
rules:
  # The name limits create too, since the webhook creates by server-side apply.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [graceguard-ca]
    verbs: [get, list, watch, create, update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: graceguard
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "graceguard.labels" "webhook" | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: graceguard}
subjects:
  - {kind: ServiceAccount, name: graceguard, namespace: {{ .Release.Namespace }}}
{{- end }}
---
# Whoever can view a namespace can read graceguard's custom resources in it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: graceguard-view
  labels:
    {{- include "graceguard.labels" "observe" | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  {{- include "graceguard.rbac.own" . | nindent 2 }}
