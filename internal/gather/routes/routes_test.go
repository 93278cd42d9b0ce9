package routes_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"

	lb "graceguard.io/graceguard/internal/gather/routes"
	"graceguard.io/graceguard/policy"
)

const (
	albPrefix     = "alb.ingress.kubernetes.io/"
	albAttributes = "alb.ingress.kubernetes.io/target-group-attributes"
	albType       = "alb.ingress.kubernetes.io/target-type"
	nlb           = "service.beta.kubernetes.io/aws-load-balancer-"
	delayIs       = "deregistration_delay.timeout_seconds="
	draining      = "appgw.ingress.kubernetes.io/connection-draining"
)

func object(apiVersion, kind, name, annotations, spec string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {namespace: shop, name: %s, annotations: {%s}}\nspec: {%s}", apiVersion, kind, name, annotations, spec)
}

func withMeta(fields, document string) string {
	return strings.Replace(document, "metadata: {", "metadata: {"+fields+", ", 1)
}

func service(annotations, spec string) string {
	return object("v1", "Service", "api", annotations, "selector: {app: api}, ports: [{name: web, port: 80}, {name: tls, port: 443}], "+spec)
}

func ingressTo(name, annotations, spec, backend string) string {
	path := "{backend: {service: " + backend + "}}"
	return object("networking.k8s.io/v1", "Ingress", name, annotations, "rules: [{}, {http: {paths: ["+path+", "+path+"]}}], "+spec)
}

func ingress(annotations, spec string) string {
	return ingressTo("in", annotations, spec, "{name: api, port: {number: 80}}")
}

func class(name, annotations, spec string) string {
	return object("networking.k8s.io/v1", "IngressClass", name, annotations, spec)
}

func backendConfig(name string, seconds int) string {
	return object("cloud.google.com/v1", "BackendConfig", name, "", fmt.Sprintf("timeoutSec: 99, connectionDraining: {drainingTimeoutSec: %d}", seconds))
}

func parse(t testing.TB, document string) *unstructured.Unstructured {
	t.Helper()
	var parsed unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(document), &parsed); err != nil {
		t.Fatal(err)
	}
	return &parsed
}

// asWatched gives an object as an informer does: typed if it is built in, and trimmed.
func asWatched(t *testing.T, generic *unstructured.Unstructured) runtime.Object {
	t.Helper()
	watched, err := scheme.Scheme.New(generic.GroupVersionKind())
	if err != nil {
		watched = generic.DeepCopy()
	} else if err := runtime.DefaultUnstructuredConverter.FromUnstructured(generic.Object, watched); err != nil {
		t.Fatal(err)
	} else {
		watched.GetObjectKind().SetGroupVersionKind(metav1.SchemeGroupVersion.WithKind(""))
	}
	lb.Trim(watched)
	return watched
}

// brief describes the routes other than ordinary Services.
func brief(routes []policy.Route) string {
	var lines []string
	for _, route := range routes {
		line := fmt.Sprintf("%s %s/%s", route.Balancer, route.Field.Kind, route.Field.Name)
		switch {
		case route.PublishesNotReady:
			line = "not-ready" + line
		case route.NodeCheck > 0:
			line = fmt.Sprint("local ", route.NodeCheck, line)
		case route.Balancer == "":
			continue
		case route.Malformed != "":
			line += " malformed"
		case route.Delay != nil:
			line += fmt.Sprint(" ", route.Delay.Seconds())
		}
		if route.DefaultDelay > 0 {
			line += fmt.Sprint(" default ", route.DefaultDelay.Seconds())
		}
		lines = append(lines, strings.TrimSpace(line+" "+string(route.Targets)))
	}
	return strings.Join(lines, "; ")
}

