package check

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/policy"
)

func (s *Subject) noDisruptionBudget() []policy.Finding {
	if s.replicas().most < 2 || s.all.budgets.covers(s.id.namespace, s.Input.Pod.Labels) {
		return nil
	}
	finding := s.warning(noDisruptionBudget, []string{"spec", "replicas"},
		"no PodDisruptionBudget selects these pods, so node drains may evict them all at once; add one with maxUnavailable: 1")
	finding.Severity = policy.Info
	return []policy.Finding{finding}
}

// budgetIndex files each selector under one label that it needs, so that a pod is not tried against every budget.
// A selector that needs no particular label is filed under the empty one.
type budgetIndex map[label][]labels.Selector

type label struct{ namespace, key, value string }

func (index budgetIndex) add(namespace string, budget *manifest.Object) error {
	var written *metav1.LabelSelector
	if err := budget.Decode(&written, "spec", "selector"); err != nil || written == nil {
		return err
	}
	selector, err := metav1.LabelSelectorAsSelector(written)
	if err != nil {
		return budget.Errorf([]string{"spec", "selector"}, "spec.selector is not valid: %v", err)
	}
	rarest := label{namespace: namespace}
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		value, exact := selector.RequiresExactMatch(requirement.Key())
		if candidate := (label{namespace, requirement.Key(), value}); exact && (rarest.key == "" || len(index[candidate]) < len(index[rarest])) {
			rarest = candidate
		}
	}
	index[rarest] = append(index[rarest], selector)
	return nil
}

func (index budgetIndex) covers(namespace string, pod labels.Set) bool {
	matches := func(selector labels.Selector) bool { return selector.Matches(pod) }
	for key, value := range pod {
		if slices.ContainsFunc(index[label{namespace, key, value}], matches) {
			return true
		}
	}
	return slices.ContainsFunc(index[label{namespace: namespace}], matches)
}
