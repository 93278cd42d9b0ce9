package probe

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/policy"
)

func TestPercentilesAndAnnotationRoundUp(t *testing.T) {
	var trials []trial
	for i := 200; i > 0; i-- {
		trials = append(trials, trial{drain: time.Duration(i)*time.Second + time.Microsecond})
	}
	r := summarise(trials, nil)
	if got, want := [3]float64{*r.DrainP50Seconds, *r.DrainP99Seconds, *r.DrainMaxSeconds}, [3]float64{100.001, 198.001, 200.001}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	if want := `graceguard.io/drain-p99: "199s"`; r.Annotation != want {
		t.Errorf("got %s, want %s", r.Annotation, want)
	}
}

func TestTheAnnotationCoversASmallDelayByBusyClients(t *testing.T) {
	busy := Connection{Kind: KindBusy, End: EndClean, HoldsShutdown: new(false), DrainSeconds: new(2.7)}
	if r := summarise([]trial{{drain: 1900 * time.Millisecond}}, []Connection{busy}); r.Annotation != `graceguard.io/drain-p99: "3s"` {
		t.Errorf("got %s", r.Annotation)
	}
}

func TestJSONOfAKill(t *testing.T) {
	got, err := json.Marshal(summarise([]trial{{drain: time.Second, killed: true, exit: "killed"}}, nil))
	want := `{"verdict":"ignores-signal","ranAs":"","samples":0,"drainP50Seconds":null,"drainP99Seconds":null,"drainMaxSeconds":null,` +
		`"afterLastResponseSeconds":null,"refusedAfterSeconds":null,"requests":{"finished":0,"cut":0,"unread":0},"connections":[],` +
		`"notes":[],"runs":[{"seconds":1,"killed":true,"exit":"killed"}]}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAPodsDrainIsItsSlowestApps(t *testing.T) {
	container := func(role policy.Role, drain time.Duration) termination.Container {
		return termination.Container{Role: role, Outcome: termination.Drained, Drain: drain, HookKnown: true}
	}
	result, notes := podTrial(termination.Pod{Containers: []termination.Container{
		container(policy.App, 2*time.Second), container(policy.App, 4*time.Second), container(policy.NativeSidecar, 9*time.Second),
	}})
	if result.drain != 4*time.Second || result.drops() || result.killed || len(notes) > 0 {
		t.Errorf("got %+v, %q", result, notes)
	}
}

func TestAFailedHooksNoteFitsItsAction(t *testing.T) {
	for action, want := range map[termination.Action]string{termination.Exec: "lacks its program", termination.Sleep: "the app exited", termination.HTTPGet: "nothing answers"} {
		_, notes := podTrial(termination.Pod{Containers: []termination.Container{{Action: action, Outcome: termination.HookFailed, HookKnown: true}}})
		if len(notes) != 1 || !strings.Contains(notes[0], want) {
			t.Errorf("%s: want %q in %q", action, want, notes)
		}
	}
}
