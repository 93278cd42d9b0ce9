{{- $tlsSecret := include "graceguard.tlsSecret" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: graceguard
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "graceguard.labels" "webhook" | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  # The Service lags behind its pods, as for the preStop sleep below. Whatever waits for this Deployment then waits for that too.
  minReadySeconds: 5
  strategy:
    {{- if .Values.hostNetwork }}
    # With hostNetwork, an extra pod might find no node on which its ports are free.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
    {{- else }}
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  selector:
    matchLabels:
      {{- include "graceguard.labels" "webhook" | nindent 6 }}
  template:
    metadata:
      {{- include "graceguard.podMetadata" (dict "component" "webhook" "values" .Values) | nindent 6 }}
    spec:
      serviceAccountName: graceguard
      priorityClassName: graceguard
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      {{- end }}
      # This covers preStop 5s + drain 15s (10s for open connections, 5s for the last call) + buffer 5s.
      terminationGracePeriodSeconds: 30
      {{- include "graceguard.pod" . | nindent 6 }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "graceguard.labels" "webhook" | nindent 14 }}
        {{- end }}
      containers:
        - name: graceguard
          {{- include "graceguard.container" . | nindent 10 }}
          args:
            - serve
            - --config=/etc/graceguard/config/config.yaml
            - --namespace=$(POD_NAMESPACE)
            - --address=:{{ .Values.ports.webhook }}
            - --metrics-address=:{{ .Values.ports.metrics }}
            - --health-address=:{{ .Values.ports.health }}
            {{- if $tlsSecret }}
            - --cert-dir=/etc/graceguard/tls
            {{- end }}
          ports:
            - {name: webhook, containerPort: {{ .Values.ports.webhook }}}
            - {name: metrics, containerPort: {{ .Values.ports.metrics }}}
            - {name: health, containerPort: {{ .Values.ports.health }}}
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
            {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/graceguard/config, readOnly: true}
            {{- if $tlsSecret }}
            - {name: tls, mountPath: /etc/graceguard/tls, readOnly: true}
            {{- end }}
      volumes:
        - {{ include "graceguard.configVolume" . | indent 10 | trim }}
        {{- if $tlsSecret }}
        - name: tls
          secret: {secretName: {{ quote $tlsSecret }}}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: graceguard
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "graceguard.labels" "webhook" | nindent 4 }}
spec:
  maxUnavailable: 1
  # A broken webhook must not hold up a node drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "graceguard.labels" "webhook" | nindent 6 }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: graceguard
  labels:
    {{- include "graceguard.labels" "webhook" | nindent 4 }}
# The highest priority below the system classes, which GKE reserves for system namespaces.
value: 1000000000
# The webhook's pods are scheduled first, but an install or an upgrade evicts no other pod.
preemptionPolicy: Never
description: The graceguard webhook starts before the pods that it admits.
