package routes

import (
	"graceguard.io/graceguard/policy"
)

// autoModeGroup is the API group of EKS Auto Mode, which has its own copy of the AWS Load Balancer Controller.
const autoModeGroup = "eks.amazonaws.com"

type bindingSpec struct {
	ServiceRef reference `json:"serviceRef"`
	TargetType string    `json:"targetType"`
}

// parseBinding reads a TargetGroupBinding, which puts a Service into a target group whose delay is set outside the cluster.
// The controller also writes one for each target group that it makes. Those are no routes, since they would repeat their source.
func parseBinding(object *custom[bindingSpec]) record {
	field := func(name string) policy.Field {
		return policy.Field{Kind: object.Kind, Name: object.Name, Path: []string{"spec", name}}
	}
	delay, targets := delaySetting{field: field("serviceRef")}, awsTargets(object.Spec.TargetType, field("targetType"))
	for label := range object.Labels {
		if isStackLabel(label) {
			return parseStackedBinding(object, label, targets.value)
		}
	}
	autoMode := object.GroupVersionKind().Group == autoModeGroup
	name := object.Name
	var links linked
	links.linkService(object.Namespace, object.Spec.ServiceRef.Name, func(r *resolver) {
		route := newRoute(policy.TargetGroup, delay, awsDefaultDelay, r.podsWithoutNodePorts(targets))
		route.AutoMode = autoMode
		if !autoMode {
			route.Bindings = []string{name}
		}
		r.add(route)
	})
	return links
}
