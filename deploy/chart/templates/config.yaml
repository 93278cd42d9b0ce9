apiVersion: v1
kind: ConfigMap
metadata:
  name: graceguard-config
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "graceguard.labels" "webhook" | nindent 4 }}
data:
  config.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
