package workload

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/internal/spec/runtimes"
)

func TestThePodsOfOneControllerShareTheirProjection(t *testing.T) {
	shared := func(name string) *corev1.PodTemplateSpec {
		pod := &corev1.Pod{Spec: corev1.PodSpec{
			NodeName: name, Hostname: name,
			Containers: []corev1.Container{{Name: "app", Image: "db:1", VolumeMounts: []corev1.VolumeMount{{Name: "kube-api-access-" + name}}}},
			Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{{Key: "metadata.name", Values: []string{name}}}}},
			}}},
		}}
		pod.Name, pod.Annotations = name, map[string]string{"cni.projectcalico.org/containerID": name}
		pod.Labels = map[string]string{"app": "db", appsv1.StatefulSetPodNameLabel: name, appsv1.PodIndexLabel: name}
		template, err := Shared(pod)
		if err != nil || template.Labels["app"] != "db" || template.Spec.Containers[0].Image != "db:1" {
			t.Fatalf("got %v and %v", template, err)
		}
		return template
	}
	if diff := cmp.Diff(shared("a"), shared("b")); diff != "" {
		t.Error(diff)
	}
}

func TestTheProjectionKeepsWhatMayHideTraefiksFlags(t *testing.T) {
	for name, c := range map[string]corev1.Container{
		"nothing":    {VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}},
		"a mount":    {VolumeMounts: []corev1.VolumeMount{{Name: "config", MountPath: "/etc/traefik"}}},
		"workingDir": {WorkingDir: "/config"},
		"envFrom":    {EnvFrom: []corev1.EnvFromSource{{Prefix: "A"}}},
	} {
		c.Image, c.Args = "traefik:v3.5", []string{"--entrypoints.web.transport.lifecycle.requestacceptgracetimeout=40s"}
		template, err := Shared(&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{c}}})
		if err != nil || runtimes.Read(&template.Spec.Containers[0]).WaitIsSure != (name == "nothing") {
			t.Errorf("%s: got %v and %v", name, template, err)
		}
	}
}
