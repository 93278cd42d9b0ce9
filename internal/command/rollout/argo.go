package rollout

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"

	"graceguard.io/graceguard/internal/spec/workload"
)

// GetArgo is [Ref.Get] for an Argo Rollout.
func (r Ref) GetArgo(ctx context.Context, api dynamic.Interface) (State, error) {
	get := func(kind workload.Kind, name string) (*unstructured.Unstructured, error) {
		return api.Resource(kind.GroupVersion().WithResource(kind.Resource)).Namespace(r.Namespace).Get(ctx, name, metav1.GetOptions{})
	}
	object, err := get(r.Kind, r.Name)
	if err != nil {
		return State{}, err
	}
	var argo workload.ArgoRollout
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &argo); err != nil {
		return State{}, err
	}
	status := &argo.Status
	state := State{
		ObjectMeta: argo.ObjectMeta, Noticed: argo.Noticed(), Unfinished: status.Phase != "Healthy",
		Wanted: ptr.Deref(argo.Spec.Replicas, 1), Updated: status.UpdatedReplicas, Available: status.AvailableReplicas, Total: status.Replicas,
		// A Rollout with a workloadRef needs no selector of its own.
		Selector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: r.Kind.HashLabel, Operator: metav1.LabelSelectorOpExists}}},
	}
	if kind, borrows := argo.Spec.WorkloadRef.Target(); borrows {
		lender, err := get(kind, argo.Spec.WorkloadRef.Name)
		if err != nil {
			return State{}, fmt.Errorf("its workloadRef: %w", err)
		}
		state.Noticed = state.Noticed && status.WorkloadObservedGeneration == strconv.FormatInt(lender.GetGeneration(), 10)
		if scaleDown := argo.Spec.WorkloadRef.ScaleDown; kind.Kind == workload.Deployment.Kind && scaleDown != "" && scaleDown != "never" {
			state.TakesOver = lender.GetName()
		}
	}
	switch {
	case !state.Noticed:
	case status.Abort:
		state.Halted = "was aborted"
	// Just after a retry, the phase still tells of the abort.
	case status.Phase == "Degraded" && !strings.HasPrefix(status.Message, "RolloutAborted"):
		state.Halted = fmt.Sprintf("is degraded: %q", status.Message)
	}
	return state, nil
}
