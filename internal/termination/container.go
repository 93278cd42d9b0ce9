package termination

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/internal/spec/hook"
	"graceguard.io/graceguard/policy"
)

const (
	exitBySIGKILL = 128 + 9
	// LeastWindow is the least time that the kubelet leaves between the signal and SIGKILL, however long the hook ran.
	LeastWindow = 2 * time.Second
	// Tick is the precision of the API's timestamps.
	Tick = time.Second
	// kubeletLag is how long after a deletion a healthy kubelet may take to begin stopping the pod.
	kubeletLag = 2 * time.Second
)

// stop is what is known of one container's end.
type stop struct {
	name   string
	role   policy.Role
	action Action
	timing hook.Timing
	state  corev1.ContainerState
	start  time.Time
	grace  time.Duration
	// forced says that the pod's last delete had no grace period.
	forced bool
	// stopping, stoppingAgain and hookFailure are the times of the kubelet's events, or zero.
	stopping, stoppingAgain, hookFailure time.Time
}

// classify judges the container. podReason, if set, says why nothing in the pod can be judged.
// The container's stop signal cannot have come before notBefore.
func (s stop) classify(podReason Reason, notBefore time.Time) Container {
	c := Container{Name: s.name, Role: s.role, Action: s.action, Start: s.start, HookKnown: s.timing.TotalKnown}
	// The kubelet's event is a better start than the deletion: it has the same clock as finishedAt, and omits the kubelet's lag.
	skew := Tick
	if exit := s.state.Terminated; exit != nil {
		c.Finished, c.ExitCode = exit.FinishedAt.Time, exit.ExitCode
		if !s.stopping.IsZero() && !s.stopping.After(c.Finished) {
			c.Start, skew = s.stopping, 0
		}
	}
	lived := c.Finished.Sub(c.Start)
	if c.Reason = podReason; c.Reason == "" {
		c.Reason = s.invalidReason(lived, skew)
	}
	if c.Reason != "" {
		c.Outcome = Invalid
		return c
	}

	c.Outcome, c.Hold, c.Killed = Drained, min(s.timing.Total, s.grace), c.ExitCode == exitBySIGKILL
	switch {
	case s.hookErred(c.Finished, lived):
		c.Outcome, c.Reason, c.Hold = HookFailed, HookError, max(s.hookFailure.Sub(c.Start), 0)
	case lived+Tick+skew <= min(s.timing.Hold, s.grace):
		c.Outcome, c.Reason, c.Hold = HookFailed, HoldCutShort, lived
	case c.Killed:
	// The kubelet gives up on a hook at the deadline, without an event, and only then signals the app.
	case lived >= s.grace && s.timing.Hold > s.grace:
		c.Outcome, c.Reason = HookFailed, HoldCutShort
	// For the same reason, a hook that hung looks like a drain that lasted the whole grace period.
	// If that were a sample, drain-p99: auto would raise the grace period at every rollout.
	case lived >= s.grace && c.HookKnown:
		c.Outcome, c.Reason, c.Hold = Invalid, PastDeadline, 0
		return c
	// This hook stops the app by itself and then runs on. The drain is counted from the end of the hold, so that it is never too short.
	case s.timing.Hold < s.timing.Total:
		c.Hold, c.HookKnown = s.timing.Hold, c.HookKnown && s.timing.HoldExact
	}
	if !notBefore.IsZero() {
		c.Hold = max(c.Hold, notBefore.Sub(c.Start))
	}

	if c.Killed {
		c.Idle = max(s.grace-c.Hold, LeastWindow)
		if c.Outcome == Drained {
			c.Outcome = Killed
		}
		return c
	}
	c.Hold = min(c.Hold, lived)
	c.Drain = lived + Tick - c.Hold
	return c
}

func (s stop) invalidReason(lived, skew time.Duration) Reason {
	exit := s.state.Terminated
	switch {
	case s.state.Waiting != nil:
		return NotRunning
	case exit == nil && s.forced:
		return ForcedDelete
	// The kubelet reports exit code 137, with no time, for a container that it cannot find.
	// The container runtime reports exit code 255 for one that it has lost. Neither is a real exit.
	case exit == nil || exit.FinishedAt.IsZero() || exit.Reason == "ContainerStatusUnknown" || exit.Reason == "Unknown":
		return EndNotSeen
	case lived < 0:
		return NotRunning
	case exit.Reason == "OOMKilled":
		return OutOfMemory
	case exit.ExitCode == exitBySIGKILL && lived+Tick+skew <= s.grace:
		return KilledEarly
	// A kubelet that restarts, or a node that comes back, begins the termination anew.
	case exit.ExitCode != exitBySIGKILL && lived > s.grace+LeastWindow+kubeletLag:
		return PastDeadline
	// If the kubelet began to stop the container a second time before it exited, the hook ran twice.
	case exit.ExitCode != exitBySIGKILL && !s.stoppingAgain.IsZero() && s.stoppingAgain.Before(exit.FinishedAt.Time):
		return StopRepeated
	}
	return ""
}

// hookErred tells a hook that failed from one that stopped the app and died with the container,
// such as `nginx -s quit; sleep 40`. The kubelet reports both as failures.
func (s stop) hookErred(finished time.Time, lived time.Duration) bool {
	if s.hookFailure.IsZero() {
		return false
	}
	if s.hookFailure.Before(finished) {
		return true
	}
	// A container that ends at once suggests a hook that could not start, unless the hook is meant to stop the app.
	stopsApp := s.timing.HoldExact && (s.timing.Hold < s.timing.Total || !s.timing.TotalKnown)
	diedWithContainer := !s.timing.PlainSleep && (lived > Tick || stopsApp) && lived >= s.timing.Hold
	return !diedWithContainer
}
