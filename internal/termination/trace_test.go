package termination

import (
	"flag"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"graceguard.io/graceguard/policy"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "2000")
	os.Exit(m.Run())
}

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// at is a time as the API shows it, cut to the second.
func at(seconds float64) metav1.Time {
	return metav1.NewTime(epoch.Add(time.Duration(seconds * float64(time.Second))).Truncate(time.Second))
}

// story simulates the API's view of one termination.
type story struct {
	pod       corev1.Pod
	trace     Trace
	events    []corev1.Event
	timelines []policy.Container
}

func newStory(sleep, grace int64) *story {
	s := &story{pod: corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "api-1", UID: "uid"}}}
	s.pod.Spec = corev1.PodSpec{TerminationGracePeriodSeconds: &grace, Containers: []corev1.Container{sleeper("app", sleep)}}
	return s
}

func sleeper(name string, seconds int64) corev1.Container {
	return corev1.Container{Name: name, Lifecycle: &corev1.Lifecycle{
		PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: seconds}},
	}}
}

func (s *story) opaqueHook() *story {
	s.pod.Spec.Containers[0].Lifecycle.PreStop = &corev1.LifecycleHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/drain"}}
	return s
}

func (s *story) declare(hold, total time.Duration) *story {
	s.timelines = []policy.Container{{
		Name: "app", Role: policy.App,
		Hold: policy.Value{Duration: hold, Known: true}, Total: policy.Value{Duration: total, Known: true},
	}}
	return s
}

func (s *story) delete(second float64, grace int64) *story {
	s.pod.DeletionTimestamp, s.pod.DeletionGracePeriodSeconds = new(at(second+float64(grace))), &grace
	s.trace.See(s.pod.DeepCopy())
	return s
}

func (s *story) state(name string, state corev1.ContainerState) *story {
	status := corev1.ContainerStatus{Name: name, State: state}
	s.pod.Status.ContainerStatuses = append(s.pod.Status.ContainerStatuses, status)
	s.pod.Status.InitContainerStatuses = append(s.pod.Status.InitContainerStatuses, status)
	return s
}

func (s *story) exit(name string, second float64, code int32, reason string) *story {
	return s.state(name, corev1.ContainerState{
		Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason, FinishedAt: at(second)},
	})
}

// finish is the kubelet's last delete, which rewrites the timestamp.
func (s *story) finish() *story {
	s.pod.Status.Phase = corev1.PodFailed
	return s.delete(999, 0)
}

func (s *story) event(reason string, second float64, message string) *story {
	s.events = append(s.events, corev1.Event{
		Reason: reason, Message: message, FirstTimestamp: at(second), LastTimestamp: at(second),
		InvolvedObject: corev1.ObjectReference{UID: "uid", FieldPath: "spec.containers{app}"},
	})
	return s
}

func (s *story) disrupt(reason string) *story {
	s.pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: reason}}
	return s
}

func (s *story) classify() Pod { return s.trace.Classify(s.timelines, s.events) }

type segments struct {
	Outcome           Outcome
	Reason            Reason
	Hold, Drain, Idle float64
}

func segmentsOf(c Container) segments {
	return segments{c.Outcome, c.Reason, c.Hold.Seconds(), c.Drain.Seconds(), c.Idle.Seconds()}
}

