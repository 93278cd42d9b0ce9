package routes

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"graceguard.io/graceguard/policy"
)

// backendPolicy is what is kept of a GCPBackendPolicy.
type backendPolicy struct {
	linked
	route policy.Route
}

func parseBackendPolicy(object *unstructured.Unstructured) record {
	ref, _, _ := unstructured.NestedStringMap(object.Object, "spec", "targetRef")
	id, ok := reference{ref["group"], ref["kind"], ref["namespace"], ref["name"]}.target("", serviceKind, object.GetNamespace())
	if !ok {
		return nil
	}
	p := &backendPolicy{route: gkeGatewayRoute(drainingTimeout(object, "spec", "default"))}
	// A stated delay is used even if no route is known, since the route may be in another file.
	p.linkService(id.namespace, id.name, func(r *resolver) {
		if len(linking[*gatewayRoute](r)) == 0 && (p.route.Delay != nil || p.route.Malformed != "") {
			r.add(p.route)
		}
	})
	return p
}

// addGKEGatewayRoutes adds a route for each policy, so that the longest delay counts, whichever of several GKE picks.
func (r *resolver) addGKEGatewayRoutes() {
	policies := linking[*backendPolicy](r)
	for _, p := range policies {
		r.add(p.route)
	}
	if len(policies) == 0 {
		r.add(gkeGatewayRoute(delaySetting{field: r.plain.Field}))
	}
}

func gkeGatewayRoute(delay delaySetting) policy.Route {
	return newRoute(policy.GKE, delay, 0, setting[policy.Targets]{value: policy.PodTargets})
}
