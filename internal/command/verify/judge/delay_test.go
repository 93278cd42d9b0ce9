package judge

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"graceguard.io/graceguard/internal/command/rollout"
	"graceguard.io/graceguard/internal/command/verify/load"
	"graceguard.io/graceguard/internal/termination/witness"
	"graceguard.io/graceguard/policy"
)

var fortyRefused = witness.Losses{Outcome: witness.Lost, Refused: witness.Loss{Count: 40, Seen: true}}

// witnessed gives the three old pods the readings, the last of them repeated.
func witnessed(s scene, sendsLoad bool, readings ...witness.Reading) Evidence {
	evidence := s.evidence()
	evidence.Witnessed = true
	for i := range evidence.OldPods {
		evidence.OldPods[i].Witness = readings[min(i, len(readings)-1)]
	}
	if !sendsLoad {
		evidence.Plan, evidence.Traffic = load.Plan{}, load.Record{}
	}
	return evidence
}

func TestWitnesses(t *testing.T) {
	sample := func(ms int) witness.Reading {
		return witness.Reading{Kind: witness.Sample, Delay: time.Duration(ms) * time.Millisecond}
	}
	refused := witness.Reading{Kind: witness.LowerBound, Delay: 4900 * time.Millisecond, Losses: fortyRefused}
	pinned := witness.Reading{Kind: witness.Pinned, Delay: 10 * time.Second}
	quiet := witness.Reading{Kind: witness.Nothing, Reason: witness.TooLittleTraffic}
	meshed := witness.Reading{Kind: witness.Nothing, Reason: witness.BehindProxy, Delay: 12 * time.Second}
	held := func(seconds int64) scene {
		return scene{hook: sleep(seconds), lived: float64(seconds) + 0.1, grace: 60}
	}
	failing := func(s scene, from, to float64, cut bool) scene {
		s.fail, s.cut = [2]float64{from, to}, cut
		return s
	}
	slow := held(3)
	slow.latency = time.Second

	for name, test := range map[string]struct {
		Evidence
		// summary has the verdict, the deregistration and end-to-end statuses, the measured delay and the causes.
		summary, words string
	}{
		"a saving": {
			witnessed(held(35), true, sample(2900), sample(3100), quiet), "pass pass pass 3.1s []",
			"`graceguard.io/dereg-delay=4s`. With the margin of 5s, the hold is then 9s instead of 35s, which saves 26s for each pod. The hook is in your manifest",
		},
		"too little margin": {witnessed(held(5), false, sample(3100)), "pass pass not-measured 3.1s []", "adds 4s for each pod"},
		"just right":        {witnessed(held(9), true, sample(3100)), "pass pass pass 3.1s []", "9s, as it is now"},
		"refused":           {witnessed(held(3), false, sample(1000), refused), "fail fail fail <nil> [hold-too-short]", "at least 4.9s"},
		"failures tell more than the witness": {
			witnessed(failing(held(3), 3.1, 9.5, false), true, refused), "fail fail fail <nil> [hold-too-short]",
			"dereg-delay=10s`. With the margin of 5s, the hold is then 15s instead of 3s",
		},
		"requests in flight at the end of a short hold": {witnessed(failing(slow, 2.2, 2.9, true), true, refused), "fail fail fail <nil> [hold-too-short]", "120 refused"},
		"pinned":                            {witnessed(held(10), true, pinned), "pass not-measured pass <nil> [pinned]", "Leave the hold as it is"},
		"pinned, with failures":             {witnessed(failing(held(10), 10.05, 10.2, false), true, pinned), "fail not-measured fail <nil> [pinned]", "Connection: close"},
		"pinned, and other pods are quiet":  {witnessed(failing(held(10), 10.05, 10.2, false), true, pinned, quiet), "fail not-measured fail <nil> [pinned]", "Connection: close"},
		"a client too thin for the witness": {witnessed(failing(held(10), 10.1, 12, false), true, sample(1000)), "fail pass fail <nil> [hold-too-short]", "at least 11.9s"},
		"no hook, and a quick proxy": {
			witnessed(scene{lived: 0.1, grace: 30}, true, witness.Reading{Kind: witness.LowerBound}), "fail fail pass <nil> [hold-too-short]", "No request was lost",
		},
		"no traffic":              {witnessed(held(10), false, quiet), "incomplete pass not-measured <nil> []", "too little traffic"},
		"a mesh hides a long one": {witnessed(held(10), true, sample(1000), meshed), "pass pass pass <nil> []", "cannot tell"},
	} {
		result := Judge(test.Evidence)
		var causes []string
		words := result.Delay.Summary + "\n" + result.Delay.Change
		for _, diagnosis := range result.Diagnoses {
			causes = append(causes, string(diagnosis.Cause))
			words += "\n" + diagnosis.Evidence + "\n" + diagnosis.Change
		}
		summary := fmt.Sprintf("%s %s %s %v %v", result.Verdict, result.Segments[1].Status, result.Segments[4].Status, result.MeasuredDelay, causes)
		if summary != test.summary || !strings.Contains(words, test.words) || strings.HasPrefix(name, "pinned") && strings.Contains(words, "dereg-delay") {
			t.Errorf("%s: got %s, want %s and %q in:\n%s", name, summary, test.summary, test.words, words)
		}
	}
}

