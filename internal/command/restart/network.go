package restart

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const hashLabel = appsv1.DefaultDeploymentUniqueLabelKey

// network holds the objects that choose pods by label, and so decide what a change of labels does to a pod's traffic.
type network struct {
	namespace string
	// namespaceLabels is nil if the namespace could not be read.
	namespaceLabels labels.Set
	services        []corev1.Service
	rules           []labelRule
	// unread names the policies that the user may not read, and bindingsUnread says the same of AWS's target groups.
	unread         []string
	bindingsUnread bool
}

func (s *Survey) readNetwork(ctx context.Context) error {
	services, err := s.options.Client.CoreV1().Services(s.options.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("cannot list the Services: %w", err)
	}
	n := &network{namespace: s.options.Namespace, services: services.Items}
	if namespace := s.live.Namespace(ctx, n.namespace); namespace != nil {
		n.namespaceLabels = namespace.Labels
	}
	if err := n.readPolicies(ctx, s.options); err != nil {
		return fmt.Errorf("cannot tell whether a policy depends on the pods' labels: %w", err)
	}
	s.network = n
	return nil
}

func selects(service *corev1.Service, pod labels.Set) bool {
	return len(service.Spec.Selector) > 0 && labels.SelectorFromValidatedSet(service.Spec.Selector).Matches(pod)
}

func (n *network) servicesOf(pod labels.Set) []corev1.Service {
	return slices.DeleteFunc(slices.Clone(n.services), func(service corev1.Service) bool { return !selects(&service, pod) })
}

// ruleNeeding finds a policy that would treat the pod differently without these labels. A sure one comes before a guess.
func (n *network) ruleNeeding(pod labels.Set, keys []string) (found *labelRule) {
	for i := range n.rules {
		if rule := &n.rules[i]; (found == nil || found.guess) && rule.needs(pod, keys) {
			found = rule
		}
	}
	return found
}

// labelsToDrop takes a pod out of all its Services, with one label for each. It spares those that a policy depends on,
// because the pod must still get its last requests and reach its own dependencies.
func (n *network) labelsToDrop(pod labels.Set) (drop, unchecked []string, err error) {
	if _, attached := pod[hashLabel]; attached {
		if rule := n.ruleNeeding(pod, []string{hashLabel}); rule != nil && !rule.guess {
			return nil, nil, fmt.Errorf("the %s selects on %s, which has to be taken off each old pod; %s", rule.policy, hashLabel, plainRestart)
		}
	}
	for _, service := range n.servicesOf(pod) {
		keys := slices.Sorted(maps.Keys(service.Spec.Selector))
		if slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(drop, key) }) {
			continue
		}
		var choice string
		var rule *labelRule
		for _, key := range keys {
			needing := n.ruleNeeding(pod, append(slices.Clip(drop), key))
			if choice == "" || rule != nil && (needing == nil || needing.guess && !rule.guess) {
				choice, rule = key, needing
			}
		}
		if rule != nil && !rule.guess {
			return nil, nil, fmt.Errorf("taking a pod out of the Service %s means removing the label %s, which the %s depends on, so the pod could be cut off while it still serves; %s",
				service.Name, choice, rule.policy, plainRestart)
		} else if rule != nil {
			unchecked = append(unchecked, fmt.Sprintf("the %s may need the label %s, which is removed from a pod that still serves", rule.policy, choice))
		}
		drop = append(drop, choice)
	}
	if len(drop) > 0 && len(n.unread) > 0 {
		unchecked = append(unchecked, fmt.Sprintf("a policy may need the label %s, which is removed from a pod that still serves, and you cannot read %s",
			strings.Join(drop, " or "), strings.Join(n.unread, ", ")))
	}
	return drop, unchecked, nil
}
