package check

import (
	"bufio"
	"fmt"
	"io"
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

type terminal struct {
	*bufio.Writer
	width  int
	colour bool
}

// WriteText prints the report for people, wrapped to a width. One workload gets a diagnosis. Several get their
// findings and then a ranked table. Skipped workloads with nothing to say are only counted.
func (r Report) WriteText(out io.Writer, width int, colour bool) error {
	t := terminal{bufio.NewWriter(out), width, colour}
	ranked := r.ranked()
	switch {
	case len(ranked) == 1:
		t.block(ranked[0], ranked[0].diagnosis(), ranked[0].newFindings())
	case len(ranked) <= fewWorkloads || r.explained:
		for _, w := range ranked {
			t.block(w, nil, w.notableFindings())
		}
	default:
		for _, group := range groupByRule(ranked) {
			t.group(group)
		}
	}
	t.unprotectedPods(r.unprotectedByOwner(), len(ranked) <= fewWorkloads || r.explained)
	if len(ranked) > 1 {
		t.table(ranked, r.Preview != nil)
	}
	for _, note := range r.notes(len(ranked) > 1) {
		t.paragraph(0, 0, note)
		fmt.Fprintln(t)
	}
	fmt.Fprintln(t, r.summary())
	if r.Unmanaged {
		t.paragraph(0, 0, r.unmanagedHint())
	}
	return t.Flush()
}

// paragraph wraps prose, with one indent for its first line and another for the rest.
// Each of the painted words gets its style where it first stands.
func (t terminal) paragraph(first, rest int, prose string, painted ...string) {
	wrapped := text.Wrap(prose, rest, t.width)
	for _, word := range painted {
		wrapped = strings.Replace(wrapped, word, styles[strings.Trim(word, " :")].Paint(word, t.colour), 1)
	}
	fmt.Fprintln(t, strings.Repeat(" ", first)+wrapped)
}

func (t terminal) block(w *Workload, diagnosis []string, findings []Finding) {
	heading := text.Wrap(w.prefix()+w.title()+": "+w.outcome()+w.detail(), 4, t.width)
	fmt.Fprintln(t, strings.Replace(heading, ": "+w.outcome(), ": "+styles[w.status()].Paint(w.outcome(), t.colour), 1))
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

func (t terminal) unprotectedPods(owners [][]*Workload, inDetail bool) {
	for _, pods := range owners {
		var names []string
		for _, pod := range pods {
			names = append(names, pod.Name)
		}
		t.paragraph(0, 2, fmt.Sprintf("%s: %s of %s: %s", unprotected, text.Count(len(pods), "running pod"), pods[0].owner.title(), strings.Join(names, ", ")), unprotected+":")
		// The pods of one workload nearly always lack the same thing, so one speaks for all.
		for _, f := range pods[0].notableFindings() {
			if inDetail || f.isNew || f.Severity == policy.Error {
				t.finding(f)
			}
		}
	}
	if len(owners) > 0 {
		fmt.Fprintln(t)
	}
}

func (t terminal) table(ranked []*Workload, withCost bool) {
	const costColumn = 7
	var rows [][]text.Cell
	add := func(cells ...text.Cell) {
		if !withCost {
			cells = slices.Delete(cells, costColumn, costColumn+1)
		}
		rows = append(rows, cells)
	}
	var heading []text.Cell
	for _, name := range strings.Fields("RISK WORKLOAD TRAFFIC PODS TODAY DERIVED VERDICT ROLLOUT REASON") {
		heading = append(heading, text.Cell{Text: name, Style: text.Bold})
	}
	add(heading...)
	for _, w := range ranked {
		row := w.row()
		add(text.Cell{Text: row.Risk, Style: styles[row.Risk]}, text.Cell{Text: w.title()}, text.Cell{Text: row.Traffic},
			text.Cell{Text: row.Pods}, text.Cell{Text: row.Today}, text.Cell{Text: row.Derived},
			text.Cell{Text: row.Verdict, Style: styles[w.status()]}, text.Cell{Text: row.Rollout}, text.Cell{Text: row.Reason})
	}
	fmt.Fprint(t, text.Table(rows, t.width, t.colour))
	fmt.Fprintln(t, text.Faint.Paint(text.Wrap(tableLegend, 0, t.width), t.colour)+"\n")
}

func (p Place) prefix() string {
	if p.File == "" {
		return ""
	}
	return p.File + ":" + strconv.Itoa(p.Line) + ": "
}