func TestALowerBoundNeverShortensTheHold(t *testing.T) {
	refused := witness.Reading{Kind: witness.LowerBound, Delay: 2 * time.Second, Losses: fortyRefused}
	stoppedEarly := Judge(witnessed(scene{hook: sleep(35), lived: 0.1, grace: 60}, false, refused)).Delay
	if stoppedEarly.Annotation != "" || stoppedEarly.HoldChange != nil || !strings.Contains(stoppedEarly.Change, "before its hold of 35s") {
		t.Errorf("for an app that stopped during its hold, got %+v", stoppedEarly)
	}
	noHook := witnessed(scene{lived: 0.1, grace: 60}, false, refused)
	for i := range noHook.OldPods {
		noHook.OldPods[i].Policy.Dereg.Duration = 30 * time.Second
	}
	if got := Judge(noHook).Delay; got.Annotation != "graceguard.io/dereg-delay=30s" {
		t.Errorf("for pods that declare 30s and have no hook, got %+v", got)
	}
}

func TestAPodWithNoOtherToTakeOverIsNotToldToHoldLonger(t *testing.T) {
	for traffic, s := range map[policy.Traffic]scene{policy.Sole: {lived: 0.1, grace: 30}, policy.Served: {hook: sleep(7), lived: 7.1, grace: 30}} {
		s.change = failures(2+s.lived, 6+s.lived, atOnce)
		evidence := witnessed(s, true, witness.Reading{Kind: witness.LowerBound, Delay: at(2 + s.lived).Sub(restart), Losses: fortyRefused})
		evidence.OldPods, evidence.Outages = evidence.OldPods[:1], []rollout.Outage{{From: at(2), To: at(6 + s.lived)}}
		evidence.OldPods[0].Policy.Traffic = traffic
		got := Judge(evidence)
		if len(got.Diagnoses) != 1 || got.Diagnoses[0].Cause != "new-pod-not-ready" || got.Delay.Annotation != "" || !strings.Contains(got.Delay.Summary, "no other pod") {
			t.Errorf("%s: got %+v and %+v", traffic, got.Diagnoses, got.Delay)
		}
		evidence.Plan, evidence.Traffic = load.Plan{}, load.Record{}
		got = Judge(evidence)
		if causes, _ := adviceOf(got); fmt.Sprint(causes) != "[new-pod-not-ready]" || !strings.Contains(got.Segments[4].Detail, "lost 40 requests") {
			t.Errorf("%s, with no load: got %v and %+v", traffic, causes, got.Segments)
		}
	}
}

func TestASavingUnderStrictNamesTheFloor(t *testing.T) {
	evidence := witnessed(scene{hook: sleep(15), lived: 15.1, grace: 60}, true, witness.Reading{Kind: witness.Sample, Delay: time.Second})
	evidence.OldPods[0].Policy.Mode = policy.Strict
	if got := Judge(evidence).Delay.Change; !strings.Contains(got, "cannot go below the delay of its namespace") {
		t.Error(got)
	}
}

// A proxy that throttles its updates sends requests to pods that are gone, where they hang until a time-out.
// Some of them span the exit of the next pod, which did not cut them.
func TestHangingRequestsAreNotBlamedOnTheDrain(t *testing.T) {
	for _, hang := range []float64{0.8, 2, 3.05, 30} {
		evidence := scene{
			hook: sleep(3), lived: 3.1, grace: 30, latency: 200 * time.Millisecond,
			change: failures(5.1, 17, func(sent float64) float64 { return sent + hang }),
		}.evidence()
		if got := Judge(evidence).Diagnoses; len(got) != 1 || got[0].Cause != "hold-too-short" {
			t.Errorf("requests that hang for %gs: got %+v", hang, got)
		}
	}
}
