package restart

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAPodThatIsLeftIsNamedByItsRollout(t *testing.T) {
	for label, want := range map[string]string{"rollouts-pod-template-hash": "Rollout shop/api", "other": "ReplicaSet shop/api-5d8f"} {
		left := addLeft(nil, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Labels: map[string]string{label: "5d8f"},
			OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "api-5d8f", Controller: new(true)}},
		}})[0]
		if left.Title() != want || (left.Problem == ArgoAdvice) != (left.Kind == "Rollout") {
			t.Errorf("want %s, got %+v", want, left)
		}
	}
}
