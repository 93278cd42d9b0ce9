package report

import (
	"embed"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"graceguard.io/graceguard/internal/text/page"
)

// maxListedFailures is how many failed requests the page lists. The JSON has the rest.
const maxListedFailures = 200

//go:embed page.html page.css
var pageFiles embed.FS

// WriteHTML writes one page that needs no other file and runs no script.
func (r *Report) WriteHTML(out io.Writer) error { return page.Write(out, pageFiles, r.timeline()) }

// Spans cuts a message at its backquotes, which mark what to type. Each piece is the text before a pair, and the text within.
func (timeline) Spans(message string) [][]string {
	return slices.Collect(slices.Chunk(strings.Split(message, "`"), 2))
}

func (t timeline) ListedFailures() []Failure {
	return t.Failures[:min(len(t.Failures), maxListedFailures)]
}

// chart is drawn in a box of 100 by 100 that is stretched over the time axis. Area and Line are the steps of SVG paths.
type chart struct{ Top, Area, Line string }

func (t timeline) RateChart() chart {
	return t.chart(func(top float64) string { return fmt.Sprintf("%g/s", top) }, func(i Interval) (area, line float64) {
		width := time.Duration(i.Width).Seconds()
		return float64(i.Requests-i.Failed) / width, float64(i.Requests) / width
	})
}

func (t timeline) LatencyChart() chart {
	return t.chart(func(top float64) string { return Seconds(top).Latency() }, func(i Interval) (area, line float64) {
		return float64(i.MaxLatency), float64(i.MeanLatency)
	})
}

func (t timeline) chart(label func(top float64) string, values func(Interval) (area, line float64)) chart {
	most := 1.0
	for _, interval := range t.Traffic {
		most = max(most, 1.1*math.Max(values(interval)))
	}
	unit := math.Pow(10, math.Floor(math.Log10(most))) / 2
	top := math.Ceil(most/unit) * unit
	c := chart{Top: label(top)}
	for _, interval := range t.Traffic {
		area, line := values(interval)
		c.Area += fmt.Sprintf("V%.1fH%.2f", 100-100*area/top, t.Percent(interval.At+interval.Width))
		c.Line += fmt.Sprintf("V%.1fH%.2f", 100-100*line/top, t.Percent(interval.At+interval.Width))
	}
	return c
}
