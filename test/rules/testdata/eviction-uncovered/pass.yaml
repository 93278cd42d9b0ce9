apiVersion: apps/v1
kind: Deployment
metadata:
  name: two
  annotations: {graceguard.io/dereg-delay: "30", graceguard.io/drain-p99: "12s"}
spec:
  replicas: 2
  selector:
    matchLabels: {app: two}
  template:
    metadata:
      labels: {app: two}
    spec:
      containers:
        - name: app
          image: example.com/api:1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kept
  annotations: {graceguard.io/dereg-delay: "30", graceguard.io/drain-p99: "12s"}
spec:
  replicas: 1
  selector:
    matchLabels: {app: kept}
  template:
    metadata:
      labels: {app: kept}
      annotations:
        karpenter.sh/do-not-disrupt: "true"
    spec:
      containers:
        - name: app
          image: example.com/api:1
---
apiVersion: batch/v1
kind: Job
metadata:
  name: retried
  annotations: {graceguard.io/drain-p99: "12s"}
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: app
          image: example.com/export:1
---
apiVersion: batch/v1
kind: Job
metadata:
  name: short
  annotations: {graceguard.io/drain-p99: "12s"}
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 120
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: app
          image: example.com/export:1
---
apiVersion: batch/v1
kind: Job
metadata:
  name: ignores-evictions
  annotations: {graceguard.io/drain-p99: "12s"}
spec:
  backoffLimit: 0
  podFailurePolicy:
    rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: app
          image: example.com/export:1
