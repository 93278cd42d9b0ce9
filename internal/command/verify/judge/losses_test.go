package judge

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"graceguard.io/graceguard/internal/command/verify/report"
	"graceguard.io/graceguard/internal/termination/witness"
)

func adviceOf(result *report.Report) (causes []report.Cause, words string) {
	for _, diagnosis := range result.Diagnoses {
		causes, words = append(causes, diagnosis.Cause), words+diagnosis.Change
	}
	return causes, words
}

func onKeptConnections(e *Evidence) {
	for i := range e.Traffic.Failures {
		e.Traffic.Failures[i].Pinned = true
	}
}

func TestLossesOnKeptAliveConnectionsNeverAskForALongerHold(t *testing.T) {
	const latency = 200 * time.Millisecond
	for _, hold := range []float64{3, 14, 60} {
		for name, test := range map[string]struct {
			scene
			causes string
		}{
			"idle connections are closed": {scene{lived: hold + 0.3, fail: [2]float64{hold + 0.02, hold + 0.3}}, "[pinned]"},
			"the app closes late":         {scene{lived: hold + 3, fail: [2]float64{hold + 2.8, hold + 3}}, "[pinned]"},
			"the app exits at once":       {scene{lived: hold + 0.05, fail: [2]float64{hold - 0.15, hold + 0.06}, cut: true}, "[drain-cut pinned]"},
			"the app serves until a kill": {scene{lived: hold + 10, fail: [2]float64{hold + 9.75, hold + 10}, cut: true}, "[pinned ignores-signal]"},
		} {
			test.hook, test.grace, test.latency, test.change = sleep(int64(hold)), hold+10, latency, onKeptConnections
			causes, words := adviceOf(Judge(test.evidence()))
			if fmt.Sprint(causes) != test.causes || strings.Contains(words, "dereg-delay") || !strings.Contains(words, "runtimes.md#kept-alive-connections") {
				t.Errorf("%s, with a hold of %gs: got %v, want %s, in: %s", name, hold, causes, test.causes, words)
			}
		}
	}
}

func TestRefusalsStillAskForALongerHoldBesideKeptAliveLosses(t *testing.T) {
	result := Judge(scene{hook: sleep(3), lived: 3.1, grace: 30, fail: [2]float64{3.05, 3.1}, change: func(e *Evidence) {
		onKeptConnections(e)
		failures(5.1, 12, atOnce)(e)
	}}.evidence())
	if causes, _ := adviceOf(result); fmt.Sprint(causes) != "[hold-too-short pinned]" {
		t.Errorf("got %+v", result.Diagnoses)
	}
}

func TestTheWitnessesCountStandsBesideTheClients(t *testing.T) {
	three := witness.Loss{Count: 3, Seen: true}
	unknown := witness.Losses{Outcome: witness.Unknown, Reason: witness.OldWitness}
	for _, test := range []struct {
		first, others   witness.Losses
		verdict, counts string
	}{
		{witness.Losses{Outcome: witness.Lost, Reset: three}, unknown, "fail lost 3 [pinned]", "1 of 3 pods counted at least 3 lost requests (3 reset)"},
		{witness.Losses{Outcome: witness.Lost, Cut: three}, witness.Losses{Outcome: witness.Lost, Cut: three}, "fail lost 9 [drain-cut]", "(9 cut)"},
		{witness.Losses{Outcome: witness.AtRisk}, witness.Losses{Outcome: witness.Clean}, "pass at-risk 0 []", "cannot rule one out"},
		{unknown, witness.Losses{Outcome: witness.Clean}, "pass unknown 0 []", "2 of 3 pods counted no lost request"},
		{witness.Losses{Outcome: witness.Clean}, witness.Losses{Outcome: witness.Clean}, "pass clean 0 []", "3 of 3 pods"},
		{unknown, unknown, "pass unknown 0 []", "does not count losses"},
	} {
		reading := func(losses witness.Losses) witness.Reading {
			return witness.Reading{Kind: witness.Sample, Delay: time.Second, Losses: losses}
		}
		result := Judge(witnessed(scene{hook: sleep(8), lived: 8.1, grace: 30}, true, reading(test.first), reading(test.others)))
		causes, _ := adviceOf(result)
		if got := fmt.Sprintf("%s %s %d %v", result.Verdict, result.Losses.Outcome, result.Losses.Requests, causes); got != test.verdict || !strings.Contains(result.Losses.Summary, test.counts) {
			t.Errorf("got %s and %q, want %s and %q", got, result.Losses.Summary, test.verdict, test.counts)
		}
	}
}
