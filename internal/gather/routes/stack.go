package routes

import (
	"slices"
	"strings"

	"graceguard.io/graceguard/policy"
)

// A stack is all that AWS's controller makes for one load balancer. Its key has the domain of the controller's labels
// as its kind, and the name of the Ingress, group, Service or Gateway.
const (
	ingressStack = "ingress.k8s.aws"
	serviceStack = "service.k8s.aws"
)

var gatewayStacks = map[policy.Balancer]string{policy.ALB: "gateway.k8s.aws.alb", policy.NLB: "gateway.k8s.aws.nlb"}

// isStackLabel recognises the labels by which either controller tracks its own objects, such as ingress.k8s.aws/stack-name.
func isStackLabel(label string) bool {
	domain, name, _ := strings.Cut(label, "/")
	return (strings.Contains(domain, ".k8s.aws") || strings.Contains(domain, "."+autoModeGroup)) && strings.HasPrefix(name, "stack")
}

// stackedRoute is a route with its stack, which is zero if it has none.
type stackedRoute struct {
	policy.Route
	stack key
}

// stackedBinding is what is kept of a TargetGroupBinding that the controller wrote.
type stackedBinding struct {
	linked
	name    string
	stack   key
	targets policy.Targets
}

func parseStackedBinding(object *custom[bindingSpec], stackLabel string, targets policy.Targets) record {
	domain, _, _ := strings.Cut(stackLabel, "/")
	b := &stackedBinding{name: object.Name, targets: targets}
	b.stack = key{domain, object.Labels[domain+"/stack-namespace"], object.Labels[domain+"/stack-name"] + object.Labels[domain+"/stack"]}
	b.linkService(object.Namespace, object.Spec.ServiceRef.Name, func(*resolver) {})
	return b
}

// bindingNames lists one stack's bindings of a Service, by their kind of target.
type bindingNames map[policy.Targets][]string

func (r *resolver) bindingsByStack() map[key]bindingNames {
	byStack := map[key]bindingNames{}
	for _, b := range linking[*stackedBinding](r) {
		if byStack[b.stack] == nil {
			byStack[b.stack] = bindingNames{}
		}
		byStack[b.stack][b.targets] = append(byStack[b.stack][b.targets], b.name)
	}
	return byStack
}

// complete adds to a route what AWS's controller shows of itself in a cluster: the target type that it took by
// default, which is one of its flags, and the readiness gates that it sets.
func (r *resolver) complete(stacked stackedRoute, made bindingNames) policy.Route {
	route := stacked.Route
	if route.Targets == "" && route.Malformed == "" {
		// Where a stack has groups of both types for the Service, the default is the type that no other route states.
		stated := func(targets policy.Targets) bool {
			return slices.ContainsFunc(r.balanced, func(other stackedRoute) bool { return other.stack == stacked.stack && other.Targets == targets })
		}
		switch pods, nodes := made[policy.PodTargets] != nil, made[policy.NodeTargets] != nil; {
		case pods && (!nodes || stated(policy.NodeTargets) && !stated(policy.PodTargets)):
			if route.Targets = policy.PodTargets; route.Delay == nil {
				route.DefaultDelay = awsDefaultDelay
			}
		case nodes && (!pods || stated(policy.PodTargets) && !stated(policy.NodeTargets)):
			route.Targets, route.Delay = policy.NodeTargets, nil
		}
	}
	if route.Targets == policy.PodTargets && route.Balancer.IsAWS() && !route.AutoMode {
		route.Bindings = slices.Concat(route.Bindings, made[policy.PodTargets])
		route.GateWebhooks = r.gateWebhooks()
	}
	if r.service.selectsRevision {
		route.Bindings = nil // A pod of another revision is in none of them.
	}
	return route
}
