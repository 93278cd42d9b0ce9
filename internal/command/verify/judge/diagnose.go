package judge

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"graceguard.io/graceguard/internal/command/verify/report"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/internal/termination/witness"
	"graceguard.io/graceguard/internal/text"
)

const finishRequests = "Make the app finish its requests on SIGTERM, and raise its own shutdown timeout above the slowest one. " +
	"docs/runtimes.md has the recipe for each runtime, and `graceguard probe` tests it without a cluster."

// advice holds the evidence for a fault and the change that fixes it. It is zero if the fault was not found.
type advice struct{ evidence, change string }

// diagnoses names each fault that was found, the one that cost the most requests first.
func (t *trial) diagnoses() []report.Diagnosis {
	diagnoses := []report.Diagnosis{}
	for _, known := range []struct {
		cause  report.Cause
		advise func([]placed) advice
	}{
		{report.HoldTooShort, t.holdTooShort},
		{report.Pinned, t.pinned},
		{report.DrainCut, t.drainCut},
		{report.NewPodNotReady, t.newPodNotReady},
		{report.IgnoresSignal, t.ignoresSignal},
		{report.DrainExceeded, t.drainExceeded},
		{report.Unexplained, unexplained},
	} {
		failures := slices.DeleteFunc(slices.Clone(t.failures), func(f placed) bool { return f.cause != known.cause })
		if found := known.advise(failures); found != (advice{}) {
			diagnoses = append(diagnoses, report.Diagnosis{Cause: known.cause, Requests: len(failures), Evidence: found.evidence, Change: found.change})
		}
	}
	slices.SortStableFunc(diagnoses, func(a, b report.Diagnosis) int { return b.Requests - a.Requests })
	return diagnoses
}

func (t *trial) holdTooShort(failures []placed) advice {
	p, lag := t.longestLag()
	evidence := fmt.Sprintf("Requests still went to a pod %s after its deletion.", secs(lag))
	if slices.ContainsFunc(t.pods, (*pod).refusedLate) {
		evidence += fmt.Sprintf(" The witnesses saw %s.", text.Count(t.lost(witness.Refused), "refused connection"))
	} else if len(failures) == 0 {
		i := slices.IndexFunc(t.pods, func(p *pod) bool {
			return !p.Deleted.IsZero() && (p.grace() == 0 || preStop(p).status == report.Fail || t.deregistration(p).status == report.Fail)
		})
		if i < 0 {
			return advice{}
		}
		p, evidence = t.pods[i], "No request was lost to this, but the next rollout may lose some."
		lag = max(lag, p.Endpoints.Left.Sub(p.Deleted))
	}
	c, need := p.serving(), annotation.SecondAbove(max(lag, 0))
	if t.Targets != nil {
		need = max(need, t.Targets.Delay)
		evidence += fmt.Sprintf(" The target group's deregistration delay is %s.", secs(t.Targets.Delay))
	}
	need = max(need, p.Policy.Dereg.Duration)
	sleep := annotation.RoundUp(need + p.Policy.Margin.Duration)
	change := fmt.Sprintf("Annotate the workload with `%s=%s` or more. The webhook or `graceguard fix` then sets a preStop sleep of %s.", annotation.DeregDelay, secs(need), secs(sleep))

	if i := slices.IndexFunc(p.containers, p.cutsHold); i >= 0 || p.grace() == 0 {
		return advice{evidence + fmt.Sprintf(" The grace period of %s ends before the hold does.", secs(p.grace())), p.raiseGrace(p.containers[max(i, 0)], sleep)}
	}
	if i := slices.IndexFunc(p.containers, func(c *container) bool { return c.Outcome == termination.HookFailed }); i >= 0 {
		failed := p.containers[i]
		return advice{evidence + fmt.Sprintf(" The preStop hook of container %s did not hold. %s", failed.Name, failed.HookFailureCause()), failed.mendHook(sleep)}
	}
	switch {
	case !c.hasHook():
		evidence += " It has no preStop hook, so it got SIGTERM at once."
	case !c.declared.Hold.Known:
		evidence += " How long its preStop hook holds is unknown."
	default:
		evidence += fmt.Sprintf(" Its preStop hook holds for %s.", secs(c.hold()))
	}
	switch {
	case c.hasHook() && !c.plainSleep:
		change = fmt.Sprintf("Make the hook wait %s before it does anything else.", secs(sleep))
	case p.Endpoints.ReadyWhileTerminating:
		change = "Turn off publishNotReadyAddresses on its Service, which keeps a terminating pod in the endpoints."
	case need == p.Policy.Dereg.Duration && c.hold() < sleep:
		change = fmt.Sprintf("The declared delay of %s is enough, but the old pods lacked its sleep of %s. If they were created before the delay was declared, run verify again. Otherwise, install the webhook or run `graceguard fix`.", secs(need), secs(sleep))
	case t.Targets != nil && need == t.Targets.Delay:
		change += " Or lower the group's deregistration_delay.timeout_seconds to just above the slowest request."
	case !t.Witnessed && c.hold() > 0 && len(failures) > 0 && lag < c.hold()+slack:
		change += " If a longer hold only moves the failures, a proxy keeps its connections to the pods open; --witness shows that."
	}
	return advice{evidence, change}
}

