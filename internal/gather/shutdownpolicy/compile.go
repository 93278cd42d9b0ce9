package shutdownpolicy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/intstr"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/config"
	"graceguard.io/graceguard/internal/gather/field"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/policy"
)

// compiled is a policy in the form that is quick to match.
type compiled struct {
	policy.Override
	priority                       int32
	expires                        *metav1.Time
	namespaces, pods               labels.Requirements
	ingressClasses, gatewayClasses []string
	anchors                        []anchor

	// problem is the first thing that is wrong with the policy.
	problem error
	// advice is a fault that the CRD refuses, in a policy that was stored before it did. That policy still counts.
	advice     error
	generation int64
	stored     v1alpha1.ShutdownPolicyStatus
}

func compile(object *unstructured.Unstructured) *compiled {
	p := &compiled{Override: policy.Override{Name: object.GetName()}, generation: object.GetGeneration()}
	if status, ok := object.Object["status"].(map[string]any); ok {
		// A status that can't be read counts as outdated, and is written again.
		_ = field.Decode(status, &p.stored)
	}
	// Unknown fields are refused, since a policy with a misspelt selector would match every pod.
	var decoded struct {
		Spec v1alpha1.ShutdownPolicySpec `json:"spec"`
	}
	p.problem = field.Decode(map[string]any{"spec": object.Object["spec"]}, &decoded, json.RejectUnknownMembers(true))
	if values, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "values"); values == nil {
		p.fail(errors.New("a policy needs values, such as {deregDelay: 30s}"), "values")
	}
	p.priority, p.expires = decoded.Spec.Priority, decoded.Spec.Expires
	if match, found, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "match"); found {
		p.refuseNulls(match, "match")
	}
	p.readMatch(decoded.Spec.Match)
	p.readValues(&decoded.Spec.Values)
	if object.GetResourceVersion() == "" {
		p.problem = cmp.Or(p.problem, p.advice)
	}
	return p
}

// refuseNulls finds a condition with no value, which is what a template makes of an unset variable.
func (p *compiled) refuseNulls(value any, path ...string) {
	if value == nil {
		p.fail(errors.New("this has no value, so the policy would match more pods than was meant; give it one, or leave it out"), path...)
	}
	fields, _ := value.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		p.refuseNulls(fields[name], append(path, name)...)
	}
}

// fail notes a problem at a path below spec, unless err is nil or there is one already.
func (p *compiled) fail(err error, path ...string) {
	if err != nil && p.problem == nil {
		p.problem = &field.Error{Path: append([]string{"spec"}, path...), Cause: err}
	}
}

var errEmpty = errors.New("this is empty, so it matches everything; add a condition, or leave it out")

func (p *compiled) readMatch(match *v1alpha1.PolicyMatch) {
	if match == nil {
		match = &v1alpha1.PolicyMatch{}
	} else if reflect.ValueOf(*match).IsZero() {
		p.advice = &field.Error{Path: []string{"spec", "match"}, Cause: errEmpty}
	}
	requirements := func(name string, selector *v1alpha1.Selector) labels.Requirements {
		parsed, err := metav1.LabelSelectorAsSelector((*metav1.LabelSelector)(selector))
		if p.fail(err, "match", name); err != nil {
			return nil
		}
		if parsed.Empty() {
			p.advice = &field.Error{Path: []string{"spec", "match", name}, Cause: errEmpty}
		}
		required, _ := parsed.Requirements()
		return required
	}
	classes := func(name string, listed []string) []string {
		if listed != nil && len(listed) == 0 {
			p.fail(errors.New("list at least one class, or remove the field"), "match", name)
		}
		return listed
	}
	p.namespaces, p.pods = requirements("namespaceSelector", match.NamespaceSelector), requirements("podSelector", match.PodSelector)
	p.ingressClasses, p.gatewayClasses = classes("ingressClasses", match.IngressClasses), classes("gatewayClasses", match.GatewayClasses)
	p.ByClass, p.SelectsNamespace = p.ingressClasses != nil || p.gatewayClasses != nil, len(p.namespaces) > 0

	p.anchorAtLabel(ofNamespace, p.namespaces)
	p.anchorAtLabel(ofPod, p.pods)
	p.anchorAt(ofIngress, "", p.ingressClasses)
	p.anchorAt(ofGateway, "", p.gatewayClasses)
	p.anchorAt(0, "", []string{""})
}

