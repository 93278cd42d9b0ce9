image:
  repository: localhost/graceguard
  tag: dev
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The cluster's defaults: the content of the config file. A change restarts the pods.
config: {}
# Namespaces for which the API server never calls graceguard, besides kube-system and its own. observe ignores them too.
excludedNamespaces: []

replicas: 2
# Sized for 5,000 Deployments; see docs/performance.md.
resources:
  requests: {cpu: 100m, memory: 100Mi}
  limits: {memory: 512Mi}

# For both Deployments.
nodeSelector: {}
affinity: {}
tolerations: []
podLabels: {}
podAnnotations: {}

# For a control plane that cannot reach pod addresses, such as EKS with another CNI.
# The ports must then be free on the nodes, and the namespace must allow privileged pods.
hostNetwork: false
ports:
  webhook: 9443
  metrics: 8080
  health: 8081

# With neither certManager nor secretName, the webhook makes and rotates its own certificate.
certificate:
  certManager: false
  # The issuer for cert-manager to use. If empty, the chart makes a CA.
  issuerRef: {}
  # A kubernetes.io/tls Secret of your own, and the PEM of the CA that signed it.
  secretName: ""
  caBundle: ""

monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor: false
  prometheusRule: false
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  # Labels by which your Prometheus selects the first two.
  labels: {}

# The controller that measures terminations. Without it, auto goes on using the numbers
# in an existing DrainProfile, and learns nothing new.
observe:
  enabled: true
  # A second replica stands by, and keeps the samples that a crash of the leader would lose.
  replicas: 1
  resources:
    requests: {cpu: 20m, memory: 128Mi}
    limits: {memory: 512Mi}
  witness:
    # Lets observe add an ephemeral container to pods whose dereg-delay is auto or whose witness is always, to measure
    # the delay and count lost requests. A ValidatingAdmissionPolicy limits it to that one container. See docs/witness.md.
    enabled: false
