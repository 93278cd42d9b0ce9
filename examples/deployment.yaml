# The usual way in: two annotations. The Deployment stays as written, and its pods get 35 s and 53 s.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  annotations:
    graceguard.io/dereg-delay: 30s
    graceguard.io/drain-p99: 12s
spec:
  replicas: 3
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
        - name: app
          image: registry.example.com/api:1
