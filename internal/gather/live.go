package gather

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"graceguard.io/graceguard/config"
	"graceguard.io/graceguard/internal/gather/routes"
	"graceguard.io/graceguard/internal/spec/workload"
	"graceguard.io/graceguard/policy"
)

// Live is the [Reader] of a command that looks at one namespace. It asks the API server once for each thing.
// An app team may not be allowed to read everything, so it goes on without what it can't read.
type Live struct {
	// Notes has a sentence for each thing that was left out.
	Notes []string

	client   dynamic.Interface
	config   config.Config
	index    *Index
	metadata map[objectKey]*Workload
}

// NewLive makes no request.
func NewLive(restConfig *rest.Config, defaults config.Config) (*Live, error) {
	restConfig = rest.CopyConfig(restConfig)
	// The requests run one after the other, so they need no rate limit.
	restConfig.QPS = -1
	client, err := dynamic.NewForConfig(restConfig)
	return &Live{client: client, config: defaults, metadata: map[objectKey]*Workload{}}, err
}

// Declared gives a running pod's timelines and declared values, whether or not admission manages it.
// A caller that has already read the pod's workload passes its kind and metadata; others pass "" and nil.
func (l *Live) Declared(ctx context.Context, pod *corev1.Pod, kind string, owner *metav1.ObjectMeta) policy.Result {
	s := Pod(&corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}, true)
	if owner != nil {
		s.Kind, s.Object = kind, owner
		known, _ := workload.Reference{Kind: kind}.Target()
		if read := l.get(ctx, known, owner.Namespace, owner.Name); read != nil {
			s.Traits = read.Traits
		}
	}
	in, _ := Input(ctx, l, l.config, s)
	in.Origin = in.Origin.At(policy.RunningPod)
	return Planned(in)
}

// Namespace implements [Reader].
func (l *Live) Namespace(ctx context.Context, name string) *metav1.ObjectMeta {
	return l.get(ctx, namespaceKind, "", name).meta()
}

// Owner implements [Reader].
func (l *Live) Owner(ctx context.Context, kind workload.Kind, reference *metav1.OwnerReference, child *metav1.ObjectMeta) *Workload {
	if owner := l.get(ctx, kind, child.Namespace, reference.Name); owner != nil && owner.UID == reference.UID {
		return owner
	}
	return nil
}

// Lender implements [Reader].
func (l *Live) Lender(ctx context.Context, rollout *metav1.ObjectMeta, name string) *Workload {
	return l.get(ctx, workload.Deployment, rollout.Namespace, name)
}

func (l *Live) get(ctx context.Context, kind workload.Kind, namespace, name string) *Workload {
	key := objectKey{kind.Kind, namespace, name}
	if meta, asked := l.metadata[key]; asked {
		return meta
	}
	l.metadata[key] = nil
	if sent, err := l.client.Resource(pathOf(kind)).Namespace(namespace).Get(ctx, name, metav1.GetOptions{}); err == nil {
		l.metadata[key] = keep(kind, sent)
	} else if !apierrors.IsNotFound(err) {
		l.note("The annotations of "+kind.Kind+" "+name+" were left out", err)
	}
	return l.metadata[key]
}

// Index implements [Reader].
func (l *Live) Index(ctx context.Context, namespace string) *Index {
	if l.index != nil {
		return l.index
	}
	l.index = newIndex()
	var forbidden []string
	for _, kind := range ContextKinds {
		err := List(ctx, l.client, kind.Resource, namespace, func(sent *unstructured.Unstructured) error {
			decoded, err := kind.decode(sent)
			if err = cmp.Or(err, kind.set(l.index, decoded)); err != nil {
				l.note("An object was left out", err)
			}
			return nil
		})
		if apierrors.IsForbidden(err) {
			forbidden = append(forbidden, kind.Resource.Resource)
		} else if err != nil {
			l.note("The "+kind.Resource.Resource+" were left out", err)
		}
	}
	if len(forbidden) > 0 {
		l.Notes = append(l.Notes, "Not allowed to list "+strings.Join(forbidden, ", ")+"; any delay or drain that they state was left out.")
	}
	return l.index
}

func (l *Live) note(consequence string, err error) {
	l.Notes = append(l.Notes, fmt.Sprintf("%s: %v", consequence, err))
}

// List calls each for the objects of a kind in a namespace, or in all if that is empty. A custom kind that the
// cluster lacks has no objects. A custom kind of route may point into other namespaces, as Gateway routes do,
// so it is listed in all of them if the user is allowed to.
func List(ctx context.Context, client dynamic.Interface, kind Resource, namespace string, each func(*unstructured.Unstructured) error) error {
	list := func(namespace string) error {
		served := &anyVersion{client: client, kind: kind, namespace: namespace}
		pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return served.List(ctx, options)
		})
		pages.PageBufferSize = 1
		err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error { return each(item.(*unstructured.Unstructured)) })
		if kind.Custom && apierrors.IsNotFound(err) {
			return nil
		}
		return err
	}
	if !kind.Namespaced || namespace == "" {
		return list("")
	}
	if kind.Custom && slices.ContainsFunc(routes.Kinds, func(route Resource) bool { return route.GroupVersionKind == kind.GroupVersionKind }) {
		if err := list(""); !apierrors.IsForbidden(err) {
			return err
		}
	}
	return list(namespace)
}
