package observe

import (
	"slices"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/workload"
	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/internal/termination/witness"
)

// pod is what the cache keeps of a pod. Even an empty ObjectMeta is larger.
type pod struct {
	Namespace, Name, ResourceVersion string
	UID                              types.UID
	// created is in Unix seconds.
	created                    int64
	DeletionTimestamp          *metav1.Time
	DeletionGracePeriodSeconds *int64

	shape                                        shape
	scheduled, running, ready, stopped, repaired bool
	// status is kept only once the pod is ending.
	status *corev1.PodStatus
	// witness is nil unless the pod has been given one.
	witness *witnessed
}

// shape is the encoded part of a pod that the policy judges. A ReplicaSet's pods share one.
type shape = unique.Handle[string]

func compact(full *corev1.Pod) *pod {
	p := &pod{
		Namespace: full.Namespace, Name: full.Name, UID: full.UID, ResourceVersion: full.ResourceVersion,
		created: full.CreationTimestamp.Unix(), DeletionTimestamp: full.DeletionTimestamp,
		DeletionGracePeriodSeconds: full.DeletionGracePeriodSeconds,

		shape: shapeOf(full), scheduled: full.Spec.NodeName != "", running: full.Status.Phase == corev1.PodRunning,
		ready: termination.IsReady(full), stopped: termination.Stopped(full),
	}
	if applied, found := annotation.ReadRecord(full.Annotations); found {
		p.repaired = applied.Repaired && metav1.GetControllerOfNoCopy(full) != nil
	}
	if _, state, failure := witness.Status(full); state != witness.Absent {
		p.witness = &witnessed{failure, witness.Read(full)}
	}
	if full.DeletionTimestamp != nil || p.stopped && termination.Disruption(full) != "" {
		p.status = &corev1.PodStatus{
			Phase: full.Status.Phase, Reason: full.Status.Reason,
			Conditions:        slices.DeleteFunc(full.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type != corev1.DisruptionTarget }),
			ContainerStatuses: states(full.Status.ContainerStatuses), InitContainerStatuses: states(full.Status.InitContainerStatuses),
		}
	}
	return p
}

func states(statuses []corev1.ContainerStatus) (kept []corev1.ContainerStatus) {
	for _, status := range statuses {
		kept = append(kept, corev1.ContainerStatus{Name: status.Name, State: status.State})
	}
	return kept
}

func shapeOf(full *corev1.Pod) shape {
	// Only a pod with more containers than the webhook accepts fails here. It is then judged by its metadata alone.
	template, _ := workload.Shared(full)
	encoded, _ := template.Marshal() // These fields always encode.
	return unique.Make(string(encoded))
}

func (p *pod) template() *corev1.PodTemplateSpec {
	template := &corev1.PodTemplateSpec{}
	_ = template.Unmarshal([]byte(p.shape.Value())) // shapeOf encoded it.
	return template
}

func (p *pod) expand() *corev1.Pod {
	full := &corev1.Pod{ObjectMeta: p.meta(), Spec: p.template().Spec}
	if p.status != nil {
		full.Status = *p.status
	}
	return full
}

func (p *pod) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: p.Namespace, Name: p.Name, UID: p.UID, ResourceVersion: p.ResourceVersion,
		DeletionTimestamp: p.DeletionTimestamp, DeletionGracePeriodSeconds: p.DeletionGracePeriodSeconds,
	}
}

// GetObjectMeta gives an informer the pod's name and resource version.
func (p *pod) GetObjectMeta() metav1.Object { return new(p.meta()) }

// GetObjectKind implements runtime.Object.
func (*pod) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject needs no copy, because nothing changes a cached pod.
func (p *pod) DeepCopyObject() runtime.Object { return p }
