package routes

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"graceguard.io/graceguard/policy"
)

const (
	webhooksKind = "MutatingWebhookConfiguration"
	// gateWebhookName is the AWS Load Balancer Controller's webhook that adds readiness gates. Its chart can change the selectors.
	gateWebhookName = "mpod.elbv2.k8s.aws"
)

// gateWebhookKey stands for that webhook, whatever its configuration is called. Each configuration that has it links to this.
var gateWebhookKey = key{kind: webhooksKind}

type webhookConfiguration struct {
	Webhooks []struct {
		Name              string                `json:"name"`
		NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
		ObjectSelector    *metav1.LabelSelector `json:"objectSelector"`
	} `json:"webhooks"`
}

// gateWebhook is what is kept of a MutatingWebhookConfiguration.
type gateWebhook struct {
	linked
	selects policy.GateWebhook
}

func parseGateWebhook(object *webhookConfiguration) record {
	for _, webhook := range object.Webhooks {
		if webhook.Name != gateWebhookName {
			continue
		}
		// A webhook's selector that is left out matches everything. The API server stores none that is invalid.
		namespaces, namespaceErr := metav1.LabelSelectorAsSelector(cmp.Or(webhook.NamespaceSelector, &metav1.LabelSelector{}))
		pods, podErr := metav1.LabelSelectorAsSelector(cmp.Or(webhook.ObjectSelector, &metav1.LabelSelector{}))
		if namespaceErr == nil && podErr == nil {
			return &gateWebhook{linked{{to: gateWebhookKey}}, policy.GateWebhook{Namespaces: namespaces, Pods: pods}}
		}
	}
	return nil
}

func (r *resolver) gateWebhooks() (found []policy.GateWebhook) {
	for _, l := range r.linksTo[gateWebhookKey] {
		found = append(found, r.records[l.owner].(*gateWebhook).selects)
	}
	return found
}
