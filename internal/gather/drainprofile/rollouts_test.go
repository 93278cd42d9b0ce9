package drainprofile

import (
	"testing"

	"graceguard.io/graceguard/api/v1alpha1"
)

func TestLastRollout(t *testing.T) {
	const (
		lost      = `{"revision": "2", "outcome": "lost", "causes": {"reset": 16}}, `
		unseen    = `{"outcome": "unknown"}`
		oldKill   = `{"time": "2026-03-02T08:00:00Z", "outcome": "killed"}, `
		soonAfter = `{"time": "2026-03-02T08:01:00Z", "outcome": "drained"}`
		nextDay   = `{"time": "2026-03-03T08:00:00Z", "outcome": "drained"}`
	)
	for _, c := range []struct {
		name, list, entries string
		want                v1alpha1.Outcome
	}{
		{"scale-downs without a witness hide no loss", "rollouts", lost + unseen + ", " + unseen, v1alpha1.Lost},
		{"a witness saw the cure", "rollouts", lost + `{"outcome": "clean"}, ` + unseen, v1alpha1.Unknown},
		{"a later rollout counts", "rollouts", lost + `{"revision": "3", "outcome": "unknown"}`, v1alpha1.Unknown},
		{"the end of kills needs no witness", "rollouts", `{"revision": "2", "outcome": "killed"}, ` + unseen, v1alpha1.Unknown},
		{"a stored kill among the last pods", "recent", oldKill + soonAfter, v1alpha1.Killed},
		{"a stored kill that was cured", "recent", oldKill + nextDay, v1alpha1.Unknown},
	} {
		if got := LastRollout(decode(t, `{"status": {"`+c.list+`": [`+c.entries+`]}}`)); got == nil || got.Outcome != c.want {
			t.Errorf("%s: got %+v, want %s", c.name, got, c.want)
		}
	}
}

func TestStoredKillsOfDifferentDaysAreDifferentRollouts(t *testing.T) {
	got := Rollouts(decode(t, `{"status": {"recent": [{"time": "2026-03-01T08:00:00Z", "outcome": "drained"},
		{"time": "2026-03-02T08:00:00Z", "outcome": "killed"}, {"time": "2026-03-03T08:00:00Z", "outcome": "killed"}]}}`))
	if len(got) != 2 || got[0].Killed != 1 || got[1].Killed != 1 || got[1].Start.UTC().Day() != 3 {
		t.Errorf("got %+v", got)
	}
}
