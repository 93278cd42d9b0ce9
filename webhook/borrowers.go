package webhook

import (
	"fmt"
	"slices"

	"graceguard.io/graceguard/policy"
)

// judgeBorrowers gives the verdict of a Rollout that the Deployment's new template would put in violation, or else the
// Deployment's own. A Rollout with a workloadRef is changed through its Deployment, so only here does a person see that.
func (h *handler) judgeBorrowers(lender *policy.Input, own policy.Result) (_ *policy.Input, _ policy.Result, warnings []string) {
	for _, rollout := range h.cluster.Borrowers(lender.Namespace.Name, lender.Workload.Name) {
		in := borrowedBy(rollout, lender)
		result := policy.Evaluate(*in)
		if result.Verdict != policy.Denied {
			continue
		}
		if !podsAreRepaired(&result) {
			return in, result, nil
		}
		// The Rollout's own change may be next in the same commit, and Flux applies nothing while one object is denied.
		warnings = append(warnings, fmt.Sprintf("graceguard: this template falls short of the numbers of Rollout %s, so its pods are raised to a hold of %gs and %s %d",
			rollout.Name, result.Plan.Hold.Seconds(), graceField, result.Plan.GraceSeconds))
	}
	return lender, own, warnings
}

// podsAreRepaired says that a denied template's pods would still be admitted, and get all that they lack.
func podsAreRepaired(denied *policy.Result) bool {
	return denied.Mode != policy.Strict && !slices.ContainsFunc(denied.Findings, func(f policy.Finding) bool {
		if f.Severity == policy.Error && f.Rule == "hold-too-short" {
			// Only a hook that does nothing but sleep can be lengthened.
			at := slices.IndexFunc(denied.Containers, func(c policy.Container) bool { return c.Name == f.Container })
			return denied.Plan.SleepSeconds[at] == 0
		}
		return f.Severity == policy.Error && f.Rule == "bad-value"
	})
}

func borrowedBy(rollout policy.Object, lender *policy.Input) *policy.Input {
	if lender == nil {
		return nil
	}
	in := *lender
	in.Workload, in.Lender, in.Previous = rollout, lender.Workload, borrowedBy(rollout, lender.Previous)
	in.OnlyReplica, in.Profile = false, policy.Profile{}
	return &in
}
