package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"graceguard.io/graceguard/internal/text"
	"graceguard.io/graceguard/policy"
)

const (
	// fewWorkloads is how many workloads each get a block of their own. Above it, findings are grouped by rule.
	fewWorkloads = 3
	// These limits shorten the list of one rule's warnings. Errors are always listed in full.
	mostMessages, mostPlaces = 3, 8
)

var styles = map[string]text.Style{
	string(policy.Denied): text.Bold + ";" + text.Red, string(policy.Injected): text.Bold + ";" + text.Cyan,
	string(policy.OK): text.Bold + ";" + text.Green, unprotected: text.Bold + ";" + text.Yellow, string(policy.Skipped): text.Faint,
	string(policy.Error): text.Red, string(policy.Warning): text.Yellow, string(policy.Info): text.Faint,
	string(HighRisk): text.Red, string(MediumRisk): text.Yellow,
}

type terminal struct{ *text.Writer }

// WriteText prints the report for people. One workload gets a diagnosis. Several get a ranked table and then
// their findings. Skipped workloads with nothing to say are only counted.
func (r Report) WriteText(out *text.Writer) error {
	t, ranked := terminal{out}, r.ranked()
	if len(ranked) > 1 {
		t.table(ranked, r.Preview != nil, r.showsSeen())
	}
	switch {
	case len(ranked) == 1:
		t.block(ranked[0], ranked[0].diagnosis(), ranked[0].newFindings())
	case r.explained:
		for _, w := range ranked {
			t.block(w, nil, w.newFindings())
		}
	case len(ranked) <= fewWorkloads:
		for _, w := range ranked {
			t.block(w, nil, w.notableFindings())
		}
	default:
		for _, group := range groupByRule(ranked) {
			t.group(group)
		}
	}
	t.pods(r.podsByOwner(), len(ranked) <= fewWorkloads || r.explained)
	if len(ranked) > 1 && !r.explained {
		t.commonWarnings(r)
	}
	for _, note := range r.notes() {
		t.paragraph(0, 0, note)
		fmt.Fprintln(t)
	}
	fmt.Fprintln(t, text.Line(r.summary()))
	return t.Flush()
}

// commonWarnings counts the warnings that are not listed, since they can fail the run.
func (t terminal) commonWarnings(r Report) {
	for _, rule := range []string{hookMissing, drainUnknown} {
		titles := r.titles(func(w *Workload) bool {
			return slices.ContainsFunc(w.newFindings(), func(f Finding) bool { return f.Rule == rule && f.Severity == policy.Warning && !f.isNotable() })
		})
		if len(titles) > 0 {
			t.paragraph(0, 2, fmt.Sprintf("warning: %s, in %s, which --explain lists", rule, text.Count(len(titles), "workload")), "warning:")
			fmt.Fprintln(t)
		}
	}
}

// paragraph wraps prose, with one indent for its first line and another for the rest.
// Each of the painted words gets its style where it first stands.
func (t terminal) paragraph(first, rest int, prose string, painted ...string) {
	wrapped := t.Wrap(prose, rest)
	for _, word := range painted {
		wrapped = strings.Replace(wrapped, word, t.Paint(styles[strings.Trim(word, " :")], word), 1)
	}
	fmt.Fprintln(t, strings.Repeat(" ", first)+wrapped)
}

func (t terminal) block(w *Workload, diagnosis []string, findings []Finding) {
	heading := t.Wrap(w.prefix()+w.title()+": "+w.outcome()+w.detail(), 4)
	fmt.Fprintln(t, strings.Replace(heading, ": "+w.outcome(), ": "+t.Paint(styles[w.status()], w.outcome()), 1))
	for _, sentence := range diagnosis {
		t.paragraph(2, 4, sentence)
	}
	for _, f := range findings {
		t.finding(f)
	}
	if len(w.Timeline) > 0 {
		fmt.Fprintln(t)
	}
	for _, line := range w.Timeline {
		fmt.Fprintln(t, "  "+text.Line(line))
	}
	fmt.Fprintln(t)
}

