package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"graceguard.io/graceguard/internal/text"
)

// kind is a sort of shape. Class is its style on the page. One without a symbol is left out in a terminal.
type kind struct {
	Class, Words string
	symbol       rune
	style        text.Style
}

// The symbols differ in shape too, for output without colour.
var (
	hold          = kind{"hold", "hold", '█', text.Blue}
	drain         = kind{"drain", "drain", '▒', text.Green}
	idle          = kind{"idle", "idle", '░', text.Yellow}
	exit          = kind{"exit", "exit", '|', text.Bold}
	killed        = kind{"killed", "killed", 'X', text.Red}
	starting      = kind{"starting", "starting", '·', text.Faint}
	ready         = kind{"ready", "ready", '^', text.Green}
	lastRequest   = kind{"last-request", "last request", '●', text.Bold}
	serving       = kind{Class: "serving", Words: "serving"}
	graceLeft     = kind{Class: "grace", Words: "grace period"}
	leftEndpoints = kind{Class: "endpoints", Words: "left the endpoints"}
	leftGroup     = kind{Class: "target", Words: "left the target group"}
)

// timeline is a report laid out in time. The terminal and the page draw the same one.
type timeline struct {
	*Report
	from, to Seconds
}

func (r *Report) timeline() timeline {
	t := timeline{Report: r, to: max(r.Duration, Seconds(time.Second))}
	if len(r.Traffic) > 0 {
		t.from = min(r.Traffic[0].At, 0)
	}
	return t
}

// Percent is how far along the axis a time lies.
func (t timeline) Percent(at Seconds) float64 {
	return 100 * min(max(float64(at-t.from)/float64(t.to-t.from), 0), 1)
}

// Ticks returns at most limit round times from the restart on.
func (t timeline) Ticks(limit int) (ticks []Seconds) {
	var step Seconds
	for _, seconds := range []int{1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200} {
		if step = Seconds(time.Duration(seconds) * time.Second); int((t.to-t.from)/step) < limit {
			break
		}
	}
	for at := Seconds(0); at <= t.to; at += step {
		ticks = append(ticks, at)
	}
	return ticks
}

// Legend lists the kinds that this run can have.
func (t timeline) Legend() []kind {
	kinds := []kind{hold, drain, idle, graceLeft, leftEndpoints, leftGroup, exit, killed, starting, ready, lastRequest}
	return slices.DeleteFunc(kinds, func(k kind) bool { return k == leftGroup && t.TargetGroup == nil || k == lastRequest && t.Delay == nil })
}

// shape is a stretch of time or, without a width, a mark. Left and Width are percentages.
type shape struct {
	kind
	Title       string
	Left, Width float64
}

// Labelled says that the page writes the title on the shape.
func (s shape) Labelled() bool { return s.kind == hold || s.kind == drain || s.kind == idle }

type row struct {
	Label     string
	Secondary bool
	Shapes    []shape
}

func (t timeline) stretch(on *row, k kind, from, to Seconds) {
	if left, right := t.Percent(from), t.Percent(to); right > left {
		on.Shapes = append(on.Shapes, shape{k, fmt.Sprint(k.Words, " ", to-from), left, right - left})
	}
}

func (t timeline) mark(on *row, k kind, moment *Moment) {
	if moment != nil {
		on.Shapes = append(on.Shapes, shape{k, fmt.Sprintf("%s at %s (%s)", k.Words, moment.At, moment.Basis), t.Percent(moment.At), 0})
	}
}

func (t timeline) orEnd(moment *Moment) Seconds { return cmp.Or(moment, &Moment{At: t.to}).At }

// PodRows has a row for each old pod, and a secondary one for each of its other containers.
func (t timeline) PodRows() (rows []row) {
	for _, pod := range t.Pods {
		deleted := t.orEnd(pod.Deleted)
		for i, c := range pod.Containers {
			r := &row{Label: c.Name, Secondary: i > 0}
			if i == 0 {
				r.Label = pod.Name
				t.stretch(r, serving, t.from, deleted)
				t.stretch(r, graceLeft, deleted, t.orEnd(pod.Deadline))
			}
			t.stretch(r, hold, deleted, deleted+c.Hold)
			t.stretch(r, drain, deleted+c.Hold, deleted+c.Hold+c.Drain)
			t.stretch(r, idle, deleted+c.Hold+c.Drain, deleted+c.Hold+c.Drain+c.Idle)
			if c.Killed {
				t.mark(r, killed, c.Exited)
			} else {
				t.mark(r, exit, c.Exited)
			}
			if i == 0 {
				t.mark(r, leftEndpoints, pod.LeftEndpoints)
				t.mark(r, leftGroup, pod.LeftTargetGroup)
				t.mark(r, lastRequest, pod.LastRequest)
			}
			rows = append(rows, *r)
		}
	}
	return rows
}

// NewPodRows has a row for each new pod.
func (t timeline) NewPodRows() []row {
	rows := make([]row, len(t.NewPods))
	for i, pod := range t.NewPods {
		rows[i].Label = pod.Name
		t.stretch(&rows[i], starting, pod.Created.At, t.orEnd(pod.Ready))
		t.stretch(&rows[i], serving, t.orEnd(pod.Ready), t.to)
		t.mark(&rows[i], ready, pod.Ready)
	}
	return rows
}

// bar is the failures of one column. Height is a percentage of the highest.
type bar struct {
	shape
	Height int
}

// FailureBars draws each failure when it ended, so that a cut request stands under the exit that cut it.
func (t timeline) FailureBars(columns int) (bars []bar) {
	grouped, most, width := make([][]Failure, columns), 0, 100/float64(columns)
	for _, failure := range t.Failures {
		i := min(int(t.Percent(failure.Ended)/width), columns-1)
		grouped[i] = append(grouped[i], failure)
		most = max(most, len(grouped[i]))
	}
	for i, group := range grouped {
		if len(group) > 0 {
			title := fmt.Sprintf("%s at %s: %s. %s", text.Count(len(group), "failed request"), group[0].Ended, group[0].Error, group[0].Cause.Title())
			bars = append(bars, bar{shape{Title: title, Left: float64(i) * width, Width: width}, max(6, 100*len(group)/most)})
		}
	}
	return bars
}
