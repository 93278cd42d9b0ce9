package observe

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/gather/drainprofile"
	"graceguard.io/graceguard/internal/termination/witness"
	"graceguard.io/graceguard/policy"
)

// ended makes a sample from a word for its outcome, its revision, and the minute of its deletion.
func ended(outcome, revision string, minute int) sample {
	s := samplesOf(1, drained("app", 2))[0]
	if strings.HasPrefix(outcome, "killed") {
		s = samplesOf(1, killed(policy.App))[0]
	}
	s.revision, s.Start = revision, time.Unix(int64(minute)*60+1, 0)
	s.seen = s.Start.Add(40 * time.Second)
	s.reading.Losses = map[string]witness.Losses{
		"clean": {Outcome: witness.Clean}, "killed, witnessed": {Outcome: witness.Clean},
		"blind":   {Outcome: witness.Unknown, Reason: witness.NoSockDiag},
		"at-risk": {Outcome: witness.AtRisk, Reset: witness.Loss{Seen: true}},
		"reset":   {Outcome: witness.Lost, Reset: witness.Loss{Seen: true, Count: 3}},
		"refused": {Outcome: witness.Lost, Refused: witness.Loss{Seen: true, Count: 40, Last: 3 * time.Second}},
	}[outcome]
	return s
}

func rolloutsOf(samples ...sample) []v1alpha1.Rollout {
	var status v1alpha1.DrainProfileStatus
	for _, s := range samples {
		count(&status, []sample{s}, time.Now())
	}
	return status.Rollouts
}

func TestARolloutHasItsWorstOutcome(t *testing.T) {
	for pods, want := range map[string]string{
		"none; none":               "unknown not-attached, 0 witnessed, 0 lost, 0 witnessed kills",
		"none; blind; none":        "unknown no-sock-diag, 0 witnessed, 0 lost, 0 witnessed kills",
		"none; clean; blind":       "clean , 1 witnessed, 0 lost, 0 witnessed kills",
		"clean; at-risk; clean":    "at-risk , 3 witnessed, 0 lost, 0 witnessed kills",
		"at-risk; killed; none":    "killed , 1 witnessed, 0 lost, 0 witnessed kills",
		"killed, witnessed; clean": "killed , 2 witnessed, 0 lost, 1 witnessed kills",
		"reset; killed; refused":   "lost , 2 witnessed, 43 lost, 0 witnessed kills",
	} {
		var samples []sample
		for outcome := range strings.SplitSeq(pods, "; ") {
			samples = append(samples, ended(outcome, "2", 0))
		}
		r := rolloutsOf(samples...)[0]
		got := fmt.Sprintf("%s %s, %d witnessed, %d lost, %d witnessed kills", r.Outcome, r.Reason, r.Witnessed, r.LostRequests, r.WitnessedKills)
		if got != want || r.Pods != len(samples) {
			t.Errorf("%s: got %q of %d pods, want %q", pods, got, r.Pods, want)
		}
	}
}

func TestWhichRolloutsAreKept(t *testing.T) {
	many := func(outcome string, from, to int) (samples []sample) {
		for revision := from; revision <= to; revision++ {
			samples = append(samples, ended(outcome, strconv.Itoa(revision), revision))
		}
		return samples
	}
	var steady []sample
	for minute := range 70 {
		steady = append(steady, ended("none", "", minute))
	}
	drains := []sample{ended("clean", "2", 0)}
	for hour := range 10 {
		drains = append(drains, ended("killed", "", 60*hour+1))
	}
	for name, test := range map[string]struct {
		samples []sample
		// want has each rollout's revision and number of pods.
		want string
	}{
		"a slow rollout":            {[]sample{ended("none", "2", 0), ended("none", "", 30), ended("none", "2", 600)}, "2:2 :1"},
		"a pod that ends late":      {[]sample{ended("none", "2", 0), ended("none", "3", 1), ended("none", "2", 0)}, "2:2 3:1"},
		"an undo":                   {[]sample{ended("none", "a", 0), ended("none", "b", 1), ended("none", "a", 2)}, "a:1 b:1 a:1"},
		"two drains":                {[]sample{ended("none", "", 0), ended("none", "", 4), ended("none", "", 20)}, ":2 :1"},
		"the newest revision stays": {drains, "2:1" + strings.Repeat(" :1", 9)},
		"steady scaling":            {steady, ":60 :10"},
		"faults outlast the rest":   {append(many("killed", 1, 2), many("clean", 3, 13)...), "1:1 2:1 6:1 7:1 8:1 9:1 10:1 11:1 12:1 13:1"},
		"the newest stays":          {append(many("reset", 1, 10), many("clean", 11, 12)...), "2:1 3:1 4:1 5:1 6:1 7:1 8:1 9:1 10:1 12:1"},
	} {
		var got []string
		for _, r := range rolloutsOf(test.samples...) {
			got = append(got, fmt.Sprintf("%s:%d", r.Revision, r.Pods))
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %v, want %s", name, got, test.want)
		}
	}
}

func TestTheWorstTimelinesAreKept(t *testing.T) {
	var samples []sample
	for _, revision := range []int{2, 3} {
		for range 30 {
			samples = append(samples, ended("none", strconv.Itoa(revision), revision))
		}
		samples = append(samples, ended("reset", strconv.Itoa(revision), revision))
	}
	for i, r := range rolloutsOf(samples...) {
		if want := []int{olderTimelines, newestTimelines}[i]; len(r.Timelines) != want || r.Timelines[0].Outcome != v1alpha1.Lost {
			t.Errorf("revision %s has %d timelines, want %d; the first is %+v", r.Revision, len(r.Timelines), want, r.Timelines[0])
		}
	}
}

func TestTheVerdictIsLostUntilTheNextRollout(t *testing.T) {
	var status v1alpha1.DrainProfileStatus
	for i, step := range [][2]string{{"reset", "lost"}, {"clean", "learning"}} {
		count(&status, []sample{ended(step[0], strconv.Itoa(i), i)}, time.Now())
		if summarize(&status, nil); status.Verdict != step[1] {
			t.Errorf("after a %s pod the verdict is %s", step[0], status.Verdict)
		}
	}
}

func TestEachCauseNamesItsCure(t *testing.T) {
	alone, unprotected := ended("refused", "2", 0), ended("refused", "2", 0)
	alone.alone, unprotected.hold = true, 35*time.Second
	for want, s := range map[string]sample{
		"a longer hold, of at least 11s": ended("refused", "2", 0),
		"a longer hold, of at least 35s": unprotected,
		"Run a second replica":           alone,
		"#kept-alive-connections":        ended("reset", "2", 0),
		"Handle SIGTERM":                 ended("killed", "2", 0),
	} {
		faults := drainprofile.Faults(&rolloutsOf(s)[0])
		if len(faults) != 1 || !strings.Contains(faults[0].Cure, want) || strings.Contains(faults[0].Cure, "longer hold") != strings.Contains(want, "longer hold") {
			t.Errorf("want only %q in %+v", want, faults)
		}
	}
}
