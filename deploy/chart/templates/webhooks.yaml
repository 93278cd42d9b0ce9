{{- define "graceguard.webhookMetadata" -}}
name: graceguard
labels:
  {{- include "graceguard.labels" "webhook" | nindent 2 }}
annotations:
  # Otherwise AKS rewrites the namespace selectors, and the next server-side apply conflicts with it.
  admissions.enforcer/disabled: "true"
{{- if .Values.certificate.certManager }}
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/graceguard
{{- end }}
{{- end }}

{{- /* Fields that all entries share. It ends in the namespace selector, so that an entry can add to that. */}}
{{- define "graceguard.webhook" -}}
admissionReviewVersions: [v1]
sideEffects: None
clientConfig:
  service: {name: graceguard, namespace: {{ .root.Release.Namespace }}, path: {{ .path }}}
  {{- with .root.Values.certificate.caBundle }}
  caBundle: {{ b64enc . }}
  {{- end }}
rules:
  {{- if eq .objects "pods" }}
  - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
  {{- else }}
  {{- include "graceguard.webhook.workloads" . | nindent 2 }}
  {{- end }}
namespaceSelector:
  matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ include "graceguard.excludedNamespaces" .root }}}
{{- end -}}

apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "graceguard.webhookMetadata" . | nindent 2 }}
webhooks:
  # All pods: the annotations may be on an owner, and a pod's mode beats its namespace's.
  # It has no match condition, since each costs the API server a conversion of the whole pod.
  - name: pods.graceguard.io
    failurePolicy: Ignore
    timeoutSeconds: 2
    reinvocationPolicy: IfNeeded
    {{- include "graceguard.webhook" (dict "root" . "path" "/mutate" "objects" "pods") | nindent 4 }}
---
# There are 15 entries because an entry has only one failure policy, one namespace selector and one object selector,
# and its match conditions cannot read a namespace's labels. So each of four classes of namespace has, for pods and
# for workloads, a "closed" entry for what is refused while the webhook is down, and an "open" one for the rest.
# Pods in strict namespaces need no open entry. A request matches at most one entry.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "graceguard.webhookMetadata" . | nindent 2 }}
webhooks:
{{- $modes := dict "strict" "strict" "enforced" "enforce" "lenient" "audit" "unlabelled" (dig "defaults" "mode" "enforce" .Values.config) }}
{{- range $namespaces, $mode := $modes }}
{{- range $objects := list "pods" "workloads" }}
{{- range $closed := list true false }}
{{- if or $closed (ne $objects "pods") (ne $mode "strict") }}
  - name: {{ ternary "closed" "open" $closed }}.{{ $objects }}.{{ $namespaces }}.graceguard.io
    failurePolicy: {{ ternary "Fail" "Ignore" $closed }}
    timeoutSeconds: {{ ternary 5 2 $closed }}
    {{- include "graceguard.webhook" (dict "root" $ "path" "/validate" "objects" $objects) | nindent 4 }}
        {{- if eq $namespaces "strict" }}
        - {key: graceguard.io/mode, operator: In, values: [strict]}
        {{- else if eq $namespaces "lenient" }}
        - {key: graceguard.io/mode, operator: In, values: [disabled, audit, repair]}
        {{- else if eq $namespaces "enforced" }}
        - {key: graceguard.io/mode, operator: Exists}
        - {key: graceguard.io/mode, operator: NotIn, values: [disabled, audit, repair, strict]}
        {{- else }}
        - {key: graceguard.io/mode, operator: DoesNotExist}
        {{- end }}
    {{- if and (eq $objects "pods") (ne $mode "strict") }}
    {{- /* These labels spare most controllers' pods the match condition. webhook/mutate.go has the same list. */}}
    objectSelector:
      matchExpressions:
        {{- range list "pod-template-hash" "controller-revision-hash" "batch.kubernetes.io/controller-uid" }}
        - {key: {{ . }}, operator: DoesNotExist}
        {{- end }}
    {{- end }}
    matchConditions:
      - name: {{ ternary "refused-while-down" "may-be-managed" $closed }}
        expression: |-
          {{- include "graceguard.cel.condition" (dict "namespaces" $namespaces "mode" $mode "objects" $objects "closed" $closed) | nindent 10 }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
