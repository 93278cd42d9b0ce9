package routes_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"graceguard.io/graceguard/internal/gather/routes"
	"graceguard.io/graceguard/policy"
)

var everyField = cmp.Exporter(func(reflect.Type) bool { return true })

func set(t testing.TB, index *routes.Index, object runtime.Object) {
	t.Helper()
	if err := index.Set(object); err != nil {
		t.Error(err)
	}
}

func selecting(name string, selector map[string]string) *corev1.Service {
	return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}, Spec: corev1.ServiceSpec{Selector: selector}}
}

func TestSelectorsMatchAsKubernetesDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	someLabels := func() map[string]string {
		chosen := map[string]string{}
		for range random.IntN(5) {
			chosen[string(rune('a'+random.IntN(4)))] = []string{"", "x"}[random.IntN(2)]
		}
		return chosen
	}
	index, present := routes.NewIndex(), map[string]map[string]string{}
	for range 3000 {
		object := selecting(fmt.Sprint("s", random.IntN(30)), someLabels())
		if random.IntN(3) == 0 {
			index.Delete(object)
			delete(present, object.Name)
		} else {
			set(t, index, object)
			present[object.Name] = object.Spec.Selector
		}
		var got, want []string
		podLabels := someLabels()
		for name, selector := range present {
			if len(selector) > 0 && labels.SelectorFromSet(selector).Matches(labels.Set(podLabels)) {
				want = append(want, name)
			}
		}
		for _, route := range index.Routes("shop", podLabels, nil) {
			got = append(got, route.Field.Name)
		}
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Fatalf("%v: got %v, want %v", podLabels, got, want)
		}
	}
}

func TestAnUpdateNeverHidesARoute(t *testing.T) {
	index, selector := routes.NewIndex(), map[string]string{"app": "api"}
	set(t, index, selecting("api", selector))
	var writer sync.WaitGroup
	writer.Go(func() {
		for range 2000 {
			set(t, index, selecting("api", selector))
		}
	})
	defer writer.Wait()
	for range 2000 {
		if routes := index.Routes("shop", selector, nil); len(routes) != 1 {
			t.Fatalf("got %v", routes)
		}
	}
}

func TestTheServiceRouteNamesPortsAndClasses(t *testing.T) {
	index, api := routes.NewIndex(), map[string]string{"app": "api"}
	for _, document := range []string{
		object("v1", "Service", "api", "", "selector: {app: api}, ports: [{name: web, port: 80}, {name: stats, port: 81, targetPort: metrics}]"),
		ingressTo("a", "", "ingressClassName: nginx", "{name: api, port: {number: 80}}"),
		ingressTo("b", "", "ingressClassName: nginx", "{name: api, port: {number: 81}}"),
		ingressTo("c", "", "", "{name: api, port: {number: 80}}"),
		class("edge", `ingressclass.kubernetes.io/is-default-class: "true"`, "controller: example.com/edge"),
	} {
		set(t, index, parse(t, document))
		index.Routes("shop", api, nil) // An answer that is remembered must not outlive the next change.
	}
	want := []policy.Route{{
		Field:          policy.Field{Kind: "Service", Name: "api"},
		Ports:          []policy.ServicePort{{Name: "web", Target: intstr.FromInt32(80)}, {Name: "stats", Target: intstr.FromString("metrics")}},
		IngressClasses: []string{"nginx", "edge"},
	}}
	if diff := cmp.Diff(want, index.Routes("shop", api, nil)); diff != "" {
		t.Error(diff)
	}
	if allocations := testing.AllocsPerRun(10, func() { index.Routes("shop", api, nil) }); allocations > 1 {
		t.Errorf("a look-up allocates %v times; want once, for the list of Services", allocations)
	}
}

func TestMisplacedAnnotationsAreFoundAlongTheRoute(t *testing.T) {
	const ours = "graceguard.io/margin: 9s"
	index := routes.NewIndex()
	for _, document := range []string{
		service(ours, ""), ingress(ours, "ingressClassName: edge"), class("edge", ours, "controller: example.com/edge"), class("unused", ours, ""),
		object(gatewayAPI, "HTTPRoute", "web", ours, "parentRefs: [{name: edge}], rules: [{backendRefs: [{name: api}]}]"),
		object(gatewayAPI, "Gateway", "edge", ours, ""),
		object("argoproj.io/v1alpha1", "Rollout", "api", ours, "strategy: {canary: {stableService: api, trafficRouting: {alb: {ingress: in}}}}"),
	} {
		set(t, index, asWatched(t, parse(t, document)))
	}
	var kinds []string
	for _, field := range index.Routes("shop", map[string]string{"app": "api"}, nil)[0].Misplaced {
		kinds = append(kinds, field.Kind)
	}
	if diff := cmp.Diff([]string{"Service", "HTTPRoute", "Gateway", "Ingress", "IngressClass"}, kinds); diff != "" {
		t.Error(diff)
	}
}

func TestWrongTypesNameTheObject(t *testing.T) {
	err := routes.NewIndex().Set(parse(t, object("v1", "Service", "api", "", "selector: 3")))
	if err == nil || !strings.Contains(err.Error(), "Service api: spec.selector") {
		t.Errorf("got %v", err)
	}
}

