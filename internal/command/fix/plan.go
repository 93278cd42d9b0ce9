package fix

import (
	"bytes"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"graceguard.io/graceguard/internal/command/check"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/policy"
)

const (
	badValue   = "bad-value"
	graceField = "terminationGracePeriodSeconds"
)

// setting is a number to write at a path from an object's root.
type setting struct {
	Change
	path []string
}

// settingsOf lists what a subject's Holder lacks. before is that subject as it was at the start.
func settingsOf(before, s *check.Subject) (settings []setting) {
	if s.Owner != nil || s.Input.Pod == nil {
		return nil
	}
	result := s.Evaluate()
	// A number derived from a misread annotation would be wrong, and would stay in the file.
	if result.Verdict == policy.Skipped || slices.ContainsFunc(result.Findings, isOwnBadValue) {
		return nil
	}
	// A workload with no pods gains nothing, unless it has opted in for the day when it has some.
	if s.Idle() && !isEdited(before, s) && policy.Evaluate(s.Input).Verdict == policy.Skipped {
		return nil
	}
	set := func(container string, seconds int64, path ...string) {
		change := Change{Identity: s.HolderIdentity(), Container: container, Seconds: seconds}
		settings = append(settings, setting{change, slices.Concat(s.TemplatePath, []string{"spec"}, path)})
	}
	for i, seconds := range result.Plan.SleepSeconds {
		if seconds > 0 {
			set(result.Containers[i].Name, seconds, "containers", strconv.Itoa(i), "lifecycle", "preStop", "sleep", "seconds")
		}
	}
	// The API server refuses a sleep above the grace period, even in a container that the policy skips.
	grace := max(result.Plan.GraceSeconds, longestSleep(s.Input.Pod))
	if isEdited(before, s) {
		grace = max(grace, graceThatKeepsWindow(before.Evaluate(), s.Input.Pod))
	}
	if grace > writtenGrace(s.Input.Pod) {
		set("", grace, graceField)
	}
	return settings
}

func isEdited(before, after *check.Subject) bool {
	return before.Input.Pod != nil && after.Input.Pod != nil && !bytes.Equal(before.Holder.JSON, after.Holder.JSON)
}

// graceThatKeepsWindow adds to a workload's own plan as much as its apps now sleep beyond it. The policy cannot do that
// for the edited pod, because it takes a sleep that is written out for the author's own.
func graceThatKeepsWindow(own policy.Result, edited *corev1.PodTemplateSpec) (grace int64) {
	for i, c := range edited.Spec.Containers {
		if own.Verdict != policy.Skipped && own.Containers[i].KeepsWindow && sleepOf(c) > 0 {
			grace = max(grace, own.Plan.GraceSeconds+sleepOf(c)-plannedSleep(own, i))
		}
	}
	return grace
}

// plannedSleep is how long a container's hook runs under a plan, in whole seconds.
func plannedSleep(own policy.Result, container int) int64 {
	return max(own.Plan.SleepSeconds[container], int64(annotation.RoundUp(own.Containers[container].Total.Duration).Seconds()))
}

func isOwnBadValue(finding policy.Finding) bool {
	return finding.Rule == badValue && finding.Field.Kind != "Namespace"
}

// merge keeps the larger number where two workloads share a template. The settings of containers come first.
func merge(settings []setting, next setting) []setting {
	for i := range settings {
		if slices.Equal(settings[i].path, next.path) {
			settings[i].Seconds = max(settings[i].Seconds, next.Seconds)
			return settings
		}
	}
	settings = append(settings, next)
	slices.SortStableFunc(settings, func(a, b setting) int { return len(b.path) - len(a.path) })
	return settings
}

func longestSleep(pod *corev1.PodTemplateSpec) (seconds int64) {
	for _, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		seconds = max(seconds, sleepOf(c))
	}
	return seconds
}

func sleepOf(c corev1.Container) int64 {
	if c.Lifecycle == nil || c.Lifecycle.PreStop == nil || c.Lifecycle.PreStop.Sleep == nil {
		return 0
	}
	return c.Lifecycle.PreStop.Sleep.Seconds
}

func writtenGrace(pod *corev1.PodTemplateSpec) int64 {
	return ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
}
