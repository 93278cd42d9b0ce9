apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
  namespace: audited
  annotations: {graceguard.io/dereg-delay: "30", graceguard.io/drain-p99: "12s"}
spec:
  selector:
    matchLabels: {app: orders}
  template:
    metadata:
      labels: {app: orders}
      annotations:
        dapr.io/enabled: "true"
        dapr.io/graceful-shutdown-seconds: "60"
    spec:
      containers:
        - name: app
          image: example.com/api:1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: short
  annotations: {graceguard.io/dereg-delay: "30", graceguard.io/drain-p99: "12s"}
spec:
  selector:
    matchLabels: {app: short}
  template:
    metadata:
      labels: {app: short}
      annotations:
        dapr.io/enabled: "true"
        dapr.io/block-shutdown-duration: 35s
    spec:
      containers:
        - name: app
          image: example.com/api:1
---
apiVersion: v1
kind: Namespace
metadata:
  name: audited
  labels: {graceguard.io/mode: audit}
