//go:build e2e && neighbours

package e2e

import "fmt"

// drawGateway adds a GatewayClass, one or two Gateways and their routes. The Gateways and routes may be in the shared namespace.
func (s *awsSetUp) drawGateway() {
	controller := s.oneOf("alb", "alb", "nlb")
	kinds := map[string][]string{"alb": {"HTTPRoute", "HTTPRoute", "HTTPRoute", "GRPCRoute"}, "nlb": {"TCPRoute", "TCPRoute", "UDPRoute", "TLSRoute"}}[controller]
	routeNamespace := s.oneOf(s.namespace, s.namespace, s.namespace, s.shared)
	routes := make([]struct{ kind, name string }, 1+s.IntN(2))
	identifiers := []string{"kind: " + s.oneOf(kinds...) + ", namespace: elsewhere"}
	for i := range routes {
		kind, name := s.oneOf(kinds...), fmt.Sprintf("%s-route%d", s.name, i)
		routes[i].kind, routes[i].name = kind, name
		identifiers = append(identifiers, "kind: "+kind, "kind: "+kind+", namespace: "+routeNamespace,
			"kind: "+kind+", namespace: "+routeNamespace+", name: "+name, "kind: "+kind+", namespace: "+routeNamespace+", name: other")
	}
	for _, service := range s.services {
		if s.chance(70) {
			s.drawGroupConfiguration(s.namespace, service.name, "targetReference: {name: "+service.name+s.maybe(30, ", kind: Service")+"}, ", identifiers)
			s.wishes = append(s.wishes, awsWish{service.name, "gateway.k8s.aws." + controller + "/resource="})
		}
	}
	class := "controllerName: gateway.k8s.aws/" + controller
	if s.chance(50) {
		class += ", parametersRef: {namespace: " + s.shared + ", " + s.drawBalancerConfiguration(s.shared, s.name+"-class", identifiers) + "}"
	}
	s.settings = append(s.settings, awsObject(awsGatewayAPI, "GatewayClass", "", s.name, nil, class))

	// Each route has a listener of its own, since an NLB's listener takes only one.
	listeners, parents := "", make([]string, len(routes))
	for i, route := range routes {
		protocol := map[string]string{
			"HTTPRoute": "HTTP", "TCPRoute": "TCP", "UDPRoute": "UDP",
			"GRPCRoute": "HTTPS, hostname: " + awsCertified + ", tls: {options: {example.com/unused: x}}", "TLSRoute": "TLS, hostname: " + awsCertified + ", tls: {mode: Passthrough}",
		}[route.kind]
		listeners += fmt.Sprintf("{name: l%d, port: %d, protocol: %s, allowedRoutes: {namespaces: {from: %s}}}, ", i, 8000+i, protocol, s.oneOf("All", "All", "All", "All", "All", "Same"))
	}
	var gateways []string
	for g := range 1 + s.IntN(5)/4 {
		name, namespace := fmt.Sprintf("%s-gateway%d", s.name, g), s.oneOf(s.namespace, s.shared)
		spec, parent := "gatewayClassName: "+s.name+", listeners: ["+listeners+"]", "namespace: "+namespace+", name: "+name
		if s.chance(15) {
			s.entrances = append(s.entrances, awsObject(awsGatewayAPI, "ListenerSet", namespace, name, nil, "parentRef: {name: "+name+"}, listeners: ["+listeners+"]"))
			spec = fmt.Sprintf("gatewayClassName: %s, allowedListeners: {namespaces: {from: All}}, listeners: [{name: own, port: 7000, protocol: %s}]",
				s.name, map[string]string{"alb": "HTTP", "nlb": "TCP"}[controller])
			parent += ", kind: ListenerSet"
		}
		if s.chance(50) {
			spec += ", infrastructure: {parametersRef: {" + s.drawBalancerConfiguration(namespace, name, identifiers) + "}}"
		}
		gateways = append(gateways, awsObject(awsGatewayAPI, "Gateway", namespace, name, nil, spec))
		for i := range routes {
			parents[i] += fmt.Sprintf("{%s, sectionName: l%d}, ", parent, i)
		}
	}
	for i, route := range routes {
		backends := ""
		for _, service := range s.services[s.IntN(len(s.services)):] {
			backends += fmt.Sprintf("{name: %s, port: %s%s%s}, ", service.name, s.oneOf("80", "81"), s.maybe(25, ", weight: "+s.oneOf("0", "5")),
				s.maybe(map[bool]int{true: 20, false: 100}[routeNamespace == s.namespace], ", namespace: "+s.namespace))
			for g := range gateways {
				s.wishes = append(s.wishes, awsWish{service.name, fmt.Sprintf("-gateway%d:%s-%s:", g, routeNamespace, route.name)})
			}
		}
		if routeNamespace != s.namespace && s.chance(90) {
			grant := "from: [{group: gateway.networking.k8s.io, kind: " + route.kind + ", namespace: " + routeNamespace + "}], to: ["
			for _, service := range s.services {
				grant += "{group: '', kind: Service, name: " + service.name + "}, "
			}
			s.settings = append(s.settings, awsObject(awsGatewayAPI, "ReferenceGrant", s.namespace, route.name, nil, grant+"]"))
		}
		spec := "parentRefs: [" + parents[i] + "], rules: [{backendRefs: [" + backends + "]}]"
		if route.kind == "TLSRoute" {
			spec += ", hostnames: [" + awsCertified + "]"
		}
		s.entrances = append(s.entrances, awsObject(awsGatewayAPI, route.kind, routeNamespace, route.name, nil, spec))
	}
	s.entrances = append(s.entrances, gateways...)
}

// drawBalancerConfiguration returns the fields of a reference to it.
func (s *awsSetUp) drawBalancerConfiguration(namespace, name string, identifiers []string) string {
	spec := s.maybe(50, "mergingMode: "+s.oneOf("prefer-gateway", "prefer-gateway", "prefer-gateway-class")+", ")
	if s.chance(85) {
		s.drawGroupConfiguration(namespace, name, "", identifiers)
		spec += "defaultTargetGroupConfiguration: {name: " + name + "}"
	}
	s.settings = append(s.settings, awsObject("gateway.k8s.aws/"+s.oneOf("v1", "v1beta1"), "LoadBalancerConfiguration", namespace, name, nil, spec))
	return "group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: " + name
}

func (s *awsSetUp) drawGroupConfiguration(namespace, name, target string, identifiers []string) {
	properties := func() string {
		delay := func(percent int) string { return s.maybe(percent, "{key: "+awsDelayKey+", value: '"+s.delay()+"'}, ") }
		return "{" + s.maybe(55, "targetType: "+s.oneOf("ip", "ip", "ip", "ip", "instance")+", ") +
			"targetGroupAttributes: [" + delay(65) + s.maybe(30, "{key: stickiness.enabled, value: 'false'}, ") + delay(8) + "]}"
	}
	entries := ""
	for range s.IntN(4) {
		entries += "{routeIdentifier: {" + s.oneOf(identifiers...) + "}, targetGroupProps: " + properties() + "}, "
	}
	s.settings = append(s.settings, awsObject("gateway.k8s.aws/"+s.oneOf("v1", "v1beta1"), "TargetGroupConfiguration", namespace, name, nil,
		target+s.maybe(85, "defaultConfiguration: "+properties()+", ")+"routeConfigurations: ["+entries+"]"))
}
