apiVersion: apps/v1
kind: Deployment
metadata:
  name: preview
  annotations: {graceguard.io/dereg-delay: "30", graceguard.io/drain-p99: "12s"}
spec:
  replicas: 1
  selector:
    matchLabels: {app: preview}
  template:
    metadata:
      labels: {app: preview}
    spec:
      containers:
        - name: app
          image: example.com/api:1
---
apiVersion: batch/v1
kind: Job
metadata:
  name: export
  annotations: {graceguard.io/drain-p99: "12s"}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: app
          image: example.com/export:1