func TestAttributes(t *testing.T) {
	for attributes, want := range map[string]string{
		"D=45": "45", "D=0": "0", "D = 45": "45", "D=10,D=45": "45", "D=45\n": "45", "a=b, D=45": "45",
		"slow_start.duration_seconds=60,D=45,a=b":                  "45",
		"D=45,\nstickiness.enabled=false\n":                        "45",
		`a=b\,c,D=45`:                                              "45",
		"deregistration_delay.connection_termination.enabled=true": "default 300",
		"a=b\nD=45": "malformed", "D:45": "malformed", "D=45,stickiness": "malformed",
		`D=\4\5`: "45", "": "default 300", "D=45,a=b,\n": "45",
		"D=45s": "malformed", "D=4000": "malformed", "D=-1": "malformed", "D=${X}": "malformed",
	} {
		object := selecting("api", map[string]string{"app": "api"})
		object.Annotations = map[string]string{
			nlb + "type":                    "nlb-ip",
			nlb + "target-group-attributes": strings.ReplaceAll(attributes, "D", strings.TrimSuffix(delayIs, "=")),
		}
		index := routes.NewIndex()
		set(t, index, object)
		if got := brief(index.Routes("shop", object.Spec.Selector, nil)); got != "NLB Service/api "+want+" pods" {
			t.Errorf("%q: got %s, want %s", attributes, got, want)
		}
	}
}

// Older controllers pass over such a comma, so the target group has the delay.
func TestAStrayCommaIsReportedButHidesNoDelay(t *testing.T) {
	for _, attributes := range []string{",D45", "a=b,,D45", "D45, ,a=b", "D45,", "D45 ,\n", "D45,,"} {
		object := selecting("api", map[string]string{"app": "api"})
		object.Annotations = map[string]string{nlb + "type": "nlb-ip", nlb + "target-group-attributes": strings.ReplaceAll(attributes, "D", delayIs)}
		index := routes.NewIndex()
		set(t, index, object)
		route := index.Routes("shop", object.Spec.Selector, nil)[1]
		if route.Delay == nil || *route.Delay != 45*time.Second || !strings.Contains(route.Malformed, "comma") {
			t.Errorf("%q: got the delay %v and the complaint %q", attributes, route.Delay, route.Malformed)
		}
	}
}

// FuzzAnnotations puts one text into every annotation that is parsed.
func FuzzAnnotations(f *testing.F) {
	for _, seed := range []string{delayIs + `45,a=b\,`, `{"ingress":true,"ports":{"80":"a"}}`, `{"forwardConfig":{"targetGroups":[{"serviceName":"api"}]}}`, "true", "45"} {
		f.Add(seed)
	}
	objects := []string{
		service("", "loadBalancerClass: service.k8s.aws/nlb"),
		ingressTo("alb", "", "ingressClassName: alb", "{name: api, port: {name: use-annotation}}"),
		ingressTo("gke", "", "ingressClassName: gce", "{name: api, port: {number: 80}}"),
		ingressTo("azure", "", "ingressClassName: azure-application-gateway", "{name: api, port: {number: 80}}"),
	}
	f.Fuzz(func(t *testing.T, text string) {
		annotations := map[string]string{draining: "true"}
		for _, key := range []string{
			albAttributes, albType, "alb.ingress.kubernetes.io/actions.api", nlb + "target-group-attributes", nlb + "target-group-attributes.80",
			"cloud.google.com/backend-config", "cloud.google.com/neg", draining + "-timeout",
		} {
			annotations[key] = text
		}
		index := routes.NewIndex()
		for _, document := range objects {
			object := parse(t, document)
			object.SetAnnotations(annotations)
			set(t, index, object)
		}
		for _, route := range index.Routes("shop", map[string]string{"app": "api"}, nil) {
			if route.Delay != nil && (*route.Delay < 0 || *route.Delay > time.Hour) {
				t.Errorf("a delay of %v", *route.Delay)
			}
			if len(route.Malformed) > 1000 || strings.ContainsAny(route.Malformed, "\n\r\x1b") {
				t.Errorf("not one short line: %q", route.Malformed)
			}
		}
	})
}

// BenchmarkRoutes has all Services in one namespace, sharing two of their three labels.
func BenchmarkRoutes(b *testing.B) {
	for _, count := range []int{500, 5000} {
		b.Run(fmt.Sprint(count, " services"), func(b *testing.B) {
			index := routes.NewIndex()
			for i := range count {
				name := fmt.Sprint("api", i)
				set(b, index, selecting(name, map[string]string{"app": "shop", "instance": name, "tier": "web"}))
				set(b, index, parse(b, ingressTo(name, albAttributes+": "+delayIs+"30", "", "{name: "+name+", port: {number: 80}}")))
			}
			template := map[string]string{"app": "shop", "instance": "api7", "tier": "web", "version": "1", "pod-template-hash": "abc"}
			b.ReportAllocs()
			for b.Loop() {
				if len(index.Routes("shop", template, nil)) != 2 {
					b.Fatal("want the Service and its ALB")
				}
			}
		})
	}
}
