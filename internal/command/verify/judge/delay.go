package judge

import (
	"fmt"
	"slices"
	"time"

	"graceguard.io/graceguard/internal/command/verify/report"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/termination/witness"
	"graceguard.io/graceguard/internal/text"
	"graceguard.io/graceguard/policy"
)

// saw says whether the pod's witness gave a reading of that kind.
func (p *pod) saw(kind witness.Kind) bool { return p.Witness.Kind == kind }

// refusedLate says that the pod refused connections that another pod could have taken.
func (p *pod) refusedLate() bool {
	return p.saw(witness.LowerBound) && p.Witness.Losses.Refused.Count > 0
}

// latest is the pod whose witness saw the latest request among the readings of a kind, or nil.
func (t *trial) latest(kind witness.Kind) (latest *pod, count int) {
	for _, p := range t.pods {
		if !p.saw(kind) {
			continue
		}
		if count++; latest == nil || p.Witness.Delay > latest.Witness.Delay {
			latest = p
		}
	}
	return latest, count
}

// witnessedDeregistration judges the deregistration by the pod's witness, if that has anything to say.
func (p *pod) witnessedDeregistration() (verdict, bool) {
	c, last := p.serving(), p.Witness.Delay
	switch {
	case p.refusedLate():
		return judged(report.Fail, last, "measured: a pod refused %s, the last one %s after its termination began",
			text.Count(p.Witness.Losses.Refused.Count, "connection"), secs(last)), true
	case c.hold() == 0 && c.declared.Hold.Known: // A pod with no hold fails, however quick the proxy was this time.
		return verdict{}, false
	case p.saw(witness.Pinned):
		return judged(report.NotMeasured, last, "pinned: requests on open connections went on until the app stopped, after %s", secs(last)), true
	case p.saw(witness.LowerBound):
		return judged(report.Fail, last, "measured: new connections came until the app stopped, after %s", secs(last)), true
	case !p.saw(witness.Sample):
		return verdict{}, false
	default:
		return judged(report.Pass, last, "measured: each pod got its last request within %s, while its app still listened; the hold is %s", secs(max(last, 100*time.Millisecond)), secs(c.hold())), true
	}
}

// delay sums up the witnesses. measured is nil if none took a sample, or if a pod showed that the delay is longer.
func (t *trial) delay() (measured *report.Seconds, summary *report.Delay) {
	if !t.Witnessed {
		return nil, nil
	}
	sample, samples := t.latest(witness.Sample)
	outlastsSamples := func(delay time.Duration) bool { return sample == nil || delay > sample.Witness.Delay }
	bound, lag := t.longestLag()
	unread, _ := t.latest(witness.Nothing)
	_, pinned := t.latest(witness.Pinned)
	switch {
	case bound != nil && outlastsSamples(lag):
		summary = t.recommendAtLeast(bound, lag)
		summary.Summary = fmt.Sprintf("at least %s, since requests still came when the app stopped listening", secs(lag))
		return nil, summary
	case sample != nil && (unread == nil || !outlastsSamples(unread.Witness.Delay)):
		summary = t.recommend(sample, annotation.SecondAbove(sample.Witness.Delay))
		summary.Summary = fmt.Sprintf("%s, the longest measured in %d of %s", secs(sample.Witness.Delay), samples, text.Count(len(t.pods), "pod"))
		return new(secs(sample.Witness.Delay)), summary
	case pinned > 0:
		return nil, &report.Delay{Summary: "not measured, because the traffic is pinned to open connections"}
	default:
		return nil, &report.Delay{Summary: "not measured, because " + unread.Witness.Reason.Explain()}
	}
}

// longestLag is the latest that a request is known to have gone to a pod that had stopped, by a witness or by a failure.
func (t *trial) longestLag() (p *pod, lag time.Duration) {
	if p, _ = t.latest(witness.LowerBound); p != nil {
		lag = p.Witness.Delay
	}
	for _, failure := range t.failures {
		if failure.cause != report.HoldTooShort {
			continue
		}
		if late := failure.Sent.Sub(failure.old.Deleted); p == nil || late > lag {
			p, lag = failure.old, late
		}
	}
	return p, max(lag, 0)
}

// recommendAtLeast advises on a lower bound. The real delay may be far longer, so it never lowers a declared delay or a hold.
func (t *trial) recommendAtLeast(p *pod, lag time.Duration) *report.Delay {
	out := t.recommend(p, max(annotation.SecondAbove(lag), annotation.RoundUp(p.Policy.Dereg.Duration)))
	if out.HoldChange != nil && *out.HoldChange <= 0 {
		return &report.Delay{Change: fmt.Sprintf("The app stopped listening before its hold of %s had passed, so keep the hold as it is. "+
			"Fix what stopped the app early and run this again, to measure the whole delay.", secs(p.serving().declared.Hold.Duration))}
	}
	out.Change += " Roll that out and run this again, to measure the whole delay."
	return out
}

// recommend names the annotation for a delay in whole seconds, and what it does to the time that a pod takes to end.
func (t *trial) recommend(p *pod, value time.Duration) *report.Delay {
	c := p.serving()
	hold := annotation.RoundUp(value + p.Policy.Margin.Duration)
	out := &report.Delay{Annotation: fmt.Sprintf("%s=%.0fs", annotation.DeregDelay, value.Seconds())}
	out.Change = fmt.Sprintf("Annotate the workload with `%s`. With the margin of %s, the hold is then %s", out.Annotation, secs(p.Policy.Margin.Duration), secs(hold))
	if !c.declared.Hold.Known {
		out.Change += "; how long the present hook holds is unknown."
		return out
	}
	now := c.declared.Hold.Duration
	out.HoldChange = new(secs(hold - now))
	switch {
	case hold < now:
		out.Change += fmt.Sprintf(" instead of %s, which saves %s for each pod.", secs(now), secs(now-hold))
	case hold > now:
		out.Change += fmt.Sprintf(" instead of %s, which adds %s for each pod.", secs(now), secs(hold-now))
	default:
		out.Change += ", as it is now."
	}
	if hold < now && p.Policy.Mode == policy.Strict {
		out.Change += " Under strict, a workload cannot go below the delay of its namespace or ShutdownPolicy, so have that lowered too."
	}
	if hold != now && c.hasHook() && !p.Injected {
		out.Change += " The hook is in your manifest, so change it there too."
	}
	return out
}

// sawNothing says that no witness has given a reading.
func (t *trial) sawNothing() bool {
	return !slices.ContainsFunc(t.pods, func(p *pod) bool { return !p.saw(witness.Nothing) })
}

func (t *trial) reportWitness(p *pod) (*report.Witness, *report.Moment) {
	if !t.Witnessed {
		return nil, nil
	}
	losses := p.Witness.Losses
	out := &report.Witness{
		Result: string(p.Witness.Kind), Reason: string(p.Witness.Reason), Refused: losses.Refused.Count, Outcome: string(losses.Outcome), Lost: losses.Count(),
	}
	if p.saw(witness.Nothing) || p.Deleted.IsZero() {
		return out, nil
	}
	out.LastRequest = new(secs(p.Witness.Delay))
	return out, t.moment(p.Deleted.Add(p.Witness.Delay), report.Observed)
}
