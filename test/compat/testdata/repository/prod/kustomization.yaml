resources: [../base]
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /spec/template/spec/terminationGracePeriodSeconds, value: 40}
