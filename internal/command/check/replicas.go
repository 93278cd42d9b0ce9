package check

import (
	"k8s.io/apimachinery/pkg/util/intstr"

	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/spec/workload"
)

// workloadSpec has the fields, of any kind of workload, that check reads besides the template.
type workloadSpec struct {
	NodeName    string              `json:"nodeName"`
	Replicas    *int32              `json:"replicas"`
	WorkloadRef *workload.Reference `json:"workloadRef"`
	Strategy    struct {
		Type          string `json:"type"`
		RollingUpdate pace   `json:"rollingUpdate"`
		Canary        pace   `json:"canary"`
	} `json:"strategy"`
	UpdateStrategy struct {
		Type          string `json:"type"`
		RollingUpdate pace   `json:"rollingUpdate"`
	} `json:"updateStrategy"`
}

const recreate, onDelete = "Recreate", "OnDelete"

type pace struct {
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
	MaxSurge       *intstr.IntOrString `json:"maxSurge"`
	Partition      int                 `json:"partition"`
	// TrafficRouting is set on a Rollout whose canary gets its share of requests from a mesh or an ingress controller.
	TrafficRouting *struct{} `json:"trafficRouting"`
}

type replicaRange struct{ least, most int }

func (j *joined) addAutoscaler(object *manifest.Object, id key) error {
	var spec struct {
		Target    workload.Reference `json:"scaleTargetRef"`
		Least     int32              `json:"minReplicas"`
		Most      int32              `json:"maxReplicas"`
		KEDALeast int32              `json:"minReplicaCount"`
		KEDAMost  int32              `json:"maxReplicaCount"`
	}
	if object.Kind == scaledObjectKind.Kind {
		spec.Target.Kind, spec.KEDAMost = workload.Deployment.Kind, 100 // These are KEDA's defaults.
	}
	err := object.Decode(&spec, "spec")
	kind, _ := spec.Target.Target()
	j.autoscalers[key{kind.Kind, id.namespace, spec.Target.Name}] = replicaRange{int(max(1, spec.Least, spec.KEDALeast)), int(max(1, spec.Most, spec.KEDAMost))}
	return err
}

// describe reads the workload's autoscaler, and works out the traits that its pods have too.
func (s *Subject) describe() {
	if !s.isPod() {
		s.scaled = s.all.autoscalers[s.id]
		s.traits = s.all.reader.Describe(s.Object, s.meta, s.statedReplicas(), s.spec.Strategy.Type)
	}
}

// replicas is what the workload's autoscaler allows, or else what its spec says.
func (s *Subject) replicas() replicaRange {
	stated := 1
	if s.spec.Replicas != nil {
		stated = int(*s.spec.Replicas)
	} else if s.unknownReplicas {
		stated = 2 // An only replica would be spared its hold.
	}
	if s.scaled.most > 0 && stated > 0 {
		return s.scaled
	}
	return replicaRange{stated, stated}
}

// statedReplicas is what the webhook reads, which is the spec alone. An autoscaler sets a number that is left out.
func (s *Subject) statedReplicas() int {
	if s.spec.Replicas == nil {
		return s.replicas().least
	}
	return int(*s.spec.Replicas)
}

// unknownPods is the number of pods of a DaemonSet from a file, and of a kind that keeps none running.
const unknownPods = -1

// pods is how many pods the workload runs.
func (s *Subject) pods() int {
	switch kind, _ := workload.Named(s.id.kind, workload.Kinds...); {
	case kind.Finishes, s.unknownReplicas:
		return unknownPods
	case kind.Kind == workload.DaemonSet.Kind:
		nodes := unknownPods
		if s.Object.Decode(&nodes, "status", "desiredNumberScheduled") != nil {
			return unknownPods
		}
		return nodes
	}
	allowed := s.replicas()
	return min(max(s.statedReplicas(), allowed.least), allowed.most)
}
