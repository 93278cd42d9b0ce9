# Denied: after 35 s of preStop, a grace of 45 s would kill a 12 s drain.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
  annotations:
    graceguard.io/dereg-delay: 30s
    graceguard.io/drain-p99: 12s
spec:
  replicas: 3
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout}
    spec:
      terminationGracePeriodSeconds: 45
      containers:
        - name: app
          image: registry.example.com/checkout:1
