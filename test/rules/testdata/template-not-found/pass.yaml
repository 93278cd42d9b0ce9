apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: api
  annotations:
    graceguard.io/drain-p99: "12s"
spec:
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  strategy:
    canary: {}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  annotations:
    graceguard.io/dereg-delay: "30"
    graceguard.io/drain-p99: "12s"
spec:
  replicas: 0
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
        - name: app
          image: example.com/api:1
