package observe

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"k8s.io/utils/ptr"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/internal/termination/witness"
)

const (
	// After a count, a series is kept at least until the workload's new profile is in the cache. A pod without
	// a workload gets no profile, so its series is kept long enough to be scraped.
	keepWithProfile = 10 * time.Second
	keepWithout     = 10 * time.Minute
)

var (
	outcomes = [...]termination.Outcome{termination.Drained, termination.Killed, termination.HookFailed, termination.Invalid}

	terminationsTotal = describe("terminations_total", "Managed pods that ended, by their containers' worst outcome.", "outcome")
	killedTotal       = describe("killed_pods_total", "Managed pods with a container killed at the deadline, whether or not a hook failed too.")
	lostTotal         = describe("lost_requests_total", "Requests that terminating pods surely lost, as their witnesses counted them.", "cause")
	repairedTotal     = describe("repaired_pods_total", "Pods of a controller in which the webhook raised a value that was too small.")
	unprotectedPods   = describe("unprotected_pods", "Running pods that lack the hook or the grace period that graceguard would set.", "audit")
	drainP99          = describe("drain_p99_seconds", "The measured drain, rounded up by less than 2 s.")
	drainDeclared     = describe("drain_declared_seconds", "The longest drain-p99 that an app container declares.")
)

// The reasons for which a sample is lost.
const notSeen, notWritten = "not-seen", "not-written"

var (
	samplesLost = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "graceguard_samples_lost_total", Help: "Terminations that observe did not see whole, or could not write to a DrainProfile.",
	}, []string{"reason"})
	samplesWaiting = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "graceguard_samples_waiting", Help: "Terminations that observe has failed to write so far, and will try again.",
	})
)

func describe(name, help string, more ...string) *prometheus.Desc {
	return prometheus.NewDesc("graceguard_"+name, help, append([]string{"namespace", "kind", "workload"}, more...), nil)
}

// labels names a workload's series. The pods of a namespace that have no workload share theirs.
type labels struct{ namespace, kind, workload string }

func (s subject) labels() labels {
	if s.Kind == kindPod {
		return labels{namespace: s.namespace, kind: kindPod}
	}
	// The name may come from an owner reference, which anyone can write, and one bad label would fail every scrape.
	return labels{s.namespace, s.Kind, strings.ToValidUTF8(s.Name, "?")}
}

type series struct {
	terminations                  [len(outcomes)]float64
	killed, repaired, unprotected float64
	// audited are the unprotected pods in audit mode, which a restart would not mend.
	audited       *float64
	p99, declared *float64
	// lost is nil for a workload without witnesses, of which a 0 would say too much.
	lost      map[witness.Cause]float64
	keepUntil time.Time
}

func (s *series) addLosses(losses witness.Losses) {
	if s.lost == nil {
		s.lost = map[witness.Cause]float64{}
	}
	for _, cause := range witness.Causes {
		s.lost[cause] += float64(losses.Of(cause).Count)
	}
}

// workloadMetrics has series for each workload with managed pods or a profile. They start at 0, so that
// increase() sees the first kill. Only the leader serves them, so a sum over replicas counts nothing twice.
type workloadMetrics struct {
	mu     sync.Mutex
	series map[labels]*series
	leads  func() bool
}

func (m *workloadMetrics) of(key labels) *series {
	if m.series[key] == nil {
		m.series[key] = &series{}
	}
	return m.series[key]
}

func (m *workloadMetrics) count(about subject, add func(*series)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.of(about.labels())
	add(s)
	if s.keepUntil = time.Now().Add(keepWithProfile); about.Kind == kindPod {
		s.keepUntil = time.Now().Add(keepWithout)
	}
}

func (m *workloadMetrics) countTermination(ended sample) {
	outcome, _ := ended.outcome()
	m.count(ended.subject, func(s *series) {
		s.terminations[slices.Index(outcomes[:], outcome)]++
		if ended.killed() {
			s.killed++
		}
		if ended.witnessed() {
			s.addLosses(ended.reading.Losses)
		}
	})
}

