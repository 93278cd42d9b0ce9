//go:build e2e

package history

import (
	"math"
	"testing"

	"graceguard.io/graceguard/internal/text/page/pagetest"
)

// layout is what testdata/inspect.html measures of the page. Positions are in pixels.
type layout struct {
	Workload, Pod, LossLabel string
	// Injected counts the elements that could load or run something, and DeadLinks the links that lead nowhere.
	Injected, DeadLinks                   int
	Ticks                                 map[string]float64
	Hold, Drain, Loss, Lost, Clean        struct{ Left, Right float64 }
	LostColour, CleanColour               string
	OverflowsWhenWide, OverflowsWhenSmall bool
}

func TestPageInChromium(t *testing.T) {
	const name = `"><script>alert(1)</script><img src=x>`
	got := pagetest.Inspect[layout](t, sample(name+"\u202e", "").WriteHTML)
	if got.Workload != "Deployment shop/"+name+"[U+202E]" || got.Pod != name+"[U+202E]-7c9b-m4qzt" || got.Injected != 0 {
		t.Errorf("names did not stay text: %+v", got)
	}
	for _, mark := range []struct {
		what string
		x    float64
		tick string
	}{
		{"the start of the hold", got.Hold.Left, "0s"},
		{"the end of the hold", got.Hold.Right, "4s"},
		{"the exit", got.Drain.Right, "6s"},
		{"the first refusal", got.Loss.Left, "4s"},
		{"the last refusal", got.Loss.Right, "8s"},
		{"the oldest rollout", got.Clean.Left, "Mar 2 20:00"},
		{"the rollout that lost requests", got.Lost.Left, "Mar 3 02:00"},
	} {
		if tick, found := got.Ticks[mark.tick]; !found || math.Abs(mark.x-tick) > 1 {
			t.Errorf("%s is at %.1f, but %s is at %.1f", mark.what, mark.x, mark.tick, tick)
		}
	}
	if got.LossLabel != "40 refused" || got.DeadLinks != 0 || got.LostColour == got.CleanColour || got.OverflowsWhenWide || got.OverflowsWhenSmall {
		t.Errorf("the page does not hold together: %+v", got)
	}
}
