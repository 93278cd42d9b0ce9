//go:build e2e

package check

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"graceguard.io/graceguard/internal/text/page/pagetest"
	"graceguard.io/graceguard/policy"
)

const hostile = "</title></style></script></select><img src=/injected onerror=alert(1)>\"'><script>alert(1)</script>\u202e"

// inspection is what testdata/inspect.html finds as it uses the page.
type inspection struct {
	Rows, Injected                        int
	Risks, Totals                         []string
	HighOnly, InTeam, ByRule              string
	MostPods, FewestPods                  string
	Name, Namespace, Details              string
	HiddenAtFirst                         bool
	HoldShare                             float64
	OverflowsWhenWide, OverflowsWhenSmall bool
}

func TestPageInChromium(t *testing.T) {
	report := Judge(subjectsOf(t, fleet(2000)+fmt.Sprintf(`{apiVersion: v1, kind: Pod,
  metadata: {name: %[1]q, namespace: %[1]q, annotations: {graceguard.io/dereg-delay: 30s, graceguard.io/drain-p99: 12s}},
  spec: {containers: [{name: %[1]q}]}}`, hostile), policy.Enforce))
	report.Notes = []string{hostile}
	got := pagetest.Inspect[inspection](t, report.WriteHTML)

	if got.Rows != 2001 || !slices.Equal(got.Risks, []string{"high", "medium", "none"}) {
		t.Errorf("got %d rows with the risks in the order %v", got.Rows, got.Risks)
	}
	if want := []string{"team-0", "400", "100", "100", "100", "100", "0"}; !slices.Equal(got.Totals, want) {
		t.Errorf("the first namespace has the totals %v, want %v", got.Totals, want)
	}
	if got.HighOnly != "501 of 2001" || got.InTeam != "100 of 2001" || got.ByRule != "500 of 2001" {
		t.Errorf("the filters show %q, %q and %q", got.HighOnly, got.InTeam, got.ByRule)
	}
	if got.MostPods != "12" || got.FewestPods != "1" {
		t.Errorf("sorted by pods, the table starts with %s and then with %s", got.MostPods, got.FewestPods)
	}
	shown := strings.ReplaceAll(hostile, "\u202e", "[U+202E]")
	if got.Name != shown || got.Namespace != shown || got.Details != shown || got.Injected != 0 {
		t.Errorf("names did not stay text: %+v", got)
	}
	if !got.HiddenAtFirst || math.Abs(got.HoldShare-35.0/53) > 0.01 || got.OverflowsWhenWide || got.OverflowsWhenSmall {
		t.Errorf("the timeline or the layout is wrong: %+v", got)
	}
}
