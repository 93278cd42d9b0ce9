package gather

import (
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/workload"
)

// templateGenerationLabel is what a DaemonSet's controller labels each pod with.
const templateGenerationLabel = "pod-template-generation"

// revisionLabel is the label that a StatefulSet's or DaemonSet's controller gives the pods of its present template.
func revisionLabel(sent object) map[string]string {
	switch sent := sent.(type) {
	case *appsv1.StatefulSet:
		return map[string]string{appsv1.ControllerRevisionHashLabelKey: sent.Status.UpdateRevision}
	case *appsv1.DaemonSet:
		return map[string]string{templateGenerationLabel: sent.Annotations[appsv1.DeprecatedTemplateGeneration]}
	}
	return nil
}

// isBehind says that a child may come from a later version of its owner than the cached one. So kubectl annotate,
// followed at once by kubectl rollout restart, gives the new values however late a watch is.
func isBehind(kind workload.Kind, cached, child *metav1.ObjectMeta) bool {
	if kind.Owns == workload.ReplicaSet.Kind {
		// A new ReplicaSet gets a copy of its owner's annotations. An old one may differ for good, but is the earlier write.
		order, err := resourceversion.CompareResourceVersion(child.ResourceVersion, cached.ResourceVersion)
		return err == nil && order > 0 && (!annotation.SameOwn(child.Annotations, cached.Annotations) ||
			child.Annotations[workload.LenderGeneration] != cached.Annotations[workload.LenderGeneration])
	}
	// A cached workload has no label but its revisionLabel.
	for key, value := range cached.Labels {
		if child.Labels[key] != value {
			return true
		}
	}
	return false
}
