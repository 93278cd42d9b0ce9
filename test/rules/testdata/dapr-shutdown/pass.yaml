apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
  annotations: {graceguard.io/dereg-delay: "30", graceguard.io/drain-p99: "12s"}
spec:
  selector:
    matchLabels: {app: orders}
  template:
    metadata:
      labels: {app: orders}
      annotations:
        dapr.io/enabled: "true"
        dapr.io/block-shutdown-duration: 47s
    spec:
      containers:
        - name: app
          image: example.com/api:1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: native
  annotations: {graceguard.io/dereg-delay: "30", graceguard.io/drain-p99: "12s"}
spec:
  selector:
    matchLabels: {app: native}
  template:
    metadata:
      labels: {app: native}
      annotations:
        dapr.io/enabled: "true"
        dapr.io/enable-native-sidecar: "true"
    spec:
      containers:
        - name: app
          image: example.com/api:1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: injected
  annotations: {graceguard.io/dereg-delay: "30", graceguard.io/drain-p99: "12s"}
spec:
  selector:
    matchLabels: {app: injected}
  template:
    metadata:
      labels: {app: injected}
      annotations:
        dapr.io/enabled: "true"
        dapr.io/block-shutdown-duration: 47s
    spec:
      terminationGracePeriodSeconds: 53
      containers:
        - name: app
          image: example.com/api:1
        - name: daprd
          image: ghcr.io/dapr/daprd:1.16.0
          args: [/daprd, --dapr-block-shutdown-duration, 47s]
