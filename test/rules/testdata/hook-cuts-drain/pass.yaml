apiVersion: apps/v1
kind: Deployment
metadata:
  name: kong
  annotations: {graceguard.io/dereg-delay: "30", graceguard.io/drain-p99: "12s"}
spec:
  selector:
    matchLabels: {app: kong}
  template:
    metadata:
      labels: {app: kong}
    spec:
      terminationGracePeriodSeconds: 120
      containers:
        - name: app
          image: kong:3.9
          lifecycle:
            preStop:
              exec:
                command: [kong, quit, --wait=35, --timeout=12]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pgbouncer
  annotations: {graceguard.io/dereg-delay: "30", graceguard.io/drain-p99: "12s"}
spec:
  selector:
    matchLabels: {app: pgbouncer}
  template:
    metadata:
      labels: {app: pgbouncer}
    spec:
      terminationGracePeriodSeconds: 120
      containers:
        - name: app
          image: example.com/pgbouncer:1.24
          lifecycle:
            preStop:
              exec:
                command: [sh, -c, "sleep 35; kill -INT 1; sleep 12"]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations: {graceguard.io/dereg-delay: "30", graceguard.io/drain-p99: "12s"}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      terminationGracePeriodSeconds: 120
      containers:
        - name: app
          image: nginx:1.29
          lifecycle:
            preStop:
              exec:
                command: [sh, -c, "sleep 35; nginx -s quit"]
