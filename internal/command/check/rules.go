package check

import (
	"fmt"
	"slices"

	"graceguard.io/graceguard/policy"
)

// These rules are in the policy's list, and are applied here, since they read more than a pod and its routes.
const (
	allReplicasDown    = "all-replicas-down"
	evictionUncovered  = "eviction-uncovered"
	lossObserved       = "loss-observed"
	misplacedField     = "misplaced-field"
	noDisruptionBudget = "no-disruption-budget"
	templateNotFound   = "template-not-found"
)

func (s *Subject) workloadFindings(result policy.Result) []policy.Finding {
	if result.Verdict == policy.Skipped {
		return nil
	}
	findings := append(s.misplacedFields(), s.evictionUncovered(result.Traffic)...)
	// These two rules are about requests that find no pod.
	served := result.Traffic == policy.Served || result.Traffic == policy.Sole && s.replicas().most > 1
	if served && !s.lendsTemplate && s.replicas().most > 0 {
		findings = slices.Concat(findings, s.allReplicasDown(), s.noDisruptionBudget())
	}
	return slices.DeleteFunc(findings, func(f policy.Finding) bool { return result.Ignores(f.Rule) })
}

func (s *Subject) warning(rule string, path []string, format string, args ...any) policy.Finding {
	return policy.Finding{
		Rule: rule, Severity: policy.Warning, Message: fmt.Sprintf(format, args...),
		Field: policy.Field{Kind: s.id.kind, Name: s.id.name, Path: path},
	}
}

func (s *Subject) templateNotFound() policy.Finding {
	ref := s.spec.WorkloadRef
	return s.warning(templateNotFound, []string{"spec", "workloadRef"},
		"the pod template is in %s %s, which is not in the input; check the two together", ref.Kind, ref.Name)
}
