# graceguard injects preStop 30 + 5 = 35 s, and grace 53 s: the first second above 35 + 12 + 5.
apiVersion: v1
kind: Pod
metadata:
  name: api
  annotations:
    graceguard.io/dereg-delay: 30s
    graceguard.io/drain-p99: 12s
spec:
  containers:
    - name: app
      image: registry.example.com/api:1
