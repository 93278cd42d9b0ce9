apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  annotations:
    graceguard.io/drain-p99: 12s
spec:
  terminationGracePeriodSeconds: 60
  template:
    spec:
      terminationGracePeriod: 60
      containers:
        - name: app
          terminationGracePeriodSeconds: 60
          lifecycle:
            prestop:
              sleep: {seconds: 10}
        - name: worker
          terminationMessagePolicy: File
          lifecycle:
          preStop:
            sleep: {seconds: 10}
      lifecycle:
        preStop:
          sleep: {seconds: 10}
