package rollout

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"graceguard.io/graceguard/internal/gather/informer"
	"graceguard.io/graceguard/internal/termination"
)

// NewPod is a pod that the restart made. Its times are when it was first seen so.
type NewPod struct {
	Name           string
	Created, Ready time.Time
	// Probed says that one of its containers has a readiness or startup probe.
	Probed bool
	// Obstacle says why the pod is not ready now, and is empty if it is.
	Obstacle string
	uid      types.UID
}

// Outage is a span in which the workload had no ready pod. To is zero while it lasts.
type Outage struct{ From, To time.Time }

// Readiness watches the new pods come up.
type Readiness struct {
	ref Ref
	// oldStamp is the restart mark of the pods from before.
	oldStamp string

	mu      sync.Mutex
	ready   map[types.UID]bool
	newPods []NewPod
	outages []Outage
}

// WatchReadiness follows the workload's pods until ctx ends. before is its state before the restart.
func (r Ref) WatchReadiness(ctx context.Context, client kubernetes.Interface, before State) (*Readiness, error) {
	readiness := &Readiness{ref: r, oldStamp: before.Stamp, ready: map[types.UID]bool{}}
	source := cache.NewFilteredListWatchFromClient(client.CoreV1().RESTClient(), "pods", r.Namespace, func(options *metav1.ListOptions) {
		options.LabelSelector = metav1.FormatLabelSelector(before.Selector)
	})
	_, err := informer.Watch(ctx, source, &corev1.Pod{}, readiness.see)
	return readiness, err
}

func (r *Readiness) see(pod *corev1.Pod, sighting informer.Sighting) {
	gone := sighting != informer.Present
	if !r.ref.Owns(pod) {
		return
	}
	now, obstacle := time.Now(), obstacleOf(pod)
	leaving := gone || pod.DeletionTimestamp != nil
	r.mu.Lock()
	defer r.mu.Unlock()

	wasServing := len(r.ready) > 0
	if obstacle == "" && !leaving {
		r.ready[pod.UID] = true
	} else {
		delete(r.ready, pod.UID)
	}
	switch serving := len(r.ready) > 0; {
	case wasServing && !serving:
		r.outages = append(r.outages, Outage{From: now})
	case serving && !wasServing && len(r.outages) > 0:
		r.outages[len(r.outages)-1].To = now
	}

	if pod.Annotations[restartKey] == r.oldStamp {
		return
	}
	i := slices.IndexFunc(r.newPods, func(known NewPod) bool { return known.uid == pod.UID })
	switch {
	case leaving && i >= 0:
		r.newPods[i].Obstacle = ""
		return
	case leaving:
		return
	case i < 0:
		probed := slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.ReadinessProbe != nil || c.StartupProbe != nil })
		i, r.newPods = len(r.newPods), append(r.newPods, NewPod{Name: pod.Name, Created: now, Probed: probed, uid: pod.UID})
	}
	if r.newPods[i].Obstacle = obstacle; obstacle == "" && r.newPods[i].Ready.IsZero() {
		r.newPods[i].Ready = now
	}
}

// Seen returns the new pods and the outages so far.
func (r *Readiness) Seen() ([]NewPod, []Outage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.newPods), slices.Clone(r.outages)
}

func obstacleOf(pod *corev1.Pod) string {
	if termination.IsReady(pod) {
		return ""
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return "it cannot be scheduled: " + condition.Message
		}
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch state := status.State; {
		case state.Waiting != nil:
			return fmt.Sprintf("container %s is in %s", status.Name, state.Waiting.Reason)
		case state.Terminated != nil && state.Terminated.ExitCode != 0:
			return fmt.Sprintf("container %s exited with code %d", status.Name, state.Terminated.ExitCode)
		case state.Running != nil && !status.Ready:
			return fmt.Sprintf("container %s runs but is not ready", status.Name)
		}
	}
	if len(pod.Spec.ReadinessGates) > 0 && pod.Status.Phase == corev1.PodRunning {
		return "it waits for a readiness gate"
	}
	return "it has not started"
}
