package routes

import (
	"slices"

	"graceguard.io/graceguard/policy"
)

// resolver collects the routes of one Service, from every object that links to it.
type resolver struct {
	*Index
	namespace string
	service   *service
	// plain is the Service's own route, and balanced are those of the load balancers in front of it.
	plain    policy.Route
	balanced []stackedRoute
	// exposed says that an Ingress or a Gateway's route has the Service as a backend.
	// hasIngress says that an Ingress leads to it, directly or through an Argo Rollout.
	exposed, hasIngress bool
	consulted           map[key]bool
}

func (x *Index) resolve(namespace string, s *service) []policy.Route {
	r := &resolver{Index: x, namespace: namespace, service: s, consulted: map[key]bool{}}
	r.plain = policy.Route{Field: policy.Field{Kind: serviceKind, Name: s.name}, Ports: s.ports}
	id := key{serviceKind, namespace, s.name}
	r.consult(id)
	r.addNLB(s.nlb, s.portNumbers...)
	ownRoutes := len(r.balanced)
	for _, l := range x.linksTo[id] {
		r.consult(l.owner)
		l.visit(r)
	}
	if !r.hasIngress {
		r.addImplied()
	}
	// A headless Service publishes unready addresses so that peers find each other, which does no harm.
	r.plain.PublishesNotReady = s.publishesNotReady && (!s.headless || r.exposed)
	r.plain.FoundByDNS = s.headless && !r.exposed && !s.publishesNotReady
	routes, used := []policy.Route{r.plain}, r.usageOfStacks()
	for _, stacked := range r.balanced {
		routes = append(routes, r.complete(stacked, used))
	}
	balancesNodes := s.isBalancer && (ownRoutes == 0 || routes[1].Targets != policy.PodTargets)
	if balancesNodes || slices.ContainsFunc(routes, func(route policy.Route) bool { return route.Targets == policy.NodeTargets }) {
		routes[0].NodeCheck = s.nodeCheck
	}
	return slices.Clip(routes)
}

// consult notes the misplaced annotations of an object that the routes rest on.
func (r *resolver) consult(id key) {
	if fields := r.misplaced[id]; fields != nil && !r.consulted[id] {
		r.consulted[id] = true
		r.plain.Misplaced = append(r.plain.Misplaced, fields...)
	}
}

// find returns the record of the named object, or nil.
func find[T record](r *resolver, id key) T {
	r.consult(id)
	found, _ := r.records[id].(T)
	return found
}

// linking lists the records of one type that link to the Service.
func linking[T record](r *resolver) (found []T) {
	for _, l := range r.linksTo[key{serviceKind, r.namespace, r.service.name}] {
		if owner, ok := r.records[l.owner].(T); ok {
			found = append(found, owner)
		}
	}
	return found
}

// podsWithoutNodePorts settles a target type that is not stated: without node ports, a load balancer can only work with pods as targets.
func (r *resolver) podsWithoutNodePorts(targets setting[policy.Targets]) setting[policy.Targets] {
	if !targets.present && !r.service.hasNodePorts {
		targets.value = policy.PodTargets
	}
	return targets
}

func (r *resolver) add(route policy.Route) { r.addFrom(key{}, route) }

func (r *resolver) addFrom(stack key, route policy.Route) {
	r.balanced = append(r.balanced, stackedRoute{route, stack})
}

// addImplied uses a delay that the Service states for an Ingress, although no Ingress is known to lead to it.
// That Ingress may be in another file, or be applied a moment later.
func (r *resolver) addImplied() {
	s := r.service
	if s.alb != nil && s.alb.delay.value != nil {
		r.addALB(&ingress{alb: s.alb}, backend{}, &class{})
	}
	if s.gke != nil {
		for _, port := range s.gke.ports {
			if route := r.gkeRoute(port.port); route.Delay != nil {
				r.add(route)
			}
		}
	}
}

// addOnce appends a value unless it is zero or already in the list.
func addOnce[T comparable](list *[]T, value T) {
	if value != *new(T) && !slices.Contains(*list, value) {
		*list = append(*list, value)
	}
}
