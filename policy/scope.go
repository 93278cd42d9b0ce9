package policy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/internal/spec/annotation"
)

var exemptNamespaces = []string{"kube-system", "graceguard-system"}

func isOutOfScope(in *Input) bool {
	_, mirror := in.Pod.Annotations[corev1.MirrorPodAnnotationKey]
	return mirror || in.Excluded || slices.Contains(exemptNamespaces, in.Namespace.Name)
}

// hasOptedIn says whether the pod, its workload or its namespace asks for graceguard.
func (e *evaluation) hasOptedIn() bool {
	_, labelled := e.in.Namespace.Labels[annotation.Mode]
	return labelled && e.isLongRunning() || e.isAnnotated()
}

func (e *evaluation) isAnnotated() bool {
	return slices.ContainsFunc(e.settings.own(), func(from source) bool { return carriesOurs(from.annotations) })
}

// isLongRunning counts a container's own restartPolicy too, which overrides the pod's.
func (e *evaluation) isLongRunning() bool {
	spec := &e.in.Pod.Spec
	restarts := func(c corev1.Container) bool {
		return c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
	}
	return !isJob(e.in) && (spec.RestartPolicy == "" || spec.RestartPolicy == corev1.RestartPolicyAlways || slices.ContainsFunc(spec.Containers, restarts))
}

// carriesOurs counts a near miss too: otherwise a slip in the only annotation would silently opt out.
func carriesOurs(annotations map[string]string) bool {
	for _, key := range annotation.Keys {
		if _, found := annotations[key]; found {
			return true
		}
	}
	return slices.ContainsFunc(annotation.Unknown(annotations), func(key string) bool {
		_, near := annotation.NearMiss(key)
		return near
	})
}

func isJob(in *Input) bool { return in.Workload.Kind == "Job" || in.Workload.Kind == "CronJob" }
