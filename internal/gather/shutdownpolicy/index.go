// Package shutdownpolicy finds the ShutdownPolicies that match a pod.
package shutdownpolicy

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/policy"
)

// The names of the custom resource.
var (
	Kind     = v1alpha1.GroupVersion.WithKind("ShutdownPolicy")
	Resource = v1alpha1.GroupVersion.WithResource("shutdownpolicies")
)

// Index holds compiled policies. It is safe for concurrent use.
type Index struct {
	mu     sync.RWMutex
	byName map[string]*compiled
	// byAnchor files each valid policy under something that a matching pod must have,
	// so that a look-up never visits the policies of other teams.
	byAnchor map[anchor][]*compiled
}

// anchor is a label or a class. The zero anchor is for policies that require none, and every pod has it.
type anchor struct {
	of         holder
	key, value string
}

type holder int

const (
	ofPod holder = iota + 1
	ofNamespace
	ofIngress
	ofGateway
)

// NewIndex returns an empty index.
func NewIndex() *Index {
	return &Index{byName: map[string]*compiled{}, byAnchor: map[anchor][]*compiled{}}
}

// Set adds or replaces a policy. A broken one replaces its older version too, matches no pod, and gives an error.
func (x *Index) Set(object *unstructured.Unstructured) error {
	p := compile(object)
	x.mu.Lock()
	defer x.mu.Unlock()
	x.remove(p.Name)
	x.byName[p.Name] = p
	if p.problem != nil {
		return fmt.Errorf("%s %s: %w", Kind.Kind, p.Name, p.problem)
	}
	for _, a := range p.anchors {
		x.byAnchor[a] = append(x.byAnchor[a], p)
	}
	return nil
}

// Delete removes a policy.
func (x *Index) Delete(name string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.remove(name)
}

func (x *Index) remove(name string) {
	old := x.byName[name]
	if old == nil {
		return
	}
	delete(x.byName, name)
	for _, a := range old.anchors {
		if x.byAnchor[a] = slices.DeleteFunc(x.byAnchor[a], func(p *compiled) bool { return p == old }); len(x.byAnchor[a]) == 0 {
			delete(x.byAnchor, a)
		}
	}
}

// Match lists the policies that apply to an input's pod, namespace and routes at a time, the strongest first.
func (x *Index) Match(in *policy.Input, now time.Time) []policy.Override {
	x.mu.RLock()
	defer x.mu.RUnlock()
	if len(x.byAnchor) == 0 {
		return nil
	}
	matched := make([]*compiled, 0, 8)
	try := func(a anchor) {
		for _, p := range x.byAnchor[a] {
			if !p.hasExpired(now) && p.matches(in) {
				matched = append(matched, p)
			}
		}
	}
	try(anchor{})
	try(anchor{ofNamespace, corev1.LabelMetadataName, in.Namespace.Name})
	for key, value := range in.Namespace.Labels {
		try(anchor{ofNamespace, key, value})
	}
	for key, value := range in.Pod.Labels {
		try(anchor{ofPod, key, value})
	}
	for i := range in.Routes {
		for _, class := range in.Routes[i].IngressClasses {
			try(anchor{of: ofIngress, value: class})
		}
		for _, class := range in.Routes[i].GatewayClasses {
			try(anchor{of: ofGateway, value: class})
		}
	}

	slices.SortFunc(matched, func(a, b *compiled) int {
		return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.Name, b.Name))
	})
	var overrides []policy.Override
	for _, p := range slices.Compact(matched) {
		overrides = append(overrides, p.Override)
	}
	return overrides
}

// OutdatedStatuses gives, by name, the right status of each policy whose stored status is wrong at a time.
func (x *Index) OutdatedStatuses(now time.Time) map[string]v1alpha1.ShutdownPolicyStatus {
	x.mu.RLock()
	defer x.mu.RUnlock()
	outdated := map[string]v1alpha1.ShutdownPolicyStatus{}
	for name, p := range x.byName {
		status := v1alpha1.ShutdownPolicyStatus{State: "Active", ObservedGeneration: p.generation}
		switch {
		case p.problem != nil:
			status.State, status.Message = "Invalid", "the whole policy is ignored: "+p.problem.Error()
		case p.hasExpired(now):
			status.State, status.Message = "Expired", "the policy is ignored since "+p.expires.UTC().Format(time.RFC3339)
		case p.advice != nil:
			status.Message = p.advice.Error()
		}
		if status != p.stored {
			outdated[name] = status
		}
	}
	return outdated
}
