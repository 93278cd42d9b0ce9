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

// stackTargets is one kind of target in one stack.
type stackTargets struct {
	stack   key
	targets policy.Targets
}

// usage has the bindings that the controller made for the Service, and counts the routes that state that kind of target.
type usage struct {
	bindings []string
	stated   int
}

func (r *resolver) usageOfStacks() map[stackTargets]usage {
	all := map[stackTargets]usage{}
	for _, b := range linking[*stackedBinding](r) {
		id := stackTargets{b.stack, b.targets}
		all[id] = usage{bindings: append(all[id].bindings, b.name)}
	}
	for _, route := range r.balanced {
		if id := (stackTargets{route.stack, route.Targets}); all[id].bindings != nil {
			all[id] = usage{all[id].bindings, all[id].stated + 1}
		}
	}
	return all
}

// complete adds to a route what AWS's controller shows of itself in a cluster: the target type that it took by
// default, which is one of its flags, and the readiness gates that it sets.
func (r *resolver) complete(stacked stackedRoute, used map[stackTargets]usage) policy.Route {
	route := stacked.Route
	pods, nodes := used[stackTargets{stacked.stack, policy.PodTargets}], used[stackTargets{stacked.stack, policy.NodeTargets}]
	if route.Targets == "" && route.Malformed == "" {
		// Where a stack has groups of both types for the Service, the default is the type that no other route states.
		switch {
		case pods.bindings != nil && (nodes.bindings == nil || nodes.stated > 0 && pods.stated == 0):
			if route.Targets = policy.PodTargets; route.Delay == nil {
				route.DefaultDelay = awsDefaultDelay
			}
		// A new route has no group yet, and must not lose its delay for the groups of others.
		case len(nodes.bindings) > nodes.stated && (pods.bindings == nil || pods.stated > 0 && nodes.stated == 0):
			route.Targets, route.Delay = policy.NodeTargets, nil
		}
	}
	if route.Targets == policy.PodTargets && route.Balancer.IsAWS() && !route.AutoMode {
		route.Bindings = slices.Concat(route.Bindings, pods.bindings)
		route.GateWebhooks = r.gateWebhooks()
	}
	if r.service.selectsRevision {
		route.Bindings = nil // A pod of another revision is in none of them.
	}
	return route
}
