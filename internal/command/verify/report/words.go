package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"graceguard.io/graceguard/internal/text"
)

// Title is the segment's name for people.
func (n SegmentName) Title() string {
	return map[SegmentName]string{
		PreStop: "preStop", Deregistration: "deregistration", Drain: "SIGTERM and drain", Grace: "grace", EndToEnd: "end to end",
	}[n]
}

// Title is the cause's name for people.
func (c Cause) Title() string {
	return map[Cause]string{
		HoldTooShort: "Hold too short", Pinned: "Traffic pinned to open connections", DrainCut: "Drain cut", NewPodNotReady: "New pod not ready",
		IgnoresSignal: "The app ignores SIGTERM", DrainExceeded: "Drain longer than declared", Unexplained: "Not explained by the rollout",
	}[c]
}

// Title is the status in words.
func (s Status) Title() string { return strings.ReplaceAll(string(s), "-", " ") }

// Title is the cause and what it cost.
func (d Diagnosis) Title() string {
	if d.Requests == 0 {
		return d.Cause.Title()
	}
	return d.Cause.Title() + ": " + text.Count(d.Requests, "failed request")
}

func (w Workload) String() string { return w.Kind + " " + w.Namespace + "/" + w.Name }

// String marks an inferred moment with ~ and shows a dash for one that was not seen.
func (m *Moment) String() string {
	switch {
	case m == nil:
		return "-"
	case m.Basis == Inferred:
		return "~" + m.At.String()
	default:
		return m.At.String()
	}
}

// Latency shows two or three digits, however short the duration.
func (s Seconds) Latency() string {
	switch d := time.Duration(s); {
	case d >= time.Second:
		return s.String()
	case d >= 10*time.Millisecond:
		return d.Round(time.Millisecond).String()
	default:
		return fmt.Sprintf("%.1fms", d.Seconds()*1000)
	}
}

// Headline is the outcome in one line.
func (r *Report) Headline() string {
	if r.Load.URL == "" {
		return "Watched under its real traffic"
	}
	if r.Load.Failed == 0 {
		return "None of " + text.Count(r.Load.Requests, "request") + " failed"
	}
	return fmt.Sprintf("%d of %s failed", r.Load.Failed, text.Count(r.Load.Requests, "request"))
}

// String says what the witness saw, in a few words for a table.
func (w *Witness) String() string {
	switch {
	case w == nil:
		return "-"
	case w.LastRequest == nil:
		return strings.ReplaceAll(cmp.Or(w.Reason, w.Result), "-", " ")
	case w.Lost > 0:
		return fmt.Sprintf("+%s, %d lost", w.LastRequest, w.Lost)
	case w.Result == "sample":
		return "+" + w.LastRequest.String()
	default:
		return fmt.Sprintf("+%s, %s", w.LastRequest, strings.ReplaceAll(w.Result, "-", " "))
	}
}

// Summary says how the container's time was spent.
func (c Container) Summary() string {
	if c.Exited == nil {
		return c.Outcome
	}
	spent := fmt.Sprintf("hold %s, drain %s", c.Hold, c.Drain)
	if c.Killed {
		spent += fmt.Sprintf(", idle %s, killed", c.Idle)
	}
	return spent
}

// Moments is a table with a heading, and a row for each container. It has only the columns that this run can fill.
func (r *Report) Moments() [][]string {
	columns := func(cells ...string) []string {
		if r.Delay == nil {
			cells = slices.Delete(cells, 5, 6)
		}
		if r.TargetGroup == nil {
			cells = slices.Delete(cells, 3, 5)
		}
		return cells
	}
	rows := [][]string{columns("POD", "DELETED", "LEFT ENDPOINTS", "DRAINING", "LEFT GROUP", "LAST REQUEST", "SIGTERM", "EXITED", "SPENT")}
	for _, p := range r.Pods {
		cells := []string{p.Name, p.Deleted.String(), p.LeftEndpoints.String(), p.TargetDraining.String(), p.LeftTargetGroup.String(), p.Witness.String()}
		for i, c := range p.Containers {
			if i > 0 {
				cells = []string{"  + " + c.Name, "", "", "", "", ""}
			}
			rows = append(rows, columns(append(cells, c.Signalled.String(), c.Exited.String(), c.Summary())...))
		}
	}
	return rows
}

// TimesLegend stands under Moments.
func (*Report) TimesLegend() string {
	return "Times with ~ are inferred: SIGTERM is the deletion plus the hook's length. Exits are good to about a second."
}
