# A service with a proxy, as it is after admission.
metadata:
  labels: {app.kubernetes.io/name: checkout, app.kubernetes.io/instance: checkout-prod, app.kubernetes.io/version: 2.41.7, app.kubernetes.io/part-of: storefront,
    app.kubernetes.io/managed-by: Helm, pod-template-hash: 7d9f8b6c54, team: payments}
  annotations: {graceguard.io/dereg-delay: 30s, graceguard.io/drain-p99: 12s, prometheus.io/scrape: 'true', prometheus.io/port: '9090', checksum/config: 9b74c9897bac770ffc029102a200c5de1f1b3c5a7d8e4f60a2b4c6d8e0f1a3b5,
    graceguard.io/sidecars: proxy, graceguard.io/applied: '{"v":1,"grace":{"from":30,"to":53},"preStop":{"app":{"to":35},"proxy":{"to":47}},"inputs":{"buffer":"5s
      (default)","dereg-delay":"30s (pod)","drain-p99":"12s (pod)","margin":"5s (default)","mode":"enforce"}}'}
spec:
  containers:
  - name: app
    image: registry.example.com/storefront/checkout:2.41.7
    args: [serve, --config=/etc/checkout/config.yaml, '--listen=:8080']
    ports:
    - {name: http, containerPort: 8080, protocol: TCP}
    - {name: metrics, containerPort: 9090, protocol: TCP}
    env:
    - {name: LOG_LEVEL, value: info}
    - {name: LOG_FORMAT, value: json}
    - {name: GOMEMLIMIT, value: 900MiB}
    - {name: DB_HOST, value: checkout-db.example.com}
    - {name: DB_NAME, value: checkout}
    - {name: DB_POOL_SIZE, value: '20'}
    - {name: REDIS_URL, value: 'redis://cache.example.com:6379/0'}
    - {name: OTEL_SERVICE_NAME, value: checkout}
    - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: 'http://otel.example.com:4317'}
    - {name: FEATURE_FLAGS, value: 'wallets,split-tender,express-checkout'}
    - name: POD_NAME
      valueFrom:
        fieldRef: {apiVersion: v1, fieldPath: metadata.name}
    - name: POD_IP
      valueFrom:
        fieldRef: {apiVersion: v1, fieldPath: status.podIP}
    - name: DB_PASSWORD
      valueFrom:
        secretKeyRef: {name: checkout-secrets, key: db-password}
    - name: PAYMENTS_API_KEY
      valueFrom:
        secretKeyRef: {name: checkout-secrets, key: payments-key}
    resources:
      limits: {memory: 1Gi}
      requests: {cpu: 500m, memory: 1Gi}
    volumeMounts:
    - {name: config, mountPath: /etc/checkout, readOnly: true}
    - {name: tmp, mountPath: /tmp}
    livenessProbe:
      httpGet: {path: /healthz, port: http, scheme: HTTP}
      timeoutSeconds: 2
      periodSeconds: 10
      successThreshold: 1
      failureThreshold: 3
    readinessProbe:
      httpGet: {path: /readyz, port: http, scheme: HTTP}
      timeoutSeconds: 2
      periodSeconds: 5
      successThreshold: 1
      failureThreshold: 3
    startupProbe:
      httpGet: {path: /healthz, port: http, scheme: HTTP}
      timeoutSeconds: 2
      periodSeconds: 2
      successThreshold: 1
      failureThreshold: 30
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities:
        drop: [ALL]
    lifecycle:
      preStop:
        sleep: {seconds: 35}
  - name: proxy
    image: registry.example.com/platform/envoy:1.35.2
    args: [-c, /etc/envoy/envoy.yaml, --log-level, warn]
    ports:
    - {name: https, containerPort: 8443, protocol: TCP}
    - {name: admin, containerPort: 9901, protocol: TCP}
    env:
    - {name: ENVOY_UID, value: '10001'}
    - {name: UPSTREAM_PORT, value: '8080'}
    - name: POD_NAME
      valueFrom:
        fieldRef: {apiVersion: v1, fieldPath: metadata.name}
    - name: POD_NAMESPACE
      valueFrom:
        fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
    resources:
      limits: {memory: 256Mi}
      requests: {cpu: 100m, memory: 128Mi}
    volumeMounts:
    - {name: envoy-config, mountPath: /etc/envoy, readOnly: true}
    - {name: tls, mountPath: /etc/tls, readOnly: true}
    livenessProbe:
      httpGet: {path: /server_info, port: admin, scheme: HTTP}
      timeoutSeconds: 2
      periodSeconds: 10
      successThreshold: 1
      failureThreshold: 3
    readinessProbe:
      httpGet: {path: /ready, port: admin, scheme: HTTP}
      timeoutSeconds: 2
      periodSeconds: 5
      successThreshold: 1
      failureThreshold: 3
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities:
        drop: [ALL]
    lifecycle:
      preStop:
        sleep: {seconds: 47}
  volumes:
  - name: config
    configMap: {name: checkout-config}
  - name: envoy-config
    configMap: {name: checkout-envoy}
  - name: tls
    secret: {secretName: checkout-tls}
  - name: tmp
    emptyDir: {sizeLimit: 256Mi}
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    fsGroup: 10001
    seccompProfile: {type: RuntimeDefault}
  nodeSelector: {kubernetes.io/os: linux}
  topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: topology.kubernetes.io/zone
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {app.kubernetes.io/name: checkout}
  terminationGracePeriodSeconds: 53
