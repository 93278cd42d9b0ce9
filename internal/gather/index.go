package gather

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/gather/drainprofile"
	"graceguard.io/graceguard/internal/gather/informer"
	"graceguard.io/graceguard/internal/gather/routes"
	"graceguard.io/graceguard/internal/gather/shutdownpolicy"
	"graceguard.io/graceguard/internal/spec/workload"
	"graceguard.io/graceguard/policy"
)

// Resource names a kind in the API, and says whether it has a namespace and whether a cluster may lack it.
type Resource = routes.Kind

// namespaceKind is no workload, but a namespace is cached and read in the same way as one.
var namespaceKind = workload.Kind{GroupVersionKind: corev1.SchemeGroupVersion.WithKind("Namespace"), Resource: "namespaces"}

// ResourceOf names a workload kind in the API.
func ResourceOf(kind workload.Kind) Resource {
	return Resource{GroupVersionKind: kind.GroupVersionKind, Resource: kind.Resource, Namespaced: kind.Kind != namespaceKind.Kind, Custom: kind.Custom}
}

func pathOf(kind workload.Kind) schema.GroupVersionResource {
	return kind.GroupVersion().WithResource(kind.Resource)
}

// object is an API object of any kind.
type object interface {
	runtime.Object
	metav1.Object
}

// ContextKind is a kind that verdicts depend on, other than workloads and namespaces.
type ContextKind struct {
	Resource
	// empty makes an object to decode into, and trim cuts a decoded one down to what set reads.
	empty       func() object
	trim        func(object) object
	set, remove func(*Index, object) error
}

var policyResource = Resource{GroupVersionKind: shutdownpolicy.Kind, Resource: shutdownpolicy.Resource.Resource, Custom: true}

// ContextKinds is what every reader watches, lists or picks out of files.
var ContextKinds = append(routeKinds(), ContextKind{
	Resource: Resource{GroupVersionKind: drainprofile.Kind, Resource: drainprofile.Resource.Resource, Namespaced: true, Custom: true},
	empty:    func() object { return &v1alpha1.DrainProfile{} },
	trim:     func(o object) object { return drainprofile.Summary(o.(*v1alpha1.DrainProfile)) },
	set:      func(x *Index, o object) error { return x.profiles.Update(o) },
	remove:   func(x *Index, o object) error { return x.profiles.Delete(o) },
}, ContextKind{
	Resource: policyResource,
	// It stays unstructured, so that a policy which does not fit its Go type still gets a status.
	empty:  func() object { return &unstructured.Unstructured{} },
	trim:   func(o object) object { o.SetManagedFields(nil); o.SetAnnotations(nil); return o },
	set:    func(x *Index, o object) error { return x.policies.Set(o.(*unstructured.Unstructured)) },
	remove: func(x *Index, o object) error { x.policies.Delete(o.GetName()); return nil },
})

func routeKinds() (kinds []ContextKind) {
	for _, kind := range routes.Kinds {
		kinds = append(kinds, routeKind(kind))
	}
	return kinds
}

func routeKind(kind Resource) ContextKind {
	return ContextKind{
		Resource: kind,
		empty: func() object {
			if !kind.Custom {
				return kind.New().(object)
			}
			empty := &unstructured.Unstructured{}
			empty.SetGroupVersionKind(kind.GroupVersionKind)
			return empty
		},
		trim:   func(o object) object { routes.Trim(o); return o },
		set:    func(x *Index, o object) error { return x.routes.Set(o) },
		remove: func(x *Index, o object) error { x.routes.Delete(o); return nil },
	}
}

// named makes an object that has nothing but a name.
func (k ContextKind) named(name cache.ObjectName) object {
	o := k.empty()
	o.SetNamespace(name.Namespace)
	o.SetName(name.Name)
	return o
}

// decode turns what the API server sent into what the index reads. If that fails, it returns an empty
// object of the same name with the error, so that one bad object holds up no other.
func (k ContextKind) decode(sent *unstructured.Unstructured) (object, error) {
	decoded := k.empty()
	if _, generic := decoded.(*unstructured.Unstructured); generic {
		return k.trim(sent), nil
	}
	sent.SetManagedFields(nil)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(sent.Object, decoded); err != nil {
		decoded = k.named(cache.MetaObjectToName(sent))
		decoded.SetResourceVersion(sent.GetResourceVersion())
		return decoded, fmt.Errorf("%s %s: %w", k.Kind, cache.MetaObjectToName(sent), err)
	}
	return k.trim(decoded), nil
}

// Index holds the objects of the [ContextKinds], arranged for look-ups by pod. It is safe for concurrent use.
type Index struct {
	routes   *routes.Index
	profiles cache.Indexer
	policies *shutdownpolicy.Index
}

const byWorkload = "workload"

func newIndex() *Index {
	return &Index{routes: routes.NewIndex(), policies: shutdownpolicy.NewIndex(), profiles: cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{
		byWorkload: func(stored any) ([]string, error) {
			profile := stored.(*v1alpha1.DrainProfile)
			return []string{profileKey(profile.Namespace, profile.Spec.Workload)}, nil
		},
	})}
}

// Policies gives the cached ShutdownPolicies.
func (c *Cluster) Policies() *shutdownpolicy.Index { return c.index.policies }

// Profiles returns the cached summaries of all DrainProfiles. They must not be changed.
func (c *Cluster) Profiles() []*v1alpha1.DrainProfile {
	return informer.As[*v1alpha1.DrainProfile](c.index.profiles.List())
}

func profileKey(namespace string, workload v1alpha1.WorkloadReference) string {
	return namespace + "/" + workload.Kind + "/" + workload.Name
}

func (x *Index) profile(namespace string, workload v1alpha1.WorkloadReference) policy.Profile {
	// ByIndex fails only for an index that does not exist.
	found, _ := x.profiles.ByIndex(byWorkload, profileKey(namespace, workload))
	return drainprofile.Best(informer.As[*v1alpha1.DrainProfile](found), workload)
}
