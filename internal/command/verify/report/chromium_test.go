//go:build e2e

package report

import (
	"math"
	"strings"
	"testing"

	"graceguard.io/graceguard/internal/text/page/pagetest"
)

// layout is what testdata/inspect.html measures of the page. Positions are in pixels.
type layout struct {
	Workload, Request, Pod string
	// Injected counts the elements that could load or run something.
	Injected                              int
	Ticks                                 map[string]float64
	Hold, Idle, Failure                   struct{ Left, Right, Top float64 }
	Tracks                                []struct{ Left, Right, Top float64 }
	PassColour, FailColour                string
	OverflowsWhenWide, OverflowsWhenSmall bool
}

func TestPageInChromium(t *testing.T) {
	r := sample(hostile)
	got := pagetest.Inspect[layout](t, r.WriteHTML)
	shown := strings.NewReplacer("\x1b", "[U+001B]", "\u202e", "[U+202E]").Replace
	if got.Workload != shown(r.Workload.String()) || got.Request != shown("GET "+r.Load.URL) || got.Pod != shown(r.Pods[0].Name) || got.Injected != 0 {
		t.Errorf("names did not stay text: %+v", got)
	}
	for _, mark := range []struct {
		what   string
		x      float64
		tick   string
		within float64
	}{
		{"the start of the hold", got.Hold.Left, "5s", 1},
		{"the end of the hold", got.Hold.Right, "10s", 1},
		{"the end of the idle time", got.Idle.Right, "20s", 1},
		{"the failed request", got.Failure.Left, "20s", 7},
	} {
		if tick, found := got.Ticks[mark.tick]; !found || math.Abs(mark.x-tick) > mark.within {
			t.Errorf("%s is at %.1f, but %s is at %.1f", mark.what, mark.x, mark.tick, tick)
		}
	}
	if len(got.Tracks) != 4 {
		t.Fatalf("got %d tracks, want a pod's, the rate, the errors and the latency", len(got.Tracks))
	}
	for i, below := range got.Tracks[1:] {
		if above := got.Tracks[i]; below.Left != above.Left || below.Right != above.Right || below.Top <= above.Top {
			t.Errorf("track %+v is not right below %+v", below, above)
		}
	}
	if got.PassColour == got.FailColour || got.OverflowsWhenWide || got.OverflowsWhenSmall {
		t.Errorf("the styles do not hold: %+v", got)
	}
}
