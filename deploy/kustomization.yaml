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
images:
  - name: localhost/graceguard
    newName: localhost/graceguard
    newTag: dev
