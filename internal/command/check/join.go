// Package check gives the webhook's verdicts for a set of objects, from files or from a cluster.
package check

import (
	"cmp"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"graceguard.io/graceguard/config"
	"graceguard.io/graceguard/internal/gather"
	"graceguard.io/graceguard/internal/gather/drainprofile"
	"graceguard.io/graceguard/internal/gather/installation"
	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/spec/workload"
	"graceguard.io/graceguard/policy"
)

// Options say how to judge.
type Options struct {
	// Namespace is that of objects that name none. If it is empty, they go in default.
	Namespace string
	Config    config.Config
	// All judges workloads that have not opted in as if they had.
	All bool
	// Mode, if set, stands in for the label of every namespace.
	Mode policy.Mode
	// Installation is zero unless the objects come from a cluster.
	Installation installation.Installation
	// Targets, if any, are the only objects to report on.
	Targets []Identity
}

var (
	namespaceKind  = schema.GroupKind{Kind: "Namespace"}
	podKind        = schema.GroupKind{Kind: "Pod"}
	budgetKind     = schema.GroupKind{Group: "policy", Kind: "PodDisruptionBudget"}
	autoscalerKind = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
	// In a cluster, KEDA makes a HorizontalPodAutoscaler of this kind, so only files need it.
	scaledObjectKind = schema.GroupKind{Group: "keda.sh", Kind: "ScaledObject"}
)

// key names an object. Its namespace is empty if the kind has none.
type key struct{ kind, namespace, name string }

// joined indexes the objects by the ways in which they refer to each other. If two have the same name, the last one is used.
type joined struct {
	Options
	subjects    []*Subject
	workloads   map[key]*Subject
	objects     map[key]*manifest.Object
	reader      *gather.Objects
	budgets     budgetIndex
	autoscalers map[key]replicaRange
	// profiles has the DrainProfiles by the workload that each names.
	profiles map[key][]seenIn
	// fetch, if set, reads an object that was not added, and returns nil if it can't.
	fetch func(resource schema.GroupVersionResource, namespace, name string) *manifest.Object
}

func newJoined(options Options) *joined {
	options.Namespace = cmp.Or(options.Namespace, metav1.NamespaceDefault)
	return &joined{
		Options: options, reader: gather.NewObjects(), budgets: budgetIndex{},
		workloads: map[key]*Subject{}, objects: map[key]*manifest.Object{},
		autoscalers: map[key]replicaRange{}, profiles: map[key][]seenIn{},
	}
}

// Join finds the workloads and pods among objects, and gathers what the verdict on each depends on.
// The error lists every object that the API server could not read.
func Join(objects []*manifest.Object, options Options) ([]*Subject, error) {
	j := newJoined(options)
	var problems []error
	for _, object := range objects {
		problems = append(problems, j.add(object))
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	return j.finish(), nil
}

// finish completes the subjects, once all objects have been added.
func (j *joined) finish() []*Subject {
	for _, s := range j.subjects {
		s.settleUnknowns()
		s.describe()
	}
	for _, s := range j.subjects {
		s.gather()
	}
	return j.subjects
}

// keyOf gives no namespace to the two kinds without one that findings name.
func (j *joined) keyOf(object *manifest.Object) key {
	id := key{object.Kind, cmp.Or(object.Metadata.Namespace, j.Namespace), cmp.Or(object.Metadata.Name, object.Metadata.GenerateName)}
	if isNamespace(object) || isPolicy(object) {
		id.namespace = ""
	}
	return id
}

func (j *joined) add(object *manifest.Object) error {
	written := &object.Metadata
	id := j.keyOf(object)
	meta := &metav1.ObjectMeta{
		Namespace: id.namespace, Name: id.name, UID: written.UID,
		Labels: written.Labels, Annotations: written.Annotations, OwnerReferences: written.OwnerReferences,
	}
	switch object.GroupVersionKind().GroupKind() {
	case podKind:
		return j.addSubject(object, meta, nil)
	case budgetKind:
		return j.budgets.add(id.namespace, object)
	case autoscalerKind, scaledObjectKind:
		return j.addAutoscaler(object, id)
	case configMapKind.GroupKind(), workload.PodTemplate.GroupKind():
		j.objects[id] = object
		return nil
	}
	if kind, found := workload.Lookup(object.APIVersion, object.Kind); found {
		if err := j.addSubject(object, meta, kind.TemplatePath); err != nil {
			return err
		}
	}
	if isPolicy(object) && object.File != nil {
		if err := refuseFieldsOutsideSpec(object); err != nil {
			return err
		}
	}
	known, err := j.reader.Add(object, meta)
	if !known {
		return refuseMistypedKind(object)
	}
	if err == nil && object.GroupVersionKind().GroupKind() == drainprofile.Kind.GroupKind() {
		err = j.addProfile(object, id.namespace)
	}
	j.objects[key{id.kind, meta.Namespace, id.name}] = object
	return err
}
