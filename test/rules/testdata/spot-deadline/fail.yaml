apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  annotations:
    graceguard.io/dereg-delay: "5"
    graceguard.io/drain-p99: "12s"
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
  name: autopilot
  annotations:
    graceguard.io/dereg-delay: "30"
spec:
  selector:
    matchLabels: {app: autopilot}
  template:
    metadata:
      labels: {app: autopilot}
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
  name: worker
  annotations:
    graceguard.io/drain-p99: "5m"
spec:
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: karpenter.sh/capacity-type, operator: In, values: [spot]}
      containers:
        - name: app
          image: example.com/api:1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: aks-priority
  annotations: {graceguard.io/dereg-delay: "30", graceguard.io/drain-p99: "12s"}
spec:
  selector:
    matchLabels: {app: aks-priority}
  template:
    metadata:
      labels: {app: aks-priority}
    spec:
      nodeSelector: {kubernetes.azure.com/priority: spot}
      containers:
        - name: app
          image: example.com/api:1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gke-class
  annotations: {graceguard.io/dereg-delay: "30", graceguard.io/drain-p99: "12s"}
spec:
  selector:
    matchLabels: {app: gke-class}
  template:
    metadata:
      labels: {app: gke-class}
    spec:
      nodeSelector: {cloud.google.com/compute-class: autopilot-spot}
      containers:
        - name: app
          image: example.com/api:1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: not-on-demand
  annotations: {graceguard.io/dereg-delay: "120", graceguard.io/drain-p99: "12s"}
spec:
  selector:
    matchLabels: {app: not-on-demand}
  template:
    metadata:
      labels: {app: not-on-demand}
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: karpenter.sh/capacity-type, operator: NotIn, values: [on-demand]}]
      containers:
        - name: app
          image: example.com/api:1
