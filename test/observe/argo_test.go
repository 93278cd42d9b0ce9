package observe

import (
	"errors"
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/spec/workload"
	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/observer"
)

// argoRollout plays Argo's controller for a Rollout that refers to the app's Deployment. make argo-rollouts runs the real one.
func argoRollout(t *testing.T, plane *controlplane.Plane, _ *observer.Process) {
	const revisionKey = "rollout.argoproj.io/revision"
	a, ctx := newApp(t, plane, "dereg-delay=30"), t.Context()
	rollout := &unstructured.Unstructured{}
	expect.NoError(t, rollout.UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout",
		"metadata": {"namespace": %q, "name": "api", "annotations": {%q: "1", "rollout.argoproj.io/workload-generation": "1"}},
		"spec": {"workloadRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "api"}}}`, a.deployment.Namespace, revisionKey)))
	expect.NoError(t, a.client.Create(ctx, rollout))
	// The stand-in for Argo's CRD has no status subresource, so each patch makes a new generation.
	patch := func(spec, status string) {
		expect.NoError(t, a.client.Patch(ctx, rollout, client.RawPatch(types.MergePatchType, fmt.Appendf(nil,
			`{"spec": {%s}, "status": {"observedGeneration": "%d", "workloadObservedGeneration": "1", %s}}`, spec, rollout.GetGeneration()+1, status))))
	}
	newSet := func(hash, revision string) *appsv1.ReplicaSet {
		a.replicaSet = &appsv1.ReplicaSet{Spec: *a.replicaSet.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
			Namespace: a.deployment.Namespace, Name: "api-" + hash, Annotations: map[string]string{revisionKey: revision},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(rollout, workload.Rollout.GroupVersionKind)},
		}}
		a.replicaSet.Spec.Template.Labels = labels.Set{"app": "api", workload.Rollout.HashLabel: hash}
		expect.NoError(t, a.client.Create(ctx, a.replicaSet))
		return a.replicaSet
	}
	end := func(pod *corev1.Pod, want string) {
		t.Helper()
		expect.NoError(t, a.kubelet.Terminate(ctx, pod))
		expect.NoError(t, a.kubelet.Exit(ctx, pod, grace, 137))
		expect.Eventually(t, func() error {
			var profile v1alpha1.DrainProfile
			err := a.client.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: "rollout-api"}, &profile)
			for _, r := range profile.Status.Rollouts {
				if r.Revision == want && r.Pods == 1 {
					return nil
				}
			}
			return errors.Join(err, fmt.Errorf("no rollout %s among %+v", want, profile.Status.Rollouts))
		})
	}

	first := newSet("one", "1")
	old, kept := a.run(), a.run()
	patch("", `"phase": "Healthy", "currentPodHash": "one", "stableRS": "one", "replicas": 1, "updatedReplicas": 1`)
	a.history(plane, "rollout/api --wait", 0, "first revision")
	patch(`"workloadRef": {"scaleDown": "onsuccess"}`, `"phase": "Healthy"`)
	a.history(plane, "rollout/api --wait", 2, "graceguard history deployment/api")

	newSet("two", "2")
	aborted, undone := a.run(), a.run()
	// observe learns of the abort first, though the old pod was deleted before it.
	patch("", fmt.Sprintf(`"phase": "Degraded", "currentPodHash": "two", "abort": true, "abortedAt": %q`, time.Now().Add(time.Hour).UTC().Format(time.RFC3339)))
	end(old, "2")
	end(aborted, "2-aborted")
	a.history(plane, "rollout/api --wait", 2, "was aborted")

	// The Rollout's own revision stays behind throughout.
	first.Annotations[revisionKey] = "3"
	expect.NoError(t, a.client.Update(ctx, first))
	patch("", `"phase": "Healthy", "abort": false, "currentPodHash": "one"`)
	end(undone, "3")

	at := time.Now().UTC()
	patch(fmt.Sprintf(`"restartAt": %q`, at.Format(time.RFC3339)), `"phase": "Healthy"`)
	restart := "3-restart-" + at.Format("20060102T150405Z")
	end(kept, restart)
	a.history(plane, "rollout/api --wait", 1, "This rollout, to revision "+restart+": killed.")

	// Argo has yet to notice this change.
	a.annotate("dereg-delay=20")
	a.history(plane, "rollout/api --wait --timeout 3s", 2, "still waiting for")
}
