package drainprofile

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The profile's names in the API.
var (
	GroupVersion = schema.GroupVersion{Group: "graceguard.io", Version: "v1alpha1"}
	Kind         = GroupVersion.WithKind("DrainProfile")
	Resource     = GroupVersion.WithResource("drainprofiles")
)

// AddToScheme registers the types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypeWithName(Kind, &DrainProfile{})
	scheme.AddKnownTypeWithName(GroupVersion.WithKind(Kind.Kind+"List"), &List{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// DeepCopyObject implements runtime.Object.
func (p *DrainProfile) DeepCopyObject() runtime.Object {
	out := *p
	out.ObjectMeta = *p.DeepCopy()
	status := &out.Status
	if status.DrainP99Seconds != nil {
		status.DrainP99Seconds = new(*status.DrainP99Seconds)
	}
	if status.DeclaredDrainSeconds != nil {
		status.DeclaredDrainSeconds = new(*status.DeclaredDrainSeconds)
	}
	status.Drains = cloneEach(status.Drains, maps.Clone)
	status.Recent = cloneEach(status.Recent, func(t Termination) Termination {
		t.Containers = slices.Clone(t.Containers)
		return t
	})
	status.Counted = cloneEach(status.Counted, func(b Batch) Batch { return Batch{Time: b.Time, Pods: slices.Clone(b.Pods)} })
	return &out
}

// DeepCopyObject implements runtime.Object.
func (l *List) DeepCopyObject() runtime.Object {
	items := cloneEach(l.Items, func(p DrainProfile) DrainProfile { return *p.DeepCopyObject().(*DrainProfile) })
	return &List{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy(), Items: items}
}

func cloneEach[T any](items []T, clone func(T) T) []T {
	items = slices.Clone(items)
	for i := range items {
		items[i] = clone(items[i])
	}
	return items
}