func TestOneContainer(t *testing.T) {
	deleted := func() *story { return newStory(35, 60).delete(0, 60) }
	invalid := func(reason Reason) segments { return segments{Outcome: Invalid, Reason: reason} }
	drained := segments{Outcome: Drained, Hold: 35, Drain: 5}
	killed := segments{Outcome: Killed, Hold: 35, Idle: 25}
	lost := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "ContainerStatusUnknown"}}

	for name, test := range map[string]struct {
		story *story
		want  segments
	}{
		"exit 0":               {deleted().exit("app", 39, 0, "Completed").finish(), drained},
		"exit 143":             {deleted().exit("app", 39, 143, "Error").finish(), drained},
		"exit 255":             {deleted().exit("app", 39, 255, "Error").finish(), drained},
		"eviction":             {deleted().disrupt("EvictionByEvictionAPI").exit("app", 39, 0, "").finish(), drained},
		"preemption":           {deleted().disrupt("PreemptionByScheduler").exit("app", 39, 0, "").finish(), drained},
		"longer delete":        {newStory(35, 60).delete(0, 90).exit("app", 39, 0, "").finish(), drained},
		"late kubelet":         {deleted().event("Killing", 7, "").exit("app", 46, 0, "").finish(), drained},
		"node clock behind":    {deleted().event("Killing", -4, "").exit("app", 35, 0, "").finish(), drained},
		"old hook failure":     {deleted().event("FailedPreStopHook", -300, "").exit("app", 39, 0, "").finish(), drained},
		"liveness restart":     {deleted().event("Killing", -5, "failed liveness probe, will be restarted").exit("app", 39, 0, "").finish(), drained},
		"exit at the signal":   {deleted().exit("app", 35, 0, "").finish(), segments{Outcome: Drained, Hold: 35, Drain: 1}},
		"exit at the last gap": {deleted().exit("app", 59.9, 0, "").finish(), segments{Outcome: Drained, Hold: 35, Drain: 25}},

		"killed":            {deleted().exit("app", 60, 137, "Error").finish(), killed},
		"killed, skewed":    {deleted().exit("app", 59, 137, "Error").finish(), killed},
		"sleep fills grace": {newStory(12, 12).delete(0, 12).exit("app", 14, 137, "").finish(), segments{Outcome: Killed, Hold: 12, Idle: 2}},

		"hook error":           {deleted().event("FailedPreStopHook", 0, "").exit("app", 4, 0, "").finish(), segments{HookFailed, HookError, 0, 5, 0}},
		"hook error, no event": {deleted().exit("app", 4, 0, "").finish(), segments{HookFailed, HoldCutShort, 4, 1, 0}},
		"hook error, slow app": {deleted().event("FailedPreStopHook", 0, "").exit("app", 40, 0, "").finish(), segments{HookFailed, HookError, 0, 41, 0}},
		"hook error and kill":  {deleted().event("FailedPreStopHook", 0, "").exit("app", 60, 137, "").finish(), segments{HookFailed, HookError, 0, 0, 60}},
		"declared hook":        {newStory(0, 60).opaqueHook().declare(35*time.Second, 35*time.Second).delete(0, 60).exit("app", 39, 0, "").finish(), drained},

		"out of memory":      {deleted().exit("app", 60, 137, "OOMKilled").finish(), invalid(OutOfMemory)},
		"early SIGKILL":      {deleted().exit("app", 40, 137, "Error").finish(), invalid(KilledEarly)},
		"invented 137":       {deleted().state("app", lost).finish(), invalid(EndNotSeen)},
		"invented 255":       {deleted().exit("app", 39, 255, "Unknown").finish(), invalid(EndNotSeen)},
		"gap in the watch":   {deleted(), invalid(EndNotSeen)},
		"forced":             {newStory(35, 60).delete(0, 0), invalid(ForcedDelete)},
		"forced later":       {deleted().delete(10, 0), invalid(ForcedDelete)},
		"shortened":          {newStory(35, 60).delete(0, 3).exit("app", 5, 137, "").finish(), invalid(ShortenedDelete)},
		"shortened later":    {newStory(35, 60).delete(0, 90).delete(0, 70).exit("app", 39, 0, "").finish(), invalid(ShortenedDelete)},
		"start not seen":     {newStory(35, 60).exit("app", 39, 0, "").finish(), invalid(StartNotSeen)},
		"lost node":          {deleted().disrupt("DeletionByPodGC").finish(), invalid(NodeLost)},
		"node pressure":      {deleted().disrupt("TerminationByKubelet").exit("app", 39, 0, "").finish(), invalid(EndedByKubelet)},
		"kubelet restarted":  {deleted().exit("app", 90, 0, "").finish(), invalid(PastDeadline)},
		"crashed beforehand": {deleted().exit("app", -20, 1, "Error").finish(), invalid(NotRunning)},
		"never started":      {deleted().state("app", corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{}}).finish(), invalid(NotRunning)},
	} {
		t.Run(name, func(t *testing.T) {
			pod := test.story.classify()
			if diff := cmp.Diff(test.want, segmentsOf(pod.Containers[0])); diff != "" {
				t.Error(diff)
			}
			if pod.Outcome != test.want.Outcome || pod.Reason != test.want.Reason {
				t.Errorf("the pod is %s (%s), unlike its one container", pod.Outcome, pod.Reason)
			}
			if sampled := pod.Drains() != nil; sampled != (test.want.Outcome == Drained) {
				t.Errorf("a pod that is %s gave drains %v", pod.Outcome, pod.Drains())
			}
		})
	}
}