// mendHook says how to fix a hook that failed. It suggests a native sleep only if the hook does nothing but sleep.
func (c *container) mendHook(sleep time.Duration) string {
	switch {
	case c.Action == termination.Sleep:
		return "Keep the app running until SIGTERM. Its logs may say why it exited."
	case c.plainSleep:
		return fmt.Sprintf("Use the native action, which needs nothing in the image: `preStop: {sleep: {seconds: %.0f}}`.", max(sleep, c.declared.Hold.Duration).Seconds())
	}
	return fmt.Sprintf("Try the hook against a running pod and fix it, so that it waits %s before it does anything else.", secs(sleep))
}

func (t *trial) drainCut(failures []placed) advice {
	if cut := t.lost(witness.Cut); len(failures) == 0 && cut > 0 && t.graceTooShort() == (advice{}) {
		return advice{fmt.Sprintf("The witnesses saw %s cut while unanswered.", text.Count(cut, "request")), finishRequests}
	} else if len(failures) == 0 {
		return t.graceTooShort()
	}
	longest := t.Traffic.P99
	for _, failure := range failures {
		longest = max(longest, earlier(failure.Ended, failure.old.serving().exit).Sub(failure.Sent))
	}
	p := failures[0].old
	c := p.serving()
	if !c.Killed {
		return advice{
			fmt.Sprintf("These requests were in flight when the app exited, about %s after SIGTERM. Requests take up to %s.", secs(c.drain()), secs(longest).Latency()),
			finishRequests,
		}
	}
	need := annotation.SecondAbove(max(longest, c.Idle))
	return advice{
		fmt.Sprintf("These requests were in flight when the %s grace period ended, %s after SIGTERM. Requests take up to %s.", secs(p.Termination.Grace), secs(c.Idle), secs(longest).Latency()),
		fmt.Sprintf("Annotate the workload with `%s=%s` or more, and raise terminationGracePeriodSeconds to %.0f or leave it to the webhook.",
			annotation.DrainP99, secs(need), annotation.SecondAbove(c.held+need+p.Policy.Buffer.Duration).Seconds()),
	}
}

func (t *trial) newPodNotReady(failures []placed) advice {
	refusedAlone := func(p *pod) bool { return p.Witness.Reason == witness.NoOtherPod && p.Witness.Losses.Refused.Count > 0 }
	switch {
	case slices.ContainsFunc(failures, func(f placed) bool { return f.outage }), slices.ContainsFunc(t.pods, refusedAlone):
		return advice{
			"For a time no pod was ready: the old ones were deleted before a new one was up.",
			"Keep a pod ready throughout: run more replicas, or use a rolling update with maxUnavailable: 0 and a maxSurge.",
		}
	case len(failures) == 0:
		return advice{}
	case slices.ContainsFunc(failures, func(f placed) bool { return f.untargeted }):
		return advice{
			"For a time the target group had no healthy target: the old pods left it before a new one had passed its health checks.",
			"Make the rollout wait for the load balancer: label the namespace `elbv2.k8s.aws/pod-readiness-gate-inject=enabled`, or set minReadySeconds.",
		}
	}
	first := failures[0]
	evidence := fmt.Sprintf("Requests began to fail %s after pod %s was marked ready, when no old pod had just stopped.", secs(max(first.Sent.Sub(first.fresh.Ready), 0)), first.fresh.Name)
	if !first.fresh.Probed {
		return advice{evidence + " It has no readiness probe, so it counts as ready once it starts.", "Add a readinessProbe that passes only when the app can serve."}
	}
	return advice{evidence, "Make the readinessProbe pass only when the app can serve this request: after its warm-up and its first connections."}
}

func (t *trial) ignoresSignal([]placed) advice {
	for _, c := range t.containers {
		switch {
		case c.idle() == 0 || c.starved():
		case !c.HookKnown:
			return advice{
				fmt.Sprintf("Container %s was killed at the deadline. It ignores SIGTERM, or its hook, whose length is unknown, left it too little time.", c.Name),
				fmt.Sprintf("State the hook's length in `%s` and run again. `graceguard probe` tells whether the app exits on SIGTERM.", annotation.HookDuration),
			}
		default:
			return advice{
				fmt.Sprintf("Container %s ran on for %s after SIGTERM and was killed. It ignores the signal, or something else, such as an open connection, keeps it alive.", c.Name, secs(c.Idle)),
				fmt.Sprintf("Make it exit on SIGTERM, which saves up to %s a pod. Look for a missing handler or a shell as PID 1; `graceguard probe` tells which.", secs(c.Idle)),
			}
		}
	}
	return advice{}
}

func (t *trial) drainExceeded([]placed) advice {
	late := slices.DeleteFunc(slices.Clone(t.containers), func(c *container) bool {
		return c.Killed || c.Role != c.pod.serving().Role || c.pod.drainOf(c).status != report.Fail
	})
	if len(late) == 0 {
		return advice{}
	}
	slowest := slices.MaxFunc(late, func(a, b *container) int { return cmp.Compare(a.drain(), b.drain()) })
	return advice{
		fmt.Sprintf("Container %s took %s to exit, but its grace period was derived from a drain of %s.", slowest.Name, secs(slowest.drain()), secs(slowest.declared.Drain.Duration)),
		fmt.Sprintf("Annotate the workload with `%s=%s` or more, or with auto.", annotation.DrainP99, secs(annotation.SecondAbove(slowest.drain()))),
	}
}

func unexplained(failures []placed) advice {
	if len(failures) == 0 {
		return advice{}
	}
	return advice{
		"When these requests failed, no old pod had just stopped and no new pod had just become ready.",
		"Read the logs of the app and the load balancer for those times. Fewer pods may be overloaded, or the errors may come without a rollout too.",
	}
}
