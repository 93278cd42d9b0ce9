package observe

import (
	"maps"
	"math"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/gather/drainprofile"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/internal/termination/witness"
)

const (
	windowSize = 100
	// Valid and invalid terminations are limited separately in Recent, so that many invalid ones cannot hide a kill.
	recentValid   = 10
	recentInvalid = 5
	// countedFor is how long a profile remembers a pod. It must exceed keepFor, with room for clock skew.
	countedFor = 15 * time.Minute
)

// The verdicts, besides the outcomes lost, hook-failed and killed.
const (
	verdictExceeded = "drain-exceeded"
	verdictLearning = "learning"
	verdictOK       = "ok"
)

// sample is a classified termination that waits to be written.
type sample struct {
	termination.Pod
	*judgement
	uid     types.UID
	subject subject
	// seen is when the pod had ended, on observe's clock.
	seen time.Time
	// revision is the one that replaced the pod, or empty outside a rollout.
	revision string
	// wasReady is about the pod at its deletion. alone says that no other pod was ready at its end.
	wasReady, alone bool
	// reading is what the pod's witness saw, if it had one.
	reading witness.Reading
}

// outcome is the pod's own, except that a pod that drained for an unknown time counts as invalid.
func (s sample) outcome() (termination.Outcome, termination.Reason) {
	if s.Outcome == termination.Drained && s.Drains() == nil {
		return termination.Invalid, termination.HookUnknown
	}
	return s.Outcome, s.Reason
}

func (s sample) killed() bool {
	return slices.ContainsFunc(s.Containers, func(c termination.Container) bool { return c.Killed })
}

// bound brings stored numbers that observe could not have written back into range, before more is built on them.
func bound(status *v1alpha1.DrainProfileStatus) {
	for _, counter := range []*int{&status.Drained, &status.Killed, &status.HookFailed, &status.Invalid} {
		*counter = min(*counter, math.MaxInt32)
	}
	// A real drain is never longer than its pod's grace period.
	longest := annotation.MaxLearnedDrain.Seconds()
	for _, ended := range status.Recent {
		longest = max(longest, min(ended.GraceSeconds, annotation.MaxDrain.Seconds()))
	}
	for _, drains := range status.Drains {
		for container, seconds := range drains {
			drains[container] = min(seconds, v1alpha1.Seconds(longest))
		}
	}
	if stored := status.DrainP99Seconds; stored != nil {
		*stored = min(*stored, longest)
	}
}

// count adds the samples that status has not counted yet, and returns those.
func count(status *v1alpha1.DrainProfileStatus, samples []sample, now time.Time) (fresh []sample) {
	counted, batch := drainprofile.Counted(status), v1alpha1.CountedBatch{Time: metav1.NewTime(now)}
	for _, s := range samples {
		if id := drainprofile.PodID(s.uid); !counted[id] {
			counted[id] = true
			fresh, batch.Pods = append(fresh, s), append(batch.Pods, id)
		}
	}
	if len(fresh) == 0 {
		return nil
	}
	// The rates go first, so that a quiet pod is compared with the busy ones that ended with it.
	for _, s := range fresh {
		if s.reading.Rate > 0 {
			status.Rates = append(status.Rates, s.reading.Rate)
		}
	}
	for _, s := range fresh {
		add(status, s)
	}
	expired := func(b v1alpha1.CountedBatch) bool { return now.Sub(b.Time.Time).Abs() > countedFor }
	status.Counted = append(slices.DeleteFunc(status.Counted, expired), batch)
	status.Drains, status.Rates = newest(status.Drains, windowSize), newest(status.Rates, delayWindow)
	status.Recent, status.Rollouts = trimRecent(status.Recent), trimRollouts(status.Rollouts)
	return fresh
}

func newest[T any](list []T, n int) []T { return list[max(len(list)-n, 0):] }

