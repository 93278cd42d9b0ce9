package webhook

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/internal/gather"
	"graceguard.io/graceguard/policy"
)

func (h *handler) mutate(ctx context.Context, r *request) (answer, error) {
	if !r.isPodCreate() {
		return allowed, nil
	}
	in, _, err := h.cluster.Input(ctx, gather.Pod(r.Object.Pod(), false))
	h.countStale(err)
	if r.isReinvocation() {
		in.Origin = in.Origin.At(policy.ReinvokedPod)
	}
	result := h.evaluatePod(ctx, &in)
	// Another webhook may still mend the pod, or its namespace may no longer be strict. The validator has the last word.
	if doubt, _ := errors.AsType[gather.Doubt](err); result.Verdict == policy.Denied &&
		(!mustDenyNow(in.Pod, &result) || doubt.Namespace && in.Origin&policy.Owned != 0) {
		return allowed, nil
	}
	a := h.conclude(r, &in, &result, "Pod")
	if result.Verdict != policy.Injected {
		return a, nil
	}
	a.Warnings = append(a.Warnings, reapplyWarnings(r, &in, &result)...)
	a.PatchType = "JSONPatch"
	a.Patch, err = patchFor(in.Pod, &result, sleepWouldBeDropped(ctx, h.configurations, &in))
	return a, err
}

// controllerLabels are those that controllers put on their pods. Outside strict namespaces, the validator's entries in
// deploy/ leave out every pod that has one, even if a person has copied the label.
var controllerLabels = []string{appsv1.DefaultDeploymentUniqueLabelKey, appsv1.ControllerRevisionHashLabelKey, batchv1.ControllerUidLabel}

// mustDenyNow says that the pod would never reach the validator: it has a controller's label, or a sleep above its
// grace period, which the API server refuses first, in words that give neither the sum nor the fix.
func mustDenyNow(pod *corev1.PodTemplateSpec, result *policy.Result) bool {
	hasLabel := func(key string) bool {
		_, found := pod.Labels[key]
		return found
	}
	outlastsGrace := func(c corev1.Container) bool {
		return c.Lifecycle != nil && c.Lifecycle.PreStop != nil && c.Lifecycle.PreStop.Sleep != nil &&
			c.Lifecycle.PreStop.Sleep.Seconds > result.GraceSeconds
	}
	isOurs := func(f policy.Finding) bool { return f.Severity == policy.Error && f.Rule != "sleep-exceeds-grace" }
	return slices.ContainsFunc(result.Findings, isOurs) && (slices.ContainsFunc(controllerLabels, hasLabel) ||
		slices.ContainsFunc(pod.Spec.Containers, outlastsGrace) || slices.ContainsFunc(pod.Spec.InitContainers, outlastsGrace))
}
