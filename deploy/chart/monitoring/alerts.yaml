# Prometheus rules. Scrape graceguard with honor_labels, so that `namespace` is the workload's.
# increase() misses what a counter had at its first scrape; the `unless ... offset` terms catch it.
# They look at a range, since one failed scrape would otherwise make an old counter look new.
groups:
  - name: graceguard
    rules:
      - alert: GraceguardWebhookDown
        expr: absent(graceguard_certificate_expiry_timestamp_seconds > time() and graceguard_caches_synced == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No graceguard webhook replica is serving.
          description: New pods get no preStop hook, and new enforced workloads and pods in strict namespaces are refused.
      - alert: GraceguardWebhookFailingClosed
        # Ready replicas can still be out of the API server's reach, or have a certificate that it does not trust.
        expr: |
          sum by (name) (
            increase(apiserver_admission_webhook_rejection_count{name=~".+[.]graceguard[.]io",error_type="calling_webhook_error"}[5m]) > 0
          )
        for: 6m
        labels: {severity: critical}
        annotations:
          summary: The API server keeps failing to call {{ $labels.name }}, and refuses the requests.
          description: Pods in strict namespaces and enforced workloads are blocked. Deleting the webhook configurations lets them through.
      - alert: GraceguardWebhookFailingOpen
        # The API server's own count: the webhook cannot see a call that never reached it.
        expr: |
          sum by (name) (
            increase(apiserver_admission_webhook_fail_open_count{name=~".+[.]graceguard[.]io"}[10m]) > 0
            or (apiserver_admission_webhook_fail_open_count{name=~".+[.]graceguard[.]io"} > 0
              unless last_over_time(apiserver_admission_webhook_fail_open_count[10m] offset 10m))
          )
        labels: {severity: warning}
        annotations:
          summary: The API server could not call {{ $labels.name }} and admitted the request.
          description: Find pods that lack their hook with `graceguard check --cluster`, and replace them with `graceguard restart -n NAMESPACE --all`.
      - alert: GraceguardAdmissionErrors
        expr: |
          sum by (webhook, reason) (
            increase(graceguard_admission_errors_total[10m]) > 0
            or (graceguard_admission_errors_total > 0 unless last_over_time(graceguard_admission_errors_total[10m] offset 10m))
          )
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.webhook }} webhook could not judge a request ({{ $labels.reason }}).
          description: The webhook's log has the cause.
      - alert: GraceguardCacheStale
        expr: max by (pod, resource) (graceguard_cache_stale) == 1
        labels: {severity: warning}
        annotations:
          summary: The cache of {{ $labels.resource }} in {{ $labels.pod }} has stopped following the API server.
          description: The log has the cause, which is often a missing RBAC rule. Pods in strict namespaces are refused if the namespace cannot be read either.
      - alert: GraceguardCertificateExpiring
        expr: min(graceguard_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The webhook's certificate expires within 14 days.
          description: Renew a mounted certificate. For a self-managed one, the webhook's log says why it was not renewed.
      - alert: GraceguardUnprotectedPods
        expr: max by (namespace, kind, workload) (graceguard_unprotected_pods{audit="false"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.workload }} has {{ $value }} unprotected pods."
          description: They lack the hook or the grace that graceguard would set. Replace them with `graceguard restart -n {{ $labels.namespace }} --all`.
      - alert: GraceguardRequestsLost
        expr: |
          sum by (namespace, kind, workload, cause) (
            increase(graceguard_lost_requests_total[1h]) > 0
            or (graceguard_lost_requests_total > 0 unless last_over_time(graceguard_lost_requests_total[1h] offset 1h))
          )
        labels: {severity: warning}
        annotations:
          summary: Terminating pods of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.workload }} lost requests ({{ $labels.cause }}).
          description: Run `graceguard history -n {{ $labels.namespace }}` for the counts and the cure.
      - alert: GraceguardPodsKilledAtDeadline
        expr: |
          sum by (namespace, kind, workload) (
            increase(graceguard_killed_pods_total[1h]) > 0
            or (graceguard_killed_pods_total > 0 unless last_over_time(graceguard_killed_pods_total[1h] offset 1h))
          )
        labels: {severity: warning}
        annotations:
          summary: Pods of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.workload }} were killed at the end of their grace period.
          description: The app ignores SIGTERM or needs longer. The workload's events say what to change.
      - alert: GraceguardSamplesNotWritten
        expr: max(graceguard_samples_waiting) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: observe cannot write its measurements to DrainProfiles.
          description: It keeps each one for 10 minutes. Its log has the cause, such as a missing CRD or permission.
      - alert: GraceguardSamplesLost
        expr: |
          sum by (reason) (
            increase(graceguard_samples_lost_total[1h]) > 0
            or (graceguard_samples_lost_total > 0 unless last_over_time(graceguard_samples_lost_total[1h] offset 1h))
          )
        labels: {severity: warning}
        annotations:
          summary: observe has lost measurements of terminations ({{ $labels.reason }}).
          description: The DrainProfiles lack those pods, so a kill or a slow drain may have gone unnoticed. The log of observe names the workloads.
