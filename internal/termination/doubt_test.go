package termination

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
)

// doubt is an end that could be taken for another.
type doubt struct {
	story   *story
	want    segments
	sampled bool
}

func checkDoubts(t *testing.T, doubts map[string]doubt) {
	t.Helper()
	for name, test := range doubts {
		pod := test.story.finish().classify()
		if diff := cmp.Diff(test.want, segmentsOf(pod.Containers[0])); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if sampled := pod.Drains() != nil; sampled != test.sampled {
			t.Errorf("%s: got the drains %v", name, pod.Drains())
		}
	}
}

func scripted(script string, grace int64) *story {
	s := newStory(0, grace)
	s.pod.Spec.Containers[0].Lifecycle.PreStop = &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"sh", "-c", script}}}
	return s.delete(0, grace)
}

func declared(hold, total int) *story {
	return newStory(0, 60).opaqueHook().declare(time.Duration(hold)*time.Second, time.Duration(total)*time.Second).delete(0, 60)
}

func TestRepeatedStop(t *testing.T) {
	stopping := func() *story { return newStory(10, 60).delete(0, 60).event("Killing", 0, "") }
	folded, void := stopping(), segments{Outcome: Invalid, Reason: StopRepeated}
	folded.events[0].LastTimestamp = at(20)
	checkDoubts(t, map[string]doubt{
		"a second event": {stopping().event("Killing", 20, "").exit("app", 34, 0, ""), void, false},
		"a folded event": {folded.exit("app", 34, 0, ""), void, false},
		"after the exit": {stopping().event("Killing", 14, "").exit("app", 14, 0, ""), segments{Drained, "", 10, 5, 0}, true},
		"then a kill":    {stopping().event("Killing", 20, "").exit("app", 80, 137, ""), segments{Killed, "", 10, 0, 50}, false},
	})
}

func TestExitAtTheDeadlineIsNoSample(t *testing.T) {
	void := segments{Outcome: Invalid, Reason: PastDeadline}
	checkDoubts(t, map[string]doubt{
		"a hung hook":        {declared(10, 10).exit("app", 60, 143, "Error"), void, false},
		"in the last window": {declared(10, 10).exit("app", 62, 0, ""), void, false},
		"a native sleep":     {newStory(10, 60).delete(0, 60).exit("app", 60, 0, ""), void, false},
		"a sleep beyond it":  {scripted("sleep 60", 30).exit("app", 30, 143, "Error"), segments{HookFailed, HoldCutShort, 30, 1, 0}, false},
	})
}

func TestDrainIsNotHiddenInAHook(t *testing.T) {
	const quit = "sleep 5; nginx -s quit; sleep 40"
	fromHold := segments{Drained, "", 5, 21, 0}
	checkDoubts(t, map[string]doubt{
		"a declared span":      {declared(5, 40).exit("app", 25, 0, ""), fromHold, false},
		"it dies with the app": {declared(5, 40).event("FailedPreStopHook", 25, "").exit("app", 25, 0, ""), fromHold, false},
		"it stops the app":     {scripted(quit, 60).declare(5*time.Second, 45*time.Second).exit("app", 25, 0, ""), fromHold, true},
	})
}

func TestHookThatEndsWithItsContainer(t *testing.T) {
	endsAt := func(s *story, second float64) *story {
		return s.event("FailedPreStopHook", second, "").exit("app", second, 0, "")
	}
	checkDoubts(t, map[string]doubt{
		"an idle nginx":      {endsAt(scripted("nginx -s quit; sleep 40", 60).declare(0, 40*time.Second), 0), segments{Drained, "", 0, 1, 0}, true},
		"a missing sleep":    {endsAt(scripted("sleep 40", 60), 0), segments{HookFailed, HookError, 0, 1, 0}, false},
		"a missing program":  {endsAt(scripted("/app/stop", 60), 0), segments{HookFailed, HookError, 0, 1, 0}, false},
		"nginx did not hold": {endsAt(scripted("sleep 5; nginx -s quit", 60), 0), segments{HookFailed, HookError, 0, 1, 0}, false},
		"in a native sleep":  {newStory(35, 60).delete(0, 60).exit("app", 4, 0, ""), segments{HookFailed, HoldCutShort, 4, 1, 0}, false},
	})
}
