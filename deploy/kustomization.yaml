apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - manifests.yaml
# The name gets a hash of the content, so a changed config restarts the pods.
configMapGenerator:
  - name: graceguard-config
    namespace: graceguard-system
    files: [config.yaml]
# The pods read that ConfigMap in place of the chart's annotation, so that an overlay can replace it.
patches:
  - target: {kind: Deployment}
    patch: |-
      - {op: remove, path: /spec/template/metadata/annotations}
      - {op: replace, path: /spec/template/spec/volumes/0, value: {name: config, configMap: {name: graceguard-config}}}
images:
  - name: localhost/graceguard
    newName: localhost/graceguard
    newTag: dev
