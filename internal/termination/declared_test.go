package termination

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/policy"
)

func TestDeclaredValuesCountWhereAdmissionIsOff(t *testing.T) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{
		Name: "app", Lifecycle: &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{HTTPGet: &corev1.HTTPGetAction{}}},
	}}}}
	pod.Annotations = map[string]string{"graceguard.io/mode": "disabled", "graceguard.io/hook-duration": "9s"}
	namespace := policy.Object{Name: "kube-system", Annotations: map[string]string{"graceguard.io/drain-p99": "5s"}}
	got := Declared(pod, policy.Input{Namespace: namespace}).Containers[0]
	if want := (policy.Value{Duration: 5 * time.Second, Known: true, Source: "namespace"}); got.Drain != want || got.Hold.Duration != 9*time.Second {
		t.Errorf("got %+v", got)
	}
	if pod.Annotations["graceguard.io/mode"] != "disabled" {
		t.Error("the pod was changed")
	}
}