func (m *workloadMetrics) countRepair(about subject) {
	m.count(about, func(s *series) { s.repaired++ })
}

// publish sets the gauges, and drops the series of workloads that are gone.
func (m *workloadMetrics) publish(latest *survey, profiles []*v1alpha1.DrainProfile) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.series {
		s.unprotected, s.audited, s.p99, s.declared = 0, nil, nil, nil
	}
	present := map[labels]bool{}
	for _, profile := range profiles {
		if about := (subject{profile.Namespace, profile.Spec.Workload}); len(profile.OwnerReferences) > 0 {
			s := m.of(about.labels())
			s.p99, s.declared, present[about.labels()] = profile.Status.DrainP99Seconds, profile.Status.DeclaredDrainSeconds, true
		}
	}
	for about, workload := range latest.workloads {
		s := m.of(about.labels())
		if slices.ContainsFunc(workload.measurable, func(p *pod) bool { return p.witness != nil }) {
			s.addLosses(witness.Losses{})
		}
		if workload.audited {
			s.audited = new(ptr.Deref(s.audited, 0) + float64(workload.unprotected))
		} else {
			s.unprotected += float64(workload.unprotected)
		}
		if present[about.labels()] = true; about.Kind != kindPod {
			s.declared = workload.declared.longest()
		}
	}
	maps.DeleteFunc(m.series, func(key labels, s *series) bool { return !present[key] && time.Now().After(s.keepUntil) })
}

func (*workloadMetrics) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{terminationsTotal, killedTotal, lostTotal, repairedTotal, unprotectedPods, drainP99, drainDeclared} {
		descs <- desc
	}
}

func (m *workloadMetrics) Collect(out chan<- prometheus.Metric) {
	if !m.leads() {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	var byOutcome [len(outcomes)]*dto.LabelPair
	for i, outcome := range outcomes {
		byOutcome[i] = pair("outcome", string(outcome))
	}
	enforced, audited, zero := pair("audit", "false"), pair("audit", "true"), &dto.Counter{Value: new(0.0)}
	for key, s := range m.series {
		kind, namespace, workload := pair("kind", key.kind), pair("namespace", key.namespace), pair("workload", key.workload)
		own := []*dto.LabelPair{kind, namespace, workload}
		count := func(desc *prometheus.Desc, value float64, labels ...*dto.LabelPair) {
			counter := zero
			if value != 0 {
				counter = &dto.Counter{Value: new(value)}
			}
			out <- point{desc, labels, counter, nil}
		}
		gauge := func(desc *prometheus.Desc, value *float64, labels ...*dto.LabelPair) {
			if value != nil {
				out <- point{desc, labels, nil, &dto.Gauge{Value: new(*value)}}
			}
		}
		for i, outcome := range byOutcome {
			count(terminationsTotal, s.terminations[i], kind, namespace, outcome, workload)
		}
		for cause, lost := range s.lost {
			count(lostTotal, lost, pair("cause", string(cause)), kind, namespace, workload)
		}
		count(killedTotal, s.killed, own...)
		count(repairedTotal, s.repaired, own...)
		gauge(unprotectedPods, &s.unprotected, enforced, kind, namespace, workload)
		gauge(unprotectedPods, s.audited, audited, kind, namespace, workload)
		gauge(drainP99, s.p99, own...)
		gauge(drainDeclared, s.declared, own...)
	}
}

func pair(name, value string) *dto.LabelPair { return &dto.LabelPair{Name: &name, Value: &value} }

// point is a metric that lets a workload's series share their labels and zeros. The library's constant metrics copy them for each series,
// which is most of the memory of a scrape in a large cluster.
type point struct {
	desc    *prometheus.Desc
	labels  []*dto.LabelPair
	counter *dto.Counter
	gauge   *dto.Gauge
}

func (p point) Desc() *prometheus.Desc { return p.desc }

func (p point) Write(out *dto.Metric) error {
	out.Label, out.Counter, out.Gauge = p.labels, p.counter, p.gauge
	return nil
}
