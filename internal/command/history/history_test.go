package history

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/command/rollout"
	"graceguard.io/graceguard/internal/spec/workload"
)

var morning = time.Date(2026, time.March, 3, 8, 0, 0, 0, time.Local)

func stored(revision string, hoursAgo int, r v1alpha1.Rollout) v1alpha1.Rollout {
	start := morning.Add(-time.Duration(hoursAgo) * time.Hour)
	r.Revision, r.Start, r.End, r.Pods = revision, metav1.NewTime(start), metav1.NewTime(start.Add(2*time.Minute)), 3
	for i := range r.Timelines {
		r.Timelines[i].Start = r.Start
	}
	return r
}

// sample is a night in which a workload of the given name lost requests.
func sample(name, awaited string) *Report {
	clean := v1alpha1.Rollout{Outcome: v1alpha1.Clean, Witnessed: 3, Timelines: []v1alpha1.Timeline{{Pod: "api-6d4f-x2k8p", HoldSeconds: 20, ExitSeconds: 22}}}
	report := &Report{Since: morning.Add(-24 * time.Hour), Until: morning}
	add := func(name string, rollouts ...v1alpha1.Rollout) {
		profile := &v1alpha1.DrainProfile{ObjectMeta: metav1.ObjectMeta{Namespace: "shop"}, Status: v1alpha1.DrainProfileStatus{Rollouts: rollouts}}
		profile.Spec.Workload = v1alpha1.WorkloadReference{Kind: "Deployment", Name: name}
		report.Workloads, awaited = append(report.Workloads, summarize(profile, report.Since, strings.Fields(awaited)...)), ""
	}
	add(name, stored("5", 30, clean), stored("6", 12, clean), stored("7", 6, v1alpha1.Rollout{
		Outcome: v1alpha1.Lost, Witnessed: 3, LostRequests: 56, Causes: map[string]int{"refused": 40, "reset": 16}, NeededHoldSeconds: 21,
		Timelines: []v1alpha1.Timeline{
			{Pod: name + "-7c9b-m4qzt", HoldSeconds: 4, ExitSeconds: 6, Losses: []v1alpha1.Loss{
				{Cause: "refused", Requests: 40, FirstSeconds: 4, LastSeconds: 8}, {Cause: "reset", Requests: 16, FirstSeconds: 4, LastSeconds: 4.1},
			}},
			{Pod: "api-7c9b-b7wnd", HoldSeconds: 4, ExitSeconds: 5, Losses: []v1alpha1.Loss{{Cause: "reset", FirstSeconds: 4, LastSeconds: 4}}},
			{Pod: "api-7c9b-t9hlc", HoldSeconds: 4, ExitSeconds: 5},
		},
	}), stored("8", 1, clean))
	add("cart", stored("2", 9, v1alpha1.Rollout{Outcome: v1alpha1.Killed, Killed: 3, Timelines: []v1alpha1.Timeline{
		{Pod: "cart-59d8-kq2vr", HoldSeconds: 35, ExitSeconds: 60, Killed: true},
	}}))
	add("web", stored("", 3, v1alpha1.Rollout{Outcome: v1alpha1.Unknown, Reason: "not-attached"}))
	return report
}

func TestText(t *testing.T) {
	t.Setenv("COLUMNS", "120")
	var out strings.Builder
	if err := sample("api", "").WriteText(&out); err != nil {
		t.Fatal(err)
	}
	want, err := os.ReadFile("testdata/night.txt")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), strings.ReplaceAll(out.String(), morning.Format("15:04 MST"), "08:00 UTC")); diff != "" {
		t.Errorf("%s\nThe whole text:\n%s", diff, &out)
	}
}

func TestOnlyTheAwaitedRolloutFails(t *testing.T) {
	for awaited, want := range map[string]bool{"": false, "5": false, "7": true, "8": false} {
		report := sample("api", awaited)
		if report.Failed(true) != want || !report.Failed(false) {
			t.Errorf("after waiting for revision %q, failed is %t", awaited, !want)
		}
		if named := strings.Contains(report.Summary(), "This rollout, to revision "+awaited); named != (awaited != "") {
			t.Errorf("after waiting for revision %q, the summary is: %s", awaited, report.Summary())
		}
	}
}

func TestAWorkloadWithoutRolloutsIsUnknown(t *testing.T) {
	encoded, err := json.Marshal(summarize(&v1alpha1.DrainProfile{}, morning, "2"))
	if want := `{"kind":"","namespace":"","name":"","outcome":"unknown","lostRequests":0,"rollouts":[]}`; err != nil || string(encoded) != want {
		t.Errorf("got %s and %v, want %s", encoded, err, want)
	}
}

func TestKillsInAProfileWithoutRolloutsShow(t *testing.T) {
	at := metav1.NewTime(morning)
	got := summarize(&v1alpha1.DrainProfile{Status: v1alpha1.DrainProfileStatus{Recent: []v1alpha1.Termination{
		{Time: at, Outcome: "killed"}, {Time: at, Outcome: "drained"}, {Time: at, Outcome: "hook-failed"},
	}}}, morning.Add(-time.Hour))
	if got.Outcome != v1alpha1.Killed || got.Rollouts[0].Cause() != "1 pod killed at the deadline; the preStop hook did not hold in 1 pod" {
		t.Errorf("got %+v", got)
	}
}

func TestAnUndoIsNotJudgedByTheRevisionsEarlierTurn(t *testing.T) {
	w := Waiter{Workload: rollout.Ref{Kind: workload.StatefulSet}, revision: "db-a"}
	rollouts := []v1alpha1.Rollout{{Revision: "db-a", Outcome: v1alpha1.Clean}, {Revision: "db-b"}}
	if got := w.recordIn(rollouts); got != nil {
		t.Errorf("before the undo is recorded, got %+v", got)
	}
	rollouts = append(rollouts, v1alpha1.Rollout{Revision: "db-a", Outcome: v1alpha1.Killed}, v1alpha1.Rollout{})
	if got := w.recordIn(rollouts); got == nil || got.Outcome != v1alpha1.Killed {
		t.Errorf("after the undo is recorded, got %+v", got)
	}
}
