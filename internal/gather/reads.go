package gather

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"graceguard.io/graceguard/internal/gather/informer"
	"graceguard.io/graceguard/internal/gather/shutdownpolicy"
	"graceguard.io/graceguard/internal/spec/workload"
	"graceguard.io/graceguard/policy"
)

// liveRead counts a request to the API server, and bounds it. An earlier deadline of ctx still holds.
func liveRead(ctx context.Context) (context.Context, context.CancelFunc) {
	liveReads.Inc()
	return context.WithTimeout(ctx, ReadTimeout)
}

var errResting = errors.New("the API server did not answer a moment ago")

// ask makes a request in place of a cache, and notes a doubt if it fails.
func (l *lookUp) ask(ctx context.Context, cache *informer.Informer, what string, request func(context.Context) error) (err error) {
	if last := l.timedOut.Load(); last != nil && time.Since(*last) < restAfterTimeout && !cache.Following() {
		err = errResting
	} else {
		ctx, cancel := liveRead(ctx)
		defer cancel()
		if err = request(ctx); err != nil && ctx.Err() != nil {
			l.timedOut.Store(new(time.Now()))
		}
	}
	if err != nil && !apierrors.IsNotFound(err) {
		l.doubt.Cause = fmt.Errorf("reading %s: %w", what, err)
		refused := apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err)
		l.doubt.NoFallback = l.doubt.NoFallback || refused || !cache.HasSynced() || cache.SilentFor(rideOut)
	}
	return err
}

func (l *lookUp) read(ctx context.Context, kind workload.Kind, namespace, name string) (kept *Workload, err error) {
	err = l.ask(ctx, l.owners[kind.Kind], kind.Kind+" "+path.Join(namespace, name), func(ctx context.Context) (err error) {
		kept, err = l.get(ctx, kind, namespace, name)
		return err
	})
	return kept, err
}

func (c *Cluster) get(ctx context.Context, kind workload.Kind, namespace, name string) (*Workload, error) {
	sent, err := c.dynamic.Resource(pathOf(kind)).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return keep(kind, sent), nil
}

// withLivePolicies returns the index with the ShutdownPolicies that the API server has at this moment.
func (l *lookUp) withLivePolicies(ctx context.Context) *Index {
	fresh := *l.index
	fresh.policies = shutdownpolicy.NewIndex()
	err := l.ask(ctx, l.policies.informer, "ShutdownPolicies", func(ctx context.Context) error {
		err := List(ctx, l.dynamic, policyResource, "", func(sent *unstructured.Unstructured) error {
			_ = fresh.policies.Set(sent) // A broken policy matches no pod, and the cache logs it.
			return nil
		})
		if apierrors.IsForbidden(err) {
			// A downgrade removes the CRD and the right to read it together, and the API server checks rights first.
			if served, failure := l.serves(ctx, policyResource); !served && failure == nil {
				return nil
			}
		}
		return err
	})
	if err != nil {
		return l.index
	}
	return &fresh
}

// HasOnlyReplica asks the API server, because a cache may not yet have heard of the scale-up that a pod comes from.
func (c *Cluster) HasOnlyReplica(ctx context.Context, namespace string, owner policy.Object) (bool, error) {
	ctx, cancel := liveRead(ctx)
	defer cancel()
	kind, _ := workload.Reference{Kind: owner.Kind}.Target()
	live, err := c.get(ctx, kind, namespace, owner.Name)
	return err == nil && live.OnlyReplica, err
}

// Template reads the pod template of the object that an Argo Rollout refers to.
func (c *Cluster) Template(ctx context.Context, kind workload.Kind, namespace, name string) (*corev1.PodTemplateSpec, error) {
	ctx, cancel := liveRead(ctx)
	defer cancel()
	sent, err := c.dynamic.Resource(pathOf(kind)).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return templateAt(sent, kind.TemplatePath...)
}

func templateAt(holder *unstructured.Unstructured, path ...string) (*corev1.PodTemplateSpec, error) {
	fields, _, err := unstructured.NestedMap(holder.Object, path...)
	template := &corev1.PodTemplateSpec{}
	return template, cmp.Or(err, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, template))
}

// Revision finds the ReplicaSet or ControllerRevision in which a workload's controller has kept the given template.
// It returns nil if the workload never had that template. The undo of a Rollout with a workloadRef writes one of the
// Rollout's revisions into the Deployment, so those count as the Deployment's too.
func (c *Cluster) Revision(ctx context.Context, kind workload.Kind, owner *metav1.ObjectMeta, selector labels.Selector, template *corev1.PodTemplateSpec) (metav1.Object, error) {
	ctx, cancel := liveRead(ctx)
	defer cancel()
	history := c.dynamic.Resource(appsv1.SchemeGroupVersion.WithResource(kind.History)).Namespace(owner.Namespace)
	revisions, err := history.List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, err
	}
	for i := range revisions.Items {
		revision, path := &revisions.Items[i], kind.TemplatePath
		if _, isPatch := revision.Object["data"]; isPatch {
			// A ControllerRevision holds a patch that replaces the workload's template.
			path = append([]string{"data"}, path...)
		}
		keeper, _ := workload.Controller(revision)
		isOwn := metav1.IsControlledBy(revision, owner) || kind.Kind == workload.Deployment.Kind && keeper.Kind == workload.Rollout.Kind
		if kept, err := templateAt(revision, path...); err == nil && isOwn && kind.Restores(template, kept) {
			return revision, nil
		}
	}
	return nil, nil
}
