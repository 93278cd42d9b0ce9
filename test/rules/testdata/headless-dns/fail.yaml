apiVersion: apps/v1
kind: Deployment
metadata:
  name: ledger
  annotations: {graceguard.io/drain-p99: "12s"}
spec:
  selector:
    matchLabels: {app: ledger}
  template:
    metadata:
      labels: {app: ledger}
    spec:
      containers:
        - name: app
          image: example.com/api:1
---
apiVersion: v1
kind: Service
metadata:
  name: ledger
spec:
  clusterIP: None
  selector: {app: ledger}
  ports: [{name: grpc, port: 9000}]
---
apiVersion: v1
kind: Service
metadata:
  name: ledger-metrics
spec:
  type: ClusterIP
  selector: {app: ledger}
  ports: [{name: metrics, port: 9000}]
