apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  annotations:
    graceguard.io/dereg-delay: "30"
    graceguard.io/drain-p99: "12s"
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
          command: [/bin/sh, -c]
          args:
            - ./migrate && node server.js
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api-2
  annotations:
    graceguard.io/dereg-delay: "30"
    graceguard.io/drain-p99: "12s"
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
          command: [/bin/sh, -c]
          args:
            - node server.js
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api-3
  annotations:
    graceguard.io/dereg-delay: "30"
    graceguard.io/drain-p99: "12s"
spec:
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      shareProcessNamespace: true
      containers:
        - name: app
          image: example.com/api:1
          command: [/bin/sh, -c]
          args:
            - ./migrate && node server.js
