package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"graceguard.io/graceguard/internal/text"
)

const (
	// maxTextPods keeps the output for a large DaemonSet readable.
	maxTextPods   = 40
	trackWidth    = 64
	maxLabelWidth = 32
)

var statusStyles = map[Status]text.Style{Pass: text.Green, Fail: text.Red, NotMeasured: text.Faint, Incomplete: text.Yellow}

// WriteText prints the verdicts, the timeline and the diagnoses.
func (r *Report) WriteText(out io.Writer) error {
	w := text.NewWriter(out)
	fmt.Fprintf(w, "%s  %s. %s.\n", w.Paint(statusStyles[r.Verdict], strings.ToUpper(string(r.Verdict))), text.Line(r.Workload.String()), r.Headline())
	if r.Losses != nil {
		w.Paragraph("", r.Losses.Summary+".")
	}
	if r.Load.URL != "" {
		fmt.Fprintf(w, "%s %s at %d/s; latency p50 %s, p99 %s\n", r.Load.Method, text.Line(r.Load.URL), r.Load.Rate, r.Load.P50.Latency(), r.Load.P99.Latency())
	}
	if r.Unfinished != "" {
		w.Paragraph("Not finished: ", r.Unfinished)
	}
	var segments, moments [][]text.Cell
	for _, s := range r.Segments {
		segments = append(segments, []text.Cell{{Text: s.Status.Title(), Style: statusStyles[s.Status]}, {Text: s.Name.Title()}, {Text: s.Detail}})
	}
	fmt.Fprintln(w)
	w.Table(2, segments)

	shown := *r
	shown.Pods = r.Pods[:min(len(r.Pods), maxTextPods)]
	shown.timeline().draw(w)
	for _, cells := range shown.Moments() {
		moments = append(moments, text.Row(cells...))
	}
	w.Table(2, moments)
	if more := len(r.Pods) - len(shown.Pods); more > 0 {
		fmt.Fprintf(w, "  ... and %d more, which -o json and --report show\n", more)
	}
	fmt.Fprintf(w, "  %s\n", w.Paint(text.Faint, w.Wrap(r.TimesLegend(), 2)))

	for _, diagnosis := range r.Diagnoses {
		fmt.Fprintf(w, "\n%s\n", w.Paint(text.Bold, diagnosis.Title()))
		w.Paragraph("  ", diagnosis.Evidence)
		w.Paragraph("  Change: ", diagnosis.Change)
	}
	for _, note := range r.Notes {
		fmt.Fprintln(w)
		w.Paragraph("Note: ", note)
	}
	if r.Delay != nil {
		fmt.Fprintf(w, "\n%s\n", w.Paint(text.Bold, w.Wrap("Deregistration delay: "+r.Delay.Summary, 0)))
		if r.Delay.Change != "" {
			w.Paragraph("  ", r.Delay.Change)
		}
	}
	return w.Flush()
}

func (t timeline) draw(w *text.Writer) {
	ruler, newPods, failures := row{Label: "since restart"}, row{Label: "new pods"}, row{Label: "failed requests"}
	for _, tick := range t.Ticks(9) {
		for i, symbol := range tick.String() {
			ruler.Shapes = append(ruler.Shapes, shape{kind: kind{symbol: symbol, style: text.Faint}, Left: t.Percent(tick) + float64(i)*100/trackWidth})
		}
	}
	for _, pod := range t.NewPodRows() {
		newPods.Shapes = slices.Concat(pod.Shapes, newPods.Shapes)
	}
	for _, bar := range t.FailureBars(trackWidth) {
		level := []rune("▁▂▃▄▅▆▇█")[(bar.Height*8-1)/100]
		failures.Shapes = append(failures.Shapes, shape{kind: kind{symbol: level, style: text.Red}, Left: bar.Left})
	}
	rows := slices.Concat([]row{ruler}, slices.DeleteFunc(t.PodRows(), func(r row) bool { return r.Secondary }), []row{newPods})
	if t.Load.URL != "" {
		rows = append(rows, failures)
	}
	labelWidth := min(len(slices.MaxFunc(rows, func(a, b row) int { return len(a.Label) - len(b.Label) }).Label), maxLabelWidth)
	fmt.Fprintln(w)
	for _, r := range rows {
		// The last tick's label and a mark at the very end stand beyond the track.
		cells := slices.Repeat([]string{" "}, trackWidth+8)
		for _, s := range r.Shapes {
			for i := int(s.Left * trackWidth / 100); s.symbol != 0 && i <= int((s.Left+s.Width)*trackWidth/100); i++ {
				cells[i] = w.Paint(s.style, string(s.symbol))
			}
		}
		label := []rune(text.Line(r.Label)) // A long name loses its start, since pods differ at the end.
		line := fmt.Sprintf("  %-*s  %s", labelWidth, string(label[max(len(label)-labelWidth, 0):]), strings.Join(cells, ""))
		fmt.Fprintln(w, strings.TrimRight(line, " "))
	}
	for _, k := range t.Legend() {
		if k.symbol != 0 {
			fmt.Fprintf(w, "  %s %s", w.Paint(k.style, string(k.symbol)), k.Words)
		}
	}
	fmt.Fprint(w, "\n\n")
}
