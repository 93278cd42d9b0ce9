apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  annotations:
    graceguard.io/drain-p99: 12s
spec:
  template:
    spec:
      terminationGracePeriodSeconds: 60
      containers:
        - name: app
          livenessProbe:
            terminationGracePeriodSeconds: 60
          lifecycle:
            postStart:
              sleep: {seconds: 1}
            preStop:
              sleep: {seconds: 10}
