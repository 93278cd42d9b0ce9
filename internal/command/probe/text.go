package probe

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"graceguard.io/graceguard/internal/text"
)

// Below this, the time after the last response is only the process ending.
const notableAfterwardsSeconds = 0.1

var ranAsText = map[string]string{"pid1": "as PID 1", "child": "as a child process", ranAsPod: "by eviction"}

// WriteText prints the report for a person.
func (r *Report) WriteText(out io.Writer) error {
	var rows [][]text.Cell
	row := func(label, format string, values ...any) {
		rows = append(rows, text.Row(label, fmt.Sprintf(format, values...)))
	}

	row("verdict", "%s (%s)", r.Verdict, strings.TrimSpace(r.Signal+" "+ranAsText[r.RanAs]))
	if r.Samples > 0 {
		row("drain", "p50 %.2fs, p99 %.2fs, max %.2fs (%s)", *r.DrainP50Seconds, *r.DrainP99Seconds, *r.DrainMaxSeconds, text.Count(r.Samples, "sample"))
	}
	if after := r.AfterLastResponseSeconds; after != nil && *after >= notableAfterwardsSeconds {
		row("", "includes up to %.2fs after the last response", *after)
	}
	row("exit", "%s", r.exits())
	if r.Requests != (Requests{}) {
		row("requests", "%d finished, %d cut, %d unread", r.Requests.Finished, r.Requests.Cut, r.Requests.Unread)
	}
	switch {
	case r.RefusedAfterSeconds != nil:
		row("new connections", "refused after %.2fs", *r.RefusedAfterSeconds)
	case r.hasListener:
		row("new connections", "accepted until the exit")
	}
	for _, c := range r.Connections {
		row(c.Kind, "%s", c.text())
	}
	if r.Annotation != "" {
		row("annotation", "%s", r.Annotation)
	}
	w := text.NewWriter(out)
	w.Table(0, rows)
	for _, note := range r.Notes {
		fmt.Fprintf(w, "\n%s\n", w.Wrap(note, 0))
	}
	return w.Flush()
}

func (r *Report) exits() string {
	var exits []string
	for _, run := range r.Runs {
		exit := run.Exit
		if run.Killed {
			exit += fmt.Sprintf(" after %gs", run.Seconds)
		}
		exits = append(exits, exit)
	}
	slices.Sort(exits)
	return strings.Join(slices.Compact(exits), ", ")
}

func (c Connection) text() string {
	var parts []string
	switch {
	case c.Kind == KindBusy && c.End == EndClean:
		return "kept-alive clients were told to hang up, and lost no request"
	case c.Kind == KindBusy && c.End == EndCut:
		return "kept-alive clients lost " + text.Count(*c.LostRequests, "request")
	case c.Kind == KindBusy:
		return "kept-alive clients kept the app running until the kill"
	case c.Holds() && c.Killed:
		parts = append(parts, fmt.Sprintf("holds the shutdown: still running after %.2fs", *c.DrainSeconds))
	case c.Holds():
		parts = append(parts, fmt.Sprintf("holds the shutdown: exit after %.2fs", *c.DrainSeconds))
	case c.HoldsShutdown != nil:
		parts = append(parts, "does not hold the shutdown")
	}
	switch c.End {
	case EndClean:
		parts = append(parts, fmt.Sprintf("closed cleanly after %.2fs", *c.EndedAfterSeconds))
	case EndCut:
		parts = append(parts, fmt.Sprintf("cut after %.2fs", *c.EndedAfterSeconds))
	case EndNever:
		parts = append(parts, "open until the kill")
	}
	return cmp.Or(c.URL, "an idle connection") + " " + strings.Join(parts, "; ")
}
