apiVersion: apps/v1
kind: Deployment
metadata:
  name: ledger
  annotations: {graceguard.io/dereg-delay: "30", graceguard.io/drain-p99: "12s"}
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
apiVersion: apps/v1
kind: Deployment
metadata:
  name: both
  annotations: {graceguard.io/drain-p99: "12s"}
spec:
  selector:
    matchLabels: {app: both}
  template:
    metadata:
      labels: {app: both}
    spec:
      containers:
        - name: app
          image: example.com/api:1
---
apiVersion: v1
kind: Service
metadata:
  name: both
spec:
  type: ClusterIP
  selector: {app: both}
  ports: [{name: grpc, port: 9000}]
---
apiVersion: v1
kind: Service
metadata:
  name: both-headless
spec:
  clusterIP: None
  selector: {app: both}
  ports: [{name: grpc, port: 9000}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: peers
  annotations: {graceguard.io/drain-p99: "12s"}
spec:
  selector:
    matchLabels: {app: peers}
  template:
    metadata:
      labels: {app: peers}
    spec:
      containers:
        - name: app
          image: example.com/api:1
---
apiVersion: v1
kind: Service
metadata:
  name: peers
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: peers}
  ports: [{name: grpc, port: 9000}]
