package restart

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"graceguard.io/graceguard/policy"
)

func set(text string) labels.Set {
	parsed, _ := labels.ConvertSelectorToLabelsMap(text)
	return parsed
}

func service(selector string) corev1.Service {
	return corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: corev1.ServiceSpec{Selector: set(selector)}}
}

func TestWhichLabelsTakeAPodOutOfItsServices(t *testing.T) {
	const (
		builtIn = "apiVersion: networking.k8s.io/v1, kind: NetworkPolicy"
		cilium  = "apiVersion: cilium.io/v2, kind: CiliumNetworkPolicy"
		calico  = "apiVersion: crd.projectcalico.org/v1, kind: GlobalNetworkPolicy"
		istio   = "apiVersion: security.istio.io/v1, kind: AuthorizationPolicy"
		api     = "{matchLabels: {app: api}}"
	)
	for name, c := range map[string]struct{ selectors, kind, namespace, spec, want string }{
		"one for each Service":  {"app=api,tier=web app=api team=a team=b", builtIn, "shop", "{}", "drop [app team], unchecked []"},
		"a policy spares one":   {"app=api,tier=web", builtIn, "shop", "{podSelector: " + api + "}", "drop [tier], unchecked []"},
		"none can be spared":    {"app=api", builtIn, "shop", "{podSelector: " + api + "}", "NetworkPolicy shop/guard depends on"},
		"the pod as a client":   {"app=api", builtIn, "shop", "{ingress: [{from: [{ipBlock: {}}, {podSelector: " + api + "}]}]}", "shop/guard depends on"},
		"in another namespace":  {"app=api", builtIn, "data", "{ingress: [{from: [{namespaceSelector: {}, podSelector: " + api + "}]}]}", "data/guard depends on"},
		"another's namespace":   {"app=api", builtIn, "data", "{egress: [{to: [{namespaceSelector: {matchLabels: {team: b}}, podSelector: " + api + "}]}]}", "drop [app], unchecked []"},
		"another's own pods":    {"app=api", builtIn, "data", "{podSelector: " + api + "}", "drop [app], unchecked []"},
		"the ReplicaSet's hash": {"app=api", builtIn, "shop", "{podSelector: {matchLabels: {pod-template-hash: 5d8f}}}", "selects on pod-template-hash"},
		"Cilium":                {"app=api", cilium, "shop", "{endpointSelector: {matchLabels: {'k8s:app': api}}}", "CiliumNetworkPolicy shop/guard depends on"},
		"Cilium, another app":   {"app=api", cilium, "shop", "{endpointSelector: {matchLabels: {app: api-docs}}}", "drop [app], unchecked []"},
		"Calico":                {"app=api", calico, "", `{selector: "x=='y'&&app=='api'"}`, "GlobalNetworkPolicy guard depends on"},
		"Calico, any value":     {"app=api", calico, "", "{selector: has(app)}", "unchecked [the GlobalNetworkPolicy guard may need the label app"},
		"Istio spares one":      {"app=api,tier=web", istio, "shop", "{selector: " + api + "}", "drop [tier], unchecked []"},
		"Istio's root":          {"app=api", istio, "istio-system", "{selector: " + api + "}", "unchecked [the AuthorizationPolicy istio-system/guard may need"},
	} {
		n := network{namespace: "shop", namespaceLabels: set("team=a")}
		for selector := range strings.FieldsSeq(c.selectors) {
			n.services = append(n.services, service(selector))
		}
		var object unstructured.Unstructured
		if err := yaml.Unmarshal(fmt.Appendf(nil, "{%s, metadata: {name: guard, namespace: %q}, spec: %s}", c.kind, c.namespace, c.spec), &object); err != nil {
			t.Fatal(name, err)
		}
		if err := n.addPolicy(&object); err != nil {
			t.Fatal(name, err)
		}
		drop, unchecked, err := n.labelsToDrop(set("app=api,tier=web,team=a,pod-template-hash=5d8f"))
		if got := fmt.Sprintf("drop %v, unchecked %v, %v", drop, unchecked, err); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestWhichServicesWouldLoseTraffic(t *testing.T) {
	local := service("app=api")
	local.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
	nodeLocal := service("app=api")
	nodeLocal.Spec.InternalTrafficPolicy = new(corev1.ServiceInternalTrafficPolicyLocal)
	toPods := []policy.Route{{Balancer: policy.NLB, Targets: policy.PodTargets, Field: policy.Field{Kind: "Service", Name: "web"}}}
	for _, c := range []struct {
		service corev1.Service
		routes  []policy.Route
		want    string
	}{
		{service("app=api"), nil, "<nil>"},
		{service("app=api,pod-template-hash=5d8f"), nil, "selects on pod-template-hash"},
		{service("role=leader"), nil, "but not its replacement"},
		{local, nil, "externalTrafficPolicy: Local"},
		{local, toPods, "<nil>"},
		{nodeLocal, toPods, "internalTrafficPolicy: Local"},
	} {
		successor := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: set("app=api")}}
		if got := fmt.Sprint(refuseService(&c.service, successor, c.routes)); !strings.Contains(got, c.want) {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestWhichLoadBalancersNeedAReadinessGate(t *testing.T) {
	for _, c := range []struct {
		route          policy.Route
		gate           corev1.PodConditionType
		bindingsUnread bool
		want           string
	}{
		{policy.Route{Balancer: policy.ALB, Targets: policy.PodTargets}, "example.com/warm", false, "[] a new pod has no readiness gate"},
		{policy.Route{Balancer: policy.ALB, Targets: policy.PodTargets}, "target-health.elbv2.k8s.aws/api", true, "[] <nil>"},
		{policy.Route{Balancer: policy.ALB, Targets: policy.PodTargets, Bindings: []string{"web"}}, "target-health.elbv2.k8s.aws/api", false, "[] a new pod has no readiness gate"},
		{policy.Route{Balancer: policy.ALB, Targets: policy.NodeTargets}, "", false, "[] <nil>"},
		{policy.Route{Balancer: policy.ALB}, "", false, "[no readiness gate shows"},
		{policy.Route{Balancer: policy.GKE, Targets: policy.PodTargets}, "cloud.google.com/load-balancer-neg-ready", false, "[] <nil>"},
		{policy.Route{Balancer: policy.AppGateway, Targets: policy.PodTargets}, "", false, "[no readiness gate shows"},
		{policy.Route{}, "", true, "[a new pod has no readiness gate, and you cannot read"},
	} {
		successor := &corev1.Pod{}
		if c.gate != "" {
			successor.Spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: c.gate}}
		}
		if got := fmt.Sprintln(checkGates(successor, []policy.Route{c.route}, c.bindingsUnread)); !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
