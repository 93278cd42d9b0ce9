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

// Axis maps seconds to percent of a track's width.
type Axis struct {
	start   time.Time
	seconds float64
}

// Axis spans the rollouts, so that a long --since does not squeeze them together.
func (r *Report) Axis() Axis {
	start := r.Until.Add(-5 * time.Minute)
	for _, rollout := range r.rollouts() {
		if rollout.Start.Time.Before(start) {
			start = rollout.Start.Time
		}
	}
	return Axis{start, r.Until.Sub(start).Seconds()}
}

// Axis fits the rollout's timelines, with ticks at whole seconds.
func (r Rollout) Axis() Axis {
	longest := 1.0
	for _, t := range r.Timelines {
		longest = max(longest, t.ExitSeconds)
		for _, loss := range t.Losses {
			longest = max(longest, loss.LastSeconds)
		}
	}
	return Axis{seconds: math.Ceil(longest/divisions) * divisions}
}

// At places seconds after the start.
func (a Axis) At(seconds float64) float64 { return min(100*seconds/a.seconds, 100) }

// AtTime places a time.
func (a Axis) AtTime(t time.Time) float64 { return a.At(t.Sub(a.start).Seconds()) }

// Time is the time so many seconds after the start.
func (a Axis) Time(seconds float64) time.Time {
	return a.start.Add(time.Duration(seconds) * time.Second).Local()
}

// Ticks divides the axis evenly, in seconds.
func (a Axis) Ticks() (ticks []float64) {
	for i := range divisions + 1 {
		ticks = append(ticks, a.seconds*float64(i)/divisions)
	}
	return ticks
}
