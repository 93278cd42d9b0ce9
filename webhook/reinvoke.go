package webhook

import (
	"bytes"
	"context"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	registrationclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"

	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/policy"
)

// recordAsClientField is how managedFields lists the record. The API server fills that in before admission,
// so it lists only what the client sent.
var recordAsClientField = []byte(`"f:` + annotation.Applied + `"`)

// isReinvocation says that the pod's record was written earlier in this admission. A review does not say so itself.
func (r *request) isReinvocation() bool {
	_, found := r.Object.Metadata.Annotations[annotation.Applied]
	return found && !bytes.Contains(r.body, recordAsClientField)
}

const configurationName = "graceguard"

// sleepWouldBeDropped says that a later webhook has dropped a sleep action, and may get the chance to do so again.
// graceguard is not called a third time, so the pod would then be refused.
func sleepWouldBeDropped(ctx context.Context, configurations registrationclient.MutatingWebhookConfigurationInterface, in *policy.Input) bool {
	emptied := func(c corev1.Container) bool {
		return c.Lifecycle != nil && c.Lifecycle.PreStop != nil && *c.Lifecycle.PreStop == corev1.LifecycleHandler{}
	}
	if in.Origin != in.Origin.At(policy.ReinvokedPod) || !slices.ContainsFunc(in.Pod.Spec.Containers, emptied) || configurations == nil {
		return false
	}
	list, err := configurations.List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	calledAgain := func(webhook registrationv1.MutatingWebhook) bool {
		return webhook.ReinvocationPolicy != nil && *webhook.ReinvocationPolicy == registrationv1.IfNeededReinvocationPolicy &&
			selects(webhook.NamespaceSelector, in.Namespace.Labels) && selects(webhook.ObjectSelector, in.Pod.Labels)
	}
	// The API server calls the configurations in the order of their names.
	return err != nil || slices.ContainsFunc(list.Items, func(other registrationv1.MutatingWebhookConfiguration) bool {
		return other.Name > configurationName && slices.ContainsFunc(other.Webhooks, calledAgain)
	})
}

func selects(written *metav1.LabelSelector, set labels.Set) bool {
	selector, err := metav1.LabelSelectorAsSelector(written)
	return written == nil || err != nil || selector.Matches(set)
}