func TestRoutes(t *testing.T) {
	const (
		alb30      = albAttributes + ": " + delayIs + "30"
		ip30       = alb30 + ", " + albType + ": ip"
		nodePort   = "type: NodePort"
		local      = ", externalTrafficPolicy: Local"
		balanced   = "type: LoadBalancer"
		nlbIP      = nlb + "type: external, " + nlb + "nlb-target-type: ip"
		nlb30      = nlb + "target-group-attributes: " + delayIs + "30"
		albClass   = "controller: ingress.k8s.aws/alb"
		byAction   = "{name: split, port: {name: use-annotation}}"
		action     = ", alb.ingress.kubernetes.io/actions.split: "
		configs    = `cloud.google.com/backend-config: '{"default": "all", "ports": {"tls": "named", "443": "numbered"}}'`
		appGateway = "ingressClassName: azure-application-gateway"
	)
	plain := service("", "")
	binding := object("elbv2.k8s.aws/v1beta1", "TargetGroupBinding", "b", "", "serviceRef: {name: api, port: 80}, targetType: ip")
	autoBinding := strings.Replace(binding, "elbv2.k8s.aws/v1beta1", "eks.amazonaws.com/v1", 1)
	made := func(name, stack, targetType string) string {
		return withMeta("labels: {"+stack+"}", object("elbv2.k8s.aws/v1beta1", "TargetGroupBinding", name, "", "serviceRef: {name: api}, targetType: "+targetType))
	}
	stackOf := func(domain, name string) string {
		return domain + "/stack-namespace: shop, " + domain + "/stack-name: " + name
	}
	forwarding := func(listener, port, spec string) string {
		return object("v1", "Service", "front", nlbIP+", "+nlb30+", "+nlb+"target-group-attributes.443: "+delayIs+"90, service.beta.kubernetes.io/actions."+listener+
			`: '{"type": "forward", "forwardConfig": {"targetGroups": [{"serviceName": "api", "servicePort": `+port+`}]}}'`, "ports: [{port: 80}], "+spec)
	}
	gke := func(port string) []string {
		return []string{
			service(configs, ""), ingressTo("in", "", "", "{name: api, port: {"+port+"}}"),
			backendConfig("all", 10), backendConfig("named", 20), backendConfig("numbered", 30),
		}
	}
	run(t, []routeCase{
		{"ALB", "ALB Ingress/in 30 pods", []string{service("", nodePort), ingress(ip30, "")}},
		{"default", "ALB Ingress/in default 300 pods", []string{plain, ingress("", "ingressClassName: alb")}},
		{"instance", "ALB Ingress/in nodes", []string{service("", nodePort), ingress(alb30+", "+albType+": instance", "")}},
		{"type left to the flag", "ALB Ingress/in 30", []string{service("", nodePort), ingress(alb30, "")}},
		{"a bad delay is not the default", "ALB Ingress/in malformed pods", []string{plain, ingress(alb30+"s, "+albType+": ip", "")}},
		{"bad type", "ALB Ingress/in malformed", []string{plain, ingress(alb30+", "+albType+": IP", "")}},
		{"Service overrides", "ALB Service/api 45 pods", []string{service(albAttributes+": "+delayIs+"45", ""), ingress(ip30, "")}},
		{"Service hides", "ALB Service/api default 300 pods", []string{service(albAttributes+": a=b", ""), ingress(ip30, "")}},
		{"Service's type", "ALB Ingress/in nodes", []string{service(albType+": instance", nodePort), ingress(ip30, "")}},
		{"Service alone", "ALB Service/api 30 pods", []string{service(alb30, "")}},
		{"two Ingresses", "ALB Ingress/a default 300 pods; ALB Ingress/in 30 pods", []string{
			plain, ingress(ip30, ""), ingressTo("a", albType+": ip", "", "{name: api, port: {name: web}}"),
		}},
		{"class parameters", "ALB Ingress/in 30 pods", []string{
			service(albType+": instance", nodePort), ingress(alb30, "ingressClassName: edge"),
			class("edge", "", albClass+", parameters: {kind: IngressClassParams, name: p}"),
			object("elbv2.k8s.aws/v1beta1", "IngressClassParams", "p", "", "targetType: ip"),
		}},
		{"the class annotation loads no parameters", "ALB Ingress/in 30 pods", []string{
			plain, ingress(ip30+", kubernetes.io/ingress.class: alb", ""),
			class("alb", "", albClass+", parameters: {kind: IngressClassParams, name: p}"),
			object("elbv2.k8s.aws/v1beta1", "IngressClassParams", "p", "", "targetType: instance"),
		}},
		{"default class in Auto Mode", "ALB Ingress/in default 300 pods", []string{
			service("", nodePort), ingress("", ""),
			class("auto", `ingressclass.kubernetes.io/is-default-class: "true"`, "controller: eks.amazonaws.com/alb"),
		}},
		{"another controller", "", []string{plain, ingress(ip30, "ingressClassName: edge"), class("edge", "", "controller: k8s.io/ingress-nginx")}},
		{"left-over annotations", "", []string{plain, ingress(ip30+", kubernetes.io/ingress.class: nginx", "")}},
		{"action", "ALB Ingress/in 30 pods", []string{plain, ingressTo("in",
			ip30+action+`'{"Type":"forward","ForwardConfig":{"TargetGroups":[{"targetGroupARN":"x"},{"ServiceName":"api","ServicePort":80}]}}'`, "", byAction)}},
		{"redirect action", "", []string{plain, ingressTo("in", ip30+action+`'{"type":"redirect"}'`, "", byAction)}},
		{"a forward that is left over", "", []string{plain, ingressTo("in",
			ip30+action+`'{"type":"fixed-response","forwardConfig":{"targetGroups":[{"serviceName":"api"}]}}'`, "", byAction)}},
		{"broken action", "ALB Ingress/in malformed pods", []string{
			plain, ingressTo("in", ip30+", alb.ingress.kubernetes.io/actions.api: '{'", "", "{name: api, port: {name: use-annotation}}"),
		}},
		{"Rollout's unwritten action", "ALB Ingress/in 30 pods", []string{
			object("v1", "Service", "ping", "", "selector: {app: api, rollouts-pod-template-hash: old}"), ingressTo("in", ip30, "", byAction),
			object("argoproj.io/v1alpha1", "Rollout", "api", "", "strategy: {canary: {pingPong: {pingService: ping}, trafficRouting: {alb: {ingress: in}}}}"),
		}},

		{"NLB", "NLB Service/api 30 pods", []string{service(nlbIP+", "+nlb30, balanced)}},
		{"NLB port", "NLB Service/api 30 pods; NLB Service/api 90 pods", []string{
			service(nlbIP+", "+nlb30+", "+nlb+"target-group-attributes.443: "+delayIs+"90, "+nlb+"target-group-attributes.80: a=b", balanced),
		}},
		{"NLB empty port value", "NLB Service/api 30 pods", []string{service(nlbIP+", "+nlb30+", "+nlb+"target-group-attributes.80: "+delayIs, balanced)}},
		{"NLB action", "NLB Service/front 30 pods", []string{plain, forwarding("TCP-80", "80", "selector: {app: front}")}},
		{"NLB action goes by the backend's port", "NLB Service/front 90 pods", []string{plain, forwarding("TCP-80", `"tls"`, "")}},
		{"NLB action with no listener", "", []string{plain, forwarding("TCP-81", "80", "")}},
		{"NLB takes any other word for instance", "NLB Service/api malformed nodes", []string{
			withMeta("uid: a1", service(nlb30+", "+nlb+"nlb-target-type: IP", balanced+", loadBalancerClass: service.k8s.aws/nlb")),
		}},
		{"nlb-ip", "NLB Service/api default 300 pods", []string{service(nlb+"type: nlb-ip", balanced)}},
		{"NLB instance", "NLB Service/api nodes", []string{service(nlb30+", "+nlb+"nlb-target-type: instance", balanced)}},
		{"NLB in Auto Mode", "NLB Service/api default 300 pods", []string{service("", balanced+", loadBalancerClass: eks.amazonaws.com/nlb")}},
		{"in-tree NLB", "", []string{service(nlb+"type: nlb, "+nlb+"target-group-attributes: preserve_client_ip.enabled=true", balanced)}},
		{"a delay proves the newer controller", "NLB Service/api 30", []string{service(nlb+"type: nlb, "+nlb30, balanced)}},
		{"not applied yet", "NLB Service/api default 300 pods", []string{service(nlb+"type: nlb, "+nlb+"nlb-target-type: ip", balanced)}},
		{"stored without a class", "", []string{withMeta("uid: a1", service(nlb+"type: nlb, "+nlb+"nlb-target-type: ip", balanced))}},

		{"Local", "local 20s Service/api", []string{service("", balanced+local)}},
		{"Local, own health check", "local 15s Service/api", []string{service(nlb+`healthcheck-interval: "5", `+nlb+`healthcheck-unhealthy-threshold: "3"`, balanced+local)}},
		{"Local, pods as targets", "NLB Service/api 30 pods", []string{service(nlbIP+", "+nlb30, balanced+local)}},
		{"Local, no load balancer", "", []string{service("", nodePort+local)}},
		{"Local behind an ALB", "local 20s Service/api; ALB Ingress/in nodes", []string{service("", nodePort+local), ingress(albType+": instance", "")}},

		{"binding", "AWS target group TargetGroupBinding/b default 300 pods", []string{service("", nodePort), binding}},
		{"the controller's own binding", "ALB Ingress/in 30 pods", []string{plain, ingress(ip30, ""), withMeta("labels: {ingress.k8s.aws/stack-name: in}", binding)}},
		{"the controller's default is instance", "ALB Ingress/in nodes", []string{
			service("", nodePort), ingress(alb30, ""), made("a", stackOf("ingress.k8s.aws", "in"), "instance"), made("b", stackOf("ingress.k8s.aws", "other"), "ip"),
		}},
		{"the controller's default is ip", "NLB Service/api default 300 pods", []string{
			service("", balanced+local+", loadBalancerClass: service.k8s.aws/nlb"), made("a", stackOf("service.k8s.aws", "api"), "ip"),
		}},
		{"the default is the type that the group does not state", "ALB Ingress/a 30 pods; ALB Ingress/in nodes", []string{
			service("", nodePort), ingress(alb30+", "+albPrefix+"group.name: g", ""), ingressTo("a", ip30+", "+albPrefix+"group.name: g", "", "{name: api, port: {name: web}}"),
			made("a", "ingress.k8s.aws/stack: g", "ip"), made("b", "ingress.k8s.aws/stack: g", "instance"),
		}},
		{"another's binding does not show the default", "ALB Ingress/a nodes; ALB Ingress/in 30", []string{
			service("", nodePort), ingress(alb30+", "+albPrefix+"group.name: g", ""), made("a", "ingress.k8s.aws/stack: g", "instance"),
			ingressTo("a", albType+": instance, "+albPrefix+"group.name: g", "", "{name: api, port: {name: web}}"),
		}},
		{"both controllers' bindings", "AWS target group TargetGroupBinding/b default 300 pods; AWS target group TargetGroupBinding/b default 300 pods", []string{plain, binding, autoBinding}},
		{"Auto Mode's own binding", "", []string{plain, withMeta("labels: {service.eks.amazonaws.com/stack-name: api}", autoBinding)}},
		{"a binding hides no stated delay", "AWS target group TargetGroupBinding/b default 300 pods; ALB Service/api 30 pods", []string{service(alb30, ""), binding}},

		{"GKE default", "GKE load balancer BackendConfig/all 10 pods", gke("name: web")},
		{"GKE name before number", "GKE load balancer BackendConfig/named 20 pods", gke("number: 443")},
		{"GKE beta key, no Ingress", "GKE load balancer BackendConfig/all 0 pods", []string{
			service(`beta.cloud.google.com/backend-config: '{"ports": {"80": "all"}}'`, ""), backendConfig("all", 0),
		}},
		{"GKE without the CRD", "GKE load balancer Service/api pods", gke("name: web")[:2]},
		{"GKE bad link", "GKE load balancer Service/api malformed pods", []string{service("cloud.google.com/backend-config: all", ""), ingress("", "")}},
		{"GKE instance groups", "GKE load balancer Service/api nodes", []string{service(`cloud.google.com/neg: '{"ingress": false}'`, nodePort), ingress("", "")}},

		{"Azure", "Application Gateway Ingress/in 45 pods", []string{plain, ingress(draining+`: "true", `+draining+`-timeout: "45"`, "")}},
		{"Azure default", "Application Gateway Ingress/in default 30 pods", []string{plain, ingress(draining+`: "true"`, appGateway)}},
		{"Azure draining off", "Application Gateway Ingress/in pods", []string{plain, ingress(draining+`-timeout: "45"`, appGateway)}},

		{"not ready", "not-ready Service/api", []string{service("", "publishNotReadyAddresses: true")}},
		{"peers", "", []string{service("", "publishNotReadyAddresses: true, clusterIP: None")}},
	})
}

