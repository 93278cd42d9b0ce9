package webhook

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/policy"
)

// These warnings are about a request and not about a pod, so they are no rules of the policy.

const graceField = "terminationGracePeriodSeconds"

// reapplyWarnings is for a bare pod in which graceguard changes a value that its author wrote. A second
// kubectl apply tries to put that value back, and the API server refuses any such change to a pod.
func reapplyWarnings(r *request, in *policy.Input, result *policy.Result) (warnings []string) {
	if in.Origin&policy.Owned != 0 {
		return nil
	}
	var raised []string
	if result.SetGrace && graceIsWritten(r, in.Pod) {
		raised = append(raised, fmt.Sprintf("%s to %d", graceField, result.GraceSeconds))
	}
	for i, c := range in.Pod.Spec.Containers {
		if sleep := result.Containers[i].SetSleepSeconds; sleep > 0 && c.Lifecycle != nil && c.Lifecycle.PreStop != nil {
			raised = append(raised, fmt.Sprintf("a preStop sleep to %d", sleep))
			break
		}
	}
	if len(raised) == 0 {
		return nil
	}
	return []string{"graceguard: raised " + strings.Join(raised, " and ") + ", so applying this manifest again will fail, because a pod's spec " +
		"cannot change; write the raised value in the manifest, as graceguard fix does"}
}

// graceIsWritten tells a grace period of 30 from the API server's default by the record that kubectl apply keeps:
// an annotation on the client side, and managedFields on the server side.
func graceIsWritten(r *request, pod *corev1.PodTemplateSpec) bool {
	grace := pod.Spec.TerminationGracePeriodSeconds
	return grace != nil && *grace != corev1.DefaultTerminationGracePeriodSeconds ||
		strings.Contains(pod.Annotations[corev1.LastAppliedConfigAnnotation], graceField) ||
		bytes.Contains(r.body, []byte(`"operation":"Apply"`)) && bytes.Contains(r.body, []byte(`"f:`+graceField+`"`))
}

// optOutWarnings is for an update that takes a workload's protection away. kubectl rollout undo does that unasked,
// because it restores the annotations of the earlier revision along with its template.
func optOutWarnings(in *policy.Input, result *policy.Result) []string {
	if in.Previous == nil || result.Verdict != policy.Skipped && hasSettings(in) {
		return nil
	}
	name := in.Workload.Kind + " " + in.Workload.Name
	switch {
	case result.Verdict == policy.Skipped && policy.Evaluate(*in.Previous).Verdict != policy.Skipped:
		return []string{"graceguard: this update opts " + name + " out, so its new pods get no preStop hook and no longer grace period; " +
			"if that is not meant, restore its " + annotation.Prefix + " annotations, which kubectl rollout undo can drop"}
	case result.Verdict != policy.Skipped && hasSettings(in.Previous):
		return []string{"graceguard: this update removes the last " + annotation.Prefix + " annotation of " + name + ", so its new pods get " +
			"only inherited values; if that is not meant, restore the annotations, which kubectl rollout undo can drop"}
	}
	return nil
}

func hasSettings(in *policy.Input) bool {
	return slices.ContainsFunc([]map[string]string{in.Pod.Annotations, in.Workload.Annotations, in.Workload.JobAnnotations, in.Lender.Annotations},
		func(annotations map[string]string) bool { return len(annotation.Own(annotations)) > 0 })
}
