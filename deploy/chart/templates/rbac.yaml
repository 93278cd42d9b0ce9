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
  # A pod's owners.
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, replicasets], verbs: [get, list, watch]}
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [get, list, watch]}
  - {apiGroups: [argoproj.io], resources: [rollouts], verbs: [get, list, watch]}
  # Its namespace, the load balancers in front of it, and its measured drain.
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [services], verbs: [list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses, ingressclasses], verbs: [list, watch]}
  - {apiGroups: [cloud.google.com], resources: [backendconfigs], verbs: [list, watch]}
  - {apiGroups: [elbv2.k8s.aws], resources: [ingressclassparams], verbs: [list, watch]}
  - {apiGroups: [graceguard.io], resources: [drainprofiles], verbs: [list, watch]}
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: graceguard
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "graceguard.labels" "webhook" | nindent 4 }}
rules:
  # To tell the other replicas of a changed workload.
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
  {{- if $selfManaged }}
  # The name limits create too, since the webhook creates by server-side apply.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [graceguard-ca]
    verbs: [get, list, watch, create, update, patch]
  {{- end }}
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
