apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
  annotations: {graceguard.io/drain-p99: soon}
spec:
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec:
      containers:
        - {name: app, image: example.com/worker:1}
