package routes

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"graceguard.io/graceguard/policy"
)

const (
	gatewayGroup     = "gateway.networking.k8s.io"
	gatewayKind      = "Gateway"
	gatewayClassKind = "GatewayClass"
	listenerSetKind  = "ListenerSet"
)

// custom is a custom resource with the fields of its spec that are read.
type custom[Spec any] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec `json:"spec"`
}

// reference is Gateway API's way to name another object. In a file, its defaults are not filled in yet.
type reference struct {
	Group     string `json:"group"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// target gives the key of the object that is referred to, if it has the wanted group and kind, which are also the defaults.
func (r reference) target(group, kind, namespace string) (key, bool) {
	if r.Name == "" || cmp.Or(r.Group, group) != group || cmp.Or(r.Kind, kind) != kind {
		return key{}, false
	}
	return key{kind, cmp.Or(r.Namespace, namespace), r.Name}, true
}

type gatewayRouteSpec struct {
	ParentRefs []reference `json:"parentRefs"`
	Rules      []struct {
		BackendRefs []reference `json:"backendRefs"`
	} `json:"rules"`
}

// gatewayRoute is what is kept of a route of any of Gateway API's kinds.
type gatewayRoute struct {
	linked
	id key
	// parents are Gateways and ListenerSets.
	parents []key
}

// parseGatewayRoute counts a backend of weight 0 too, since a canary's weight moves.
// It does not ask for a ReferenceGrant, so at worst a pod holds for a route that is not allowed to reach it.
func parseGatewayRoute(object *custom[gatewayRouteSpec]) record {
	route := &gatewayRoute{id: key{object.Kind, object.Namespace, object.Name}}
	for _, parent := range object.Spec.ParentRefs {
		if id, ok := parent.target(gatewayGroup, gatewayKind, object.Namespace); ok {
			addOnce(&route.parents, id)
		} else if id, ok := parent.target(gatewayGroup, listenerSetKind, object.Namespace); ok {
			addOnce(&route.parents, id)
		}
	}
	if len(route.parents) == 0 {
		return nil // A mesh's route has a Service as its parent, and no load balancer.
	}
	seen := map[key]bool{}
	for _, rule := range object.Spec.Rules {
		for _, backend := range rule.BackendRefs {
			if id, ok := backend.target("", serviceKind, object.Namespace); ok && !seen[id] {
				seen[id] = true
				route.linkService(id.namespace, id.name, route.visit)
			}
		}
	}
	return route
}

func (route *gatewayRoute) visit(r *resolver) {
	r.exposed = true
	for _, id := range route.parents {
		if set := find[*listenerSet](r, id); set != nil {
			id = set.gateway
		}
		g := cmp.Or(find[*gateway](r, id), &gateway{})
		addOnce(&r.plain.GatewayClasses, g.className)
		c := find[*gatewayClass](r, key{kind: gatewayClassKind, name: g.className})
		switch balancer := r.gatewayBalancer(route, g, c); balancer {
		case policy.ALB, policy.NLB:
			r.addAWSGateway(balancer, route, g, c)
		case policy.GKE:
			r.addGKEGatewayRoutes()
		}
	}
}

// gatewayBalancer goes by the GatewayClass. Where that is unknown, as it often is in files, a provider's own objects decide.
func (r *resolver) gatewayBalancer(route *gatewayRoute, g *gateway, c *gatewayClass) policy.Balancer {
	switch {
	case c != nil:
		return c.balancer
	case namesProxy(g.className):
		return ""
	case strings.HasPrefix(g.className, "gke-l7-") || len(linking[*backendPolicy](r)) > 0:
		return policy.GKE
	case g.configuration == key{} && len(linking[*groupConfiguration](r)) == 0:
		return ""
	case route.id.kind == "HTTPRoute" || route.id.kind == "GRPCRoute":
		return policy.ALB
	}
	return policy.NLB
}

type listenerSetSpec struct {
	ParentRef reference `json:"parentRef"`
}

// listenerSet is what is kept of a ListenerSet, which adds listeners to a Gateway.
type listenerSet struct {
	linked
	gateway key
}

func parseListenerSet(object *custom[listenerSetSpec]) record {
	set := &listenerSet{}
	set.gateway, _ = object.Spec.ParentRef.target(gatewayGroup, gatewayKind, object.Namespace)
	return set
}

type gatewaySpec struct {
	GatewayClassName string `json:"gatewayClassName"`
	Infrastructure   struct {
		ParametersRef reference `json:"parametersRef"`
	} `json:"infrastructure"`
}

// gateway is what is kept of a Gateway. Its configuration is an AWS LoadBalancerConfiguration, or zero.
type gateway struct {
	linked
	namespace, name string
	className       string
	configuration   key
}

func parseGateway(object *custom[gatewaySpec]) record {
	g := &gateway{namespace: object.Namespace, name: object.Name, className: object.Spec.GatewayClassName}
	g.configuration, _ = object.Spec.Infrastructure.ParametersRef.target(awsGatewayGroup, balancerConfigurationKind, object.Namespace)
	return g
}

type gatewayClassSpec struct {
	ControllerName string    `json:"controllerName"`
	ParametersRef  reference `json:"parametersRef"`
}

// gatewayClass is what is kept of a GatewayClass. A proxy in the cluster has no balancer.
type gatewayClass struct {
	linked
	balancer      policy.Balancer
	configuration key
}

var gatewayControllers = map[string]policy.Balancer{
	"gateway.k8s.aws/alb": policy.ALB, "gateway.k8s.aws/nlb": policy.NLB, "networking.gke.io/gateway": policy.GKE,
}

func parseGatewayClass(object *custom[gatewayClassSpec]) record {
	c := &gatewayClass{balancer: gatewayControllers[object.Spec.ControllerName]}
	c.configuration, _ = object.Spec.ParametersRef.target(awsGatewayGroup, balancerConfigurationKind, "")
	return c
}
