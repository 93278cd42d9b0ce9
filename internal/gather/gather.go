// Package gather collects what the policy needs to know about a pod: its namespace, its workload, the routes
// that lead to it and what was measured of it. [Input] does that for every command, through one of three
// readers: [Cluster] keeps caches, [Live] asks the API server, and [Objects] holds objects from files or lists.
package gather

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/config"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/workload"
	"graceguard.io/graceguard/policy"
)

// Reader finds the objects around a pod. It returns nil for one that is absent or can't be read,
// and keeps its own record of failures, since a verdict is given either way.
type Reader interface {
	Namespace(ctx context.Context, name string) *metav1.ObjectMeta
	// Owner finds the workload that controls child, in the child's namespace.
	Owner(ctx context.Context, kind workload.Kind, reference *metav1.OwnerReference, child *metav1.ObjectMeta) *Workload
	// Lender finds the Deployment that a Rollout's workloadRef names.
	Lender(ctx context.Context, rollout *metav1.ObjectMeta, name string) *Workload
	Index(ctx context.Context, namespace string) *Index
}

// Workload is what a reader knows of a pod's owner.
type Workload struct {
	metav1.PartialObjectMetadata
	workload.Traits
}

// Subject is a pod, or the pod template of a workload.
type Subject struct {
	// Kind, Object and Traits describe the workload that holds the template. For a pod, Kind is empty and Object is the pod's metadata.
	Kind   string
	Object *metav1.ObjectMeta
	Traits workload.Traits
	Pod    *corev1.PodTemplateSpec
	// Final says that Pod is past mutation, so nothing more can be injected.
	Final bool
}

// Pod is the subject for a pod, whose metadata must have its namespace and owner references.
func Pod(pod *corev1.PodTemplateSpec, final bool) Subject {
	return Subject{Object: &pod.ObjectMeta, Pod: pod, Final: final}
}

// Input gathers the policy's input for a subject. It also names the subject's workload, which is zero for a bare pod.
func Input(ctx context.Context, r Reader, defaults config.Config, s Subject) (policy.Input, v1alpha1.WorkloadReference) {
	in := policy.Input{Pod: s.Pod, Origin: s.origin(), Config: defaults, Namespace: policy.Object{Kind: namespaceKind.Kind, Name: s.Object.Namespace}}
	if namespace := r.Namespace(ctx, in.Namespace.Name); namespace != nil {
		in.Namespace.Labels, in.Namespace.Annotations = namespace.Labels, namespace.Annotations
	}
	index := r.Index(ctx, in.Namespace.Name)
	kind, top, traits := highestOwner(ctx, r, s)
	if s.Pod != nil {
		in.Routes = index.routes.Routes(in.Namespace.Name, s.Pod.Labels, traits.Argo.PromotedLabels())
		in.Policies = index.policies.Match(&in, time.Now())
	}
	if kind == "" {
		return in, v1alpha1.WorkloadReference{}
	}
	reference := v1alpha1.WorkloadReference{Kind: kind, Name: top.Name, UID: top.UID}
	in.Workload = policy.Object{Kind: kind, Name: top.Name, Annotations: top.Annotations, JobAnnotations: traits.OwnedAnnotations}
	in.OnlyReplica = traits.OnlyReplica
	in.Profile = index.profile(in.Namespace.Name, reference)
	if name := traits.Argo.Lender(); name != "" {
		if lender := r.Lender(ctx, top, name); lender != nil {
			in.Lender = policy.Object{Kind: workload.Deployment.Kind, Name: name, Annotations: lender.Annotations}
		}
	}
	return in, reference
}

func (s Subject) origin() policy.Origin {
	var origin policy.Origin
	if metav1.GetControllerOfNoCopy(s.Object) != nil || s.Final && s.Kind != "" {
		origin = policy.Owned
	}
	switch {
	case s.Final:
		return origin.At(policy.FinalPod)
	case s.Kind == "":
		return origin.At(policy.AppliedPod)
	default:
		return origin.At(policy.AppliedTemplate)
	}
}