// anchorAt files the policy under each of some values, unless it has anchors already.
func (p *compiled) anchorAt(of holder, key string, values []string) {
	if p.anchors == nil {
		for _, value := range values {
			p.anchors = append(p.anchors, anchor{of, key, value})
		}
	}
}

func (p *compiled) anchorAtLabel(of holder, requirements labels.Requirements) {
	for _, r := range requirements {
		if r.Operator() == selection.Equals || r.Operator() == selection.In {
			p.anchorAt(of, r.Key(), r.ValuesUnsorted())
		}
	}
}

func (p *compiled) readValues(values *v1alpha1.PolicyValues) {
	p.Values = config.Defaults{
		Mode:       word(p, "mode", values.Mode, annotation.ParseMode),
		Traffic:    word(p, "traffic", values.Traffic, annotation.ParseTraffic),
		Witness:    word(p, "witness", values.Witness, annotation.ParseWitness),
		DeregDelay: duration(p, "deregDelay", values.DeregDelay, annotation.ParseDeregDelay),
		DrainP99:   duration(p, "drainP99", values.DrainP99, annotation.ParseDrains),
		Margin:     duration(p, "margin", values.Margin, annotation.ParseDelay),
		Buffer:     duration(p, "buffer", values.Buffer, annotation.ParseDelay),
		Sidecars:   values.Sidecars, Ignore: values.Ignore,
	}
	checked(p, "sidecars", strings.Join(values.Sidecars, ","), annotation.ParseNames)
	checked(p, "ignore", strings.Join(values.Ignore, ","), annotation.ParseNames)
}

func checked[T any](p *compiled, key, text string, parse func(string) (T, error)) T {
	value, err := parse(text)
	if err != nil {
		p.fail(fmt.Errorf("%.80q is a bad value; %w", text, err), "values", key)
	}
	return value
}

// word takes only the exact spelling, as the CRD does.
func word(p *compiled, key, text string, parse func(string) (string, error)) string {
	if text != "" {
		if exact := checked(p, key, text, parse); exact != text {
			p.fail(fmt.Errorf("write %s, in lower case and without spaces", exact), "values", key)
		}
	}
	return text
}

func duration[T any](p *compiled, key string, value *intstr.IntOrString, parse func(string) (T, error)) string {
	if value == nil {
		return ""
	}
	checked(p, key, value.String(), parse)
	return value.String()
}

func (p *compiled) hasExpired(now time.Time) bool {
	return p.expires != nil && !now.Before(p.expires.Time)
}

func (p *compiled) matches(in *policy.Input) bool {
	for i := range p.namespaces {
		r, found := &p.namespaces[i], in.Namespace.Labels
		// The API server labels every namespace with its name, but a manifest lacks that label.
		if r.Key() == corev1.LabelMetadataName && found[r.Key()] == "" {
			found = labels.Set{r.Key(): in.Namespace.Name}
		}
		if !r.Matches(labels.Set(found)) {
			return false
		}
	}
	for i := range p.pods {
		if !p.pods[i].Matches(labels.Set(in.Pod.Labels)) {
			return false
		}
	}
	behindIngress, behindGateway := p.ingressClasses == nil, p.gatewayClasses == nil
	for i := range in.Routes {
		behindIngress = behindIngress || overlap(p.ingressClasses, in.Routes[i].IngressClasses)
		behindGateway = behindGateway || overlap(p.gatewayClasses, in.Routes[i].GatewayClasses)
	}
	return behindIngress && behindGateway
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}
