package webhook

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

const (
	reasonMalformed = "malformed"
	reasonTooLarge  = "too-large"
	reasonBusy      = "busy"
	reasonInternal  = "internal"
	reasonPanic     = "panic"
	reasonStale     = "stale"
)

var (
	decisions = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "graceguard_admission_decisions_total",
		Help: "Verdicts given, dry runs included.",
	}, []string{"webhook", "kind", "mode", "verdict"})

	findings = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "graceguard_admission_findings_total",
		Help: "Findings behind those verdicts.",
	}, []string{"rule", "severity"})

	duration = promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{
		Name:    "graceguard_admission_duration_seconds",
		Help:    "Time from a review's headers to its answer.",
		Buckets: prometheus.ExponentialBuckets(50e-6, 2, 17),
	}, []string{"webhook"})

	failures = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "graceguard_admission_errors_total",
		Help: "Reviews that got no verdict, so that the mutator admitted the pod unchanged, or one from a stale cache.",
	}, []string{"webhook", "reason"})
)

// startAtZero makes the series exist, since an alert on an increase misses a counter's first value.
func startAtZero(webhook string) {
	duration.WithLabelValues(webhook)
	for _, reason := range []string{reasonMalformed, reasonTooLarge, reasonBusy, reasonInternal, reasonPanic, reasonStale} {
		failures.WithLabelValues(webhook, reason)
	}
}
