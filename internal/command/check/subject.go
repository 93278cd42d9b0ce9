package check

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/gather"
	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/workload"
	"graceguard.io/graceguard/policy"
)

// Subject is a workload or a pod to judge.
type Subject struct {
	Object *manifest.Object
	// Holder has the pod template at TemplatePath. It is Object, except for a Rollout with a workloadRef.
	Holder       *manifest.Object
	TemplatePath []string
	// Input.Pod is nil if a Rollout's workloadRef names an object that is not in the input.
	Input policy.Input
	// Owner is the highest owner in the input, which is reported in place of this subject. It is nil if there is none.
	Owner *Subject
	// Doubt says why the numbers in the cluster may differ from these: a variable stands for one, or two definitions are equally near.
	Doubt string

	all    *joined
	id     key
	meta   *metav1.ObjectMeta
	spec   workloadSpec
	traits workload.Traits
	// lendsTemplate is true of a Deployment whose pods a Rollout runs.
	lendsTemplate bool
	// scaled is what its autoscaler allows, and zero if it has none.
	scaled          replicaRange
	unknownReplicas bool
	// picked has its choice among the objects that are defined twice.
	picked map[key]*manifest.Object
}

func (j *joined) addSubject(object *manifest.Object, meta *metav1.ObjectMeta, templatePath []string) error {
	id := key{object.Kind, meta.Namespace, meta.Name}
	s := &Subject{Object: object, Holder: object, TemplatePath: templatePath, all: j, id: id, meta: meta}
	if err := s.decode(); err != nil {
		return err
	}
	j.subjects, j.workloads[id] = append(j.subjects, s), s
	return nil
}

// decode reads the spec and the pod template, and refuses what the API server could not read.
func (s *Subject) decode() error {
	object, id, meta, templatePath := s.Object, s.id, s.meta, s.TemplatePath
	if err := object.Decode(&s.spec, "spec"); err != nil {
		return err
	}
	if err := refuseTemplatedAnnotations(object, nil, object.Metadata.Annotations); err != nil || s.borrowsTemplate() {
		return err
	}
	if object.File == nil {
		return s.decodeProjected()
	}

	pod := &corev1.PodTemplateSpec{}
	s.Input.Pod = pod
	var err error
	if s.isPod() {
		pod.ObjectMeta = *meta
		err = object.Decode(&pod.Spec, "spec")
	} else if err = object.Decode(pod, templatePath...); err == nil {
		err = refuseTemplatedAnnotations(object, templatePath, pod.Annotations)
	}
	if err != nil {
		return err
	}
	containers := slices.Concat(templatePath, []string{"spec", "containers"})
	if len(pod.Spec.Containers) == 0 {
		return object.Errorf(containers, "%s %s has no %s; check the indentation, or if this is a patch, build it first: kustomize build DIR | graceguard check -",
			id.kind, id.name, strings.Join(containers, "."))
	}
	for i, container := range pod.Spec.Containers {
		field := append(slices.Clip(containers), strconv.Itoa(i))
		// No verdict depends on the resources, and their maps take much memory in a large input.
		pod.Spec.Containers[i].Resources = corev1.ResourceRequirements{}
		if container.Name == "" {
			return object.Errorf(field, "this container has no name; is there a stray - before it?")
		}
		if err := object.RefuseTemplate(container.Image, append(field, "image")...); err != nil {
			return err
		}
	}
	return nil
}

// decodeProjected keeps only what the webhook reads of an object from a cluster, which the API server has validated.
// A pod with an exec hook is kept whole, since its volumes may lead to the hook's script.
func (s *Subject) decodeProjected() error {
	var projected workload.Object
	err := s.Object.Decode(&projected)
	pod := projected.Pod()
	if kind, isWorkload := workload.Lookup(s.Object.APIVersion, s.Object.Kind); isWorkload && err == nil {
		pod, err = projected.Template(kind, s.Object.JSON)
	}
	if err != nil || pod == nil {
		return cmp.Or(err, s.Object.Errorf(nil, "it has no pod template"))
	}
	if s.Input.Pod = pod; s.isPod() {
		pod.ObjectMeta = *s.meta
	}
	if slices.ContainsFunc(slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers), hasExecHook) {
		pod.Spec = corev1.PodSpec{}
		return s.Object.Decode(&pod.Spec, append(slices.Clip(s.TemplatePath), "spec")...)
	}
	return nil
}

