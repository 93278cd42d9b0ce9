package shutdownpolicy

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/config"
	"graceguard.io/graceguard/policy"
)

var march = time.Date(2027, time.March, 1, 0, 0, 0, 0, time.UTC)

func parse(t testing.TB, name, spec string) *unstructured.Unstructured {
	t.Helper()
	var object unstructured.Unstructured
	document := fmt.Sprintf("apiVersion: graceguard.io/v1alpha1\nkind: ShutdownPolicy\nmetadata: {name: %s}\nspec: {%s}", name, spec)
	if err := yaml.Unmarshal([]byte(document), &object); err != nil {
		t.Fatal(err)
	}
	return &object
}

func indexOf(t testing.TB, specs map[string]string) *Index {
	t.Helper()
	index := NewIndex()
	for name, spec := range specs {
		if err := index.Set(parse(t, name, spec)); err != nil {
			t.Fatal(err)
		}
	}
	return index
}

func webPod() *policy.Input {
	return &policy.Input{
		Pod:       &corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels.Set{"app": "api", "tier": "web", "pod-template-hash": "5d8f"}}},
		Namespace: policy.Object{Name: "shop", Labels: labels.Set{"team": "team-7", "graceguard.io/mode": "enforce"}},
		Routes:    []policy.Route{{IngressClasses: []string{"alb", "nginx"}}, {GatewayClasses: []string{"public"}}},
	}
}

func names(overrides []policy.Override) (found []string) {
	for _, o := range overrides {
		found = append(found, o.Name)
	}
	return found
}

func TestOrderAndValues(t *testing.T) {
	index := indexOf(t, map[string]string{
		"b":     "values: {deregDelay: 30, drainP99: '12s, worker=auto', sidecars: []}",
		"a":     "match: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}}, values: {mode: audit, witness: always}",
		"class": "priority: 1, match: {ingressClasses: [alb, nginx], gatewayClasses: [public]}, values: {margin: 9s}",
		"other": "priority: 2, match: {ingressClasses: [alb], gatewayClasses: [internal]}, values: {margin: 1s}",
	})
	want := []policy.Override{
		{Name: "class", Values: config.Defaults{Margin: "9s"}, ByClass: true},
		{Name: "a", Values: config.Defaults{Mode: "audit", Witness: "always"}, SelectsNamespace: true},
		{Name: "b", Values: config.Defaults{DeregDelay: "30", DrainP99: "12s, worker=auto", Sidecars: []string{}}},
	}
	if diff := cmp.Diff(want, index.Match(webPod(), march)); diff != "" {
		t.Error(diff)
	}
}

func TestAPolicyEndsAtItsExpiry(t *testing.T) {
	index := indexOf(t, map[string]string{"p": "values: {mode: audit}, expires: '2027-03-01T01:00:00+01:00'"})
	for state, now := range map[string]time.Time{"Active": march.Add(-time.Nanosecond), "Expired": march} {
		if matched, status := index.Match(webPod(), now), index.OutdatedStatuses(now)["p"]; status.State != state || (matched != nil) != (state == "Active") {
			t.Errorf("at %v: got %v and %+v, want it %s", now, matched, status, state)
		}
	}
}

func TestABrokenPolicyMatchesNothingAndSaysWhy(t *testing.T) {
	for spec, want := range map[string]string{
		"":                                                    "spec.values: a policy needs values",
		"values: {mode: strict}":                              "spec.values.mode: \"strict\" is a bad value; strict is set only by the namespace label",
		"values: {mode: Audit}":                               "spec.values.mode: write audit",
		"values: {deregDelay: 2h}":                            "spec.values.deregDelay: \"2h\" is a bad value; the most is 1h",
		"values: {margin: -3}":                                "spec.values.margin: \"-3\" is a bad value",
		"values: {margin: ''}":                                "spec.values.margin: \"\" is a bad value",
		"values: {buffer: 1.5}":                               "spec.values.buffer: the value has the wrong type",
		"values: {ignore: ['a/b']}":                           "spec.values.ignore:",
		"values: {dereg-delay: 30s}":                          "spec.values.dereg-delay: there is no such field",
		"values: {}, expires: March":                          "spec.expires: write a date with a time and a zone",
		"values: {}, match: {pods: {}}":                       "spec.match.pods: there is no such field",
		"values: {}, match: {}":                               "spec.match: this is empty",
		"values: {}, match: null":                             "spec.match: this has no value",
		"values: {}, match: {podSelector: null}":              "spec.match.podSelector: this has no value",
		"values: {}, match: {podSelector: {matchLabels: {}}}": "spec.match.podSelector: this is empty",
		"values: {}, match: {podSelector: {matchLabels: {a: b, c: }}}":                   "spec.match.podSelector.matchLabels.c: this has no value",
		"values: {}, match: {ingressClasses: []}":                                        "spec.match.ingressClasses: list at least one",
		"values: {}, match: {podSelector: {tier: web}}":                                  "spec.match.podSelector.tier: there is no such field",
		"values: {}, match: {podSelector: {matchExpressions: [{key: a, operator: Is}]}}": "spec.match.podSelector: \"Is\" is not a valid",
	} {
		index := indexOf(t, map[string]string{"p": "values: {mode: audit}"})
		err := index.Set(parse(t, "p", spec))
		status := index.OutdatedStatuses(march)["p"]
		if err == nil || !strings.Contains(err.Error(), want) || status.State != "Invalid" || !strings.Contains(status.Message, want) {
			t.Errorf("%s: got %v and %+v, want %s", spec, err, status, want)
		}
		if matched := index.Match(webPod(), march); matched != nil {
			t.Errorf("%s: still matches: %v", spec, matched)
		}
	}
}

