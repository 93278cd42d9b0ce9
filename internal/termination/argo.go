package termination

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/internal/spec/workload"
)

// readArgo adds what is particular to an Argo Rollout: an abort and a restart replace pods without a new revision.
func (r *Revisions) readArgo(ctx context.Context, object *unstructured.Unstructured) error {
	r.argo = &workload.ArgoRollout{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, r.argo); err != nil {
		return err
	}
	r.Behind = !r.argo.Noticed()
	set, err := r.replicaSets.Get(ctx, r.argo.Name+"-"+r.argo.Status.CurrentPodHash, metav1.GetOptions{})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	// In an undo, Argo renumbers the ReplicaSet and may end pods before it renumbers the Rollout.
	r.Current = r.of(set)
	if at := r.argo.Spec.RestartAt.Time; at.After(set.GetCreationTimestamp().Time) && at.Before(time.Now()) {
		r.Restart, r.RestartAt = r.Current+"-restart-"+at.UTC().Format("20060102T150405Z"), at
	}
	return nil
}

func (r *Revisions) replacingInArgo(pod *metav1.ObjectMeta) string {
	status := &r.argo.Status
	switch hash := pod.Labels[workload.Rollout.HashLabel]; {
	case status.Abort && hash == status.StableRS:
		// The abort may have come between the pod's deletion and this reading. Argo writes its time only once it has noticed it.
		if deleted := deletionOf(pod); !deleted.IsZero() && (status.AbortedAt.IsZero() || !deleted.After(status.AbortedAt.Time)) {
			return r.Current
		}
		return ""
	case status.Abort:
		return r.Current + "-aborted"
	case hash != status.CurrentPodHash:
		return r.Current
	case !pod.CreationTimestamp.Time.Before(r.RestartAt):
		return ""
	case status.Replicas > status.UpdatedReplicas:
		// A restart in the middle of a rollout is part of that rollout.
		return r.Current
	}
	return r.Restart
}
