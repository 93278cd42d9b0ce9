package routes

import (
	"strings"

	"graceguard.io/graceguard/policy"
)

// autoModeGroup is the API group of EKS Auto Mode, which has its own copy of the AWS Load Balancer Controller.
const autoModeGroup = "eks.amazonaws.com"

type bindingSpec struct {
	ServiceRef reference `json:"serviceRef"`
	TargetType string    `json:"targetType"`
}

// parseBinding reads a TargetGroupBinding, which puts a Service into a target group whose delay is set outside the cluster.
// The controller also writes one for each Ingress, Service and route that it manages. Those would only repeat their source.
func parseBinding(object *custom[bindingSpec]) record {
	for label := range object.Labels {
		if isStackLabel(label) {
			return nil
		}
	}
	field := func(name string) policy.Field {
		return policy.Field{Kind: object.Kind, Name: object.Name, Path: []string{"spec", name}}
	}
	delay, targets := delaySetting{field: field("serviceRef")}, awsTargets(object.Spec.TargetType, field("targetType"))
	autoMode := object.GroupVersionKind().Group == autoModeGroup
	var links linked
	links.linkService(object.Namespace, object.Spec.ServiceRef.Name, func(r *resolver) {
		route := newRoute(policy.TargetGroup, delay, awsDefaultDelay, r.podsWithoutNodePorts(targets))
		route.AutoMode = autoMode
		r.add(route)
	})
	return links
}

// isStackLabel recognises the labels by which either controller tracks its own objects, such as ingress.k8s.aws/stack-name.
func isStackLabel(label string) bool {
	domain, name, _ := strings.Cut(label, "/")
	return (strings.Contains(domain, ".k8s.aws") || strings.Contains(domain, "."+autoModeGroup)) && strings.HasPrefix(name, "stack")
}
