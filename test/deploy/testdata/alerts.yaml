# For promtool test rules. Each alert is seen both quiet and firing.
rule_files: [../../../deploy/chart/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: the last replica goes
    interval: 1m
    input_series:
      - {series: 'graceguard_certificate_expiry_timestamp_seconds{pod="a"}', values: 9000000x5 stale}
      - {series: 'graceguard_certificate_expiry_timestamp_seconds{pod="b"}', values: 9000000x20 stale}
      - {series: 'graceguard_caches_synced{pod="a"}', values: 1x5 stale}
      - {series: 'graceguard_caches_synced{pod="b"}', values: 1x20 stale}
    alert_rule_test:
      - {alertname: GraceguardWebhookDown, eval_time: 24m}
      - alertname: GraceguardWebhookDown
        eval_time: 27m
        exp_alerts: &down
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No graceguard webhook replica is serving.
              description: New pods get no preStop hook, and new enforced workloads and pods in strict namespaces are refused.

  - name: one replica never fills its caches, another has an expired certificate, and observe is well
    interval: 1m
    input_series:
      - {series: 'graceguard_certificate_expiry_timestamp_seconds{pod="a"}', values: 9000000x10}
      - {series: 'graceguard_caches_synced{pod="a"}', values: 0x10}
      - {series: 'graceguard_certificate_expiry_timestamp_seconds{pod="b"}', values: 1x10}
      - {series: 'graceguard_caches_synced{pod="b"}', values: 1x10}
      - {series: 'graceguard_caches_synced{pod="observe"}', values: 1x10}
    alert_rule_test:
      - {alertname: GraceguardWebhookDown, eval_time: 7m, exp_alerts: *down}

  - name: calls fail closed for a moment, and later for long
    interval: 1m
    input_series:
      - {series: 'apiserver_admission_webhook_rejection_count{name="closed.pods.strict.graceguard.io", error_type="calling_webhook_error"}', values: 1x5 4x24 5+1x20}
      - {series: 'apiserver_admission_webhook_rejection_count{name="closed.pods.strict.graceguard.io", error_type="no_error"}', values: 0+1x50}
    alert_rule_test:
      - {alertname: GraceguardWebhookFailingClosed, eval_time: 12m}
      - alertname: GraceguardWebhookFailingClosed
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical, name: closed.pods.strict.graceguard.io}
            exp_annotations:
              summary: The API server keeps failing to call closed.pods.strict.graceguard.io, and refuses the requests.
              description: Pods in strict namespaces and enforced workloads are blocked. Deleting the webhook configurations lets them through.

  - name: calls fail open, for the first time and again
    interval: 1m
    input_series:
      - {series: 'apiserver_admission_webhook_fail_open_count{name="pods.graceguard.io"}', values: _x10 1x29 2x30}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="pods.example.com"}', values: 0+1x70}
    alert_rule_test:
      - {alertname: GraceguardWebhookFailingOpen, eval_time: 5m}
      - alertname: GraceguardWebhookFailingOpen
        eval_time: 12m
        exp_alerts: &failingOpen
          - exp_labels: {severity: warning, name: pods.graceguard.io}
            exp_annotations:
              summary: The API server could not call pods.graceguard.io and admitted the request.
              description: Find pods that lack their hook with `graceguard check --cluster`, and replace them with `graceguard restart -n NAMESPACE --all`.
      - {alertname: GraceguardWebhookFailingOpen, eval_time: 30m}
      - {alertname: GraceguardWebhookFailingOpen, eval_time: 43m, exp_alerts: *failingOpen}
      - {alertname: GraceguardWebhookFailingOpen, eval_time: 60m}

  - name: the webhook errs
    interval: 1m
    input_series:
      - {series: 'graceguard_admission_errors_total{webhook="mutate", reason="panic"}', values: 0x10 1x30}
    alert_rule_test:
      - {alertname: GraceguardAdmissionErrors, eval_time: 5m}
      - alertname: GraceguardAdmissionErrors
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, webhook: mutate, reason: panic}
            exp_annotations:
              summary: The mutate webhook could not judge a request (panic).
              description: The webhook's log has the cause.
      - {alertname: GraceguardAdmissionErrors, eval_time: 30m}

  - name: one replica's certificate comes within 14 days at 1h, and is renewed at 3h
    interval: 1m
    input_series:
      - {series: 'graceguard_certificate_expiry_timestamp_seconds{pod="a"}', values: 1213200x180 9000000x20}
      - {series: 'graceguard_certificate_expiry_timestamp_seconds{pod="b"}', values: 9000000x200}
    alert_rule_test:
      - {alertname: GraceguardCertificateExpiring, eval_time: 110m}
      - alertname: GraceguardCertificateExpiring
        eval_time: 130m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The webhook's certificate expires within 14 days.
              description: Renew a mounted certificate. For a self-managed one, the webhook's log says why it was not renewed.
      - {alertname: GraceguardCertificateExpiring, eval_time: 190m}

  - name: one workload stays unprotected, another is restarted, and a third is in audit
    interval: 1m
    input_series:
      - {series: 'graceguard_unprotected_pods{namespace="shop", kind="Deployment", workload="api", audit="false"}', values: 3x30}
      - {series: 'graceguard_unprotected_pods{namespace="shop", kind="Deployment", workload="web", audit="false"}', values: 2x10 0x20}
      - {series: 'graceguard_unprotected_pods{namespace="shop", kind="Deployment", workload="new", audit="true"}', values: 3x30}
    alert_rule_test:
      - {alertname: GraceguardUnprotectedPods, eval_time: 10m}
      - alertname: GraceguardUnprotectedPods
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, kind: Deployment, workload: api}
            exp_annotations:
              summary: Deployment shop/api has 3 unprotected pods.
              description: They lack the hook or the grace that graceguard would set. Replace them with `graceguard restart -n shop --all`.

  - name: a rollout loses requests
    interval: 1m
    input_series:
      - {series: 'graceguard_lost_requests_total{namespace="shop", kind="Deployment", workload="api", cause="reset"}', values: 0x10 16x100}
      - {series: 'graceguard_lost_requests_total{namespace="shop", kind="Deployment", workload="api", cause="cut"}', values: 0x110}
    alert_rule_test:
      - {alertname: GraceguardRequestsLost, eval_time: 5m}
      - alertname: GraceguardRequestsLost
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, kind: Deployment, workload: api, cause: reset}
            exp_annotations:
              summary: Terminating pods of Deployment shop/api lost requests (reset).
              description: Run `graceguard history -n shop` for the counts and the cure.
      - {alertname: GraceguardRequestsLost, eval_time: 90m}

  - name: one scrape fails, long after the counters last rose
    interval: 1m
    input_series:
      - {series: 'apiserver_admission_webhook_fail_open_count{name="pods.graceguard.io"}', values: &missed 1x69 stale 1x70}
      - {series: 'graceguard_admission_errors_total{webhook="mutate", reason="panic"}', values: *missed}
      - {series: 'graceguard_lost_requests_total{namespace="shop", kind="Deployment", workload="api", cause="cut"}', values: *missed}
      - {series: 'graceguard_killed_pods_total{namespace="shop", kind="Deployment", workload="api"}', values: *missed}
      - {series: 'graceguard_samples_lost_total{reason="not-seen"}', values: *missed}
    alert_rule_test:
      - {alertname: GraceguardWebhookFailingOpen, eval_time: 80m}
      - {alertname: GraceguardAdmissionErrors, eval_time: 80m}
      - {alertname: GraceguardRequestsLost, eval_time: 130m}
      - {alertname: GraceguardPodsKilledAtDeadline, eval_time: 130m}
      - {alertname: GraceguardSamplesLost, eval_time: 130m}

  - name: pods are killed, for the first time and again
    interval: 1m
    input_series:
      - {series: 'graceguard_killed_pods_total{namespace="shop", kind="Deployment", workload="api"}', values: _x10 3x89 6x20}
      - {series: 'graceguard_terminations_total{namespace="shop", kind="Deployment", workload="api", outcome="hook-failed"}', values: _x10 3x89 6x20}
      - {series: 'graceguard_killed_pods_total{namespace="shop", kind="Deployment", workload="web"}', values: 0x120}
      - {series: 'graceguard_terminations_total{namespace="shop", kind="Deployment", workload="web", outcome="drained"}', values: 0+1x120}
    alert_rule_test:
      - {alertname: GraceguardPodsKilledAtDeadline, eval_time: 5m}
      - alertname: GraceguardPodsKilledAtDeadline
        eval_time: 12m
        exp_alerts: &killed
          - exp_labels: {severity: warning, namespace: shop, kind: Deployment, workload: api}
            exp_annotations:
              summary: Pods of Deployment shop/api were killed at the end of their grace period.
              description: The app ignores SIGTERM or needs longer. The workload's events say what to change.
      - {alertname: GraceguardPodsKilledAtDeadline, eval_time: 90m}
      - {alertname: GraceguardPodsKilledAtDeadline, eval_time: 105m, exp_alerts: *killed}

  - name: observe cannot write, and in the end drops its samples
    interval: 1m
    input_series:
      - {series: 'graceguard_samples_waiting{pod="observe"}', values: 0x9 3x9 0x80}
      - {series: 'graceguard_samples_lost_total{pod="observe", reason="not-written"}', values: 0x19 3x80}
      - {series: 'graceguard_samples_lost_total{pod="observe", reason="not-seen"}', values: 0x100}
    alert_rule_test:
      - {alertname: GraceguardSamplesNotWritten, eval_time: 12m}
      - alertname: GraceguardSamplesNotWritten
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: observe cannot write its measurements to DrainProfiles.
              description: It keeps each one for 10 minutes. Its log has the cause, such as a missing CRD or permission.
      - {alertname: GraceguardSamplesLost, eval_time: 16m}
      - alertname: GraceguardSamplesLost
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning, reason: not-written}
            exp_annotations:
              summary: observe has lost measurements of terminations (not-written).
              description: The DrainProfiles lack those pods, so a kill or a slow drain may have gone unnoticed. The log of observe names the workloads.
      - {alertname: GraceguardSamplesLost, eval_time: 90m}

  - name: one cache stops following
    interval: 1m
    input_series:
      - {series: 'graceguard_cache_stale{pod="a", resource="namespaces"}', values: 0x4 1x4 0x5}
      - {series: 'graceguard_cache_stale{pod="a", resource="services"}', values: 0x15}
    alert_rule_test:
      - {alertname: GraceguardCacheStale, eval_time: 4m}
      - alertname: GraceguardCacheStale
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, pod: a, resource: namespaces}
            exp_annotations:
              summary: The cache of namespaces in a has stopped following the API server.
              description: The log has the cause, which is often a missing RBAC rule. Pods in strict namespaces are refused if the namespace cannot be read either.
      - {alertname: GraceguardCacheStale, eval_time: 11m}
