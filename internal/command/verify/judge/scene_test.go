package judge

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"graceguard.io/graceguard/internal/command/rollout"
	"graceguard.io/graceguard/internal/command/verify/load"
	"graceguard.io/graceguard/internal/gather"
	"graceguard.io/graceguard/internal/spec/workload"
	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/policy"
)

var (
	restart = time.Date(2026, 3, 1, 12, 0, 0, 300e6, time.UTC)
	podIP   = netip.MustParseAddr("10.0.0.1")
)

func at(seconds float64) time.Time { return restart.Add(time.Duration(seconds * float64(time.Second))) }

// scene is a simulated rollout of three pods that are deleted 2s, 4s and 6s after the restart, each when a new one is ready.
type scene struct {
	hook *corev1.LifecycleHandler
	// lived is how long each app runs after its deletion. One that lives out the grace period is killed.
	lived, grace float64
	annotations  map[string]string
	hookFails    bool
	// exitsLate is an app that exits by itself in the moment that the kubelet adds after a long hook.
	exitsLate bool
	// skew is how far the cluster's clock is ahead.
	skew    time.Duration
	latency time.Duration
	// fail lists, for each deletion, the span after it in which requests are sent that fail.
	// They end at once, or at the app's exit if cut is set.
	fail [2]float64
	cut  bool
	// change has the last word.
	change func(*Evidence)
}

func sleep(seconds int64) *corev1.LifecycleHandler {
	return &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: seconds}}
}

func run(command ...string) *corev1.LifecycleHandler {
	return &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: command}}
}

func failing(from, to float64, end func(sent float64) float64) (failures []load.Failure) {
	for sent := from; sent < to; sent += 0.1 {
		failures = append(failures, load.Failure{Sent: at(sent), Ended: at(end(sent)), Error: "HTTP 502"})
	}
	return failures
}

func atOnce(sent float64) float64 { return sent + 0.002 }

func (s scene) evidence() Evidence {
	plan := load.Plan{URL: "http://shop.example.com/", Rate: 50}
	evidence := Evidence{
		Workload: rollout.Ref{Kind: workload.Deployment, Namespace: "shop", Name: "api"}, Plan: plan, Restarted: restart, Ended: at(60),
		Traffic: load.Record{Start: at(-3), Requests: 3150, EndedUpTo: at(60), P50: s.latency, P99: s.latency},
	}
	for i, deleted := range []float64{2, 4, 6} {
		evidence.OldPods = append(evidence.OldPods, s.oldPod(fmt.Sprint("old-", i), deleted))
		evidence.NewPods = append(evidence.NewPods, rollout.NewPod{Name: fmt.Sprint("new-", i), Created: at(deleted - 2), Ready: at(deleted - 0.05), Probed: true})
		end := atOnce
		if s.cut {
			end = func(float64) float64 { return deleted + s.lived }
		}
		evidence.Traffic.Failures = append(evidence.Traffic.Failures, failing(deleted+s.fail[0], deleted+s.fail[1], end)...)
	}
	if s.change != nil {
		s.change(&evidence)
	}
	slices.SortFunc(evidence.Traffic.Failures, func(a, b load.Failure) int { return a.Sent.Compare(b.Sent) })
	evidence.Traffic.Failed = len(evidence.Traffic.Failures)
	return evidence
}

// oldPod passes what the API would show through the real policy and classification.
func (s scene) oldPod(name string, deleted float64) OldPod {
	stamp := func(seconds float64) metav1.Time {
		return metav1.NewTime(at(seconds).Add(s.skew).Truncate(time.Second))
	}
	exit := &corev1.ContainerStateTerminated{FinishedAt: stamp(deleted + s.lived)}
	if s.lived >= s.grace && !s.exitsLate {
		exit.ExitCode = 137
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: s.annotations, DeletionTimestamp: new(stamp(deleted + s.grace)), DeletionGracePeriodSeconds: new(int64(s.grace))},
		Spec:       corev1.PodSpec{TerminationGracePeriodSeconds: new(int64(s.grace)), Containers: []corev1.Container{{Name: "app", Lifecycle: &corev1.Lifecycle{PreStop: s.hook}}}},
		Status:     corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "app", State: corev1.ContainerState{Terminated: exit}}}},
	}
	var events []corev1.Event
	if s.hookFails {
		events = append(events, corev1.Event{Reason: "FailedPreStopHook", InvolvedObject: corev1.ObjectReference{FieldPath: "spec.containers{app}"}, FirstTimestamp: stamp(deleted + 0.1)})
	}
	var trace termination.Trace
	trace.See(pod)
	declared := gather.Planned(policy.Input{Pod: &corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}, Origin: policy.Owned | policy.FinalPod})
	return OldPod{
		Spec: &pod.Spec, Addresses: []netip.Addr{podIP}, Policy: declared, Termination: trace.Classify(declared.Containers, events),
		Deleted: at(deleted + 0.01), Gone: at(deleted + s.lived + 1), Endpoints: rollout.Listing{Listed: true, Left: at(deleted + 0.05)},
	}
}