func TestAStoredEmptySelectorStillCounts(t *testing.T) {
	for _, match := range []string{"{}", "{namespaceSelector: {}}", "{namespaceSelector: {matchLabels: {}}}"} {
		index, stored := NewIndex(), parse(t, "p", "values: {margin: 9s}, match: "+match)
		stored.SetResourceVersion("7")
		err := index.Set(stored)
		want := []policy.Override{{Name: "p", Values: config.Defaults{Margin: "9s"}}}
		if diff := cmp.Diff(want, index.Match(webPod(), march)); err != nil || diff != "" {
			t.Errorf("%s: %v %s", match, err, diff)
		}
		if status := index.OutdatedStatuses(march)["p"]; status.State != "Active" || !strings.Contains(status.Message, "this is empty") {
			t.Errorf("%s: got %+v", match, status)
		}
	}
}

func TestSelectorsMatchAsKubernetesDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	letter := func() string { return string(rune('a' + random.IntN(3))) }
	someLabels := func() labels.Set {
		chosen := labels.Set{}
		for range random.IntN(3) {
			chosen[letter()] = letter()
		}
		return chosen
	}
	someSelector := func() *v1alpha1.Selector {
		expressions := []metav1.LabelSelectorRequirement{
			{Key: letter(), Operator: "In", Values: []string{letter(), letter()}},
			{Key: letter(), Operator: "NotIn", Values: []string{letter()}},
			{Key: letter(), Operator: "Exists"},
			{Key: letter(), Operator: "DoesNotExist"},
		}
		return &v1alpha1.Selector{MatchLabels: someLabels(), MatchExpressions: expressions[random.IntN(4):][:random.IntN(2)]}
	}
	selects := func(selector *v1alpha1.Selector, set labels.Set) bool {
		parsed, err := metav1.LabelSelectorAsSelector((*metav1.LabelSelector)(selector))
		return err == nil && parsed.Matches(set)
	}
	index, present := NewIndex(), map[string]v1alpha1.PolicyMatch{}
	for range 2000 {
		name, match := fmt.Sprint("p", random.IntN(20)), v1alpha1.PolicyMatch{NamespaceSelector: someSelector(), PodSelector: someSelector()}
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&v1alpha1.ShutdownPolicy{
			ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: "1"}, Spec: v1alpha1.ShutdownPolicySpec{Match: &match},
		})
		if err != nil {
			t.Fatal(err)
		}
		if present[name] = match; random.IntN(4) == 0 {
			index.Delete(name)
			delete(present, name)
		} else if err := index.Set(&unstructured.Unstructured{Object: content}); err != nil {
			t.Fatal(err)
		}
		in := webPod()
		in.Pod.Labels, in.Namespace.Labels = someLabels(), someLabels()
		var want []string
		for name, match := range present {
			if selects(match.NamespaceSelector, in.Namespace.Labels) && selects(match.PodSelector, in.Pod.Labels) {
				want = append(want, name)
			}
		}
		if slices.Sort(want); !slices.Equal(names(index.Match(in, march)), want) {
			t.Fatalf("%v in %v: got %v, want %v", in.Pod.Labels, in.Namespace.Labels, names(index.Match(in, march)), want)
		}
	}
	for name := range present {
		index.Delete(name)
	}
	if len(index.byAnchor) > 0 {
		t.Errorf("deleted policies leave %v behind", index.byAnchor)
	}
}

// BenchmarkMatch has one policy for each team, of which one matches. The slowest kind of policy requires no label's value.
func BenchmarkMatch(b *testing.B) {
	const byLabel, byExistence = "matchLabels: {team: team-%d}", "matchExpressions: [{key: team-%d, operator: Exists}]"
	for _, c := range []struct {
		name, selector string
		count          int
	}{{"1", byLabel, 1}, {"200", byLabel, 200}, {"200 with Exists", byExistence, 200}} {
		b.Run(c.name, func(b *testing.B) {
			specs := map[string]string{}
			for i := range c.count {
				specs[fmt.Sprint("p", i)] = fmt.Sprintf("values: {mode: audit}, match: {namespaceSelector: {"+c.selector+"}}", i+7)
			}
			index, in := indexOf(b, specs), webPod()
			in.Namespace.Labels["team-7"] = ""
			b.ReportAllocs()
			for b.Loop() {
				if len(index.Match(in, march)) != 1 {
					b.Fatal("want one match")
				}
			}
		})
	}
}
