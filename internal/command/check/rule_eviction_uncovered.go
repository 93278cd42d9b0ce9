package check

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"graceguard.io/graceguard/policy"
)

const doNotDisrupt = "karpenter.sh/do-not-disrupt"

func (s *Subject) evictionUncovered(traffic policy.Traffic) []policy.Finding {
	annotations := s.Input.Pod.Annotations
	var finding policy.Finding
	switch {
	case annotations[doNotDisrupt] == "true" || annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "false":
		return nil
	// A manifest that leaves out its replicas usually has an autoscaler, which may be in another file.
	case traffic != policy.NoTraffic && s.spec.Replicas != nil && s.replicas().most == 1 && !s.lendsTemplate:
		finding = s.warning(evictionUncovered, []string{"spec", "replicas"},
			"no hold covers the eviction of an only replica, since its replacement starts only then; run a second replica, or annotate the pod with %s", doNotDisrupt)
	case s.isLongJobWithoutRetry():
		finding = s.warning(evictionUncovered, append(s.jobSpecPath(), "backoffLimit"),
			"an eviction fails this Job for good, and no hold or grace period prevents that; raise backoffLimit, ignore DisruptionTarget in a podFailurePolicy, or annotate the pod with %s", doNotDisrupt)
	default:
		return nil
	}
	finding.Severity = policy.Info
	return []policy.Finding{finding}
}

func (s *Subject) jobSpecPath() []string { return slices.Clone(s.TemplatePath[:len(s.TemplatePath)-1]) }

// isLongJobWithoutRetry takes a Job for long unless its deadline says otherwise.
func (s *Subject) isLongJobWithoutRetry() bool {
	const shortSeconds = 600
	var job struct {
		BackoffLimit          *int32                   `json:"backoffLimit"`
		BackoffLimitPerIndex  *int32                   `json:"backoffLimitPerIndex"`
		ActiveDeadlineSeconds *int64                   `json:"activeDeadlineSeconds"`
		PodFailurePolicy      batchv1.PodFailurePolicy `json:"podFailurePolicy"`
	}
	if s.id.kind != "Job" && s.id.kind != "CronJob" || s.Object.Decode(&job, s.jobSpecPath()...) != nil {
		return false
	}
	retries := ptr.Deref(job.BackoffLimit, 1) > 0 && ptr.Deref(job.BackoffLimitPerIndex, 1) > 0
	return !retries && ptr.Deref(job.ActiveDeadlineSeconds, shortSeconds+1) > shortSeconds && !slices.ContainsFunc(job.PodFailurePolicy.Rules, ignoresEviction)
}

func ignoresEviction(rule batchv1.PodFailurePolicyRule) bool {
	return rule.Action == batchv1.PodFailurePolicyActionIgnore &&
		slices.ContainsFunc(rule.OnPodConditions, func(on batchv1.PodFailurePolicyOnPodConditionsPattern) bool {
			return on.Type == corev1.DisruptionTarget
		})
}
