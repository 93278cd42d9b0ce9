package observe

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"graceguard.io/graceguard/internal/termination"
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
		tracker.see(compact(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: uid}}), &judgement{}, true)
	}
	expect(settle, "early")
	stopping("late")
	expect(settle, "late")
	expect(2*strayFor, "silent")
	if len(tracker.ending) != 0 {
		t.Errorf("it still holds %v", tracker.ending)
	}
}
