package gather

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	expiring "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/config"
	"graceguard.io/graceguard/internal/gather/informer"
	"graceguard.io/graceguard/internal/gather/shutdownpolicy"
	"graceguard.io/graceguard/policy"
)

const (
	// ReadTimeout bounds a live read. The webhook gives all the reads of one admission that long together.
	ReadTimeout = 1200 * time.Millisecond
	// restAfterTimeout keeps an API server that does not answer from delaying every pod by ReadTimeout.
	restAfterTimeout = 3 * time.Second
	// rideOut is how long a cache may stand in for an API server that does not answer. After a restart of the
	// API server, kube-proxy can take over a minute to lead the webhook's connections to it again.
	rideOut = 3 * time.Minute
	// The limits of live reads: enough for several controllers at full speed while a cache is behind.
	readQPS, readBurst = 200, 400
	remembered         = 4096
	rememberFor        = 10 * time.Minute
)

// Cluster gathers inputs from caches once Start has filled them, and asks the API server only when a cache is
// known to be behind. It is a manager's Runnable.
type Cluster struct {
	// ReadPastStaleCaches has the objects that can decide a denial read live when their cache may be behind.
	// The webhook needs that. It is off for observe, which goes over all pods every few seconds.
	ReadPastStaleCaches bool

	config   config.Config
	log      logr.Logger
	typed    kubernetes.Interface
	dynamic  dynamic.Interface
	metadata metadata.Interface

	// owners is keyed by kind, and has the namespaces too.
	owners  map[string]*informer.Informer
	index   *Index
	watches []watched
	synced  chan struct{}

	// policies is the cache of ShutdownPolicies, the only objects in the index that can decide a denial.
	policies watched

	// gone holds the UIDs of owners that the API server does not have. A UID never comes back.
	gone *expiring.LRUExpireCache
	// timedOut is when a live read last got no answer.
	timedOut atomic.Pointer[time.Time]
}

// watched is one cached kind.
type watched struct {
	kind     Resource
	informer *informer.Informer
	synced   cache.InformerSynced
}

// filling also covers the time in which a finished list is put into the index.
func (w watched) filling() bool {
	return w.informer.Filling() || w.informer.HasSynced() && !w.synced()
}

// New prepares the caches. It makes no request.
func New(restConfig *rest.Config, defaults config.Config, log logr.Logger) (*Cluster, error) {
	restConfig = rest.CopyConfig(restConfig)
	restConfig.QPS, restConfig.Burst = readQPS, readBurst
	restConfig.Wrap(func(next http.RoundTripper) http.RoundTripper { return withoutHistory{next} })
	c := &Cluster{
		config: defaults, log: log, index: newIndex(), synced: make(chan struct{}),
		gone: expiring.NewLRUExpireCache(remembered),
	}
	var typedErr, dynamicErr, metadataErr error
	c.typed, typedErr = kubernetes.NewForConfig(restConfig)
	c.dynamic, dynamicErr = dynamic.NewForConfig(restConfig)
	c.metadata, metadataErr = metadata.NewForConfig(restConfig)
	if err := errors.Join(typedErr, dynamicErr, metadataErr); err != nil {
		return nil, err
	}
	c.watchOwners()
	for _, kind := range ContextKinds {
		if err := c.watchContext(kind); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Input is [Input] from the caches. Any error is a [Doubt].
func (c *Cluster) Input(ctx context.Context, s Subject) (policy.Input, v1alpha1.WorkloadReference, error) {
	// The API server sends a controller's finished pod only from a strict namespace.
	l := &lookUp{Cluster: c, knownStrict: c.ReadPastStaleCaches && s.Final && metav1.GetControllerOfNoCopy(s.Object) != nil}
	in, workload := Input(ctx, l, l.config, s)
	if l.doubt.Cause != nil {
		return in, workload, l.doubt
	}
	return in, workload, nil
}

// watchContext keeps the index current with the objects of one kind.
func (c *Cluster) watchContext(kind ContextKind) error {
	report := func(err error) {
		if err != nil {
			c.log.Error(err, "ignoring an object that can't be read")
		}
	}
	source := informer.New(kind.Resource.Resource, &anyVersion{client: c.dynamic, kind: kind.Resource}, func(sent *unstructured.Unstructured) *parcel {
		decoded, err := kind.decode(sent)
		report(err)
		return wrap(decoded)
	})
	registration, err := source.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(stored any) { report(kind.set(c.index, stored.(*parcel).take())) },
		UpdateFunc: func(_, stored any) { report(kind.set(c.index, stored.(*parcel).take())) },
		DeleteFunc: func(stored any) {
			name, _ := cache.DeletionHandlingObjectToName(stored) // A parcel always has a name.
			report(kind.remove(c.index, kind.named(name)))
		},
	})
	if err != nil {
		return err
	}
	c.watches = append(c.watches, watched{kind: kind.Resource, informer: source, synced: registration.HasSynced})
	if kind.GroupVersionKind == shutdownpolicy.Kind {
		c.policies = c.watches[len(c.watches)-1]
	}
	return nil
}

// NeedLeaderElection is false: every replica needs its own caches.
func (*Cluster) NeedLeaderElection() bool { return false }

// Synced is closed once the caches are filled.
func (c *Cluster) Synced() <-chan struct{} { return c.synced }

// Ready is a readiness check.
func (c *Cluster) Ready(*http.Request) error {
	select {
	case <-c.synced:
		return nil
	default:
		return errors.New("the caches have not synced")
	}
}

// Start fills the caches and keeps them current until ctx ends.
func (c *Cluster) Start(ctx context.Context) error {
	var builtIn, custom []cache.InformerSynced
	for _, w := range c.watches {
		if w.kind.Custom {
			absent := &atomic.Bool{}
			custom = append(custom, func() bool { return absent.Load() || w.synced() })
			go c.runOnceServed(ctx, w, absent)
		} else {
			builtIn = append(builtIn, w.synced)
			go w.informer.RunWithContext(ctx)
		}
	}
	if cache.WaitForCacheSync(ctx.Done(), builtIn...) {
		c.awaitCustom(ctx, custom)
		cachesSynced.Set(1)
		close(c.synced)
	}
	<-ctx.Done()
	return nil
}
