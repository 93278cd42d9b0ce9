package judge

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/internal/command/verify/report"
	"graceguard.io/graceguard/internal/command/verify/targetgroup"
	"graceguard.io/graceguard/internal/spec/hook"
	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/policy"
)

// pod is an old pod's termination on the local clock.
type pod struct {
	OldPod
	name   string
	target targetgroup.Departure
	// containers starts with the one that serves the requests.
	containers []*container
}

type container struct {
	termination.Container
	pod        *pod
	declared   policy.Container
	plainSleep bool
	// held is how long the hook kept the signal back, and signal is when that ended. It is zero before the deletion.
	held   time.Duration
	signal time.Time
	// exit is a best guess between exitFrom and exitTo, as the pod's status gives only the second. All are zero if no exit was seen.
	exit, exitFrom, exitTo time.Time
	// busy says that the container was still serving requests when it was killed.
	busy bool
}

func (p *pod) serving() *container { return p.containers[0] }

func (t *trial) newPod(old OldPod) *pod {
	p := &pod{OldPod: old, name: old.Termination.Name}
	if t.inOutage(old.Deleted.Add(old.Witness.Delay)) {
		p.Witness = old.Witness.WithNoOtherPod()
	}
	if t.Targets != nil {
		p.target = t.Targets.Departure(old.Addresses)
	}
	for i, ended := range old.Termination.Containers {
		c := &container{Container: ended, pod: p, plainSleep: i < len(old.Spec.Containers) && hook.Time(&old.Spec.Containers[i]).PlainSleep}
		if i := slices.IndexFunc(old.Policy.Containers, func(d policy.Container) bool { return d.Name == c.Name }); i >= 0 {
			c.declared = old.Policy.Containers[i]
		}
		p.time(c)
		p.containers, t.containers = append(p.containers, c), append(t.containers, c)
	}
	i := p.servingIndex()
	p.containers = slices.Concat(p.containers[i:i+1], p.containers[:i], p.containers[i+1:])
	return p
}

// servingIndex picks the app that has a Service's port, or else the first app.
func (p *pod) servingIndex() int {
	isApp := func(c *container) bool { return c.Role == policy.App }
	for i, spec := range p.Spec.Containers {
		if isApp(p.containers[i]) && slices.ContainsFunc(spec.Ports, func(port corev1.ContainerPort) bool {
			return slices.Contains(p.Endpoints.Ports, port.ContainerPort)
		}) {
			return i
		}
	}
	return max(slices.IndexFunc(p.containers, isApp), 0)
}

// local converts a time from the cluster's clock to this machine's. The deletion was timed on both clocks.
// If the two times differ by no more than the API's whole seconds explain, the clocks are taken to agree.
func (p *pod) local(at time.Time) time.Time {
	offset := p.Deleted.Sub(p.Termination.Start)
	if p.Termination.Start.IsZero() || offset >= 0 && offset < 2*termination.Tick {
		return at
	}
	return at.Add(offset - termination.Tick/2)
}

func (p *pod) time(c *container) {
	if p.Deleted.IsZero() {
		return
	}
	switch c.held = c.Hold; c.Outcome {
	case termination.Invalid:
		c.held = min(c.declared.Total.Duration, p.grace())
	case termination.HookFailed: // The hold is the difference of two timestamps in whole seconds, so it may be a second too long.
		c.held = min(max(c.Hold-termination.Tick, 0), p.grace())
	}
	c.signal = later(p.Deleted, p.local(c.Start)).Add(c.held)
	if c.Finished.IsZero() {
		return
	}
	c.exitFrom = later(p.local(c.Finished), p.Deleted)
	c.exitTo = later(p.local(c.Finished).Add(termination.Tick), c.exitFrom)
	if !p.Gone.IsZero() {
		c.exitFrom, c.exitTo = earlier(c.exitFrom, p.Gone), earlier(c.exitTo, p.Gone)
	}
	c.signal = earlier(c.signal, c.exitTo)
	from := later(c.exitFrom, c.signal)
	c.exit = from.Add(c.exitTo.Sub(from) / 2)
	if c.Killed {
		c.exit = earlier(later(c.signal.Add(c.Idle), from), c.exitTo)
	}
}

func (c *container) drain() time.Duration {
	switch {
	case c.busy:
		return c.Idle
	case c.Killed || c.exit.IsZero():
		return 0
	default:
		return c.exit.Sub(c.signal)
	}
}

func (c *container) idle() time.Duration {
	if c.busy {
		return 0
	}
	return c.Idle
}

func (c *container) hasHook() bool { return !c.HookKnown || c.declared.Total.Duration > 0 }

func (t *trial) reportPod(p *pod) report.Pod {
	out := report.Pod{
		Name: p.name, Deleted: t.moment(p.Deleted, report.Observed), Gone: t.moment(p.Gone, report.Observed),
		LeftEndpoints:  t.moment(p.Endpoints.Left, report.Observed),
		TargetDraining: t.moment(p.target.Draining, report.Observed), LeftTargetGroup: t.moment(p.target.Left, report.Observed),
		Containers: each(p.containers, t.reportContainer),
	}
	out.Witness, out.LastRequest = t.reportWitness(p)
	if !p.Deleted.IsZero() {
		out.Deadline = t.moment(p.Deleted.Add(p.Termination.Grace), report.Inferred)
	}
	return out
}

func (t *trial) reportContainer(c *container) report.Container {
	p := c.pod
	out := report.Container{
		Name: c.Name, Outcome: string(c.Outcome), Killed: c.Killed, Exited: t.moment(c.exit, report.Observed),
		Drain: report.Seconds(c.drain()), Idle: report.Seconds(c.idle()),
	}
	switch {
	case p.Deleted.IsZero() && p.Gone.IsZero():
		out.Outcome = "running"
		return out
	case p.Deleted.IsZero():
		return out
	case c.exit.IsZero() && p.Gone.IsZero():
		out.Outcome, out.Drain = "terminating", report.Seconds(max(t.Ended.Sub(c.signal), 0))
	}
	out.Hold = report.Seconds(min(c.held, t.Ended.Sub(p.Deleted)))
	if c.HookKnown && c.signal.Before(t.Ended) {
		out.Signalled = t.moment(c.signal, report.Inferred)
	}
	return out
}

// phase is what the pod was doing at a time.
func (p *pod) phase(at time.Time) string {
	switch c := p.serving(); {
	case at.Before(p.Deleted):
		return "serving"
	case at.Before(c.signal):
		return "hold"
	case !c.exit.IsZero() && at.After(c.exit):
		return "exited"
	case c.idle() > 0:
		return "idle"
	default:
		return "drain"
	}
}

func later(a, b time.Time) time.Time   { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }
func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }
