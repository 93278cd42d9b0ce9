package parity

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"graceguard.io/graceguard/test/internal/controlplane"
)

func parse(t *testing.T, text string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), object); err != nil {
		t.Fatal(err)
	}
	return object
}

// admit creates an object and then, since the plane has no controllers, what they would, down to one pod.
// The error is the refusal of the object itself.
func admit(t *testing.T, plane *controlplane.Plane, object *unstructured.Unstructured) (*corev1.Pod, error) {
	if err := plane.Client.Create(t.Context(), object); err != nil {
		return nil, err
	}
	for object.GetKind() != "Pod" {
		object = childOf(object)
		if err := plane.Client.Create(t.Context(), object); err != nil {
			t.Fatalf("the controller's %s is refused: %v", object.GetKind(), err)
		}
	}
	pod := &corev1.Pod{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, pod); err != nil {
		t.Fatal(err)
	}
	return pod, nil
}

func childOf(owner *unstructured.Unstructured) *unstructured.Unstructured {
	field := func(path ...string) map[string]any {
		value, _, _ := unstructured.NestedMap(owner.Object, path...)
		return value
	}
	child := &unstructured.Unstructured{}
	switch owner.GetKind() {
	case "Deployment", "Rollout":
		spec := map[string]any{"selector": field("spec", "selector"), "template": field("spec", "template")}
		child.Object = map[string]any{"apiVersion": "apps/v1", "kind": "ReplicaSet", "spec": spec}
		child.SetAnnotations(owner.GetAnnotations())
	case "CronJob":
		child.Object = map[string]any{"apiVersion": "batch/v1", "kind": "Job", "spec": field("spec", "jobTemplate", "spec")}
	default:
		child.Object = field("spec", "template")
		child.SetAPIVersion("v1")
		child.SetKind("Pod")
	}
	child.SetNamespace(owner.GetNamespace())
	child.SetName(owner.GetName() + "-of-" + strings.ToLower(owner.GetKind()))
	child.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())})
	return child
}
