package policy

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

var spotDeadline = rule{
	Rule: Rule{
		ID: "spot-deadline", Severity: Warning,
		Summary: "The pod's `nodeSelector` or required node affinity puts it on spot nodes, and its hook and drain take longer than a reclaimed node waits: 15s on GKE, 30s on AKS and 120s on EC2. The grace period does not extend that time.",
		Remedy:  "Shorten the load balancer's delay or the drain, or run the workload on regular nodes. If your nodes wait longer, or you accept the loss, ignore this rule.",
	},
	hazard: Hazard{What: "the shutdown outlasts a spot node"},
	check: func(e *evaluation) (found findings) {
		node, field := spotNodeOf(&e.in.Pod.Spec)
		if node == nil {
			return found
		}
		var slowest Container
		for _, c := range e.apps {
			if own := e.timeline(c); own.Total.Duration+own.Wait+own.Drain.Duration > slowest.Total.Duration+slowest.Wait+slowest.Drain.Duration {
				slowest = own
			}
		}
		hook, drain := slowest.Total.Duration, slowest.Wait+slowest.Drain.Duration
		if hook < node.deadline && hook+drain <= node.deadline {
			return found
		}
		sum, loss := fmt.Sprintf("preStop %s + drain %s = %s", secs(hook), secs(drain), secs(hook+drain)), "the drain is cut short"
		if !slowest.Drain.Known {
			sum = fmt.Sprintf("preStop %s + an unknown drain = at least %s", secs(hook), secs(hook+drain))
		}
		if hook >= node.deadline {
			loss = "the app is killed before it can drain"
		}
		message := fmt.Sprintf("%s, but %s gives a pod only %s when it is reclaimed, so %s; shorten the delay or the drain, or use regular nodes",
			sum, node.name, secs(node.deadline), loss)
		if (node.label == gkeSpotLabel || node.value == "autopilot-spot") && hook > autopilotSpotGrace {
			message += fmt.Sprintf(" (Autopilot also lowers the grace period to %s, below this hook)", secs(autopilotSpotGrace))
		}
		found.warn(nil, field, message)
		return found
	},
}

const (
	gkeSpotLabel       = "cloud.google.com/gke-spot"
	karpenterLabel     = "karpenter.sh/capacity-type"
	autopilotSpotGrace = 25 * time.Second
)

// spotNode is a node label that marks spot capacity, and how long such a node lets its pods terminate.
type spotNode struct {
	label, value, name string
	deadline           time.Duration
	// spotOnly says that regular nodes lack the label, so that requiring it to exist is enough.
	spotOnly bool
}

// The shortest deadline comes first, since the first that a pod selects is reported.
var spotNodes = []spotNode{
	{gkeSpotLabel, "true", "a GKE Spot node", 15 * time.Second, true},
	{"cloud.google.com/gke-preemptible", "true", "a preemptible GKE node", 15 * time.Second, true},
	{"cloud.google.com/gke-provisioning", "spot", "a GKE Spot node", 15 * time.Second, false},
	{"cloud.google.com/gke-provisioning", "preemptible", "a preemptible GKE node", 15 * time.Second, false},
	{"cloud.google.com/compute-class", "autopilot-spot", "a GKE Spot node", 15 * time.Second, false},
	{"kubernetes.azure.com/priority", "spot", "an AKS Spot node", 30 * time.Second, false},
	{"kubernetes.azure.com/scalesetpriority", "spot", "an AKS Spot node", 30 * time.Second, false},
	{"eks.amazonaws.com/capacityType", "SPOT", "an EC2 Spot node", 120 * time.Second, false},
	{karpenterLabel, "spot", "a Karpenter spot node on EC2", 120 * time.Second, false},
}

// spotNodeOf returns nil unless the pod can run only on spot nodes. A toleration or a preference merely allows them.
func spotNodeOf(spec *corev1.PodSpec) (*spotNode, Field) {
	for i := range spotNodes {
		if node := &spotNodes[i]; spec.NodeSelector[node.label] == node.value {
			return node, Field{Path: []string{"spec", "nodeSelector", node.label}}
		}
	}
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil || spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return nil, Field{}
	}
	// The terms are alternatives, so each of them has to require a spot node.
	var shortest *spotNode
	for _, term := range spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		at := slices.IndexFunc(spotNodes, func(node spotNode) bool { return slices.ContainsFunc(term.MatchExpressions, node.isRequiredBy) })
		if at < 0 {
			return nil, Field{}
		}
		if shortest == nil || spotNodes[at].deadline < shortest.deadline {
			shortest = &spotNodes[at]
		}
	}
	return shortest, Field{Path: []string{"spec", "affinity", "nodeAffinity"}}
}

func (node spotNode) isRequiredBy(requirement corev1.NodeSelectorRequirement) bool {
	if requirement.Key != node.label {
		return false
	}
	switch requirement.Operator {
	case corev1.NodeSelectorOpExists:
		return node.spotOnly
	case corev1.NodeSelectorOpNotIn:
		// That leaves reserved capacity too, but Karpenter falls back to spot when there is none.
		return node.label == karpenterLabel && slices.Contains(requirement.Values, "on-demand") && !slices.Contains(requirement.Values, node.value)
	default:
		return requirement.Operator == corev1.NodeSelectorOpIn && slices.Equal(requirement.Values, []string{node.value})
	}
}
