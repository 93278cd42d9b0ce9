apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  annotations: {graceguard.io/dereg-delay: 30s, graceguard.io/drain-p99: 12s}
spec:
  replicas: 3
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      terminationGracePeriodSeconds: 45
      containers:
        - name: app
          image: example.com/api:1
          lifecycle: {preStop: {sleep: {seconds: 20}}}
