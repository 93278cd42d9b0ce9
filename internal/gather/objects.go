package gather

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"graceguard.io/graceguard/internal/gather/field"
	"graceguard.io/graceguard/internal/spec/workload"
)

// Objects is the [Reader] of objects from files or from lists. Of two with one name, the last counts.
type Objects struct {
	index    *Index
	metadata map[objectKey]*Workload
}

// Encoded is an object that has yet to be decoded. Its errors say where a field is written.
type Encoded interface {
	GroupVersionKind() schema.GroupVersionKind
	Decode(target any, path ...string) error
	Errorf(path []string, format string, args ...any) error
}

type objectKey struct{ kind, namespace, name string }

// NewObjects returns an empty set.
func NewObjects() *Objects {
	return &Objects{index: newIndex(), metadata: map[objectKey]*Workload{}}
}

// Add files an object under the name in meta, and says whether it is of a kind that verdicts depend on.
// It clears the namespace in meta if the kind has none.
func (o *Objects) Add(from Encoded, meta *metav1.ObjectMeta) (known bool, err error) {
	apiVersion, name := from.GroupVersionKind().ToAPIVersionAndKind()
	groupKind := from.GroupVersionKind().GroupKind()
	if kind, found := workload.Lookup(apiVersion, name); found || groupKind == namespaceKind.GroupKind() {
		if !found {
			meta.Namespace = ""
		}
		o.metadata[objectKey{name, meta.Namespace, meta.Name}] = &Workload{PartialObjectMetadata: metav1.PartialObjectMetadata{ObjectMeta: *meta}}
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

func (o *Objects) addContext(kind ContextKind, from Encoded, meta *metav1.ObjectMeta) (err error) {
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

// Describe works out the traits of a workload that was added, from its number of replicas and the type
// of its strategy. Call it for every workload before the first [Input], so that their pods have them too.
func (o *Objects) Describe(from Encoded, meta *metav1.ObjectMeta, replicas int, strategy string) (traits workload.Traits) {
	kind, _ := workload.Lookup(from.GroupVersionKind().ToAPIVersionAndKind())
	traits.OnlyReplica = replicas == 1 && kind.HasOnlyReplica(nil, strategy)
	if kind.OwnedMetadataPath != nil {
		// These annotations never cause a denial, so nor does one of the wrong type.
		_ = from.Decode(&traits.OwnedAnnotations, append(slices.Clip(kind.OwnedMetadataPath), "annotations")...)
	}
	if kind.Kind == workload.Rollout.Kind {
		_ = from.Decode(&traits.Argo, "spec") // The API server would refuse a label of the wrong type.
	}
	if added := o.metadata[objectKey{kind.Kind, meta.Namespace, meta.Name}]; added != nil {
		added.Traits = traits
	}
	return traits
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

// Lender implements [Reader].
func (o *Objects) Lender(_ context.Context, rollout *metav1.ObjectMeta, name string) *Workload {
	return o.metadata[objectKey{workload.Deployment.Kind, rollout.Namespace, name}]
}

// Index implements [Reader].
func (o *Objects) Index(context.Context, string) *Index { return o.index }
