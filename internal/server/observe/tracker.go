package observe

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"graceguard.io/graceguard/internal/termination"
)

const (
	// settle lets the kubelet's events, which come by another watch, catch up with a pod's end.
	settle = time.Second
	// strayFor is how long an event waits for its pod.
	strayFor = time.Minute
)

// tracker follows terminations through the pod handlers. A reconciler that reads the pod
// again would miss the final status, which is there for under a second.
type tracker struct {
	mu     sync.Mutex
	ending map[types.UID]*ending
	// ended waits for late events, oldest first.
	ended []*ending
	// eventsCome is false in a cluster that drops the kubelets' events, where waiting for them is no use.
	eventsCome bool
}

// ending is one termination. Its judgement is nil while only events have come, and seen is zero until the pod has ended.
type ending struct {
	sample
	trace  termination.Trace
	last   *pod
	events []corev1.Event
	// heard is when the latest event came.
	heard time.Time
	// toPlace is the pod's metadata, until its revision is known. Once it is set, only the goroutine that flushes uses the two.
	toPlace *metav1.ObjectMeta
}

func (o *observer) podHandler(ctx context.Context) cache.ResourceEventHandler {
	added := func(p *pod, listed bool) {
		if p.repaired && !listed && o.leads() {
			if j := o.judge(ctx, p); j.managed {
				o.metrics.countRepair(j.subject(p))
			}
		}
		// A pod that has already stopped may have been counted long ago, and only remain because of a finalizer.
		if !p.stopped {
			o.see(ctx, p, false)
		}
	}
	gone := func(p *pod) {
		if !p.stopped || o.tracker.follows(p.UID) {
			o.see(ctx, p, true)
		}
	}
	return cache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(object any, listed bool) { added(object.(*pod), listed) },
		UpdateFunc: func(oldObject, object any) {
			switch old, p := oldObject.(*pod), object.(*pod); {
			case old.UID != p.UID: // A StatefulSet replaced it during a gap in the watch.
				gone(old)
				added(p, false)
			case !old.stopped:
				o.see(ctx, p, p.stopped)
			}
		},
		DeleteFunc: func(object any) {
			if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
				object = missed.Obj
			}
			gone(object.(*pod))
		},
	}
}

func (o *observer) see(ctx context.Context, p *pod, last bool) {
	// This leaves out pods that run on, finish their work, or never had a node.
	vanished := last && !p.stopped
	if !p.scheduled || p.status == nil && !vanished {
		return
	}
	var j *judgement
	if !o.tracker.follows(p.UID) {
		if j = o.rejudge(ctx, p); !j.managed {
			return
		}
	}
	o.tracker.see(p, j, last, o.latest.Load())
}

// follows says that the pod's termination has begun and is not over.
func (t *tracker) follows(uid types.UID) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.ending[uid]
	return e != nil && e.judgement != nil && e.seen.IsZero()
}

func (t *tracker) entry(uid types.UID) *ending {
	if t.ending[uid] == nil {
		t.ending[uid] = &ending{}
	}
	return t.ending[uid]
}

// see records a version of a terminating pod. The judgement is given with the first version, and is nil after that.
func (t *tracker) see(p *pod, j *judgement, last bool, latest *survey) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.entry(p.UID)
	if e.judgement == nil {
		e.judgement, e.uid, e.subject, e.wasReady = j, p.UID, j.subject(p), p.ready
		if j.workload.Kind != "" {
			e.toPlace = new(p.template().ObjectMeta)
			e.toPlace.CreationTimestamp = metav1.Unix(p.created, 0)
			e.toPlace.DeletionTimestamp, e.toPlace.DeletionGracePeriodSeconds = p.DeletionTimestamp, p.DeletionGracePeriodSeconds
		}
	}
	// The spec is most of a pod, and is not needed again before the end.
	full := p.expand()
	e.trace.See(full)
	full.Spec, e.last = corev1.PodSpec{}, p
	if p.witness != nil {
		e.reading = p.witness.reading
	}
	if last {
		// A survey leaves terminating pods out. It may be too old for a short hold, so the only replica is known without it.
		others := latest.workloads[e.subject]
		if e.alone = e.onlyReplica || others == nil || !others.anyReady; e.alone {
			e.reading = e.reading.WithNoOtherPod()
		}
		e.seen = time.Now()
		t.ended = append(t.ended, e)
	}
}

func (t *tracker) note(event *corev1.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.eventsCome = t.eventsCome || event.Reason == termination.StoppingEvent
	// A new watch begins with the last hour's events.
	if t.ending[event.InvolvedObject.UID] == nil && time.Since(event.LastTimestamp.Time) > strayFor {
		return
	}
	e := t.entry(event.InvolvedObject.UID)
	e.events = slices.DeleteFunc(e.events, func(known corev1.Event) bool { return known.UID == event.UID })
	event.ManagedFields = nil
	e.events, e.heard = append(e.events, *event), time.Now()
}

// unplaced returns the terminations whose rollout is not known yet.
func (t *tracker) unplaced() map[subject][]*ending {
	t.mu.Lock()
	defer t.mu.Unlock()
	found := map[subject][]*ending{}
	for _, e := range t.ending {
		if e.toPlace != nil {
			found[e.subject] = append(found[e.subject], e)
		}
	}
	return found
}

// take classifies and forgets the pods that have ended and whose events are in by now.
func (t *tracker) take(now time.Time) (samples []sample) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended = slices.DeleteFunc(t.ended, func(e *ending) bool {
		mayWait := now.Sub(e.seen) < termination.EventsLag
		moreMayCome := t.eventsCome && mayWait
		if mayWait && e.toPlace != nil || moreMayCome && e.heard.IsZero() || now.Sub(e.seen) < settle || now.Sub(e.heard) < settle {
			return false
		}
		e.trace.See(e.last.expand())
		e.Pod = e.trace.Classify(e.timelines, e.events)
		if moreMayCome && slices.ContainsFunc(e.Containers, mayHideFailedHook) {
			return false
		}
		delete(t.ending, e.uid)
		samples = append(samples, e.sample)
		return true
	})
	maps.DeleteFunc(t.ending, func(_ types.UID, e *ending) bool { return e.judgement == nil && now.Sub(e.heard) > strayFor })
	return samples
}

// mayHideFailedHook says that the container's hook may have failed, which only a later event would show.
func mayHideFailedHook(c termination.Container) bool {
	return (c.Action == termination.Exec || c.Action == termination.HTTPGet) && (c.Outcome == termination.Drained || c.Outcome == termination.Killed)
}
