package check

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"graceguard.io/graceguard/internal/gather"
	"graceguard.io/graceguard/internal/gather/installation"
	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/spec/workload"
)

// resource is something to list. A team may lack the right to read an optional one.
type resource struct {
	gather.Resource
	optional bool
}

var namespaces = resource{Resource: gather.Resource{GroupVersionKind: namespaceKind.WithVersion("v1"), Resource: "namespaces"}}

// resources has pods first, and ReplicaSets and Jobs last, so that each of those can be dropped as it arrives
// if its owner is known and no pod needs it.
func resources() []resource {
	all := []resource{
		{gather.Resource{GroupVersionKind: podKind.WithVersion("v1"), Resource: "pods", Namespaced: true}, false},
		{gather.Resource{GroupVersionKind: budgetKind.WithVersion("v1"), Resource: "poddisruptionbudgets", Namespaced: true}, false},
		{gather.Resource{GroupVersionKind: autoscalerKind.WithVersion("v2"), Resource: "horizontalpodautoscalers", Namespaced: true}, true},
	}
	for _, kind := range gather.ContextKinds {
		all = append(all, resource{kind.Resource, kind.Custom || !kind.Namespaced})
	}
	var last []resource
	for _, kind := range workload.Kinds {
		if r := (resource{gather.ResourceOf(kind), kind.Custom}); isMadeByWorkloads(kind.Kind) {
			last = append(last, r)
		} else {
			all = append(all, r)
		}
	}
	return append(all, last...)
}

func isMadeByWorkloads(kind string) bool {
	return slices.ContainsFunc(workload.Kinds, func(owner workload.Kind) bool { return owner.Owns == kind })
}

// isNumerous is true of the kinds that a large cluster has by the thousand.
func isNumerous(kind string) bool {
	return kind == podKind.Kind || kind == workload.Deployment.Kind || isMadeByWorkloads(kind)
}

// By default, Go lets garbage grow to the size of the live data. From this many objects on, it is collected sooner.
const manyObjects, garbagePercent = 5000, 30

// Listing is what ReadCluster has read.
type Listing struct {
	// Forbidden names the optional resources that the user may not read.
	Forbidden []string
	// Unreadable has the objects that were left out because they do not decode.
	Unreadable []manifest.LeftOut

	joined    *joined
	builtIn   rest.Interface
	custom    dynamic.Interface
	namespace string
	progress  func(step string)
	// kept has the UIDs of the objects so far, and owners those of their controllers.
	kept, owners map[types.UID]bool
}

// ReadCluster lists what verdicts depend on, in the namespace of the options or, if that is empty, in all.
func ReadCluster(ctx context.Context, connection *rest.Config, options Options, progress func(step string)) (l *Listing, err error) {
	l = &Listing{namespace: options.Namespace, joined: newJoined(options), progress: progress, kept: map[types.UID]bool{}, owners: map[types.UID]bool{}}
	if l.custom, err = dynamic.NewForConfig(connection); err != nil {
		return nil, err
	}
	// Protobuf, which only the built-in kinds have, is several times cheaper than JSON for both sides.
	typed := rest.CopyConfig(connection)
	typed.ContentType, typed.NegotiatedSerializer = runtime.ContentTypeProtobuf, scheme.Codecs.WithoutConversion()
	if l.builtIn, err = rest.UnversionedRESTClientFor(typed); err != nil {
		return nil, err
	}
	wanted := resources()
	if l.namespace == "" {
		wanted = append(wanted, namespaces)
	} else if one, err := l.request(namespaces).Name(l.namespace).Do(ctx).Get(); err != nil {
		return nil, fmt.Errorf("reading namespace %s: %w", l.namespace, err)
	} else if err := l.keep(namespaces, one); err != nil {
		return nil, err
	}
	for _, r := range wanted {
		switch err := l.list(ctx, r); {
		case err == nil:
		case r.optional && apierrors.IsForbidden(err):
			l.Forbidden = append(l.Forbidden, r.Resource.Resource)
		default:
			return nil, fmt.Errorf("listing %s: %w", r.Resource.Resource, err)
		}
	}
	return l, nil
}

