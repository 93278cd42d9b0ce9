package policy

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

var lbNoReadinessGate = rule{
	Rule: Rule{
		ID: "lb-no-readiness-gate", Severity: Warning,
		Summary: "An AWS load balancer has the pod as a target, but no readiness gate waits for its registration. A rollout can then stop the old pods before the load balancer sends traffic to the new ones.",
		Remedy:  "Label the namespace `elbv2.k8s.aws/pod-readiness-gate-inject=enabled`, or in EKS Auto Mode `eks.amazonaws.com/pod-readiness-gate-inject=enabled`, and restart the workload. If the controller's webhook has other selectors, those count. With `check`, pass the Namespace's manifest too.",
	},
	onlyServed: true,
	check: func(e *evaluation) (found findings) {
		for i := range e.in.Routes {
			route := &e.in.Routes[i]
			if !route.Balancer.IsAWS() || route.Targets != PodTargets || route.HasAWSGate(&e.in.Pod.Spec) {
				continue
			}
			if remedy := e.howToGetGate(route); remedy != "" {
				found.warn(nil, Field{Path: []string{"spec", "readinessGates"}}, fmt.Sprintf(
					"the pod is an IP target of the %s of %s but has no readiness gate, so a rollout can stop old pods before new ones are registered; %s",
					route.Balancer, route.Field.object(), remedy))
				break
			}
		}
		return found
	},
}

// howToGetGate is empty if AWS's webhook selects the pod. That is enough, since it may add the gate after this one has run.
func (e *evaluation) howToGetGate(route *Route) (remedy string) {
	namespace := &e.in.Namespace
	if len(route.GateWebhooks) == 0 && namespace.Labels[gateLabel(route)] != "enabled" {
		return "label the namespace " + gateLabel(route) + "=enabled"
	}
	for _, webhook := range route.GateWebhooks {
		switch {
		// A Namespace in a file lacks the label that the API server gives it.
		case !webhook.Namespaces.Matches(labels.Merge(namespace.Labels, labels.Set{corev1.LabelMetadataName: namespace.Name})):
			remedy = "label the namespace to match " + webhook.Namespaces.String()
		case !webhook.Pods.Matches(labels.Set(e.in.Pod.Labels)):
			remedy = "label the pod to match " + webhook.Pods.String()
		default:
			return ""
		}
	}
	return remedy
}

// gateLabel is the one namespace label that the route's controller heeds.
func gateLabel(route *Route) string {
	if route.AutoMode {
		return "eks.amazonaws.com/pod-readiness-gate-inject"
	}
	return "elbv2.k8s.aws/pod-readiness-gate-inject"
}