func (t terminal) finding(f Finding) {
	t.paragraph(2, 4, fmt.Sprintf("%s%s: %s [%s]", f.prefix(), f.Severity, f.Message, f.Rule), string(f.Severity)+":")
}

func (t terminal) group(g ruleGroup) {
	t.paragraph(0, 2, fmt.Sprintf("%s: %s, in %s", g.severity, g.rule, text.Count(g.workloads, "workload")), string(g.severity)+":")
	messages, rest := g.messages, []sighting(nil)
	if g.severity != policy.Error && len(messages) > mostMessages {
		for _, message := range messages[1:] {
			rest = append(rest, message.sightings...)
		}
		messages = messages[:1]
	}
	for _, message := range messages {
		t.paragraph(2, 2, message.text)
		t.places(message.sightings, g.severity)
	}
	if len(rest) > 0 {
		t.paragraph(2, 2, fmt.Sprintf("the same with other names or numbers, %s:", text.Count(len(rest), "time")))
		t.places(rest, g.severity)
	}
	fmt.Fprintln(t)
}

func (t terminal) places(sightings []sighting, severity policy.Severity) {
	for i, seen := range sightings {
		if i == mostPlaces && severity != policy.Error {
			t.paragraph(4, 4, fmt.Sprintf("and %d more, which --explain and -o html list", len(sightings)-i))
			return
		}
		fmt.Fprintln(t, "    "+text.Line(seen.prefix()+seen.workload.title()))
	}
}

func (t terminal) pods(owners [][]*Workload, inDetail bool) {
	for _, pods := range owners {
		var names []string
		for _, pod := range pods {
			names = append(names, pod.Name)
		}
		status := pods[0].status()
		t.paragraph(0, 2, fmt.Sprintf("%s: %s of %s: %s", status, text.Count(len(pods), "running pod"), pods[0].owner.title(), strings.Join(names, ", ")), status+":")
		// The pods of one workload nearly always lack the same thing, so one speaks for all.
		for _, f := range pods[0].notableFindings() {
			if inDetail || f.isNew || f.Severity == policy.Error {
				t.finding(f)
			}
		}
	}
	if slices.ContainsFunc(owners, func(pods []*Workload) bool { return pods[0].status() == unprotected && pods[0].Mode != policy.Audit }) {
		t.paragraph(0, 2, "To replace Deployments' unprotected pods without a loss: graceguard restart -n NAMESPACE --all")
	}
	if len(owners) > 0 {
		fmt.Fprintln(t)
	}
}

func (t terminal) table(ranked []*Workload, withCost, withSeen bool) {
	const seenColumn, costColumn = 1, 8
	var rows [][]text.Cell
	add := func(cells ...text.Cell) {
		if !withCost {
			cells = slices.Delete(cells, costColumn, costColumn+1)
		}
		if !withSeen {
			cells = slices.Delete(cells, seenColumn, seenColumn+1)
		}
		rows = append(rows, cells)
	}
	var heading []text.Cell
	for _, name := range strings.Fields("RISK SEEN WORKLOAD TRAFFIC PODS TODAY DERIVED VERDICT ROLLOUT REASON") {
		heading = append(heading, text.Cell{Text: name, Style: text.Bold})
	}
	add(heading...)
	for _, w := range ranked {
		row := w.row()
		add(text.Cell{Text: row.Risk, Style: styles[row.Risk]}, text.Cell{Text: row.Seen}, text.Cell{Text: w.title()}, text.Cell{Text: row.Traffic},
			text.Cell{Text: row.Pods}, text.Cell{Text: row.Today}, text.Cell{Text: row.Derived},
			text.Cell{Text: row.Verdict, Style: styles[w.status()]}, text.Cell{Text: row.Rollout}, text.Cell{Text: row.Reason})
	}
	t.Table(0, rows)
	fmt.Fprintln(t)
}

func (p Place) prefix() string {
	if p.File == "" {
		return ""
	}
	return p.File + ":" + strconv.Itoa(p.Line) + ": "
}
