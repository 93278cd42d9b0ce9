package observe

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/policy"
)

func samplesOf(n int, containers ...termination.Container) (samples []sample) {
	for range n {
		pod := termination.Pod{Outcome: containers[0].Outcome, Grace: time.Minute, Containers: containers}
		samples = append(samples, sample{Pod: pod, uid: uuid.NewUUID(), judgement: &judgement{margin: margin, buffer: 5 * time.Second}})
	}
	return samples
}

func drained(name string, seconds int) termination.Container {
	return termination.Container{Name: name, Role: policy.App, Outcome: termination.Drained, Drain: time.Duration(seconds) * time.Second, HookKnown: true}
}

func killed(role policy.Role) termination.Container {
	return termination.Container{
		Name: "stuck", Role: role, Outcome: termination.Killed, Killed: true, Hold: 35 * time.Second, Idle: 25 * time.Second, HookKnown: true,
	}
}

func TestStatus(t *testing.T) {
	forced := termination.Container{Role: policy.App, Outcome: termination.Invalid, Reason: termination.ForcedDelete}
	opaque := drained("app", 40)
	opaque.HookKnown = false
	quick := func(n int) []sample { return samplesOf(n, drained("app", 5)) }

	for name, test := range map[string]struct {
		batches  [][]sample
		declared declaredDrains
		want     string
	}{
		"few samples":              {[][]sample{quick(4)}, nil, "learning samples=4 p99=5 killed=0 idle=0"},
		"under 100, the slowest":   {[][]sample{samplesOf(1, drained("app", 9)), quick(98)}, nil, "ok samples=99 p99=9 killed=0 idle=0"},
		"of 100, all but one":      {[][]sample{samplesOf(1, drained("app", 9)), quick(99)}, nil, "ok samples=100 p99=5 killed=0 idle=0"},
		"old drains age out":       {[][]sample{samplesOf(50, drained("app", 9)), quick(100)}, nil, "ok samples=100 p99=5 killed=0 idle=0"},
		"kills leave the window":   {[][]sample{quick(5), samplesOf(200, killed(policy.App))}, nil, "killed samples=5 p99=5 killed=200 idle=25"},
		"invalid pods hide none":   {[][]sample{quick(5), samplesOf(1, killed(policy.App)), samplesOf(50, forced)}, nil, "killed samples=5 p99=5 killed=1 idle=25"},
		"ten drains clear a kill":  {[][]sample{samplesOf(1, killed(policy.App)), quick(10)}, nil, "ok samples=10 p99=5 killed=1 idle=0"},
		"a killed sidecar":         {[][]sample{samplesOf(5, killed(policy.Sidecar), drained("app", 5))}, nil, "killed samples=5 p99=5 killed=5 idle=25"},
		"an unknown hook":          {[][]sample{quick(5), samplesOf(5, opaque)}, nil, "ok samples=5 p99=5 killed=0 idle=0"},
		"above by rounding alone":  {[][]sample{quick(5)}, declaredDrains{"app": 4}, "ok samples=5 p99=5 killed=0 idle=0"},
		"above for sure":           {[][]sample{quick(5)}, declaredDrains{"app": 3}, "drain-exceeded samples=5 p99=5 killed=0 idle=0"},
		"each against its own":     {[][]sample{samplesOf(5, drained("app", 5), drained("worker", 30))}, declaredDrains{"app": 5, "worker": 40}, "ok samples=5 p99=30 killed=0 idle=0"},
		"the quicker one is above": {[][]sample{samplesOf(5, drained("app", 9), drained("worker", 30))}, declaredDrains{"app": 5, "worker": 40}, "drain-exceeded samples=5 p99=30 killed=0 idle=0"},
	} {
		var status v1alpha1.DrainProfileStatus
		for _, batch := range test.batches {
			count(&status, batch, time.Now())
		}
		summarize(&status, test.declared)
		got := fmt.Sprintf("%s samples=%d p99=%g killed=%d idle=%g", status.Verdict, status.Samples, *status.DrainP99Seconds, status.Killed, status.IdleSeconds)
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestCountSkipsRepeatsAndStaysBounded(t *testing.T) {
	var status v1alpha1.DrainProfileStatus
	now, burst := time.Now(), samplesOf(500, drained("app", 5))
	count(&status, burst[:300], now)
	if fresh := count(&status, burst, now.Add(keepFor)); len(fresh) != 200 || status.Drained != 500 {
		t.Errorf("%d were fresh and %d counted, want 200 and 500", len(fresh), status.Drained)
	}
	count(&status, samplesOf(1, drained("app", 5)), now.Add(time.Hour))
	if len(status.Counted) != 1 || len(status.Drains) != windowSize || len(status.Recent) != recentValid {
		t.Errorf("it keeps %d batches, %d drains and %d terminations", len(status.Counted), len(status.Drains), len(status.Recent))
	}
}

func TestKillAdviceOffersOnlyWhatWorks(t *testing.T) {
	const noLowerGrace = "add a handler. If"
	unhooked, worker := killed(policy.App), drained("worker", 10)
	unhooked.Hold, worker.Hold = 0, 35*time.Second
	hookFailed := unhooked
	hookFailed.Outcome = termination.HookFailed

	for name, test := range map[string]struct {
		containers []termination.Container
		hold       time.Duration
		want       string
	}{
		"grace is at its least": {[]termination.Container{killed(policy.App)}, 54 * time.Second, noLowerGrace},
		"the hook failed too":   {[]termination.Container{hookFailed}, 0, noLowerGrace},
		"the hook is missing":   {[]termination.Container{unhooked}, 35 * time.Second, "terminationGracePeriodSeconds 41 and drain-p99 0."},
		"another app drains":    {[]termination.Container{killed(policy.App), worker}, 0, "terminationGracePeriodSeconds 51 and drain-p99 stuck=0."},
		"a sidecar":             {[]termination.Container{killed(policy.Sidecar)}, 0, "such as stuck=50s"},
	} {
		s := samplesOf(1, test.containers...)[0]
		s.hold = test.hold
		notices := s.notices()
		if advice := notices[len(notices)-1].message; !strings.Contains(advice, test.want) {
			t.Errorf("%s: want %q in: %s", name, test.want, advice)
		}
	}
}
