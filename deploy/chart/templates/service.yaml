apiVersion: v1
kind: Service
metadata:
  name: graceguard
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "graceguard.labels" "webhook" | nindent 4 }}
spec:
  selector:
    {{- include "graceguard.labels" "webhook" | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
---
# Every component's pods, by their port named metrics.
apiVersion: v1
kind: Service
metadata:
  name: graceguard-metrics
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "graceguard.labels" "metrics" | nindent 4 }}
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: graceguard
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
