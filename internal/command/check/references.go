package check

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/spec/workload"
)

var configMapKind = workload.Kind{GroupVersionKind: corev1.SchemeGroupVersion.WithKind("ConfigMap"), Resource: "configmaps"}

// lookUp finds a ConfigMap or a PodTemplate. Few are ever needed, so a cluster is asked for each, once.
func (j *joined) lookUp(kind workload.Kind, namespace, name string) *manifest.Object {
	id := key{kind.Kind, namespace, name}
	if _, asked := j.objects[id]; !asked && j.fetch != nil {
		j.objects[id] = j.fetch(kind.GroupVersion().WithResource(kind.Resource), namespace, name)
	}
	return j.objects[id]
}

// podTemplate finds a PodTemplate and its template. Both are nil if there is none that can be read.
func (j *joined) podTemplate(namespace, name string) (*manifest.Object, *corev1.PodTemplateSpec) {
	holder, template := j.lookUp(workload.PodTemplate, namespace, name), &corev1.PodTemplateSpec{}
	if holder == nil || holder.Decode(template, workload.PodTemplate.TemplatePath...) != nil || len(template.Spec.Containers) == 0 {
		return nil, nil
	}
	return holder, template
}

// configMaps gives the data of the ConfigMaps that are mounted in a container with an exec hook, whose script may be in one.
func (j *joined) configMaps(namespace string, pod *corev1.PodTemplateSpec) map[string]map[string]string {
	var found map[string]map[string]string
	for _, name := range hookConfigMaps(pod) {
		var data map[string]string
		if holder := j.lookUp(configMapKind, namespace, name); holder != nil && holder.Decode(&data, "data") == nil {
			if found == nil {
				found = map[string]map[string]string{}
			}
			found[name] = data
		}
	}
	return found
}

func hookConfigMaps(pod *corev1.PodTemplateSpec) (names []string) {
	if pod == nil {
		return nil
	}
	mounted := map[string]bool{}
	for _, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		if hasExecHook(c) {
			for _, mount := range c.VolumeMounts {
				mounted[mount.Name] = true
			}
		}
	}
	for _, volume := range pod.Spec.Volumes {
		switch {
		case !mounted[volume.Name]:
		case volume.ConfigMap != nil:
			names = append(names, volume.ConfigMap.Name)
		case volume.Projected != nil:
			for _, source := range volume.Projected.Sources {
				if source.ConfigMap != nil {
					names = append(names, source.ConfigMap.Name)
				}
			}
		}
	}
	return names
}

// find gives the object of a kind and a name that the subject was joined with, or nil.
func (s *Subject) find(kind, name string) *manifest.Object {
	inNamespace, inCluster := key{kind, s.id.namespace, name}, key{kind, "", name}
	return cmp.Or(s.picked[inNamespace], s.picked[inCluster], s.all.objects[inNamespace], s.all.objects[inCluster])
}
