package workload

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"graceguard.io/graceguard/internal/spec/annotation"
)

// perPodLabels differ between the pods of one controller.
var perPodLabels = []string{appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel, batchv1.JobCompletionIndexAnnotation}

// foreignAnnotations are parts of the keys of other projects' annotations that the policy reads.
// The rest are dropped, since network plugins write a different one on every pod.
var foreignAnnotations = []string{"istio.io/", "linkerd.io/", "dapr.io/", "kubectl.kubernetes.io/default-container", corev1.MirrorPodAnnotationKey}

// Shared is the part of a pod that the policy reads and that its controller's other pods have too,
// so that a cache can keep it once for all of them.
func Shared(pod *corev1.Pod) (*corev1.PodTemplateSpec, error) {
	meta := metav1.ObjectMeta{Namespace: pod.Namespace, Labels: maps.Clone(pod.Labels), Annotations: maps.Clone(pod.Annotations)}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		meta.OwnerReferences = []metav1.OwnerReference{*owner}
	}
	for _, key := range perPodLabels {
		delete(meta.Labels, key)
	}
	misspelled := annotation.Unknown(pod.Annotations)
	maps.DeleteFunc(meta.Annotations, func(key, _ string) bool {
		return !strings.HasPrefix(key, annotation.Prefix) && !slices.Contains(misspelled, key) &&
			!slices.ContainsFunc(foreignAnnotations, func(part string) bool { return strings.Contains(key, part) })
	})
	spec, err := project(pod.Spec)
	return &corev1.PodTemplateSpec{ObjectMeta: meta, Spec: spec}, err
}
