package observe

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/internal/termination/witness"
)

func TestTrackerWaitsForLateEvents(t *testing.T) {
	tracker := tracker{ending: map[types.UID]*ending{}}
	stopping := func(uid types.UID) {
		tracker.note(&corev1.Event{Reason: termination.StoppingEvent, InvolvedObject: corev1.ObjectReference{UID: uid}, LastTimestamp: metav1.Now()})
	}
	expect := func(after time.Duration, want types.UID) {
		t.Helper()
		if samples := tracker.take(time.Now().Add(after)); len(samples) != 1 || samples[0].uid != want {
			t.Fatalf("after %s got %+v, want only %s", after, samples, want)
		}
	}
	stopping("unmanaged")
	stopping("early")
	for _, uid := range []types.UID{"silent", "late", "early"} {
		tracker.see(compact(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: uid}}), &judgement{}, true, &survey{})
	}
	expect(settle, "early")
	stopping("late")
	expect(settle, "late")
	expect(2*strayFor, "silent")
	if len(tracker.ending) != 0 {
		t.Errorf("it still holds %v", tracker.ending)
	}
}

func TestTrackerWaitsForALateHookFailure(t *testing.T) {
	tracker, start := tracker{ending: map[types.UID]*ending{}}, time.Now().Truncate(time.Second)
	note := func(uid types.UID, reason string) {
		tracker.note(&corev1.Event{
			ObjectMeta: metav1.ObjectMeta{UID: types.UID(reason)}, Reason: reason, LastTimestamp: metav1.NewTime(start),
			InvolvedObject: corev1.ObjectReference{UID: uid, FieldPath: "spec.containers{app}"},
		})
	}
	expect := func(after time.Duration, want types.UID, outcome termination.Outcome) {
		t.Helper()
		if samples := tracker.take(time.Now().Add(after)); len(samples) != 1 || samples[0].uid != want || samples[0].Outcome != outcome {
			t.Fatalf("after %s got %+v, want only %s, %s", after, samples, want, outcome)
		}
	}
	exec := &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"sleep", "5"}}}
	for uid, hook := range map[types.UID]*corev1.LifecycleHandler{"native": {Sleep: &corev1.SleepAction{Seconds: 5}}, "broken": exec, "sound": exec} {
		note(uid, termination.StoppingEvent)
		exit := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{FinishedAt: metav1.NewTime(start.Add(9 * time.Second))}}
		tracker.see(compact(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{UID: uid, DeletionTimestamp: new(metav1.NewTime(start.Add(time.Minute))), DeletionGracePeriodSeconds: new(int64(60))},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Lifecycle: &corev1.Lifecycle{PreStop: hook}}}},
			Status:     corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "app", State: exit}}},
		}), &judgement{}, true, &survey{})
	}
	expect(settle, "native", termination.Drained)
	note("broken", "FailedPreStopHook")
	expect(settle, "broken", termination.HookFailed)
	expect(termination.EventsLag, "sound", termination.Drained)
}

func TestALowerBoundNeedsAnotherPod(t *testing.T) {
	for name, c := range map[string]struct {
		onlyReplica bool
		surveyed    *pod
		want        witness.Reason
	}{
		"beside another pod":             {false, &pod{ready: true}, ""},
		"beside one that is not ready":   {false, &pod{}, witness.NoOtherPod},
		"the last pod of its workload":   {false, nil, witness.NoOtherPod},
		"alone, with an outdated survey": {true, &pod{ready: true}, witness.NoOtherPod},
	} {
		tracker, latest := tracker{ending: map[types.UID]*ending{}}, &survey{workloads: map[subject]*running{}}
		p, j := compact(&corev1.Pod{}), &judgement{onlyReplica: c.onlyReplica}
		p.witness = &witnessed{reading: witness.Reading{Kind: witness.LowerBound, Delay: time.Minute}}
		if c.surveyed != nil {
			latest.add(c.surveyed, j)
		}
		tracker.see(p, j, true, latest)
		got := tracker.take(time.Now().Add(settle))[0].reading
		if got.Reason != c.want || (got.Kind == witness.LowerBound) != (c.want == "") {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
