package deploy_test

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/workload"
)

// notes are annotations. A key with no prefix gets ours.
type notes map[string]string

func (n notes) annotations() map[string]string {
	var annotations map[string]string
	for key, value := range n {
		if !strings.Contains(key, "/") {
			key = annotation.Prefix + key
		}
		if annotations == nil {
			annotations = map[string]string{}
		}
		annotations[key] = value
	}
	return annotations
}

// shape is what the webhook entries look at, in an object of any kind.
type shape struct {
	own, job, template notes
	owner              *metav1.OwnerReference
	grace              int64
	sleep, sidecarHook int64
	image              string
	extraContainer     bool
}

var (
	controller = &metav1.OwnerReference{APIVersion: "v1", Kind: "Node", Name: "owner", UID: "1", Controller: new(true)}
	mereOwner  = &metav1.OwnerReference{APIVersion: "v1", Kind: "ConfigMap", Name: "owner", UID: "1"}
)

func (s shape) podTemplate(restart corev1.RestartPolicy) map[string]any {
	container := func(name string, sleep int64) corev1.Container {
		made := corev1.Container{Name: name, Image: cmp.Or(s.image, "app:1")}
		if sleep > 0 {
			made.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: sleep}}}
		}
		return made
	}
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "api"}, Annotations: s.template.annotations()},
		Spec:       corev1.PodSpec{RestartPolicy: restart, Containers: []corev1.Container{container("app", s.sleep)}},
	}
	if s.grace > 0 {
		template.Spec.TerminationGracePeriodSeconds = &s.grace
	}
	if s.extraContainer {
		template.Spec.Containers = append(template.Spec.Containers, container("extra", 0))
	}
	if s.sidecarHook > 0 {
		template.Spec.InitContainers = []corev1.Container{container("proxy", s.sidecarHook)}
		template.Spec.InitContainers[0].RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	}
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&template) // An API type always converts.
	return fields
}

func (s shape) object(apiVersion, kind, namespace string, spec map[string]any) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind, "spec": spec}}
	object.SetNamespace(namespace)
	object.SetName("api")
	object.SetAnnotations(s.own.annotations())
	if s.owner != nil {
		object.SetOwnerReferences([]metav1.OwnerReference{*s.owner})
	}
	return object
}

func (s shape) pod(namespace string) *unstructured.Unstructured {
	spec := s.podTemplate(corev1.RestartPolicyAlways)["spec"].(map[string]any)
	spec["nodeName"] = "owner" // A mirror pod must have one.
	return s.object("v1", "Pod", namespace, spec)
}

func (s shape) workload(kind workload.Kind, namespace string) *unstructured.Unstructured {
	spec := map[string]any{"template": s.podTemplate(corev1.RestartPolicyNever)}
	switch kind.Kind {
	case "Job":
	case "CronJob":
		job := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
		job.SetAnnotations(s.job.annotations())
		spec = map[string]any{"schedule": "@daily", "jobTemplate": job.Object}
	default:
		spec["template"] = s.podTemplate(corev1.RestartPolicyAlways)
		spec["selector"] = map[string]any{"matchLabels": map[string]any{"app": "api"}}
	}
	return s.object(kind.GroupVersion().String(), kind.Kind, namespace, spec)
}
