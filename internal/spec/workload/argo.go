package workload

import (
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// LenderGeneration is the annotation in which Argo notes the generation of a workloadRef, on the Rollout and its newest ReplicaSet.
const LenderGeneration = "rollout.argoproj.io/workload-generation"

// ArgoSpec is what an Argo Rollout's spec says of its pods, besides their template. A nil one says nothing.
type ArgoSpec struct {
	WorkloadRef Reference `json:"workloadRef"`
	Strategy    struct {
		Canary struct {
			Stable addedMetadata `json:"stableMetadata"`
		} `json:"canary"`
		BlueGreen struct {
			Active addedMetadata `json:"activeMetadata"`
		} `json:"blueGreen"`
	} `json:"strategy"`
}

type addedMetadata struct {
	Labels map[string]string `json:"labels"`
}

// Lender names the Deployment that has the Rollout's template, if one does.
func (s *ArgoSpec) Lender() string {
	if s == nil {
		return ""
	}
	if kind, _ := s.WorkloadRef.Target(); kind.Kind != Deployment.Kind {
		return ""
	}
	return s.WorkloadRef.Name
}

// PromotedLabels are those that Argo adds to running pods when it promotes them.
func (s *ArgoSpec) PromotedLabels() map[string]string {
	if s == nil {
		return nil
	}
	if labels := s.Strategy.Canary.Stable.Labels; labels != nil {
		return labels
	}
	return s.Strategy.BlueGreen.Active.Labels
}

// ArgoRollout is how far an Argo Rollout has come.
type ArgoRollout struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Replicas    *int32      `json:"replicas"`
		RestartAt   metav1.Time `json:"restartAt"`
		WorkloadRef struct {
			Reference `json:",inline"`
			ScaleDown string `json:"scaleDown"`
		} `json:"workloadRef"`
	} `json:"spec"`
	Status struct {
		// Argo writes both generations as strings.
		ObservedGeneration         string `json:"observedGeneration"`
		WorkloadObservedGeneration string `json:"workloadObservedGeneration"`

		Phase             string      `json:"phase"`
		Message           string      `json:"message"`
		Abort             bool        `json:"abort"`
		AbortedAt         metav1.Time `json:"abortedAt"`
		CurrentPodHash    string      `json:"currentPodHash"`
		StableRS          string      `json:"stableRS"`
		Replicas          int32       `json:"replicas"`
		UpdatedReplicas   int32       `json:"updatedReplicas"`
		AvailableReplicas int32       `json:"availableReplicas"`
	} `json:"status"`
}

// Noticed says that the status is about the latest spec, and about the latest template of a workloadRef that Argo has seen.
func (r *ArgoRollout) Noticed() bool {
	return r.Status.ObservedGeneration == strconv.FormatInt(r.Generation, 10) &&
		(r.Spec.WorkloadRef.Name == "" || r.Status.WorkloadObservedGeneration == r.Annotations[LenderGeneration])
}
