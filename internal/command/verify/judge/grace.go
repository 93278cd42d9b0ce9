package judge

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/termination"
)

// grace is the period in the spec, which is known even if the termination gave no sample.
func (p *pod) grace() time.Duration {
	return time.Duration(ptr.Deref(p.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)) * time.Second
}

// starved says that the grace period left the container too little time to drain, so its kill is not the app's fault.
func (c *container) starved() bool {
	window := c.pod.grace() - c.declared.Total.Duration
	return c.Killed && (window <= termination.LeastWindow || window < c.declared.Drain.Duration)
}

// cutsHold says that the grace period ends before the container's preStop hook has finished its hold.
func (p *pod) cutsHold(c *container) bool { return c.declared.Hold.Duration > p.grace() }

// usedAllGrace says that a container whose hook has no known length exited only at the deadline.
func (c *container) usedAllGrace() bool {
	return !c.HookKnown && c.Outcome == termination.Drained && c.Finished.Sub(c.Start) >= c.pod.grace()
}

// raiseGrace is the change that gives the container's hook and drain their time.
func (p *pod) raiseGrace(c *container, hook time.Duration) string {
	need := annotation.SecondAbove(max(hook, c.declared.Total.Duration) + c.declared.Drain.Duration + p.Policy.Buffer.Duration)
	return fmt.Sprintf("Raise terminationGracePeriodSeconds to %.0f or more.", need.Seconds())
}

// graceTooShort explains a kill that cut no request but came too early.
func (t *trial) graceTooShort() advice {
	i := slices.IndexFunc(t.containers, (*container).starved)
	if i < 0 {
		return advice{}
	}
	c := t.containers[i]
	evidence := fmt.Sprintf("The grace period of %s left container %s only %s between SIGTERM and the kill.", secs(c.pod.grace()), c.Name, secs(c.Idle))
	if c.declared.Drain.Known {
		evidence += fmt.Sprintf(" Its declared drain is %s.", secs(c.declared.Drain.Duration))
	}
	return advice{evidence, c.pod.raiseGrace(c, 0)}
}
