package probe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"graceguard.io/graceguard/config"
	"graceguard.io/graceguard/internal/command/verify/load"
	"graceguard.io/graceguard/internal/gather"
	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/policy"
)

const (
	// The requests are sent this long before the earliest time at which the preStop hook can end.
	requestLead   = 500 * time.Millisecond
	podKnockEvery = 200 * time.Millisecond
)

// Pod is a probe of one real pod, by eviction. A URL on localhost means inside the pod.
type Pod struct {
	Options
	Config          *rest.Config
	Cluster         kubernetes.Interface
	Namespace, Name string
	// Defaults is the installed webhook's config.
	Defaults config.Config
	// Confirm asks the user. Unless it returns nil, the pod gets no request and is not evicted.
	Confirm func(question string) error
}

// Run evicts the pod and follows it until it is gone.
func (p Pod) Run(ctx context.Context) (*Report, error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	pod, err := p.Cluster.CoreV1().Pods(p.Namespace).Get(ctx, p.Name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("in namespace %s: %w", p.Namespace, err)
	}
	if err := checkEvictable(pod); err != nil {
		return nil, err
	}
	if err := evict(ctx, p.Cluster, pod, metav1.DryRunAll); err != nil {
		return nil, err
	}
	if err := p.Confirm(evictionQuestion(pod, p.Config.Host)); err != nil {
		return nil, err
	}

	p.Progress("connecting")
	live, err := gather.NewLive(p.Config, p.Defaults)
	if err != nil {
		return nil, err
	}
	run := &podRun{Pod: p, pod: pod, timelines: live.Declared(ctx, pod, "", nil).Containers}
	if err := run.connect(ctx); err != nil {
		return nil, fmt.Errorf("the pod was not evicted: %w", err)
	}
	if err := run.evictAndWait(ctx); err != nil {
		return nil, err
	}
	defer time.AfterFunc(lastBytesLimit, hangUp).Stop()
	return run.report(context.WithoutCancel(ctx))
}

// podRun is the state of a Pod's one shutdown.
type podRun struct {
	Pod
	pod       *corev1.Pod
	timelines []policy.Container
	client    *client
	follower  *termination.Follower
	scene
	deadline time.Time
}

func (r *podRun) connect(ctx context.Context) (err error) {
	r.client = newClient(r.Options)
	if listener := r.client.listener(); listener != nil && isLocalhost(listener) {
		if r.client.forward, err = openForward(ctx, r.Config, r.Cluster, r.pod); err != nil {
			return err
		}
	}
	if r.client.URL != nil {
		asking, stop := context.WithTimeout(ctx, r.ReadyTimeout)
		r.first, err = r.client.ask(asking)
		stop()
		if errors.Is(err, errIsStream) {
			r.client.urlIsStream()
		} else if err != nil {
			return fmt.Errorf("%s does not work; does the app serve it on port %s? %w", r.client.URL.Redacted(), load.Port(r.client.URL), err)
		}
	}
	if err := r.open(ctx, r.client, r.client.Streams, r.KeepAlive && r.first.kept != nil); err != nil {
		return err
	}
	r.follower, err = termination.Follow(ctx, r.Cluster, r.Namespace, []corev1.Pod{*r.pod})
	return err
}

// server is the container that declares the URL's port, or else the first.
func (r *podRun) server() policy.Container {
	listener := r.client.listener()
	i := slices.IndexFunc(r.pod.Spec.Containers, func(c corev1.Container) bool {
		return listener != nil && slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool {
			return strconv.Itoa(int(p.ContainerPort)) == load.Port(listener)
		})
	})
	return r.timelines[max(i, 0)]
}

func (r *podRun) evictAndWait(ctx context.Context) error {
	hold := r.server().Hold.Duration
	grace := time.Duration(ptr.Deref(r.pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)) * time.Second
	if hold <= requestLead {
		r.flights = r.client.hold(ctx, r.first.latency, false)
	}
	r.deadline = time.Now().Add(grace)
	r.signalAt(ctx, r.client, time.Now().Add(hold), podKnockEvery)
	if err := evict(ctx, r.Cluster, r.pod); err != nil {
		return err
	}
	if hold > requestLead {
		r.Progress(fmt.Sprintf("evicted; the hook holds for %s", hold))
		pause(ctx, time.Until(r.signalled)-requestLead)
		r.flights = r.client.hold(ctx, r.first.latency, false)
	}
	r.Progress(fmt.Sprintf("waiting for the exit; the grace period is %s", grace))
	select {
	case <-r.follower.Done():
	case <-time.After(time.Until(r.deadline) + r.Timeout):
		// A finalizer keeps the object after its containers have ended.
		if !termination.Stopped(r.follower.Pods()[0].Last()) {
			return fmt.Errorf("the pod was evicted, but is still running %s after its grace period (--timeout); check its node", r.Timeout)
		}
	case <-ctx.Done():
		return errors.New("interrupted; the pod was evicted and goes on terminating")
	}
	return nil
}