func (l *Listing) request(r resource) *rest.Request {
	root := "/apis"
	if r.Group == corev1.GroupName {
		root = "/api"
	}
	return l.builtIn.Get().AbsPath(root, r.Group, r.Version).NamespaceIfScoped(l.namespace, r.Namespaced).Resource(r.Resource.Resource)
}

func (l *Listing) list(ctx context.Context, r resource) error {
	const pageSize = 250
	count := 0
	l.progress("listing " + r.Resource.Resource)
	keep := func(item runtime.Object) error {
		if count++; count%pageSize == 0 {
			l.progress(fmt.Sprintf("listing %s: %d", r.Resource.Resource, count))
		}
		return l.keep(r, item)
	}
	if r.Custom {
		return gather.List(ctx, l.custom, r.Resource, l.namespace, func(item *unstructured.Unstructured) error { return keep(item) })
	}
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return l.request(r).SpecificallyVersionedParams(&options, scheme.ParameterCodec, corev1.SchemeGroupVersion).Do(ctx).Get()
	})
	pages.PageSize, pages.PageBufferSize = pageSize, 0
	return pages.EachListItem(ctx, metav1.ListOptions{}, keep)
}

func (l *Listing) keep(r resource, item runtime.Object) error {
	meta := item.(metav1.Object)
	if pod, ok := item.(*corev1.Pod); ok {
		if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed || pod.DeletionTimestamp != nil {
			return nil // It has ended or is ending, so there is nothing left to protect.
		}
		pod.Status = corev1.PodStatus{}
	}
	if owner := metav1.GetControllerOfNoCopy(meta); owner != nil {
		isNamed := slices.Contains(l.joined.Targets, Identity{r.Kind, meta.GetNamespace(), meta.GetName()})
		if _, known := workload.Lookup(owner.APIVersion, owner.Kind); known && isMadeByWorkloads(r.Kind) && l.kept[owner.UID] && !l.owners[meta.GetUID()] && !isNamed {
			return nil
		}
		l.owners[owner.UID] = true
	}
	if l.kept[meta.GetUID()] = true; len(l.kept) == manyObjects {
		debug.SetGCPercent(garbagePercent)
	}
	if isNumerous(r.Kind) && r.Kind != podKind.Kind {
		meta.SetLabels(nil) // Only the labels of its pod template count.
	}
	meta.SetManagedFields(nil)
	delete(meta.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	encoded, err := json.Marshal(item, jsonv1.DefaultOptionsV1())
	if err != nil {
		return err
	}
	object, err := manifest.FromCluster(metav1.TypeMeta{APIVersion: r.GroupVersion().String(), Kind: r.Kind}, encoded)
	if err == nil {
		err = l.joined.add(object)
	}
	for _, problem := range manifest.Problems(err) {
		left := problem.LeftOut()
		left.Fails = isWorkload(object) // The webhook goes without any other object too.
		l.Unreadable = append(l.Unreadable, left)
	}
	if isNumerous(r.Kind) {
		object.JSON = nil // Nothing decodes these kinds a second time.
	}
	return nil
}

// Subjects joins the objects under the installation's config, and reads the ConfigMaps and PodTemplates that they name.
func (l *Listing) Subjects(ctx context.Context, installed installation.Installation) []*Subject {
	l.joined.Installation, l.joined.Config = installed, installed.Config
	l.joined.fetch = func(resource schema.GroupVersionResource, namespace, name string) *manifest.Object {
		if slices.Contains(l.Forbidden, resource.Resource+" in "+namespace) {
			return nil
		}
		sent, err := l.custom.Resource(resource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
		switch {
		case apierrors.IsForbidden(err):
			l.Forbidden = append(l.Forbidden, resource.Resource+" in "+namespace)
		case err == nil:
			// What the API server sent always encodes, and has valid metadata.
			encoded, _ := sent.MarshalJSON()
			object, _ := manifest.FromCluster(metav1.TypeMeta{APIVersion: sent.GetAPIVersion(), Kind: sent.GetKind()}, encoded)
			return object
		case !apierrors.IsNotFound(err):
			l.Unreadable = append(l.Unreadable, manifest.LeftOut{File: resource.Resource + " " + namespace + "/" + name, Reason: manifest.Broken, Message: err.Error()})
		}
		return nil
	}
	return l.joined.finish()
}
