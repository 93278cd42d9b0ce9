package history

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/command/rollout"
	"graceguard.io/graceguard/internal/gather/drainprofile"
	"graceguard.io/graceguard/internal/spec/workload"
	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/internal/text"
)

const (
	// recordLag is how long observe may take to record a pod that is gone, since it waits for the kubelet's late events.
	recordLag = termination.EventsLag + 5*time.Second
	// recordTimeout also leaves time for another replica of observe to take over.
	recordTimeout = 2 * time.Minute
	notWatched    = "graceguard observe is not running, or the workload has not opted in"
)

// Waiter waits until a workload's old pods are gone and recorded.
type Waiter struct {
	Client   kubernetes.Interface
	API      dynamic.Interface
	Workload rollout.Ref
	// Progress is told what is still missing, whenever that changes.
	Progress func(string)

	// began is when the controller had noticed the workload's spec, and lastPod is when an old pod was last seen.
	began, lastPod time.Time
	revision       string
	revisions      *termination.Revisions
	// owed has the old pods that were seen and are not in the profile yet, by drainprofile.PodID.
	owed map[string]bool
	// awaited has the revisions that were seen to end a pod or to finish. A later rollout must not hide what they lost.
	awaited map[string]bool
}

// Wait returns the revision of the rollout, and of any that overtook it.
func (w *Waiter) Wait(ctx context.Context, timeout time.Duration) ([]string, error) {
	w.began, w.owed, w.awaited = time.Now(), map[string]bool{}, map[string]bool{}
	deadline := time.Now().Add(timeout)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	missing := "the API server to answer"
	err := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		now, err := w.missing(ctx)
		if err == nil && now != "" && now != missing {
			missing = now
			w.Progress("Waiting for " + now + ".")
		}
		return now == "", err
	})
	// The client refuses a request past the deadline a moment before the context reports it.
	if err != nil && !time.Now().Before(deadline) {
		err = fmt.Errorf("after %s, still waiting for %s", timeout, missing)
	}
	return slices.Collect(maps.Keys(w.awaited)), err
}

// missing says what is still to come, if anything.
func (w *Waiter) missing(ctx context.Context) (string, error) {
	state, err := w.state(ctx)
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", w.Workload, err)
	}
	if state.Stalled {
		return "", fmt.Errorf("the rollout of %s has passed its progress deadline", w.Workload)
	}
	if state.Halted != "" {
		return "", fmt.Errorf("%s %s", w.Workload, state.Halted)
	}
	if !state.Noticed {
		w.began = time.Now()
	}
	replaced := state.Noticed && !state.Unfinished && state.Updated == state.Wanted && state.Total == state.Wanted
	left, err := w.oldPods(ctx, state, replaced)
	if err != nil {
		return "", err
	}
	profile, err := profileOf(ctx, w.API, w.Workload, state.UID)
	if err != nil {
		return "", err
	}
	counted := drainprofile.Counted(&profile.Status)
	maps.DeleteFunc(w.owed, func(id string, _ bool) bool { return counted[id] })

	w.revision = w.revisions.Current
	record := w.recordIn(profile.Status.Rollouts)
	if w.revisions.Restart != "" && (record == nil || record.End.Time.Before(w.revisions.RestartAt)) {
		w.revision = w.revisions.Restart
		record = w.recordIn(profile.Status.Rollouts)
	}
	if replaced && w.revision != "" {
		w.awaited[w.revision] = true
	}
	switch {
	case left > 0:
		w.lastPod = time.Now()
		return text.Count(left, "old pod") + " to end", nil
	case !replaced:
		return "the rollout to finish", nil
	case len(w.owed) > 0 && time.Since(w.lastPod) > recordTimeout:
		return "", fmt.Errorf("the end of %s of %s was never recorded: %s", text.Count(len(w.owed), "pod"), w.Workload, notWatched)
	case len(w.owed) > 0:
		return "graceguard observe to record " + text.Count(len(w.owed), "pod"), nil
	case w.revision == "1" && state.TakesOver != "":
		return "", fmt.Errorf("the first revision of %s ends the pods of its Deployment, and --wait does not follow those; %s after they are gone, run: graceguard history deployment/%s -n %s",
			w.Workload, recordLag, state.TakesOver, w.Workload.Namespace)
	// A Rollout with a workloadRef keeps its generation through any number of revisions.
	case w.revision == "1" || state.Generation == 1 && w.Workload.Kind.Kind != workload.Rollout.Kind:
		w.Progress(w.Workload.String() + " is at its first revision, which replaced no pod.")
	case time.Since(w.began) < recordLag:
		// Pods that went just before the wait began were never seen here, and may not be recorded yet.
		return "late reports from the kubelets", nil
	case record == nil || w.revision == "":
		return "", fmt.Errorf("nothing is recorded of the rollout of %s to revision %q: it replaced no pod, %s", w.Workload, w.revision, notWatched)
	}
	return "", nil
}

func (w *Waiter) state(ctx context.Context) (rollout.State, error) {
	if w.Workload.Kind.Kind == workload.Rollout.Kind {
		return w.Workload.GetArgo(ctx, w.API)
	}
	return w.Workload.Get(ctx, w.Client)
}

// recordIn finds the awaited rollout, if any of it is recorded.
func (w *Waiter) recordIn(rollouts []v1alpha1.Rollout) *v1alpha1.Rollout {
	for _, r := range slices.Backward(rollouts) {
		if r.Revision == w.revision {
			return &r
		}
		// An undo brings a StatefulSet's revision back, and a retry an Argo Rollout's. What is recorded of its earlier turn is another rollout.
		if r.Revision != "" && slices.Contains([]string{workload.StatefulSet.Kind, workload.Rollout.Kind}, w.Workload.Kind.Kind) {
			break
		}
	}
	return nil
}

// oldPods counts the pods that the rollout has yet to end, and notes those that observe has to record.
func (w *Waiter) oldPods(ctx context.Context, state rollout.State, replaced bool) (left int, err error) {
	ref := w.Workload
	pods, err := w.Client.CoreV1().Pods(ref.Namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(state.Selector)})
	if err != nil {
		return 0, err
	}
	// Read after the pods, so that none of them is newer than the revision.
	w.revisions, err = termination.ReadRevisions(ctx, w.API, ref.Kind, ref.Namespace, ref.Name)
	if err != nil {
		return 0, err
	}
	for i := range pods.Items {
		pod := &pods.Items[i]
		revision, err := w.revisions.Replacing(ctx, &pod.ObjectMeta)
		if err != nil {
			return 0, err
		}
		switch id := drainprofile.PodID(pod.UID); {
		// After an undo, a DaemonSet keeps pods that carry an older generation.
		case revision == "", !ref.Owns(pod), replaced && pod.DeletionTimestamp == nil, termination.Stopped(pod) && pod.DeletionTimestamp == nil:
			delete(w.owed, id)
		case !termination.Stopped(pod) && pod.Spec.NodeName != "":
			left++
			w.owed[id] = true
			if state.Noticed && pod.DeletionTimestamp != nil {
				w.awaited[revision] = true
			}
		}
	}
	return left, nil
}
