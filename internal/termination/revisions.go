package termination

import (
	"context"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/internal/spec/workload"
)

// revisionKeys says where a kind's controller writes the workload's revision, and which label has a pod's.
// Without such a label, the pod's ReplicaSet has it in the same place as the workload.
var revisionKeys = map[string]struct {
	path     []string
	podLabel string
}{
	workload.Deployment.Kind:  {[]string{"metadata", "annotations", "deployment.kubernetes.io/revision"}, ""},
	workload.Rollout.Kind:     {[]string{"metadata", "annotations", "rollout.argoproj.io/revision"}, ""},
	workload.DaemonSet.Kind:   {[]string{"metadata", "annotations", appsv1.DeprecatedTemplateGeneration}, "pod-template-generation"},
	workload.StatefulSet.Kind: {[]string{"status", "updateRevision"}, appsv1.StatefulSetRevisionLabel},
}

// Revisions tells the pods that a rollout replaces from a workload's other pods. It reads each object only once.
type Revisions struct {
	// Current is the workload's revision. It is empty if the kind has no rollouts, or the workload is gone.
	Current string
	// Behind says that Current may be out of date: the controllers of StatefulSets and Rollouts delete pods before they write their status.
	Behind bool
	// Restart names an Argo Rollout's restart of its current pods, as if that were a revision. It was asked for at RestartAt.
	Restart   string
	RestartAt time.Time

	kind        workload.Kind
	replicaSets dynamic.ResourceInterface
	// recreates says that the workload wants pods, and stops all the old ones before it starts any.
	recreates bool
	byOwner   map[string]string
	argo      *workload.ArgoRollout
}

// ReadRevisions reads a workload as it is now.
func ReadRevisions(ctx context.Context, api dynamic.Interface, kind workload.Kind, namespace, name string) (*Revisions, error) {
	in := func(kind workload.Kind) dynamic.ResourceInterface {
		return api.Resource(kind.GroupVersion().WithResource(kind.Resource)).Namespace(namespace)
	}
	r := &Revisions{kind: kind, replicaSets: in(workload.ReplicaSet), byOwner: map[string]string{}}
	if _, rollsOut := revisionKeys[kind.Kind]; !rollsOut {
		return r, nil
	}
	object, err := in(kind).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return r, client.IgnoreNotFound(err)
	}
	observed, written, _ := unstructured.NestedInt64(object.Object, "status", "observedGeneration")
	r.Behind = kind.Kind == workload.StatefulSet.Kind && written && observed < object.GetGeneration()
	strategy, _, _ := unstructured.NestedString(object.Object, "spec", "strategy", "type")
	r.Current, r.recreates = r.of(object), strategy == string(appsv1.RecreateDeploymentStrategyType) && wantsPods(object)
	if kind.Kind == workload.Rollout.Kind {
		err = r.readArgo(ctx, object)
	}
	return r, err
}

// Replacing returns the revision that replaces the pod, or "" if the pod is up to date.
func (r *Revisions) Replacing(ctx context.Context, pod *metav1.ObjectMeta) (string, error) {
	owner, label := metav1.GetControllerOfNoCopy(pod), revisionKeys[r.kind.Kind].podLabel
	switch {
	case r.Current == "", owner == nil, label != "" && pod.Labels[label] == r.Current:
		return "", nil
	case label != "":
		return r.Current, nil
	case r.argo != nil:
		return r.replacingInArgo(pod), nil
	}
	if revision, known := r.byOwner[owner.Name]; known {
		return revision, nil
	}
	set, err := r.replicaSets.Get(ctx, owner.Name, metav1.GetOptions{})
	var revision string
	switch {
	case client.IgnoreNotFound(err) != nil:
		return "", err
	case err != nil, r.of(set) != r.Current:
		revision = r.Current
	case r.recreates && !wantsPods(set):
		// The controller writes the next revision only when the old pods are gone.
		number, _ := strconv.Atoi(r.Current)
		revision = strconv.Itoa(number + 1)
	}
	r.byOwner[owner.Name] = revision
	return revision, nil
}

func (r *Revisions) of(object *unstructured.Unstructured) string {
	revision, _, _ := unstructured.NestedString(object.Object, revisionKeys[r.kind.Kind].path...)
	return revision
}

func wantsPods(object *unstructured.Unstructured) bool {
	replicas, _, _ := unstructured.NestedInt64(object.Object, "spec", "replicas")
	return replicas > 0
}
