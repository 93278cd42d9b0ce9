package check

import (
	"k8s.io/apimachinery/pkg/util/intstr"

	"graceguard.io/graceguard/internal/spec/workload"
	"graceguard.io/graceguard/policy"
)

func (s *Subject) allReplicasDown() []policy.Finding {
	const recreateStopsAll = "strategy Recreate stops every replica before it starts a new one; use RollingUpdate"
	const surge = "set maxUnavailable to 0 and maxSurge to 1 or more"
	replicas, strategy, update := s.replicas().least, s.spec.Strategy, s.spec.UpdateStrategy
	warn := func(path []string, format string, args ...any) []policy.Finding {
		return []policy.Finding{s.warning(allReplicasDown, append([]string{"spec"}, path...), format, args...)}
	}

	switch s.id.kind {
	case workload.Deployment.Kind, workload.Rollout.Kind:
		if strategy.Type == recreate {
			return warn([]string{"strategy", "type"}, recreateStopsAll)
		}
		field, limits := "rollingUpdate", strategy.RollingUpdate
		if s.id.kind == workload.Rollout.Kind {
			field, limits = "canary", strategy.Canary
		}
		if limits.TrafficRouting != nil {
			return nil // Argo then keeps the stable ReplicaSet at full size, whatever maxUnavailable and maxSurge say.
		}
		if scaled(limits.MaxUnavailable, replicas, false) >= replicas {
			return warn([]string{"strategy", field, "maxUnavailable"},
				"maxUnavailable %s with replicas %d lets a rollout stop every replica at once; %s", limits.MaxUnavailable, replicas, surge)
		}
		// With no room to surge, the controller takes one replica down whatever maxUnavailable rounds to.
		if replicas == 1 && scaled(limits.MaxSurge, replicas, true) == 0 {
			return warn([]string{"strategy", field, "maxSurge"}, "maxSurge %s stops the only replica before it starts a new one; %s", limits.MaxSurge, surge)
		}
	case workload.StatefulSet.Kind, workload.DaemonSet.Kind:
		if update.Type == recreate {
			return warn([]string{"updateStrategy", "type"}, recreateStopsAll)
		}
		limit := update.RollingUpdate.MaxUnavailable
		if limit == nil || update.Type == onDelete {
			return nil
		}
		// A lone StatefulSet pod has no better strategy, and the number of a DaemonSet's pods is not known.
		if limit.String() == "100%" && s.id.kind == workload.DaemonSet.Kind || replicas > 1 && scaled(limit, replicas, false) >= replicas {
			return warn([]string{"updateStrategy", "rollingUpdate", "maxUnavailable"}, "maxUnavailable %s lets a rollout stop every pod at once; lower it to 1", limit)
		}
	}
	return nil
}

// scaled turns a count or a percentage into pods, as the Deployment controller does.
func scaled(value *intstr.IntOrString, replicas int, roundUp bool) int {
	pods, err := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(value, intstr.FromString("25%")), replicas, roundUp)
	if err != nil {
		return -1
	}
	return pods
}
