package judge

import (
	"slices"
	"time"

	"graceguard.io/graceguard/internal/command/rollout"
	"graceguard.io/graceguard/internal/command/verify/load"
	"graceguard.io/graceguard/internal/command/verify/report"
	"graceguard.io/graceguard/internal/termination/witness"
)

const (
	// slack allows for clock differences and slow watches when a request's times are compared with a pod's.
	slack = time.Second
	// leastFlight is how long a request must have run to count as cut off in flight, rather than refused.
	leastFlight = 100 * time.Millisecond
	// maxLag is how long after a pod's exit a failed request can still be blamed on a late load balancer.
	maxLag = 90 * time.Second
	// newFor is how long after a new pod became ready a failed request can still be blamed on it.
	newFor = 30 * time.Second
)

// placed is a failed request with its likely cause. At most one of old and fresh is set.
type placed struct {
	load.Failure
	cause report.Cause
	old   *pod
	fresh *rollout.NewPod
	// outage says that no pod was ready, and untargeted that the load balancer had no healthy target.
	outage, untargeted bool
}

// placeFailures explains the failures in the order that they were sent. Pods overlap in a rollout
// and a response does not name its pod, so a run of failures is judged by how it began.
func (t *trial) placeFailures() {
	usual := max(t.UsualLatency, t.Traffic.P50)
	gap := max(time.Second, 10*time.Second/time.Duration(max(t.Plan.Rate, 1)))
	var previous placed
	for _, failure := range slices.SortedFunc(slices.Values(t.Traffic.Failures), func(a, b load.Failure) int { return a.Sent.Compare(b.Sent) }) {
		inRun := previous.cause != "" && failure.Sent.Sub(previous.Sent) <= gap
		turnedAway := t.turnedAway(failure, previous, inRun, gap)
		// A request that was sent just after a pod had stopped may hang on that pod, even if it is the first to fail.
		mayHang := !failure.Pinned && (inRun || turnedAway.cause == report.HoldTooShort && failure.Sent.After(turnedAway.old.serving().signal.Add(-slack/2)))
		if cutter := t.cutBy(failure, usual, mayHang); cutter != nil {
			t.failures = append(t.failures, placed{Failure: failure, cause: report.DrainCut, old: cutter})
			continue
		}
		if closer := t.stoppingAt(failure.Ended); failure.Pinned && closer != nil {
			t.failures = append(t.failures, placed{Failure: failure, cause: report.Pinned, old: closer})
			continue
		}
		previous = turnedAway
		t.failures = append(t.failures, previous)
	}
	_, pinned := t.latest(witness.Pinned)
	_, bounds := t.latest(witness.LowerBound)
	for i := range t.failures {
		t.failures[i].heedWitness(pinned > 0 && bounds == 0)
	}
	// Which of several overlapping pods cut a request is a guess, but they all run the same program.
	killedBusy := slices.ContainsFunc(t.failures, func(f placed) bool { return f.cause == report.DrainCut && f.old.serving().Killed })
	for _, p := range t.pods {
		p.serving().busy = killedBusy && p.serving().Killed
	}
}

// heedWitness corrects the cause of a failure by its connection, and by what the witness in its pod saw. Which of several overlapping pods failed
// a request is a guess, so onlyPinned says that some pods had pinned traffic and none had a hold that was too short.
func (f *placed) heedWitness(onlyPinned bool) {
	switch p := f.old; {
	case p == nil:
	case f.Pinned: // No hold moves an open connection.
		if f.cause == report.HoldTooShort || f.Sent.After(p.serving().signal.Add(slack)) {
			f.cause = report.Pinned
		}
	// With a hold that was long enough, the request would not have been in flight when the app stopped.
	case p.saw(witness.LowerBound):
		f.cause = report.HoldTooShort
	case (onlyPinned || p.saw(witness.Pinned)) && (f.cause == report.HoldTooShort || f.Sent.After(p.serving().signal)):
		f.cause = report.Pinned
	}
}

