package history

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/gather/drainprofile"
	"graceguard.io/graceguard/internal/termination/witness"
	"graceguard.io/graceguard/internal/text"
)

const timeLayout = "Jan 2 15:04"

var styles = map[v1alpha1.Outcome]text.Style{v1alpha1.Lost: text.Red, v1alpha1.Killed: text.Red, v1alpha1.AtRisk: text.Yellow, v1alpha1.Clean: text.Green}

// WriteText writes a row for each rollout, and then each workload's cures.
func (r *Report) WriteText(out io.Writer) error {
	w := text.NewWriter(out)
	rows := [][]text.Cell{text.Row("WORKLOAD", "STARTED", "REVISION", "OUTCOME", "LOST", "WITNESSED", "CAUSE")}
	for _, workload := range r.Workloads {
		for _, rollout := range workload.Rollouts {
			row := text.Row(workload.String(), rollout.Start.Local().Format(timeLayout), cmp.Or(rollout.Revision, "-"), string(rollout.Outcome),
				rollout.Lost(), fmt.Sprintf("%d of %d", rollout.Witnessed, rollout.Pods), rollout.Cause())
			row[3].Style = styles[rollout.Outcome]
			rows = append(rows, row)
		}
	}
	if len(rows) > 1 {
		w.Table(0, rows)
		fmt.Fprintln(w)
	}
	for _, workload := range r.Workloads {
		if cures := workload.Cures(); cures != nil {
			fmt.Fprintln(w, w.Paint(text.Bold, text.Line(workload.String())))
			for _, fault := range cures {
				w.Paragraph("  "+fault.Cause+": ", fault.Cure)
			}
			fmt.Fprintln(w)
		}
	}
	if note := r.Note(); note != "" {
		w.Paragraph("Note: ", note)
	}
	w.Paragraph("", r.Summary())
	return w.Flush()
}

// Lost is the count of lost requests, or a dash if nothing counted them.
func (r Rollout) Lost() string {
	if r.Witnessed == 0 {
		return "-"
	}
	return strconv.Itoa(r.LostRequests)
}

// Cause says what went wrong, or why that is not known.
func (r Rollout) Cause() string {
	var clauses []string
	for _, fault := range r.Faults {
		clauses = append(clauses, fault.What)
	}
	return cmp.Or(strings.Join(clauses, "; "), witness.Reason(r.Reason).Explain())
}

// Cures has one fault for each cause among the rollouts, from the worst that shows it.
func (w Workload) Cures() (cures []drainprofile.Fault) {
	for _, rollout := range w.Rollouts {
		for _, fault := range rollout.Faults {
			if !slices.ContainsFunc(cures, func(known drainprofile.Fault) bool { return known.Cause == fault.Cause }) {
				cures = append(cures, fault)
			}
		}
	}
	return cures
}

// Note says how to see more, if some rollout had no witness.
func (r *Report) Note() string {
	if !slices.ContainsFunc(r.rollouts(), func(r Rollout) bool { return r.Reason == string(witness.NotAttached) }) {
		return ""
	}
	return "Without a witness, only kills and failed hooks show. To count lost requests, install the chart with " +
		"observe.witness.enabled, and annotate the workload or its namespace with graceguard.io/witness=always."
}

// Summary counts the rollouts by outcome, and names those that were awaited.
func (r *Report) Summary() string {
	var total, lost int
	var awaited []string
	counts := map[v1alpha1.Outcome]int{}
	for _, rollout := range r.rollouts() {
		total, lost = total+1, lost+rollout.LostRequests
		counts[rollout.Outcome]++
		if rollout.Awaited {
			awaited = append(awaited, fmt.Sprintf("to revision %s: %s", rollout.Revision, rollout.Outcome))
		}
	}
	since := r.Since.Local().Format(timeLayout + " MST")
	if total == 0 {
		return "No rollout is recorded since " + since + ". graceguard observe records those of workloads that have opted in."
	}
	var parts []string
	for _, outcome := range slices.SortedFunc(maps.Keys(counts), v1alpha1.Outcome.Compare) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[outcome], outcome))
	}
	summary := fmt.Sprintf("%s since %s: %s.", text.Count(total, "rollout"), since, strings.Join(parts, ", "))
	if lost > 0 {
		summary += " They lost at least " + text.Count(lost, "request") + "."
	}
	switch len(awaited) {
	case 0:
		return summary
	case 1:
		return summary + " This rollout, " + awaited[0] + "."
	}
	return summary + " The rollouts during the wait, " + strings.Join(awaited, "; ") + "."
}