// Planned is the policy's verdict. Even a pod that is skipped gets its plan, its roles and its drains, for a report.
func Planned(in policy.Input) policy.Result {
	result := policy.Evaluate(in)
	if result.Verdict != policy.Skipped {
		return result
	}
	in.Origin = policy.Owned | policy.RunningPod
	planned := policy.Preview(in)
	planned.Verdict, planned.Mode, planned.Findings, planned.Silenced = result.Verdict, result.Mode, result.Findings, nil
	return planned
}

// highestOwner follows controller references upwards. It stops at an owner whose kind does not make its child's kind,
// such as a Job that has installed a Deployment, because that owner says nothing about how the pods run.
func highestOwner(ctx context.Context, r Reader, s Subject) (kind string, top *metav1.ObjectMeta, traits workload.Traits) {
	kind, top, traits = s.Kind, s.Object, s.Traits
	for {
		ownerKind, reference := workload.Controller(top)
		if reference == nil || kind != "" && ownerKind.Owns != kind {
			return kind, top, traits
		}
		owner := r.Owner(ctx, ownerKind, reference, top)
		switch {
		case owner == nil && kind == "":
			// Even when the owner can't be read, its kind tells a Job's pod from a server's.
			return ownerKind.Kind, &metav1.ObjectMeta{Name: reference.Name, UID: reference.UID}, traits
		case owner == nil:
			// A ReplicaSet has a copy of its Deployment's annotations, which is the next best thing.
			return kind, top, traits
		}
		traits = owner.Traits
		if ownerKind.OwnedMetadataPath != nil && kind != "" {
			// A Job has the annotations that its CronJob's jobTemplate had when it was made.
			traits.OwnedAnnotations = top.Annotations
		}
		kind, top = ownerKind.Kind, &owner.ObjectMeta
	}
}

// keep cuts a namespace or a workload, as any client returns it, down to what is read of it.
func keep(kind workload.Kind, sent metav1.Object) *Workload {
	kept := &Workload{}
	kept.ObjectMeta = metav1.ObjectMeta{
		Namespace: sent.GetNamespace(), Name: sent.GetName(), UID: sent.GetUID(), ResourceVersion: sent.GetResourceVersion(),
		Generation: sent.GetGeneration(), Annotations: annotation.Own(sent.GetAnnotations()),
	}
	if generation, found := sent.GetAnnotations()[workload.LenderGeneration]; found {
		metav1.SetMetaDataAnnotation(&kept.ObjectMeta, workload.LenderGeneration, generation)
	}
	if kept.Namespace == "" {
		// Only a namespace's labels are read, and a cluster has many workloads.
		kept.Labels = sent.GetLabels()
	}
	if owner := metav1.GetControllerOfNoCopy(sent); owner != nil {
		kept.OwnerReferences = []metav1.OwnerReference{*owner}
	}
	switch sent := sent.(type) {
	case *appsv1.Deployment:
		kept.OnlyReplica = kind.HasOnlyReplica(sent.Spec.Replicas, string(sent.Spec.Strategy.Type))
	case *appsv1.StatefulSet:
		kept.OnlyReplica = kind.HasOnlyReplica(sent.Spec.Replicas, "")
	case *unstructured.Unstructured:
		replicas, _, _ := unstructured.NestedInt64(sent.Object, "spec", "replicas")
		strategy, _, _ := unstructured.NestedString(sent.Object, "spec", "strategy", "type")
		kept.OnlyReplica = replicas == 1 && kind.HasOnlyReplica(nil, strategy)
		if spec, found := sent.Object["spec"].(map[string]any); found && kind.Kind == workload.Rollout.Kind {
			kept.Argo = &workload.ArgoSpec{}
			_ = runtime.DefaultUnstructuredConverter.FromUnstructured(spec, kept.Argo) // Argo's CRD has checked the types.
		}
	}
	return kept
}

func (w *Workload) meta() *metav1.ObjectMeta {
	if w == nil {
		return nil
	}
	return &w.ObjectMeta
}