// cutBy finds a pod that stopped while the request was in flight. If the request may have hung on a pod that was gone,
// it counts as cut only if it was no slower than usual.
func (t *trial) cutBy(failure load.Failure, usual time.Duration, mayHang bool) *pod {
	var cutter *pod
	for _, p := range t.pods {
		c := p.serving()
		stopped := c.signal
		if c.Killed {
			stopped = c.exit
		}
		if c.exit.IsZero() || !failure.Sent.Before(stopped) || failure.Ended.Sub(failure.Sent) < leastFlight ||
			failure.Ended.Before(later(c.signal, c.exitFrom).Add(-slack)) {
			continue
		}
		// A request that hangs on a pod which is gone can span another pod's exit by chance.
		stillDue := failure.Sent.Add(usual + usual/2).After(stopped)
		endedWithPod := failure.Ended.Before(c.exitTo.Add(slack))
		overdue := failure.Ended.Sub(failure.Sent) > usual+usual/2+slack/4
		if mayHang && (!stillDue || overdue) || !stillDue && !endedWithPod {
			continue
		}
		if cutter == nil || failure.Ended.Sub(c.exit).Abs() < failure.Ended.Sub(cutter.serving().exit).Abs() {
			cutter = p
		}
	}
	return cutter
}

// turnedAway finds the cause of a request that no pod accepted.
func (t *trial) turnedAway(failure load.Failure, previous placed, inRun bool, gap time.Duration) placed {
	old, fresh := t.lastSignalled(failure), t.lastReady(failure.Sent)
	tooShort := placed{Failure: failure, cause: report.HoldTooShort, old: old}
	notReady := placed{Failure: failure, cause: report.NewPodNotReady, fresh: fresh}
	switch {
	case t.inOutage(failure.Sent):
		return placed{Failure: failure, cause: report.NewPodNotReady, outage: true}
	case t.Targets != nil && t.Targets.NoneHealthy(failure.Sent):
		return placed{Failure: failure, cause: report.NewPodNotReady, untargeted: true}
	case inRun && previous.cause == report.NewPodNotReady:
		notReady.outage, notReady.untargeted = previous.outage, previous.untargeted
		return notReady
	case old != nil && (previous.cause == report.HoldTooShort && (inRun || previous.old == old) || failure.Sent.Before(t.orEnd(old.serving().exitTo).Add(gap))),
		old != nil && old.refusedLate():
		return tooShort
	case fresh != nil:
		return notReady
	default:
		return placed{Failure: failure, cause: report.Unexplained}
	}
}

// stoppingAt is the last pod to be deleted of those that were between the end of their hold and their exit, or nil.
func (t *trial) stoppingAt(at time.Time) *pod {
	for _, p := range slices.Backward(t.pods) {
		if c := p.serving(); !c.signal.IsZero() && at.After(c.holdEnd().Add(-slack/4)) && at.Before(t.orEnd(c.exitTo).Add(slack)) {
			return p
		}
	}
	return nil
}

// lastSignalled is the pod that most recently stopped taking requests.
func (t *trial) lastSignalled(failure load.Failure) *pod {
	var last *pod
	for _, p := range t.pods {
		c := p.serving()
		// The real signal came no earlier than the inferred one, except for the time that the watch took to report the deletion.
		if c.signal.IsZero() || failure.Ended.Before(c.signal.Add(-slack/4)) || failure.Sent.Before(c.signal.Add(-slack)) ||
			failure.Sent.After(t.orEnd(c.exitTo).Add(maxLag)) {
			continue
		}
		if last == nil || c.signal.After(last.serving().signal) {
			last = p
		}
	}
	return last
}

func (t *trial) lastReady(at time.Time) *rollout.NewPod {
	var last *rollout.NewPod
	for i := range t.NewPods {
		p := &t.NewPods[i]
		if age := at.Sub(p.Ready); age > -slack/4 && age < newFor && (last == nil || p.Ready.After(last.Ready)) {
			last = p
		}
	}
	return last
}

func (t *trial) inOutage(at time.Time) bool {
	return slices.ContainsFunc(t.Outages, func(o rollout.Outage) bool { return at.After(o.From.Add(-slack/4)) && at.Before(t.orEnd(o.To)) })
}

func (t *trial) reportFailure(failure placed) report.Failure {
	out := report.Failure{Sent: t.since(failure.Sent), Ended: t.since(failure.Ended), Error: failure.Error, Cause: failure.cause}
	switch {
	case failure.old != nil:
		out.Pod, out.Phase = failure.old.name, failure.old.phase(failure.Sent)
	case failure.fresh != nil:
		out.Pod, out.Phase = failure.fresh.Name, "starting"
	}
	return out
}