type routeCase struct {
	name, want string
	objects    []string
}

func run(t *testing.T, tests []routeCase) {
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			api := map[string]string{"app": "api", "tier": "web"}
			fromFiles, watched := lb.NewIndex(), lb.NewIndex()
			for i, document := range test.objects {
				set(t, fromFiles, parse(t, document))
				for range 2 {
					set(t, watched, asWatched(t, parse(t, test.objects[len(test.objects)-1-i])))
				}
			}
			routes := fromFiles.Routes("shop", api, nil)
			if got := brief(routes); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			if !slices.ContainsFunc(routes, func(r policy.Route) bool { return r.Balancer == "" }) {
				t.Error("the Service itself is no route")
			}
			if diff := cmp.Diff(routes, watched.Routes("shop", api, nil)); diff != "" {
				t.Errorf("trimmed objects, set twice and in reverse, give other routes:\n%s", diff)
			}
			if other := fromFiles.Routes("other", api, nil); len(other) > 0 {
				t.Errorf("another namespace has routes: %v", other)
			}
			for _, document := range test.objects {
				watched.Delete(asWatched(t, parse(t, document)))
			}
			if diff := cmp.Diff(lb.NewIndex(), watched, everyField, cmpopts.IgnoreTypes(sync.Map{})); diff != "" {
				t.Errorf("deleted objects leave something behind:\n%s", diff)
			}
		})
	}
}

