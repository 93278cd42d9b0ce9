package history

import (
	"embed"
	"io"
	"math"
	"time"

	"graceguard.io/graceguard/internal/text/page"
)

//go:embed page.html page.css
var pageFiles embed.FS

// divisions is the number of parts into which ticks divide an axis.
const divisions = 4

// WriteHTML writes a page that needs no other file and runs no script.
func (r *Report) WriteHTML(out io.Writer) error { return page.Write(out, pageFiles, r) }

// axis maps times to percent of a track's width.
type axis struct {
	from, to time.Time
}

// Axis spans the rollouts, so that a long --since does not squeeze them together.
func (r *Report) Axis() axis {
	a := axis{r.Until.Add(-5 * time.Minute), r.Until}
	for _, workload := range r.Workloads {
		for _, rollout := range workload.Rollouts {
			if rollout.Start.Time.Before(a.from) {
				a.from = rollout.Start.Time
			}
		}
	}
	return a
}

func (a axis) At(t time.Time) float64 {
	return min(100*t.Sub(a.from).Seconds()/a.to.Sub(a.from).Seconds(), 100)
}

func (a axis) Ticks() (ticks []time.Time) {
	for i := range time.Duration(divisions + 1) {
		ticks = append(ticks, a.from.Add(a.to.Sub(a.from)/divisions*i).Local())
	}
	return ticks
}

// scale maps seconds to percent of a track's width. Its value is the seconds of the whole track.
type scale float64

// Scale fits the rollout's timelines, with ticks at whole seconds.
func (r Rollout) Scale() scale {
	longest := 1.0
	for _, t := range r.Timelines {
		longest = max(longest, t.ExitSeconds)
		for _, loss := range t.Losses {
			longest = max(longest, loss.LastSeconds)
		}
	}
	return scale(math.Ceil(longest/divisions) * divisions)
}

func (s scale) At(seconds float64) float64 { return 100 * seconds / float64(s) }

func (s scale) Ticks() (ticks []float64) {
	for i := range divisions + 1 {
		ticks = append(ticks, float64(s)*float64(i)/divisions)
	}
	return ticks
}