func hasExecHook(c corev1.Container) bool {
	return c.Lifecycle != nil && c.Lifecycle.PreStop != nil && c.Lifecycle.PreStop.Exec != nil
}

func refuseTemplatedAnnotations(object *manifest.Object, path []string, annotations map[string]string) error {
	var problems []error
	for _, key := range slices.Sorted(maps.Keys(annotation.Own(annotations))) {
		problems = append(problems, object.RefuseTemplate(annotations[key], slices.Concat(path, []string{"metadata", "annotations", key})...))
	}
	return errors.Join(problems...)
}

func (s *Subject) isPod() bool { return s.id.kind == podKind.Kind }

// isRunning says that the subject is a pod that is past admission.
func (s *Subject) isRunning() bool { return s.isPod() && s.Object.File == nil }

// runsOnce is true of a pod that ends when its work is done, such as a Helm chart's test.
func (s *Subject) runsOnce() bool {
	if !s.isPod() {
		return false
	}
	spec := &s.Input.Pod.Spec
	return spec.RestartPolicy != "" && spec.RestartPolicy != corev1.RestartPolicyAlways &&
		!slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool {
			return c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
		})
}

func (s *Subject) borrowsTemplate() bool {
	return s.id.kind == workload.Rollout.Kind && s.spec.WorkloadRef != nil
}

// gather completes Input, once all objects are known.
func (s *Subject) gather() {
	j := s.all
	if s.borrowsTemplate() {
		ref := s.spec.WorkloadRef
		kind, _ := ref.Target()
		if lender := j.workloads[key{kind.Kind, s.id.namespace, ref.Name}]; lender != nil && !lender.borrowsTemplate() {
			s.Holder, s.TemplatePath, s.Input.Pod = lender.Object, lender.TemplatePath, lender.Input.Pod
			lender.lendsTemplate = true
		} else if kind.Kind == workload.PodTemplate.Kind {
			if holder, pod := j.podTemplate(s.id.namespace, ref.Name); holder != nil {
				s.Holder, s.TemplatePath, s.Input.Pod = holder, kind.TemplatePath, pod
			}
		}
	}
	s.Input.ConfigMaps = j.configMaps(s.id.namespace, s.Input.Pod)
	var top v1alpha1.WorkloadReference
	s.Input, top = s.input(s.isRunning())
	if id := (key{top.Kind, s.id.namespace, top.Name}); id != s.id && j.workloads[id] != nil && j.workloads[id].meta.UID == top.UID {
		s.Owner = j.workloads[id]
	}
}

// input gathers the subject as a pod that is running, or else as an object that is being created.
func (s *Subject) input(running bool) (policy.Input, v1alpha1.WorkloadReference) {
	subject := gather.Subject{Object: s.meta, Traits: s.traits, Pod: s.Input.Pod, Final: running}
	if !s.isPod() {
		subject.Kind = s.id.kind
	}
	in, top := gather.Input(context.Background(), s.all.reader, s.all.Config, subject)
	if running {
		in.Origin = in.Origin.At(policy.RunningPod)
	}
	in.ConfigMaps, in.Excluded = s.Input.ConfigMaps, slices.Contains(s.all.Installation.ExcludedNamespaces, s.id.namespace)
	if s.all.Mode != "" {
		in.Namespace.Labels = withMode(in.Namespace.Labels, s.all.Mode)
	}
	return in, top
}

// Locate finds the object that holds a field, and the field's path from the root of that object.
func (s *Subject) Locate(field policy.Field) (*manifest.Object, []string) {
	switch {
	case field.Kind == "":
		return s.Holder, slices.Concat(s.TemplatePath, field.Path)
	case field.Kind == s.id.kind && field.Name == s.id.name:
		return s.Object, field.Path
	}
	if object := s.find(field.Kind, field.Name); object != nil {
		return object, field.Path
	}
	return s.Object, nil
}

func (s *Subject) identity() Identity { return Identity{s.id.kind, s.id.namespace, s.id.name} }

// HolderIdentity names the Holder.
func (s *Subject) HolderIdentity() Identity {
	return Identity{s.Holder.Kind, s.id.namespace, s.Holder.Metadata.Name}
}
