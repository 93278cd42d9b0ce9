package routes_test

import (
	"fmt"
	"slices"
	"testing"

	"graceguard.io/graceguard/internal/gather/routes"
)

const gatewayAPI = "gateway.networking.k8s.io/v1"

func routeTo(kind, parent, backend string) string {
	return object(gatewayAPI, kind, "web", "", "parentRefs: ["+parent+"], rules: [{backendRefs: ["+backend+"]}, {backendRefs: ["+backend+"]}]")
}

func gateway(class, spec string) string {
	return object(gatewayAPI, "Gateway", "edge", "", "gatewayClassName: "+class+", "+spec)
}

func gatewayClass(controller, spec string) string {
	return object(gatewayAPI, "GatewayClass", "public", "", "controllerName: "+controller+", "+spec)
}

func attributes(delay string) string {
	return "targetGroupAttributes: [{key: stickiness.enabled, value: 'true'}, {key: deregistration_delay.timeout_seconds, value: " + delay + "}]"
}

func groupConfiguration(name, spec string) string {
	return object("gateway.k8s.aws/v1beta1", "TargetGroupConfiguration", name, "", spec)
}

func TestAWSGateway(t *testing.T) {
	own := func(defaults, byRoute string) string {
		return groupConfiguration("own", "targetReference: {name: api}, defaultConfiguration: {"+defaults+"}, routeConfigurations: ["+byRoute+"]")
	}
	entry := func(identifier, delay string) string {
		return "{routeIdentifier: {" + identifier + "}, targetGroupProps: {" + attributes(delay) + "}}, "
	}
	parameters := func(name string) string {
		return "parametersRef: {group: gateway.k8s.aws, kind: LoadBalancerConfiguration, namespace: shop, name: " + name + "}"
	}
	plain, route := service("", ""), routeTo("HTTPRoute", "{name: edge}", "{name: api, port: 80, weight: 0}")
	behind := func(controller string, more ...string) []string {
		return append(more, plain, route, gateway("public", ""), gatewayClass(controller, ""))
	}
	const alb = "gateway.k8s.aws/alb"
	withDefaults := func(mergingMode string, more ...string) []string {
		return append(more, service("", "type: NodePort"), route,
			gateway("public", "infrastructure: {"+parameters("of-gateway")+"}"), gatewayClass(alb, parameters("of-class")),
			object("gateway.k8s.aws/v1", "LoadBalancerConfiguration", "of-gateway", "", "defaultTargetGroupConfiguration: {name: gateway}"),
			object("gateway.k8s.aws/v1", "LoadBalancerConfiguration", "of-class", "", "defaultTargetGroupConfiguration: {name: class}, "+mergingMode),
			groupConfiguration("gateway", "defaultConfiguration: {targetType: ip, "+attributes("'10'")+"}"),
			groupConfiguration("class", "defaultConfiguration: {"+attributes("'20'")+"}"))
	}
	withEntries := func(mergingMode string) []string {
		objects := withDefaults(mergingMode)
		return append(objects[:len(objects)-2], groupConfiguration("class", "defaultConfiguration: {targetType: ip}"),
			groupConfiguration("gateway", "defaultConfiguration: {"+attributes("'60'")+"}, routeConfigurations: ["+entry("kind: HTTPRoute", "'10'")+"]"))
	}
	through := func(nlbRoute string) []string {
		objects := withDefaults("")
		objects[1], objects[3] = nlbRoute, gatewayClass("gateway.k8s.aws/nlb", parameters("of-class"))
		return objects
	}
	stated := own(attributes("'30'"), "")
	byRoute := own(attributes("'30'"), entry("kind: HTTPRoute", "'40'")+entry("kind: HTTPRoute, namespace: shop", "'50'")+entry("kind: HTTPRoute, namespace: shop, name: other", "'60'"))
	run(t, []routeCase{
		{"stated", "ALB TargetGroupConfiguration/own 30 pods", behind(alb, stated)},
		{"unquoted", "ALB TargetGroupConfiguration/own 30 pods", behind(alb, own(attributes("30"), ""))},
		{"malformed", "ALB TargetGroupConfiguration/own malformed pods", behind(alb, own(attributes("30s"), ""))},
		{"nodes", "ALB TargetGroupConfiguration/own nodes", behind(alb, own("targetType: instance, "+attributes("'30'"), ""))},
		{"nothing stated", "ALB HTTPRoute/web default 300 pods", behind(alb)},
		{"no delay stated", "ALB TargetGroupConfiguration/own default 300 pods", behind(alb, own("targetType: ip", ""))},
		{"the most exact entry", "ALB TargetGroupConfiguration/own 50 pods", behind(alb, byRoute)},
		{"the first of two entries", "ALB TargetGroupConfiguration/own 40 pods", behind(alb, own("", entry("kind: HTTPRoute", "'40'")+entry("kind: HTTPRoute", "'20'")))},
		{"TCPRoute", "NLB TargetGroupConfiguration/class 20 pods", through(routeTo("TCPRoute", "{name: edge}", "{name: api}"))},
		{"UDPRoute", "NLB TargetGroupConfiguration/class 20 pods", through(routeTo("UDPRoute", "{name: edge}", "{name: api}"))},
		{"TLSRoute with no Gateway", "NLB TargetGroupConfiguration/own 30 pods", []string{plain, routeTo("TLSRoute", "{name: edge}", "{name: api}"), stated}},
		{"the controller's default type", "ALB HTTPRoute/web nodes", []string{
			service("", "type: NodePort"), route, gateway("public", ""), gatewayClass(alb, ""),
			withMeta("labels: {gateway.k8s.aws.alb/stack-namespace: shop, gateway.k8s.aws.alb/stack-name: edge}",
				object("elbv2.k8s.aws/v1beta1", "TargetGroupBinding", "made", "", "serviceRef: {name: api}, targetType: instance")),
		}},
		{"another controller", "", behind("gateway.envoyproxy.io/gatewayclass-controller", stated)},
		{"class before Gateway", "ALB TargetGroupConfiguration/class 20 pods", withDefaults("", own("", ""))},
		{"prefer-gateway", "ALB TargetGroupConfiguration/gateway 10 pods", withDefaults("mergingMode: prefer-gateway")},
		{"only the preferred default's entries count", "ALB TargetGroupConfiguration/gateway 60 pods", withEntries("")},
		{"the preferred default's entries", "ALB TargetGroupConfiguration/gateway 10 pods", withEntries("mergingMode: prefer-gateway")},
		{"through a ListenerSet", "ALB TargetGroupConfiguration/class 20 pods", append(
			slices.DeleteFunc(withDefaults(""), func(document string) bool { return document == route }),
			routeTo("HTTPRoute", "{kind: ListenerSet, name: team}", "{name: api}"), object(gatewayAPI, "ListenerSet", "team", "", "parentRef: {name: edge}"),
		)},
		{"a missing ListenerSet", "ALB TargetGroupConfiguration/own 30 pods", []string{plain, routeTo("HTTPRoute", "{kind: ListenerSet, name: team}", "{name: api}"), stated}},
		{"Service before both", "ALB TargetGroupConfiguration/own 30 pods", withDefaults("", stated)},
		{"missing defaults prove no 300", "ALB HTTPRoute/web pods", []string{plain, route, gateway("public", ""), gatewayClass(alb, parameters("absent"))}},
		{"a missing Gateway proves no 300", "ALB TargetGroupConfiguration/own pods", []string{plain, route, own("targetType: ip", "")}},
		{"GRPCRoute", "ALB TargetGroupConfiguration/own 30 pods", []string{plain, routeTo("GRPCRoute", "{name: edge}", "{name: api}"), byRoute}},
		{"no route", "AWS target group TargetGroupConfiguration/own 30 pods; AWS target group TargetGroupConfiguration/own 40 pods", []string{
			plain, own(attributes("'30'"), entry("kind: TCPRoute", "'40'")),
		}},
	})
}

