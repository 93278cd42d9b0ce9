package termination

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"graceguard.io/graceguard/internal/spec/hook"
	"graceguard.io/graceguard/policy"
)

// Trace gathers the versions of one pod that a watch delivers. Its zero value is ready for use.
type Trace struct {
	last *corev1.Pod
	// start and grace come from the first version that has a deletion grace period. The kubelet's
	// last delete rewrites deletionTimestamp, so the pod's final version no longer shows either.
	start     time.Time
	grace     time.Duration
	shortened bool
}

// See takes each version of the pod, in order.
func (t *Trace) See(pod *corev1.Pod) {
	t.last = pod
	grace := time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second
	if pod.DeletionTimestamp == nil || grace <= 0 {
		return
	}
	if t.start.IsZero() {
		t.start, t.grace = deletionOf(&pod.ObjectMeta), grace
	}
	specified := ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	t.shortened = t.shortened || grace < t.grace || *pod.DeletionGracePeriodSeconds < specified
}

// deletionOf is zero for a pod that runs on. The timestamp itself is the end of the grace period.
func deletionOf(pod *metav1.ObjectMeta) time.Time {
	if pod.DeletionTimestamp == nil {
		return time.Time{}
	}
	return pod.DeletionTimestamp.Add(-time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second)
}

// Last is the latest version of the pod.
func (t *Trace) Last() *corev1.Pod { return t.last }

// Classify judges a pod that has been seen at least once.
//
// timelines are the Containers of the policy's result for the running pod. They tell sidecars from apps, and carry a
// declared hook-duration. A container that they lack is judged by its spec. Events about other pods are ignored.
func (t *Trace) Classify(timelines []policy.Container, events []corev1.Event) Pod {
	pod := Pod{Name: t.last.Name, Start: t.start, Grace: t.grace}
	podReason := t.unjudgeable()
	stops := t.stops(timelines, events)
	pod.Containers = make([]Container, len(stops))

	// A native sidecar is signalled after the regular containers and the sidecars declared after it.
	var othersGone time.Time
	classify := func(i int, notBefore time.Time) {
		c := stops[i].classify(podReason, notBefore)
		gone := c.Finished
		// The kubelet runs a native sleep to its end, even if the app has exited, and waits for that too.
		if slept := c.Start.Add(min(stops[i].timing.Total, t.grace)); c.Action == Sleep && c.Outcome != Invalid && slept.After(gone) {
			gone = slept
		}
		if pod.Containers[i] = c; gone.After(othersGone) {
			othersGone = gone
		}
	}
	regular := len(t.last.Spec.Containers)
	for i := range regular {
		classify(i, time.Time{})
	}
	for i := len(stops) - 1; i >= regular; i-- {
		classify(i, othersGone)
	}
	pod.Outcome, pod.Reason = worst(pod.Containers)
	return pod
}

// unjudgeable says why none of the pod's containers can be judged, if that is so.
func (t *Trace) unjudgeable() Reason {
	if reason := Disruption(t.last); reason != "" {
		return reason
	}
	forced := ptr.Deref(t.last.DeletionGracePeriodSeconds, -1) == 0 && !Stopped(t.last)
	switch {
	case forced && (t.start.IsZero() || !slices.ContainsFunc(t.last.Status.ContainerStatuses, exited)):
		return ForcedDelete
	case t.start.IsZero():
		return StartNotSeen
	case t.shortened:
		return ShortenedDelete
	}
	return ""
}

// IsReady says that the pod's Ready condition is true.
func IsReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// Stopped says that the kubelet has reported the pod's final state.
func Stopped(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func exited(status corev1.ContainerStatus) bool { return status.State.Terminated != nil }

// Disruption names a disruption that does not honour the pod's grace period, or returns "". Eviction and preemption do honour it.
func Disruption(pod *corev1.Pod) Reason {
	for _, condition := range pod.Status.Conditions {
		if condition.Type != corev1.DisruptionTarget || condition.Status != corev1.ConditionTrue {
			continue
		}
		switch condition.Reason {
		case corev1.PodReasonTerminationByKubelet:
			return EndedByKubelet
		case "DeletionByTaintManager", "DeletionByPodGC":
			return NodeLost
		}
	}
	if pod.Status.Reason == "NodeLost" {
		return NodeLost
	}
	return ""
}

func (t *Trace) stops(timelines []policy.Container, events []corev1.Event) []stop {
	var stops []stop
	add := func(container *corev1.Container, role policy.Role, statuses []corev1.ContainerStatus) {
		s := stop{name: container.Name, role: role, action: actionOf(container), timing: hook.Time(container), start: t.start, grace: t.grace}
		s.forced = ptr.Deref(t.last.DeletionGracePeriodSeconds, -1) == 0
		if i := slices.IndexFunc(timelines, func(c policy.Container) bool { return c.Name == s.name }); i >= 0 {
			s.role = timelines[i].Role
			if total := timelines[i].Total; total.Known && !s.timing.TotalKnown {
				s.timing.HoldExact = s.timing.HoldExact && s.timing.Hold == timelines[i].Hold.Duration
				s.timing.Hold, s.timing.Total, s.timing.TotalKnown = timelines[i].Hold.Duration, total.Duration, true
			}
		}
		if i := slices.IndexFunc(statuses, func(c corev1.ContainerStatus) bool { return c.Name == s.name }); i >= 0 {
			s.state = statuses[i].State
		}
		s.stopping, s.stoppingAgain = t.eventTimes(events, StoppingEvent, s)
		s.hookFailure, _ = t.eventTimes(events, hookFailedEvent, s)
		stops = append(stops, s)
	}
	for i := range t.last.Spec.Containers {
		add(&t.last.Spec.Containers[i], policy.App, t.last.Status.ContainerStatuses)
	}
	for i := range t.last.Spec.InitContainers {
		if container := &t.last.Spec.InitContainers[i]; ptr.Deref(container.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways {
			add(container, policy.NativeSidecar, t.last.Status.InitContainerStatuses)
		}
	}
	return stops
}

func actionOf(container *corev1.Container) Action {
	switch handler := ptr.Deref(ptr.Deref(container.Lifecycle, corev1.Lifecycle{}).PreStop, corev1.LifecycleHandler{}); {
	case handler.Sleep != nil:
		return Sleep
	case handler.Exec != nil:
		return Exec
	case handler.HTTPGet != nil:
		return HTTPGet
	}
	return ""
}
