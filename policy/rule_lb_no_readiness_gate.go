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
		Summary: "An AWS load balancer has the pod as a target, but no readiness gate waits for its registration. A rollout can then stop the old pods before the load balancer sends traffic to the new ones.",
		Remedy:  "Label the namespace `elbv2.k8s.aws/pod-readiness-gate-inject=enabled`, or in EKS Auto Mode `eks.amazonaws.com/pod-readiness-gate-inject=enabled`, and restart the workload. With `check`, pass the Namespace's manifest too.",
	},
	onlyServed: true,
	check: func(e *evaluation) (found findings) {
		// The namespace's label is enough, since AWS's webhook may add the gate after this one has run.
		at := slices.IndexFunc(e.in.Routes, func(r Route) bool {
			return r.Balancer.isAWS() && r.Targets == PodTargets && e.in.Namespace.Labels[gateLabel(&r)] != "enabled"
		})
		if at < 0 || slices.ContainsFunc(e.in.Pod.Spec.ReadinessGates, isTargetGate) {
			return found
		}
		route := &e.in.Routes[at]
		found.warn(nil, Field{Path: []string{"spec", "readinessGates"}}, fmt.Sprintf(
			"the pod is an IP target of the %s of %s but has no readiness gate, so a rollout can stop old pods before new ones are registered; label the namespace %s=enabled",
			route.Balancer, route.Field.object(), gateLabel(route)))
		return found
	},
}

// gateLabel is the one namespace label that the route's controller heeds.
func gateLabel(route *Route) string {
	if route.AutoMode {
		return "eks.amazonaws.com/pod-readiness-gate-inject"
	}
	return "elbv2.k8s.aws/pod-readiness-gate-inject"
}

func isTargetGate(gate corev1.PodReadinessGate) bool {
	return strings.HasPrefix(string(gate.ConditionType), "target-health.")
}
