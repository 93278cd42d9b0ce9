package restart

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"

	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/termination"
)

// noteAnnotation explains an orphaned pod to whoever finds it.
const noteAnnotation = "graceguard-restart"

var (
	errPodGone = errors.New("the pod is gone")
	errMeddled = errors.New("something else has changed its labels, so it is left as it is")
)

// change is the frame of every write to an old pod. It confirms the Lease, reads the pod, and makes sure that it is in the
// expected state. write must name the version that it is given, and is called again if the pod has changed by then.
func (r *restart) change(ctx context.Context, pod *Pod, expected State, write func(context.Context, *corev1.Pod) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// The answer is awaited even after Ctrl-C, so that the report can say what state the pod is in.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), changeTimeout)
	defer cancel()
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if _, err := r.lease.renew(ctx); err != nil {
			return err
		}
		if err := r.refresh(ctx, pod, expected); err != nil {
			return err
		}
		return write(ctx, pod.object)
	})
}

// refresh reads a pod again, and fails unless it is in the expected state.
func (r *restart) refresh(ctx context.Context, pod *Pod, expected State) error {
	now, err := r.pods().Get(ctx, pod.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && (now.UID != pod.object.UID || now.DeletionTimestamp != nil) {
		return errPodGone
	} else if err != nil {
		return err
	}
	pod.object, pod.State = now, Planned
	if now.Labels[annotation.Retiring] == string(r.deployment.UID) && now.Labels[hashLabel] == "" {
		pod.State = Orphaned
	}
	if pod.State != expected || expected == Planned && metav1.GetControllerOf(now) == nil {
		return errMeddled
	}
	return nil
}

// metadataPatch is part of a strategic merge patch. A nil value removes its key.
type metadataPatch struct {
	UID             types.UID          `json:"uid"`
	ResourceVersion string             `json:"resourceVersion,omitempty"`
	Labels          map[string]*string `json:"labels,omitempty"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
	Owners          []ownerPatch       `json:"ownerReferences,omitempty"`
}

type ownerPatch struct {
	metav1.OwnerReference
	Directive string `json:"$patch,omitempty"`
}

func (r *restart) asOwner() metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: "apps/v1", Kind: r.Kind, Name: r.Name, UID: r.deployment.UID}
}

// patch fails with a conflict unless the pod is still at the given version.
func (r *restart) patch(ctx context.Context, pod *corev1.Pod, change metadataPatch, dryRun ...string) error {
	change.UID, change.ResourceVersion = pod.UID, pod.ResourceVersion
	body, err := json.Marshal(map[string]metadataPatch{"metadata": change})
	if err == nil {
		_, err = r.pods().Patch(ctx, pod.Name, types.StrategicMergePatchType, body, metav1.PatchOptions{DryRun: dryRun})
	}
	return err
}

// detachment makes the ReplicaSet let go of a pod and start another. The Deployment becomes an owner
// of the pod, though not its controller, so that deleting the Deployment still deletes it.
func (r *restart) detachment() metadataPatch {
	return metadataPatch{
		Labels:      map[string]*string{hashLabel: nil, annotation.Retiring: new(string(r.deployment.UID))},
		Annotations: map[string]*string{noteAnnotation: new("This pod is being replaced. If it stays, run: " + r.command())},
		Owners:      []ownerPatch{{OwnerReference: r.asOwner()}},
	}
}

// giveBack undoes a detachment. The ReplicaSet then has one pod too many, and removes one that is not ready.
func (r *restart) giveBack(ctx context.Context, pod *Pod) error {
	err := r.change(ctx, pod, Orphaned, func(ctx context.Context, now *corev1.Pod) error {
		set, err := r.options.Client.AppsV1().ReplicaSets(r.Namespace).Get(ctx, strings.TrimSuffix(now.GenerateName, "-"), metav1.GetOptions{})
		if err != nil {
			return err
		}
		_, others, err := r.ownedPods(ctx)
		if err != nil {
			return err
		}
		hash := set.Labels[hashLabel]
		others = slices.DeleteFunc(others, func(other corev1.Pod) bool { return other.Labels[hashLabel] != hash || !termination.IsReady(&other) })
		selector, err := metav1.LabelSelectorAsSelector(set.Spec.Selector)
		// A ReplicaSet with enough ready pods, or one that a rollout has scaled to 0, might delete this pod with no hold.
		if err != nil || len(others) >= int(ptr.Deref(set.Spec.Replicas, 1)) || !selector.Matches(labels.Merge(now.Labels, labels.Set{hashLabel: hash})) {
			return errors.New("its ReplicaSet has no place for it")
		}
		return r.patch(ctx, now, metadataPatch{
			Labels: map[string]*string{hashLabel: &hash, annotation.Retiring: nil}, Annotations: map[string]*string{noteAnnotation: nil},
			Owners: []ownerPatch{{r.asOwner(), "delete"}},
		})
	})
	if err != nil {
		return fmt.Errorf("it was not given back: %w; if it keeps new pods from starting, run: kubectl delete -n %s pod/%s", err, r.Namespace, pod.Name)
	}
	pod.State = Planned
	r.say("Gave pod %s back to its ReplicaSet.", pod.Name)
	return nil
}

// recountBudgets makes Kubernetes count the Deployment's pods again. A PodDisruptionBudget is updated only when a pod
// that it selects changes, so it would go on counting one that has lost its labels, and allow one eviction too many.
func (r *restart) recountBudgets(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), changeTimeout)
	defer cancel()
	_, owned, err := r.ownedPods(ctx)
	if len(owned) > 0 {
		owned[0].ResourceVersion = "" // A note relies on nothing.
		annotate := func(note *string) error {
			return r.patch(ctx, &owned[0], metadataPatch{Annotations: map[string]*string{noteAnnotation: note}})
		}
		err = errors.Join(annotate(new("Another pod is being replaced.")), annotate(nil))
	}
	if err != nil && !apierrors.IsNotFound(err) {
		r.say("A PodDisruptionBudget may count one pod too many until a pod next changes: %v", err)
	}
}
