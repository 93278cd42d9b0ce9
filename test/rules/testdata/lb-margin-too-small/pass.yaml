apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  annotations:
    graceguard.io/drain-p99: "12s"
    graceguard.io/margin: "60s"
spec:
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
        - name: app
          image: example.com/api:1
---
apiVersion: v1
kind: Service
metadata:
  name: api
  annotations:
    cloud.google.com/backend-config: '{"default": "api"}'
spec:
  selector: {app: api}
  ports:
    - port: 80
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  annotations:
    kubernetes.io/ingress.class: gce
spec:
  defaultBackend:
    service: {name: api, port: {number: 80}}
---
apiVersion: cloud.google.com/v1
kind: BackendConfig
metadata:
  name: api
spec:
  connectionDraining:
    drainingTimeoutSec: 30
