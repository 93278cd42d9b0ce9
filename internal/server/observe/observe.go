// Package observe measures the terminations of managed pods, and keeps the results in DrainProfiles.
//
// Every replica watches the pods, so that no termination is missed when the leader changes. Only the leader writes.
package observe

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"graceguard.io/graceguard/internal/gather"
	"graceguard.io/graceguard/internal/gather/informer"
	"graceguard.io/graceguard/internal/server"
	"graceguard.io/graceguard/internal/termination"
)

const (
	writeQPS, writeBurst = 100, 200
	gcPercent            = 40
	lastFlushTimeout     = 15 * time.Second
	// heapBudget keeps the process under 400 MiB at 150,000 pods, when a scrape meets a survey.
	heapBudget = 270 << 20
)

// Options are the settings that only observe has.
type Options struct {
	// ExcludedNamespaces never reach the webhook, so their pods are neither measured nor reported as unprotected.
	ExcludedNamespaces []string
	// WitnessImage is the image of the witnesses. Without it, none is attached.
	WitnessImage string
}

// observer is a manager's Runnable.
type observer struct {
	log          logr.Logger
	ownNamespace string
	lease        lease
	ready        atomic.Bool

	cluster  *gather.Cluster
	core     corev1client.CoreV1Interface
	api      dynamic.Interface
	profiles profiles
	podCache cache.SharedIndexInformer

	tracker  tracker
	writer   writer
	attacher attacher
	latest   atomic.Pointer[survey]
	metrics  workloadMetrics
}

// Run observes until ctx ends. It outlasts an API server or a CRD that is missing, at its start or later.
func Run(ctx context.Context, options server.Options, own Options) error {
	// The heap is nearly all cache and the process is mostly idle, so frequent collections are cheap.
	server.CollectAt(gcPercent, heapBudget)
	o, err := newObserver(options, own)
	if err != nil {
		return err
	}
	mgr, err := options.NewManager(manager.Options{})
	if err != nil {
		return err
	}
	samplesLost.WithLabelValues(notSeen)
	samplesLost.WithLabelValues(notWritten)
	err = errors.Join(
		mgr.Add(o.cluster), mgr.Add(o), mgr.AddReadyzCheck("caches", o.isReady),
		metrics.Registry.Register(&o.metrics), metrics.Registry.Register(samplesLost), metrics.Registry.Register(samplesWaiting),
	)
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func newObserver(options server.Options, own Options) (*observer, error) {
	o := &observer{log: options.Log, ownNamespace: options.Namespace}
	o.tracker.ending, o.metrics.series = map[types.UID]*ending{}, map[labels]*series{}
	o.attacher = attacher{image: own.WitnessImage, refused: map[subject]refusal{}}
	o.latest.Store(&survey{})

	config := rest.CopyConfig(options.Cluster)
	config.QPS, config.Burst = writeQPS, writeBurst
	var clusterErr, coreErr, apiErr, profilesErr, leaseErr error
	o.cluster, clusterErr = gather.New(options.Cluster, options.Config, options.Log)
	o.core, coreErr = corev1client.NewForConfig(config)
	o.api, apiErr = dynamic.NewForConfig(config)
	o.profiles, profilesErr = newProfiles(config, o.api, o.log)
	o.lease, leaseErr = newLease(options.Cluster, options.Namespace)
	if err := errors.Join(clusterErr, coreErr, apiErr, profilesErr, leaseErr); err != nil {
		return nil, err
	}
	o.podCache = informer.New("pods", newPodSource(o.core, own.ExcludedNamespaces), compact)
	o.metrics.leads = o.leads
	return o, nil
}

func (o *observer) leads() bool { return o.lease.IsLeader() }

func (o *observer) isReady(*http.Request) error {
	if !o.ready.Load() {
		return errors.New("the caches have not synced")
	}
	return nil
}

// Start watches and writes until ctx ends, and then writes what is left.
func (o *observer) Start(ctx context.Context) error {
	select {
	case <-o.cluster.Synced():
	case <-ctx.Done():
		return nil
	}
	lasting, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	context.AfterFunc(ctx, func() { time.AfterFunc(lastFlushTimeout, stop) })

	handler, err := o.podCache.AddEventHandler(o.podHandler(lasting))
	if err != nil {
		return err
	}
	go o.podCache.RunWithContext(lasting)
	if !cache.WaitForCacheSync(ctx.Done(), handler.HasSynced) {
		return nil
	}
	for _, selector := range termination.EventSelectors {
		go o.watchKubeletEvents(lasting, selector)
	}
	var background sync.WaitGroup
	background.Go(func() { o.lease.contend(lasting) })
	background.Go(func() { o.keepSurveying(ctx) })
	background.Go(func() { o.keepPolicyStatuses(ctx) })
	o.ready.Store(true)

	wait.UntilWithContext(ctx, func(context.Context) { o.flush(lasting, time.Now()) }, batchEvery)
	time.Sleep(settle)
	o.flush(lasting, time.Now().Add(termination.EventsLag))
	o.lose(o.writer.pending, "observe is stopping")
	stop()
	background.Wait()
	return nil
}
