package gather

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"graceguard.io/graceguard/internal/gather/field"
	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/spec/workload"
)

// Objects is the [Reader] of objects from files or from lists. Of two with one name, the last counts.
type Objects struct {
	// Fetch, if set, reads a ConfigMap or a PodTemplate that was not added, and returns nil if it can't.
	// It is asked once for each.
	Fetch func(resource schema.GroupVersionResource, namespace, name string) *manifest.Object

	index *Index
	// undecoded holds ConfigMaps and PodTemplates, of which few are ever needed.
	undecoded map[objectKey]*manifest.Object
	metadata  map[objectKey]*Workload
}

type objectKey struct{ kind, namespace, name string }

// NewObjects returns an empty set.
func NewObjects() *Objects {
	return &Objects{index: newIndex(), undecoded: map[objectKey]*manifest.Object{}, metadata: map[objectKey]*Workload{}}
}

// Add files an object under the name in meta, and says whether it is of a kind that verdicts depend on.
// It clears the namespace in meta if the kind has none.
func (o *Objects) Add(from *manifest.Object, meta *metav1.ObjectMeta) (known bool, err error) {
	groupKind := from.GroupVersionKind().GroupKind()
	if groupKind == configMapKind.GroupKind() || groupKind == workload.PodTemplate.GroupKind() {
		o.undecoded[objectKey{from.Kind, meta.Namespace, meta.Name}] = from
		return true, nil
	}
	if kind, found := workload.Lookup(from.APIVersion, from.Kind); found || groupKind == namespaceKind.GroupKind() {
		if !found {
			meta.Namespace = ""
		}
		o.metadata[objectKey{from.Kind, meta.Namespace, meta.Name}] = &Workload{PartialObjectMetadata: metav1.PartialObjectMetadata{ObjectMeta: *meta}}
		if kind.Custom {
			// A custom workload may steer traffic as well, as an Argo Rollout does.
			err = o.addContext(routeKind(ResourceOf(kind)), from, meta)
		}
		return true, err
	}
	for _, kind := range ContextKinds {
		if kind.GroupKind() == groupKind {
			return true, o.addContext(kind, from, meta)
		}
	}
	return false, nil
}

func (o *Objects) addContext(kind ContextKind, from *manifest.Object, meta *metav1.ObjectMeta) (err error) {
	decoded := kind.empty()
	if kind.Custom {
		err = from.Decode(decoded)
	} else {
		// The metadata was checked when the object was read, and a built-in kind's status does not count.
		err = from.Decode(reflect.ValueOf(decoded).Elem().FieldByName("Spec").Addr().Interface(), "spec")
	}
	if err != nil {
		return err
	}
	if !kind.Namespaced {
		meta.Namespace = ""
	}
	decoded.SetNamespace(meta.Namespace)
	decoded.SetName(meta.Name)
	decoded.SetUID(meta.UID)
	decoded.SetLabels(meta.Labels)
	// Trimming deletes from this map.
	decoded.SetAnnotations(maps.Clone(meta.Annotations))
	if err := kind.set(o.index, kind.trim(decoded)); err != nil {
		misfit, _ := errors.AsType[*field.Error](err)
		return from.Errorf(cmp.Or(misfit, &field.Error{}).Path, "%v", err)
	}
	return nil
}

// Describe works out the traits of a workload that was added, from the most replicas that it may have and the type
// of its strategy. Call it for every workload before the first [Input], so that their pods have them too.
func (o *Objects) Describe(from *manifest.Object, meta *metav1.ObjectMeta, mostReplicas int, strategy string) (traits workload.Traits) {
	kind, _ := workload.Lookup(from.APIVersion, from.Kind)
	traits.OnlyReplica = mostReplicas == 1 && kind.HasOnlyReplica(nil, strategy)
	if kind.OwnedMetadataPath != nil {
		// These annotations never cause a denial, so nor does one of the wrong type.
		_ = from.Decode(&traits.OwnedAnnotations, append(slices.Clip(kind.OwnedMetadataPath), "annotations")...)
	}
	if added := o.metadata[objectKey{kind.Kind, meta.Namespace, meta.Name}]; added != nil {
		added.Traits = traits
	}
	return traits
}

var configMapKind = workload.Kind{GroupVersionKind: corev1.SchemeGroupVersion.WithKind("ConfigMap"), Resource: "configmaps"}

func (o *Objects) find(kind workload.Kind, namespace, name string) *manifest.Object {
	key := objectKey{kind.Kind, namespace, name}
	if _, asked := o.undecoded[key]; !asked && o.Fetch != nil {
		o.undecoded[key] = o.Fetch(pathOf(kind), namespace, name)
	}
	return o.undecoded[key]
}

// PodTemplate finds a PodTemplate and its template. Both are nil if there is none that can be read.
func (o *Objects) PodTemplate(namespace, name string) (*manifest.Object, *corev1.PodTemplateSpec) {
	holder, template := o.find(workload.PodTemplate, namespace, name), &corev1.PodTemplateSpec{}
	if holder == nil || holder.Decode(template, workload.PodTemplate.TemplatePath...) != nil || len(template.Spec.Containers) == 0 {
		return nil, nil
	}
	return holder, template
}

// ConfigMaps gives the data of the ConfigMaps that are mounted in a container with an exec hook, whose script may be in one.
func (o *Objects) ConfigMaps(namespace string, pod *corev1.PodTemplateSpec) map[string]map[string]string {
	var found map[string]map[string]string
	for _, name := range hookConfigMaps(pod) {
		var data map[string]string
		if holder := o.find(configMapKind, namespace, name); holder != nil && holder.Decode(&data, "data") == nil {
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
		if c.Lifecycle != nil && c.Lifecycle.PreStop != nil && c.Lifecycle.PreStop.Exec != nil {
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

// Namespace implements [Reader].
func (o *Objects) Namespace(_ context.Context, name string) *metav1.ObjectMeta {
	return o.metadata[objectKey{kind: namespaceKind.Kind, name: name}].meta()
}

// Owner implements [Reader]. Files seldom have UIDs, so the name decides where either side lacks one.
func (o *Objects) Owner(_ context.Context, kind workload.Kind, reference *metav1.OwnerReference, child *metav1.ObjectMeta) *Workload {
	owner := o.metadata[objectKey{kind.Kind, child.Namespace, reference.Name}]
	if owner == nil || owner.UID != "" && reference.UID != "" && owner.UID != reference.UID {
		return nil
	}
	return owner
}

// Index implements [Reader].
func (o *Objects) Index(context.Context, string) *Index { return o.index }
