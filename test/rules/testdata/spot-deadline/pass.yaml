apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  annotations:
    graceguard.io/dereg-delay: "5"
    graceguard.io/drain-p99: "5s"
spec:
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      nodeSelector:
        cloud.google.com/gke-spot: "true"
      containers:
        - name: app
          image: example.com/api:1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: either
  annotations:
    graceguard.io/dereg-delay: "30"
    graceguard.io/drain-p99: "5m"
spec:
  selector:
    matchLabels: {app: either}
  template:
    metadata:
      labels: {app: either}
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand]}
      containers:
        - name: app
          image: example.com/api:1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: not-spot
  annotations: {graceguard.io/dereg-delay: "120", graceguard.io/drain-p99: "12s"}
spec:
  selector:
    matchLabels: {app: not-spot}
  template:
    metadata:
      labels: {app: not-spot}
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: karpenter.sh/capacity-type, operator: NotIn, values: [spot]}]
      containers:
        - name: app
          image: example.com/api:1
