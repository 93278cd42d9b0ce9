package judge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"graceguard.io/graceguard/internal/command/verify/load"
	"graceguard.io/graceguard/internal/command/verify/report"
	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/internal/text"
	"graceguard.io/graceguard/policy"
)

// verdict is the judgement of one segment of one pod.
type verdict struct {
	status report.Status
	detail string
	// size breaks ties: of several verdicts with the same status, the one with the largest size is shown.
	size time.Duration
}

func judged(status report.Status, size time.Duration, format string, args ...any) verdict {
	return verdict{status, fmt.Sprintf(format, args...), size}
}

var severity = map[report.Status]int{report.Pass: 0, report.NotMeasured: 1, report.Fail: 2}

func worst(verdicts []verdict) verdict {
	return slices.MaxFunc(verdicts, func(a, b verdict) int {
		return cmp.Or(cmp.Compare(severity[a.status], severity[b.status]), cmp.Compare(a.size, b.size))
	})
}

func secs(d time.Duration) report.Seconds { return report.Seconds(d) }

func (t *trial) segments() []report.Segment {
	return []report.Segment{
		t.overPods(report.PreStop, preStop),
		t.overPods(report.Deregistration, t.deregistration),
		t.overPods(report.Drain, drain),
		t.overPods(report.Grace, grace),
		t.endToEnd(),
	}
}

// overPods gives a segment the worst of its pods' verdicts.
func (t *trial) overPods(name report.SegmentName, judgePod func(*pod) verdict) report.Segment {
	verdicts := each(t.pods, func(p *pod) verdict {
		switch {
		case !p.Deleted.IsZero():
			return judgePod(p)
		case p.Gone.IsZero():
			return verdict{status: report.NotMeasured, detail: "not deleted yet"}
		default:
			return verdict{status: report.NotMeasured, detail: "gone before its deletion was seen"}
		}
	})
	overall := worst(verdicts)
	if overall.status != report.Pass && len(t.pods) > 1 {
		alike := slices.DeleteFunc(verdicts, func(v verdict) bool {
			return v.status != overall.status || v.status == report.NotMeasured && v.size == 0 && v.detail != overall.detail
		})
		overall.detail += fmt.Sprintf(" (%d of %d pods)", len(alike), len(t.pods))
	}
	return report.Segment{Name: name, Status: overall.status, Detail: overall.detail}
}

// unjudged reports whether the container's end cannot be judged, and gives the verdict that says why.
func (p *pod) unjudged(c *container) (verdict, bool) {
	if c.Reason == termination.EndNotSeen && p.Gone.IsZero() {
		return verdict{status: report.NotMeasured, detail: "not ended yet"}, true
	}
	return judged(report.NotMeasured, 0, "no valid sample: %s", strings.ReplaceAll(string(c.Reason), "-", " ")), c.Outcome == termination.Invalid
}

func preStop(p *pod) verdict {
	for _, c := range p.containers {
		if p.cutsHold(c) {
			return judged(report.Fail, 0, "the grace period of %s ends before container %s's hold of %s", secs(p.grace()), c.Name, secs(c.declared.Hold.Duration))
		}
		switch c.Reason {
		case termination.HookError:
			return judged(report.Fail, 0, "the hook of container %s failed, so SIGTERM came early", c.Name)
		case termination.HoldCutShort:
			return judged(report.Fail, 0, "container %s exited within its hold of %s", c.Name, secs(c.declared.Hold.Duration))
		}
	}
	c := p.serving()
	switch invalid, is := p.unjudged(c); {
	case !c.hasHook():
		return verdict{status: report.NotMeasured, detail: "there is no preStop hook"}
	case is:
		return invalid
	case !c.declared.Hold.Known:
		return verdict{status: report.NotMeasured, detail: "no hook failed, but the hold is unknown; state it in graceguard.io/hook-duration"}
	}
	return judged(report.Pass, 0, "each pod lived through its hold of %s, and no hook failed", secs(c.declared.Hold.Duration))
}

// hold is how long the app is certain to have served after the deletion. A hook may run on after it has stopped the app.
func (c *container) hold() time.Duration { return min(c.held, c.declared.Hold.Duration) }

func (c *container) holdEnd() time.Time { return c.signal.Add(c.hold() - c.held) }

func (t *trial) deregistration(p *pod) verdict {
	if measured, is := p.witnessedDeregistration(); is {
		return measured
	}
	if p.Policy.Traffic == policy.Sole {
		return verdict{status: report.NotMeasured, detail: "no other replica could take its requests, so a hold would not help"}
	}
	var verdicts []verdict
	if p.Endpoints.Listed {
		verdicts = append(verdicts, t.leaving(p, "the endpoints", t.orEnd(p.Endpoints.Left), p.Endpoints.Left))
	}
	switch {
	case t.Targets != nil && p.target.LastListed.IsZero():
		verdicts = append(verdicts, verdict{status: report.NotMeasured, detail: "not a target of the group"})
	case t.Targets != nil:
		verdicts = append(verdicts, t.leaving(p, "the target group", p.target.LastListed, p.target.Left))
	case !p.Endpoints.Listed:
		return verdict{status: report.NotMeasured, detail: "not seen in any Service's endpoints"}
	}
	return worst(verdicts)
}

