package policy

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

var lbNoReadinessGate = rule{
	Rule: Rule{
		ID: "lb-no-readiness-gate", Severity: Warning,
		Summary: "An ALB has the pod as a target, but no readiness gate waits for it. A rollout can then stop the old pods before the ALB sends traffic to the new ones.",
		Remedy:  "Label the namespace `elbv2.k8s.aws/pod-readiness-gate-inject=enabled`, and restart the workload. With `check`, pass the Namespace's manifest too.",
	},
	check: func(e *evaluation) {
		at := slices.IndexFunc(e.in.Routes, func(r Route) bool { return r.Balancer == ALB && r.Targets == PodTargets })
		if at < 0 || isJob(e.in) || hasTargetGate(e.in) {
			return
		}
		route := &e.in.Routes[at]
		e.warn(nil, Field{Path: []string{"spec", "readinessGates"}}, fmt.Sprintf(
			"the pod is an IP target of the ALB of %s but has no readiness gate, so a rollout can outrun the ALB's registration; label the namespace %s=enabled",
			route.Field.object(), gateLabel))
	},
}

const (
	gateLabel         = "elbv2.k8s.aws/pod-readiness-gate-inject"
	autoModeGateLabel = "eks.amazonaws.com/pod-readiness-gate-inject"
)

// hasTargetGate trusts the namespace's label, since AWS's webhook may add the gate after this one has run.
func hasTargetGate(in *Input) bool {
	return in.Namespace.Labels[gateLabel] == "enabled" || in.Namespace.Labels[autoModeGateLabel] == "enabled" ||
		slices.ContainsFunc(in.Pod.Spec.ReadinessGates, func(gate corev1.PodReadinessGate) bool {
			return strings.HasPrefix(string(gate.ConditionType), "target-health.")
		})
}
