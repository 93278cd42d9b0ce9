package workload

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"graceguard.io/graceguard/internal/spec/annotation"
)

// Restores says that a workload's template is the one that a revision has kept.
func (k Kind) Restores(template, kept *corev1.PodTemplateSpec) bool {
	if k.Custom {
		// The API server fills in no defaults in a custom resource, and Argo adds metadata and anti-affinity to its copy.
		spec, err := projectWithDefaults(template.Spec)
		keptSpec, keptErr := projectWithDefaults(kept.Spec)
		return err == nil && keptErr == nil && equality.Semantic.DeepEqual(spec, keptSpec) &&
			annotation.SameOwn(template.Annotations, kept.Annotations) && labels.SelectorFromSet(template.Labels).Matches(labels.Set(kept.Labels))
	}
	return equality.Semantic.DeepEqual(withoutHash(template), withoutHash(kept))
}

func withoutHash(template *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	template = template.DeepCopy()
	delete(template.Labels, Deployment.HashLabel)
	delete(template.Labels, Rollout.HashLabel)
	return template
}

// projectWithDefaults keeps the fields that the policy reads, and fills in the API server's defaults among them.
func projectWithDefaults(full corev1.PodSpec) (corev1.PodSpec, error) {
	spec, err := project(full)
	spec.RestartPolicy = cmp.Or(spec.RestartPolicy, corev1.RestartPolicyAlways)
	spec.TerminationGracePeriodSeconds = new(ptr.Deref(spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds))
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		for i := range c.Ports {
			c.Ports[i].Protocol = cmp.Or(c.Ports[i].Protocol, corev1.ProtocolTCP)
		}
		if c.Lifecycle == nil {
			continue
		}
		for _, hook := range []*corev1.LifecycleHandler{c.Lifecycle.PostStart, c.Lifecycle.PreStop} {
			if hook != nil && hook.HTTPGet != nil {
				hook.HTTPGet.Path, hook.HTTPGet.Scheme = cmp.Or(hook.HTTPGet.Path, "/"), cmp.Or(hook.HTTPGet.Scheme, corev1.URISchemeHTTP)
			}
		}
	}
	return spec, err
}
