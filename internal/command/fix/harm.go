package fix

import (
	"fmt"
	"iter"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/internal/command/check"
	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/hook"
	"graceguard.io/graceguard/policy"
)

// pairs gives each subject of a scope as it was at the start and as it is now, which is nil if it is gone.
func pairs(start, current *state, scope int) iter.Seq2[*check.Subject, *check.Subject] {
	return func(yield func(before, after *check.Subject) bool) {
		before, after := start.joined.Scopes[scope].Subjects, current.joined.Scopes[scope].Subjects
		for i, s := range before {
			// An edit adds and removes no object, so the counts differ only if the build has failed.
			var now *check.Subject
			if len(after) == len(before) {
				now = after[i]
			}
			if !yield(s, now) {
				return
			}
		}
	}
}

// refuseHarm refuses the objects whose edits leave a kustomization worse off.
func (f *fixer) refuseHarm(end *state) {
	for i := range end.joined.Scopes {
		findHarm(f.start, end, i, func(layer *manifest.Object, s check.Identity, reason string) {
			if id, _ := f.start.idOf(layer); len(end.changes[id.file]) > 0 {
				f.refuse(id, s, reason)
			}
		})
	}
}

// findHarm calls found with each part of each workload that is worse off in a kustomization than it was at the start.
func findHarm(start, end *state, scope int, found func(layer *manifest.Object, s check.Identity, reason string)) {
	built := end.joined.Scopes[scope]
	if built.Kustomization == "" {
		return
	}
	for before, after := range pairs(start, end, scope) {
		if reason := harm(before, after, built.Base); reason != "" {
			reason = fmt.Sprintf("the edit would leave the kustomization in %s worse off: %s; "+
				"put the numbers that graceguard check shows in a patch for each overlay", built.Kustomization, reason)
			for _, layer := range layersOf(before.Holder) {
				found(layer, before.HolderIdentity(), reason)
			}
		}
	}
}

// harm says how a subject is worse off than it was, if it is.
func harm(before, after *check.Subject, isBase bool) string {
	if after == nil {
		return "it would not build"
	}
	if !isEdited(before, after) {
		return ""
	}
	if reason := invalidHook(after.Input.Pod); reason != "" && invalidHook(before.Input.Pod) == "" {
		return "the API server would refuse it, since " + reason
	}
	if reason := lowered(before, after); reason != "" {
		return reason
	}
	if before.Doubt != "" {
		return "its numbers are not certain: " + before.Doubt
	}
	if message := newFinding(before, after, policy.Error); message != "" {
		return "it would be denied: " + message
	}
	if isBase {
		return ""
	}
	own := before.Evaluate()
	for i, c := range after.Input.Pod.Spec.Containers {
		if sleepOf(c) <= sleepOf(before.Input.Pod.Spec.Containers[i]) {
			continue
		}
		if reason := harmOfSleep(before, after, own, i); reason != "" {
			return fmt.Sprintf("container %s would sleep for %ds, but %s", c.Name, sleepOf(c), reason)
		}
	}
	return ""
}

// lowered says which time would get shorter. A hook that is a short sleep in a base may be a long one in an overlay,
// or do more than sleep, because it reads a variable or a script that the overlay sets.
func lowered(before, after *check.Subject) string {
	old, now := before.Input.Pod, after.Input.Pod
	if writtenGrace(now) < writtenGrace(old) {
		return fmt.Sprintf("its grace period would fall from %ds to %ds", writtenGrace(old), writtenGrace(now))
	}
	timer := hook.NewTimer(&old.Spec, before.Input.ConfigMaps)
	for i := range old.Spec.Containers {
		was, is := &old.Spec.Containers[i], &now.Spec.Containers[i]
		if was.Lifecycle == nil || was.Lifecycle.PreStop == nil || reflect.DeepEqual(was.Lifecycle, is.Lifecycle) {
			continue
		}
		switch timing := timer.Time(was); {
		case !timing.PlainSleep || !timing.TotalKnown:
			return "container " + was.Name + " would lose a hook that is not a sleep of a known length there"
		case timing.Total.Seconds() > float64(sleepOf(*is)):
			return fmt.Sprintf("the hold of container %s would fall from %gs to %ds", was.Name, timing.Total.Seconds(), sleepOf(*is))
		}
	}
	return ""
}

// harmOfSleep says what is wrong with the longer sleep of a container, given the plan that its workload had before.
func harmOfSleep(before, after *check.Subject, own policy.Result, container int) string {
	switch {
	case own.Mode == policy.Disabled:
		return "the overlay has switched graceguard off"
	case own.Verdict == policy.Skipped:
		return "the overlay has not opted in (--all takes it too)"
	case own.Containers[container].Role == policy.Exempt:
		return "the overlay names it in " + annotation.SkipContainers
	case own.Plan.Hold == 0 && own.Plan.SleepSeconds[container] == 0:
		return "the overlay needs no hold"
	}
	pod := after.Input.Pod
	if need := max(after.Evaluate().Plan.GraceSeconds, graceThatKeepsWindow(own, pod)); need > writtenGrace(pod) {
		return fmt.Sprintf("its grace period of %ds would have to be %ds", writtenGrace(pod), need)
	}
	// A workload's own numbers may bring a warning too, but it has them already wherever the webhook runs.
	if sleepOf(pod.Spec.Containers[container]) > plannedSleep(own, container) {
		if message := newFinding(before, after, policy.Warning); message != "" {
			return "the overlay needs less, and would get this warning: " + message
		}
	}
	return ""
}

// newFinding is the message of a finding of one severity that a subject has, and that was absent or milder before.
func newFinding(before, after *check.Subject, severity policy.Severity) string {
	had := before.Evaluate().Findings
	for _, finding := range after.Evaluate().Findings {
		if finding.Severity == severity && !slices.ContainsFunc(had, func(old policy.Finding) bool {
			return (old.Severity == severity || old.Severity == policy.Error) && old.Rule == finding.Rule && old.Container == finding.Container
		}) {
			return finding.Message
		}
	}
	return ""
}

// invalidHook has the API server's own checks of a sleep, which hold for a pod that graceguard skips too.
func invalidHook(pod *corev1.PodTemplateSpec) string {
	for _, c := range pod.Spec.Containers {
		if c.Lifecycle == nil || c.Lifecycle.PreStop == nil || c.Lifecycle.PreStop.Sleep == nil {
			continue
		}
		if preStop := c.Lifecycle.PreStop; preStop.Exec != nil || preStop.HTTPGet != nil || preStop.TCPSocket != nil {
			return "the preStop hook of container " + c.Name + " would have both a sleep and the action from a patch"
		}
	}
	if sleep, grace := longestSleep(pod), writtenGrace(pod); sleep > grace {
		return fmt.Sprintf("a sleep of %ds would exceed its grace period of %ds", sleep, grace)
	}
	return ""
}
