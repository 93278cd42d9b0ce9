package gather

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"graceguard.io/graceguard/internal/gather/informer"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/workload"
	"graceguard.io/graceguard/policy"
)

// watchOwners caches the namespaces and the workloads. It asks only for metadata, unless a kind's spec or revision matters.
func (c *Cluster) watchOwners() {
	c.owners = map[string]*informer.Informer{}
	for _, kind := range append([]workload.Kind{namespaceKind}, workload.Kinds...) {
		var source *informer.Informer
		trim := func(sent object) *packed {
			kept := keep(kind, sent)
			if label := revisionLabel(sent); label != nil {
				kept.Labels = label
			}
			return pack(kept)
		}
		// A typed client reads protobuf, which costs both sides a fraction of what JSON does.
		switch kind.Kind {
		case workload.Deployment.Kind:
			source = informer.New(kind.Resource, c.typed.AppsV1().Deployments(""), trim)
		case workload.StatefulSet.Kind:
			source = informer.New(kind.Resource, c.typed.AppsV1().StatefulSets(""), trim)
		case workload.DaemonSet.Kind:
			source = informer.New(kind.Resource, c.typed.AppsV1().DaemonSets(""), trim)
		case workload.Rollout.Kind:
			source = informer.New(kind.Resource, c.dynamic.Resource(pathOf(kind)), trim)
		default:
			source = informer.New(kind.Resource, c.metadata.Resource(pathOf(kind)), trim)
		}
		c.owners[kind.Kind] = source
		c.watches = append(c.watches, watched{kind: ResourceOf(kind), informer: source, synced: source.HasSynced})
	}
}

// lookUp is the [Reader] of the caches for one subject.
type lookUp struct {
	*Cluster
	// behind says that one cache was found to lag, so the rest of the chain is read live too.
	behind bool
	// knownStrict has the namespace read live, unless its cache agrees that it is strict.
	knownStrict bool
	// strict says that the subject's namespace is in that mode.
	strict bool
	doubt  Doubt
}

// cached also says whether the object can be believed: its cache must still follow the API server.
func (l *lookUp) cached(kind workload.Kind, key string) (kept *Workload, current bool) {
	source := l.owners[kind.Kind]
	if stored, found, _ := source.GetStore().GetByKey(key); found {
		return stored.(*packed).unpack(), !l.ReadPastStaleCaches || source.Following()
	}
	return nil, false
}

// Namespace implements [Reader].
func (l *lookUp) Namespace(ctx context.Context, name string) *metav1.ObjectMeta {
	namespace, current := l.cached(namespaceKind, name)
	behind := l.knownStrict && !isStrict(namespace)
	if !current || behind {
		live, err := l.read(ctx, namespaceKind, "", name)
		l.doubt.Namespace = err != nil && !apierrors.IsNotFound(err)
		l.doubt.NoFallback = l.doubt.NoFallback || l.doubt.Namespace && (namespace == nil || behind)
		namespace = cmp.Or(live, namespace)
	}
	l.strict = isStrict(namespace)
	return namespace.meta()
}

func isStrict(namespace *Workload) bool {
	return namespace != nil && namespace.Labels[annotation.Mode] == annotation.Strict
}

// Index implements [Reader]. While the ShutdownPolicies are not watched or not yet listed, a strict namespace gets them live.
// Other namespaces keep the cached ones, since a list for every pod in the cluster would cost too much.
func (l *lookUp) Index(ctx context.Context, _ string) *Index {
	switch {
	case !l.ReadPastStaleCaches || l.policies.informer.Following() && !l.policies.filling():
	case l.strict:
		return l.withLivePolicies(ctx)
	case l.doubt.Cause == nil && l.policies.informer.Stale():
		l.doubt.Cause = errors.New("the cache of ShutdownPolicies is stale")
	}
	return l.index
}

// Owner implements [Reader].
func (l *lookUp) Owner(ctx context.Context, kind workload.Kind, reference *metav1.OwnerReference, child *metav1.ObjectMeta) *Workload {
	owner, current := l.cached(kind, child.Namespace+"/"+reference.Name)
	if owner != nil && owner.UID != reference.UID {
		owner, current = nil, false
	}
	if current && !l.behind && (!l.ReadPastStaleCaches || !isBehind(kind, owner.meta(), child)) {
		return owner
	}
	if _, gone := l.gone.Get(reference.UID); gone {
		return nil
	}
	l.behind = true
	switch live, err := l.read(ctx, kind, child.Namespace, reference.Name); {
	case err == nil && live.UID == reference.UID:
		return live
	case err == nil || apierrors.IsNotFound(err):
		l.gone.Add(reference.UID, struct{}{}, rememberFor)
		return nil
	default:
		l.doubt.NoFallback = l.doubt.NoFallback || owner == nil
		return owner
	}
}

// Lender implements [Reader]. The cache is behind if Argo has already seen a later generation.
func (l *lookUp) Lender(ctx context.Context, rollout *metav1.ObjectMeta, name string) *Workload {
	lender, current := l.cached(workload.Deployment, rollout.Namespace+"/"+name)
	seen, _ := strconv.ParseInt(rollout.Annotations[workload.LenderGeneration], 10, 64)
	if l.ReadPastStaleCaches && (!current || lender.Generation < seen) {
		if live, err := l.read(ctx, workload.Deployment, rollout.Namespace, name); err == nil || apierrors.IsNotFound(err) {
			return live
		}
	}
	return lender
}

// Borrowers lists the cached Rollouts that take their template from a Deployment.
func (c *Cluster) Borrowers(namespace, name string) (borrowers []policy.Object) {
	for _, stored := range informer.As[*packed](c.owners[workload.Rollout.Kind].GetStore().List()) {
		if stored.argo.Lender() != name {
			continue
		}
		if rollout := stored.unpack(); rollout.Namespace == namespace {
			borrowers = append(borrowers, policy.Object{Kind: workload.Rollout.Kind, Name: rollout.Name, Annotations: rollout.Annotations})
		}
	}
	return borrowers
}

// Doubt is the error of an input that is usable, but may be out of date.
type Doubt struct {
	Cause error
	// Namespace says that even the namespace's labels are in doubt, and with them the mode.
	Namespace bool
	// NoFallback says that this is more than a short outage of the API server, which the caches can bridge:
	// they lack the object or are known to be behind, their watch has been down for long, or a right is missing.
	NoFallback bool
}

func (d Doubt) Error() string { return d.Cause.Error() }