func add(status *v1alpha1.DrainProfileStatus, s sample) {
	if drains := s.Drains(); drains != nil {
		seconds := map[string]v1alpha1.Seconds{}
		for name, drain := range drains {
			seconds[name] = v1alpha1.Seconds(drain.Seconds())
		}
		status.Drained++
		status.Drains = append(status.Drains, seconds)
	}
	rollout := rolloutOf(status, s)
	s.addTo(rollout)
	measureDelay(status, rollout, s)
	if s.killed() {
		status.Killed++
	}
	outcome, reason := s.outcome()
	switch outcome {
	case termination.HookFailed:
		status.HookFailed++
	case termination.Invalid:
		status.Invalid++
	}

	stored := v1alpha1.Termination{
		Pod: s.Name, Time: metav1.NewTime(s.seen), Outcome: string(outcome), Reason: string(reason), GraceSeconds: s.Grace.Seconds(),
	}
	for _, c := range s.Containers {
		stored.Containers = append(stored.Containers, v1alpha1.ContainerTermination{
			Name: c.Name, Outcome: string(c.Outcome), Reason: string(c.Reason),
			HoldSeconds: c.Hold.Seconds(), DrainSeconds: c.Drain.Seconds(), IdleSeconds: c.Idle.Seconds(),
		})
	}
	status.Recent = append(status.Recent, stored)
}

func trimRecent(recent []v1alpha1.Termination) (kept []v1alpha1.Termination) {
	valid, invalid := recentValid, recentInvalid
	for _, t := range slices.Backward(recent) {
		room := &valid
		if t.Outcome == string(termination.Invalid) {
			room = &invalid
		}
		if *room--; *room >= 0 {
			kept = append(kept, t)
		}
	}
	slices.Reverse(kept)
	return kept
}

// summarize sets the fields that follow from the lists and the declared drains.
func summarize(status *v1alpha1.DrainProfileStatus, declared declaredDrains) {
	if status.Samples = len(status.Drains); status.Samples > 0 {
		var slowest []float64
		for _, drains := range status.Drains {
			slowest = append(slowest, highest(drains))
		}
		status.DrainP99Seconds = new(p99(slowest))
	}
	status.DeclaredDrainSeconds = declared.longest()

	status.IdleSeconds = 0
	seen := map[termination.Outcome]bool{}
	for _, t := range status.Recent {
		seen[termination.Outcome(t.Outcome)] = true
		var idle float64
		for _, c := range t.Containers {
			idle = max(idle, c.IdleSeconds)
		}
		if idle > 0 {
			status.IdleSeconds = idle
		}
	}
	switch {
	case len(status.Rollouts) > 0 && status.Rollouts[len(status.Rollouts)-1].Outcome == v1alpha1.Lost:
		status.Verdict = string(v1alpha1.Lost)
	case seen[termination.HookFailed]:
		status.Verdict = string(termination.HookFailed)
	case seen[termination.Killed]:
		status.Verdict = string(termination.Killed)
	case len(excesses(status, declared)) > 0:
		status.Verdict = verdictExceeded
	case status.Samples < annotation.MinSamples:
		status.Verdict = verdictLearning
	default:
		status.Verdict = verdictOK
	}
}

// declaredDrains holds the seconds of each app container that declares a drain.
type declaredDrains map[string]float64

func (d declaredDrains) longest() *float64 {
	if len(d) == 0 {
		return nil
	}
	return new(highest(d))
}

// excess is a container whose measured p99 is above its declared one by more than rounding can explain.
type excess struct {
	container          string
	measured, declared float64
}

func excesses(status *v1alpha1.DrainProfileStatus, declared declaredDrains) (found []excess) {
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		var window []float64
		for _, drains := range status.Drains {
			if seconds, measured := drains[name]; measured {
				window = append(window, float64(seconds))
			}
		}
		if len(window) > 0 && p99(window)-termination.Resolution.Seconds() >= declared[name] {
			found = append(found, excess{container: name, measured: p99(window), declared: declared[name]})
		}
	}
	return found
}

// p99 is by nearest rank, so of fewer than 100 values it is the largest.
func p99(values []float64) float64 {
	slices.Sort(values)
	return values[int(math.Ceil(float64(len(values)*99)/100))-1]
}

func highest[S ~float64](seconds map[string]S) (most float64) {
	for _, value := range seconds {
		most = max(most, float64(value))
	}
	return most
}