func TestGKEGateway(t *testing.T) {
	backendPolicy := func(kind, timeout string) string {
		return object("networking.gke.io/v1", "GCPBackendPolicy", "p", "",
			fmt.Sprintf("targetRef: {group: '', kind: %s, name: api}, default: {connectionDraining: {drainingTimeoutSec: %s}}", kind, timeout))
	}
	plain, route := service("", ""), routeTo("HTTPRoute", "{name: edge}", "{name: api}")
	run(t, []routeCase{
		{"stated", "GKE load balancer GCPBackendPolicy/p 45 pods", []string{
			plain, route, gateway("public", ""), gatewayClass("networking.gke.io/gateway", ""), backendPolicy("Service", "45"),
		}},
		{"no route", "GKE load balancer GCPBackendPolicy/p 45 pods", []string{plain, backendPolicy("Service", "45")}},
		{"no Gateway", "GKE load balancer GCPBackendPolicy/p malformed pods", []string{plain, route, backendPolicy("Service", "45s")}},
		{"no policy", "GKE load balancer Service/api pods", []string{plain, route, gateway("gke-l7-rilb", "")}},
		{"another kind's policy", "", []string{plain, backendPolicy("ServiceImport", "45")}},
	})
}

func TestWhichRoutesReachAService(t *testing.T) {
	const fromInfra = "{apiVersion: " + gatewayAPI + ", kind: HTTPRoute, metadata: {namespace: infra, name: web}, spec: {parentRefs: [{name: edge, namespace: shop}], rules: [{backendRefs: [%s]}]}}"
	for route, reaches := range map[string]bool{
		routeTo("HTTPRoute", "{name: edge, sectionName: a}, {name: edge, sectionName: b}", "{group: '', kind: Service, name: api}"): true,
		routeTo("HTTPRoute", "{name: edge}", "{group: multicluster.x-k8s.io, kind: ServiceImport, name: api}"):                      false,
		routeTo("HTTPRoute", "{group: '', kind: Service, name: edge}", "{name: api}"):                                               false,
		fmt.Sprintf(fromInfra, "{name: api, namespace: shop}"):                                                                      true,
		fmt.Sprintf(fromInfra, "{name: api}"):                                                                                       false,
	} {
		index := routes.NewIndex()
		for _, document := range []string{service("", ""), route, gateway("istio", ""), object("networking.istio.io/v1", "Gateway", "edge", "", "")} {
			set(t, index, parse(t, document))
		}
		if classes := index.Routes("shop", map[string]string{"app": "api"}, nil)[0].GatewayClasses; slices.Equal(classes, []string{"istio"}) != reaches {
			t.Errorf("got the classes %v through %s", classes, route)
		}
	}
}