func TestWhatARouteKnowsOfItsReadinessGates(t *testing.T) {
	binding := object("elbv2.k8s.aws/v1beta1", "TargetGroupBinding", "own", "", "serviceRef: {name: api}, targetType: ip")
	index := lb.NewIndex()
	for _, document := range []string{
		service("", ""), ingress(albType+": ip", ""), binding,
		withMeta("labels: {ingress.k8s.aws/stack-namespace: shop, ingress.k8s.aws/stack-name: in}", strings.Replace(binding, "own", "made", 1)),
		`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: aws},
		  webhooks: [{name: mservice.elbv2.k8s.aws}, {name: mpod.elbv2.k8s.aws, objectSelector: {matchLabels: {gated: "yes"}}}]}`,
	} {
		sent := parse(t, document)
		lb.Trim(sent)
		set(t, index, sent)
	}
	known := func() (got string) {
		for _, route := range index.Routes("shop", map[string]string{"app": "api"}, nil) {
			got += fmt.Sprint(route.Bindings, route.GateWebhooks)
		}
		return got
	}
	if got, want := known(), "[] [][made] [{ gated=yes}][own] [{ gated=yes}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	set(t, index, parse(t, strings.Replace(service("", ""), "app: api", "app: api, rollouts-pod-template-hash: old", 1)))
	if got, want := known(), "[] [][] [{ gated=yes}][] [{ gated=yes}]"; got != want {
		t.Errorf("for a Service of one revision, got %s, want %s", got, want)
	}
}
