apiVersion: apps/v1
kind: Deployment
metadata:
  name: sidekiq
  annotations:
    graceguard.io/dereg-delay: "30"
    graceguard.io/drain-p99: "12s"
spec:
  selector:
    matchLabels: {app: sidekiq}
  template:
    metadata:
      labels: {app: sidekiq}
    spec:
      containers:
        - name: app
          image: example.com/api:1
          command: [bundle, exec, sidekiq, -t, "600"]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: traefik
  annotations:
    graceguard.io/dereg-delay: "30"
    graceguard.io/drain-p99: "12s"
spec:
  selector:
    matchLabels: {app: traefik}
  template:
    metadata:
      labels: {app: traefik}
    spec:
      containers:
        - name: app
          image: traefik:v3.5
          args: [--entryPoints.web.transport.lifeCycle.graceTimeOut=5s]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: quarkus
  annotations:
    graceguard.io/dereg-delay: "30"
    graceguard.io/drain-p99: "12s"
spec:
  selector:
    matchLabels: {app: quarkus}
  template:
    metadata:
      labels: {app: quarkus}
    spec:
      containers:
        - name: app
          image: example.com/api:1
          env: [{name: QUARKUS_SHUTDOWN_TIMEOUT, value: 5s}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: haproxy
  annotations:
    graceguard.io/dereg-delay: "30"
    graceguard.io/drain-p99: "12s"
spec:
  selector:
    matchLabels: {app: haproxy}
  template:
    metadata:
      labels: {app: haproxy}
    spec:
      containers:
        - name: app
          image: example.com/haproxy-ingress:1
          args: [--shutdown-timeout=5s]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: puma
  annotations:
    graceguard.io/dereg-delay: "30"
    graceguard.io/drain-p99: "45s"
spec:
  selector:
    matchLabels: {app: puma}
  template:
    metadata:
      labels: {app: puma}
    spec:
      containers:
        - name: app
          image: example.com/api:1
          command: [puma, -w, "2"]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: celery
  annotations:
    graceguard.io/dereg-delay: "30"
    graceguard.io/drain-p99: "12s"
spec:
  selector:
    matchLabels: {app: celery}
  template:
    metadata:
      labels: {app: celery}
    spec:
      containers:
        - name: app
          image: example.com/api:1
          command: [celery, worker]
          env: [{name: REMAP_SIGTERM, value: SIGQUIT}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: master-worker
  annotations: {graceguard.io/dereg-delay: "30", graceguard.io/drain-p99: "45s"}
spec:
  selector:
    matchLabels: {app: master-worker}
  template:
    metadata:
      labels: {app: master-worker}
    spec:
      containers:
        - name: app
          image: quay.io/jcmoraisjr/haproxy-ingress:v0.16.0
          args: [--master-worker, --shutdown-timeout=60s]
