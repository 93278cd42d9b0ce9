package verify

import (
	"context"
	"fmt"
	"time"

	"graceguard.io/graceguard/internal/command/rollout"
	"graceguard.io/graceguard/internal/command/verify/judge"
	"graceguard.io/graceguard/internal/command/verify/targetgroup"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/internal/termination/witness"
)

const (
	targetInterval = time.Second
	// lastCallTimeout bounds a call to the API server that is made even after Ctrl-C.
	lastCallTimeout = 15 * time.Second
)

// watch follows the cluster and the load balancer until ctx ends.
func (r *run) watch(ctx context.Context, state rollout.State) (err error) {
	if r.readiness, err = r.Workload.WatchReadiness(ctx, r.Client, state); err != nil {
		return fmt.Errorf("cannot watch the pods: %w", err)
	}
	if r.endpoints, err = rollout.WatchEndpoints(ctx, r.Client, r.Workload.Namespace, r.pods); err != nil {
		r.notes = append(r.notes, fmt.Sprint("The endpoints were not followed: ", err))
	}
	if r.group != nil {
		r.targets = make(chan targetgroup.History, 1)
		go func() { r.targets <- r.group.Follow(ctx, targetInterval) }()
	}
	r.old, err = termination.Follow(ctx, r.Client, r.Workload.Namespace, r.pods)
	return err
}

// evidence gathers what the watches saw. They must have been ended.
func (r *run) evidence(ctx context.Context, ended time.Time, unfinished string) judge.Evidence {
	ctx, cancel := context.WithTimeout(ctx, lastCallTimeout)
	defer cancel()
	events, err := r.old.Events(ctx)
	if err != nil {
		r.notes = append(r.notes, fmt.Sprint("A hook that failed may have been missed: ", err))
	}
	evidence := judge.Evidence{
		Workload: r.Workload, Plan: r.Load, Restarted: r.restarted, Ended: ended, Unfinished: unfinished, Traffic: r.traffic.Snapshot(), Notes: r.notes,
		Witnessed: r.WitnessImage != "", UsualLatency: r.usualLatency,
	}
	evidence.NewPods, evidence.Outages = r.readiness.Seen()
	for i, followed := range r.old.Pods() {
		pod := &r.pods[i]
		declared := r.declared(ctx, pod)
		var reading witness.Reading
		if evidence.Witnessed {
			reading = witness.Read(followed.Last())
		}
		evidence.OldPods = append(evidence.OldPods, judge.OldPod{
			Witness: reading, Injected: pod.Annotations[annotation.Applied] != "",
			Spec: &pod.Spec, Addresses: addressesOf(pod), Policy: declared, Termination: followed.Classify(declared.Containers, events),
			Endpoints: r.endpoints.Of(pod.UID), Deleted: followed.SeenTerminating, Gone: followed.SeenGone,
		})
	}
	if r.targets != nil {
		evidence.Targets = new(<-r.targets)
	}
	return evidence
}