func TestUnknownHookGivesNoSample(t *testing.T) {
	pod := newStory(0, 60).opaqueHook().delete(0, 60).exit("app", 39, 0, "").finish().classify()
	if pod.Outcome != Drained || pod.Drains() != nil {
		t.Errorf("got %s with drains %v, want an exit by itself and no sample", pod.Outcome, pod.Drains())
	}
}

func TestNativeSidecarsDrainInReverseOrder(t *testing.T) {
	s := newStory(5, 30)
	s.pod.Spec.InitContainers = []corev1.Container{{Name: "migrate"}, sleeper("logs", 0), sleeper("proxy", 3)}
	for i := range 2 {
		s.pod.Spec.InitContainers[i+1].RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	}
	pod := s.delete(0, 30).exit("app", 9, 0, "").exit("proxy", 11, 0, "").exit("logs", 30, 137, "").finish().classify()

	var got []segments
	for _, container := range pod.Containers {
		got = append(got, segmentsOf(container))
	}
	want := []segments{{Drained, "", 5, 5, 0}, {Killed, "", 11, 0, 19}, {Drained, "", 9, 3, 0}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if drains := pod.Drains(); pod.Outcome != Killed || len(drains) != 1 || drains["app"] != 5*time.Second {
		t.Errorf("got %s with drains %v, want a kill that leaves the app's sample", pod.Outcome, drains)
	}
}

func TestANativeSidecarWaitsForTheWholeSleepOfAnAppThatHasExited(t *testing.T) {
	s := newStory(20, 30)
	s.pod.Spec.InitContainers = []corev1.Container{{Name: "proxy", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}}
	pod := s.delete(0, 30).exit("app", 4, 0, "").exit("proxy", 22, 0, "").finish().classify()
	if diff := cmp.Diff(segments{Drained, "", 20, 3, 0}, segmentsOf(pod.Containers[1])); diff != "" {
		t.Error(diff)
	}
}

func TestANodeWhoseClockIsFarBehindShowsNoFailedHook(t *testing.T) {
	s := newStory(35, 60).delete(0, 60).event("FailedPreStopHook", -500, "").event("Killing", -30, "Stopping container app").exit("app", 9, 0, "")
	exit := s.pod.Status.ContainerStatuses[0].State.Terminated
	exit.StartedAt = metav1.NewTime(exit.FinishedAt.Add(-5 * time.Minute))
	if diff := cmp.Diff(segments{Drained, "", 35, 5, 0}, segmentsOf(s.finish().classify().Containers[0])); diff != "" {
		t.Error(diff)
	}
}

func TestOneKilledAppVoidsTheSample(t *testing.T) {
	s := newStory(5, 30)
	s.pod.Spec.Containers = append(s.pod.Spec.Containers, sleeper("worker", 5))
	pod := s.delete(0, 30).exit("app", 9, 0, "").exit("worker", 30, 137, "").finish().classify()
	if pod.Outcome != Killed || pod.Drains() != nil {
		t.Errorf("got %s with drains %v, want a kill and no sample", pod.Outcome, pod.Drains())
	}
}

func TestDrainIsRoundedUpWithinResolution(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seconds := func(name string, from, to int) float64 {
			return float64(rapid.IntRange(from*64, to*64).Draw(t, name)) / 64
		}
		sleep := rapid.Int64Range(0, 40).Draw(t, "sleep")
		deleted, drain := seconds("deleted", 0, 1), seconds("drain", 0, 50)
		s := newStory(sleep, 100).delete(deleted, 100)
		began := deleted
		if rapid.Bool().Draw(t, "event arrives") {
			began += seconds("lag and skew", -8, 8)
			s.event("Killing", began, "Stopping container app")
		}
		got := s.exit("app", began+float64(sleep)+drain, 0, "").finish().classify().Drains()["app"].Seconds()
		if got <= drain || got >= drain+Resolution.Seconds() {
			t.Fatalf("a drain of %vs was measured as %vs", drain, got)
		}
	})
}
