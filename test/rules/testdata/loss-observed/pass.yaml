apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  annotations: {graceguard.io/dereg-delay: 30s, graceguard.io/drain-p99: 12s}
spec:
  template:
    spec:
      containers:
        - name: app
          image: example.com/api:1
---
apiVersion: graceguard.io/v1alpha1
kind: DrainProfile
metadata: {name: deployment-api}
spec: {workload: {kind: Deployment, name: api}}
status:
  rollouts:
    - {outcome: lost, lostRequests: 16, causes: {reset: 16}}
    - {outcome: clean}
