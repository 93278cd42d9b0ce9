package observe

import (
	"fmt"
	"slices"
	"time"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/gather/drainprofile"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/internal/termination/witness"
	"graceguard.io/graceguard/policy"
)

// notice is a warning event. Its message names no pod and no count, so that a repeat is the same text.
type notice struct{ reason, message string }

var (
	unprotectedNotice = notice{"UnprotectedPods", "Pods are running without the preStop hook or the grace period that graceguard would set: " +
		"they were created while the webhook was down, or before the settings changed. To replace them without losing a request, run graceguard restart --all in this namespace."}
	auditNotice = notice{"UnprotectedPods", "Pods are running without the preStop hook or the grace period that graceguard would set: " +
		"mode audit injects nothing. Set " + annotation.Mode + " to repair or enforce and restart the workload, or run graceguard fix."}
	repairedNotice = notice{"PodsRepaired", "The template's preStop sleep or grace period is too small, so graceguard raised it in the pods; " +
		"see their " + annotation.Applied + " annotation. Raise it in the template, or run graceguard fix."}
)

func (e excess) notice() notice {
	return notice{"DrainAboveDeclared", fmt.Sprintf(
		"Container %s drains in up to %gs (measured p99) but declares %gs. In %s, set %[1]s=%[2]gs or %[1]s=auto, and keep any other entries.",
		e.container, e.measured, e.declared, annotation.DrainP99)}
}

func (s sample) notices() (notices []notice) {
	for _, c := range s.Containers {
		if c.Outcome == termination.HookFailed {
			notices = append(notices, notice{"PreStopHookFailed", s.hookAdvice(c)})
		}
		if c.Killed {
			notices = append(notices, notice{"KilledAtDeadline", s.killAdvice(c)})
		}
	}
	if s.measuresDelay {
		notices = append(notices, s.delayNotices()...)
	}
	return append(notices, s.lossNotices()...)
}

func (s sample) lossNotices() (notices []notice) {
	var alone v1alpha1.Rollout
	s.addTo(&alone)
	during := "outside a rollout"
	if s.revision != "" {
		during = "in the rollout of revision " + s.revision
	}
	for _, fault := range drainprofile.Faults(&alone) {
		if fault.LostRequests > 0 {
			notices = append(notices, notice{"RequestsLost", fmt.Sprintf("Requests were %s %s. %s graceguard history has the counts.", fault.Cause, during, fault.Cure)})
		}
	}
	return notices
}

func noWitnessNotice(cause error) notice {
	if cause == nil {
		return notice{}
	}
	return notice{"WitnessNotRunning", fmt.Sprintf("graceguard cannot run the witness that measures the delay and counts lost requests: %s. "+
		"The pods are unharmed. Until %s: auto has a measurement, they get the delay that they would have without it.", cause, annotation.DeregDelay)}
}

func (s sample) delayNotices() []notice {
	reading := s.reading
	switch {
	case s.openPastHold():
		return []notice{{"DelayNotMeasured", "Requests reached a terminating pod after its hold, but only on connections that were already open, " +
			"and its app still served them. graceguard cannot tell a late proxy from an app that closes its connections gradually, " +
			"so this is not a sample of the deregistration delay. If a proxy is that late, write its delay in " + annotation.DeregDelay + "."}}
	case reading.Kind == witness.LowerBound:
		return []notice{{"HoldTooShort", fmt.Sprintf("New connections still came to a terminating pod when its app had stopped listening. "+
			"graceguard has raised the measured deregistration delay, which is at most %s, so that new pods hold for longer. "+
			"Pods that are already running keep their hold until they are replaced.", annotation.Seconds(annotation.MaxLearnedDelay))}}
	case reading.Kind == witness.Pinned:
		return []notice{{"TrafficPinned", "Clients kept sending requests to a terminating pod on connections that were already open, until its app stopped. " +
			"A longer hold would not move them, so graceguard does not lengthen it. Make the app close its connections gracefully at SIGTERM " +
			"(Connection: close, or an HTTP/2 GOAWAY), or limit the age of connections in the app or its clients."}}
	case slices.Contains([]witness.Reason{"", witness.NotAttached, witness.NotStarted, witness.NotEnded}, reading.Reason):
		return nil
	}
	return []notice{{"DelayNotMeasured", "A pod's termination gave no sample of the deregistration delay: " + reading.Reason.Explain() + "."}}
}

func (s sample) hookAdvice(c termination.Container) string {
	var remedy string
	if c.Action == termination.Exec {
		remedy = " Check whether the hook runs sleep or a shell that the image lacks. A hook that only sleeps can be a native sleep, which needs neither."
	}
	switch {
	case c.Reason == termination.HookError:
		return fmt.Sprintf("The preStop hook of container %s failed, so the stop signal came before its hold was over.%s", c.Name, remedy)
	case c.Hold >= s.Grace:
		return fmt.Sprintf("The %s deadline cut the preStop hook of container %s short, and left no time to drain. "+
			"Raise terminationGracePeriodSeconds, or shorten the hook.", annotation.Seconds(s.Grace), c.Name)
	case c.Action == termination.Sleep:
		return fmt.Sprintf("Container %s ended before its preStop sleep was over: the app exited by itself, before any stop signal. Its logs may say why.", c.Name)
	}
	return fmt.Sprintf("Container %s ended before its preStop hook had held for long enough: the hook failed, or the app exited during it.%s", c.Name, remedy)
}

// killAdvice covers both causes, since the API cannot tell a slow app from one that ignores the signal.
func (s sample) killAdvice(c termination.Container) string {
	idle := annotation.Seconds(c.Idle)
	if !c.HookKnown {
		return fmt.Sprintf("Container %s was killed at the %s deadline: its preStop hook never ended, it ignores SIGTERM, or it needs longer. "+
			"Set %s to how long the hook runs, so that graceguard can tell these apart.", c.Name, annotation.Seconds(s.Grace), annotation.HookDuration)
	}
	text := fmt.Sprintf("Container %s was killed at the %s deadline, after a hold of %s and %s idle since SIGTERM. If the app ignores SIGTERM, add a handler",
		c.Name, annotation.Seconds(s.Grace), annotation.Seconds(c.Hold), idle)
	// A bare value would set the drain of every app container, and of no sidecar.
	var key string
	if c.Role != policy.App || slices.ContainsFunc(s.Containers, func(other termination.Container) bool { return other.Role == policy.App && other.Name != c.Name }) {
		key = c.Name + "="
	}
	if least := s.leastGrace(); c.Role == policy.App && c.Outcome == termination.Killed && least < s.Grace {
		text += fmt.Sprintf(", or save %s a pod with a shorter grace period: set terminationGracePeriodSeconds %.0f and drain-p99 %s0",
			annotation.Seconds(s.Grace-least), least.Seconds(), key)
	}
	return text + fmt.Sprintf(". If the app was still working, it needs more than %s: declare a longer %s, such as %s, until the DrainProfile shows its real drain. "+
		"Setting auto would not help yet, because the time of a killed container is not counted as a drain.",
		idle, annotation.DrainP99, key+annotation.Seconds(2*c.Idle))
}

// leastGrace is the shortest grace period that covers the hold that the pod should have and the other apps' drains.
func (s sample) leastGrace() time.Duration {
	var end time.Duration
	for _, c := range s.Containers {
		if c.Role == policy.App {
			end = max(end, max(c.Hold, s.hold)+c.Drain)
		}
	}
	return annotation.SecondAbove(end + s.buffer)
}