// leaving judges a departure that took place after lastListed and before left, which is zero if it was not seen.
func (t *trial) leaving(p *pod, place string, lastListed, left time.Time) verdict {
	c := p.serving()
	took := max(t.orEnd(left).Sub(p.Deleted), 0)
	switch holdKnown := c.declared.Hold.Known || c.Outcome == termination.HookFailed; {
	case holdKnown && c.hold() == 0:
		return judged(report.Fail, took, "no hold, so SIGTERM did not wait for the pod to leave %s", place)
	case c.Outcome == termination.Invalid && !p.Gone.IsZero(): // The hold may never have run.
		invalid, _ := p.unjudged(c)
		return invalid
	case !left.IsZero() && left.Before(c.holdEnd()):
		return judged(report.Pass, took, "each pod left %s within %s; the hold is %s", place, secs(max(took, 100*time.Millisecond)), secs(c.hold()))
	case !holdKnown:
		return judged(report.NotMeasured, took, "the hold is unknown, so there is no telling whether the pod left %s in time", place)
	case lastListed.After(c.holdEnd()):
		return judged(report.Fail, took, "still in %s %s after the deletion, past the hold of %s", place, secs(lastListed.Sub(p.Deleted)), secs(c.hold()))
	default:
		return judged(report.NotMeasured, took, "it is not known whether the pod had left %s when the hold ended", place)
	}
}

func drain(p *pod) verdict {
	var verdicts []verdict
	for _, c := range p.containers {
		if c == p.serving() || c.Role == policy.App && c.Reason != termination.NotRunning {
			verdicts = append(verdicts, p.drainOf(c))
		}
	}
	return worst(verdicts)
}

func (p *pod) drainOf(c *container) verdict {
	if invalid, is := p.unjudged(c); is {
		return invalid
	}
	took, declared, buffer := c.drain(), c.declared.Drain, p.Policy.Buffer.Duration
	allowed := fmt.Sprintf("drain %s (%s) + buffer %s", secs(declared.Duration), declared.Source, secs(buffer))
	switch within := took <= declared.Duration+buffer; {
	case c.Killed:
		return judged(report.Fail, c.Idle, "container %s was still running at the deadline", c.Name)
	case within && declared.Known:
		return judged(report.Pass, took, "each app exited by itself within %s; it may take %s", secs(took), allowed)
	case within:
		return judged(report.Pass, took, "each app exited by itself within %s; no drain is declared", secs(took))
	case !c.HookKnown:
		return judged(report.NotMeasured, took, "container %s exited by itself, but its drain cannot be told from its hook", c.Name)
	case !declared.Known:
		return judged(report.NotMeasured, took, "container %s exited by itself after %s, but no drain is declared", c.Name, secs(took))
	default:
		return judged(report.Fail, took, "container %s took %s to exit, more than %s", c.Name, secs(took), allowed)
	}
}

func grace(p *pod) verdict {
	if p.grace() == 0 {
		return judged(report.Fail, 0, "the grace period is 0, so neither a hook nor a drain is waited for")
	}
	var lastExit time.Time
	for _, c := range p.containers {
		switch killed := fmt.Sprintf("container %s was killed at the %s deadline", c.Name, secs(p.grace())); {
		case c.busy:
			return judged(report.Fail, 0, "%s with requests in flight; 0s idle", killed)
		case c.Killed && !c.HookKnown:
			return judged(report.Fail, c.Idle, "%s after %s in its hook or idle", killed, secs(c.Idle))
		case c.Killed:
			return judged(report.Fail, c.Idle, "%s after %s idle", killed, secs(c.Idle))
		}
		lastExit = later(lastExit, c.exit)
	}
	for _, c := range p.containers {
		if invalid, is := p.unjudged(c); is && (c == p.serving() || c.Reason != termination.NotRunning) {
			return invalid
		}
	}
	used := lastExit.Sub(p.Deleted)
	return judged(report.Pass, used, "nothing was killed; at most %s of %s used, 0s idle", secs(used), secs(p.Termination.Grace))
}

func (t *trial) endToEnd() report.Segment {
	segment := report.Segment{Name: report.EndToEnd, Status: report.Pass, Detail: "no 5xx, reset or time-out in " + text.Count(t.Traffic.Requests, "request")}
	switch losses := t.losses(); {
	case t.Traffic.Failed == 0 && losses != nil && losses.Requests > 0:
		segment.Status, segment.Detail = report.Fail, "the pods lost "+text.Count(losses.Requests, "request")+" of the real traffic, or a proxy's retries hid that"
	case !t.Plan.Sends():
		segment.Status, segment.Detail = report.NotMeasured, "no load was sent, and a witness cannot see a 5xx"
	case t.Traffic.Failed > 0:
		segment.Status, segment.Detail = report.Fail, Errors(t.Traffic.Failures)
	case t.Unfinished != "":
		segment.Status, segment.Detail = report.NotMeasured, segment.Detail+" so far"
	}
	return segment
}

// Errors counts failures by their error, the most frequent first.
func Errors(failures []load.Failure) string {
	counts := map[string]int{}
	for _, failure := range failures {
		counts[failure.Error]++
	}
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	return strings.Join(each(names, func(name string) string { return fmt.Sprintf("%d × %s", counts[name], name) }), ", ")
}
