package probe

import (
	"context"
	"fmt"
	"slices"
	"time"

	"graceguard.io/graceguard/internal/spec/runtimes"
	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/policy"
)

const ranAsPod = "pod"

func (r *podRun) report(ctx context.Context) (*Report, error) {
	events, eventsErr := r.follower.Events(ctx)
	ended := r.follower.Pods()[0].Classify(r.timelines, events)
	if ended.Outcome == termination.Invalid {
		return nil, fmt.Errorf("the pod was evicted, but its termination could not be measured: %s", ended.Reason)
	}

	result, notes := podTrial(ended)
	if eventsErr != nil {
		notes = append(notes, fmt.Sprintf("A failed hook may have gone unseen: %v.", eventsErr))
	}
	var killed time.Time
	if result.killed {
		killed = r.deadline
	}
	r.record(&result, killed)
	report := summarise([]trial{result}, result.connections)
	// A pod's drain is rounded up to whole seconds, so the time after the last response would mean nothing.
	report.RanAs, report.AfterLastResponseSeconds = ranAsPod, nil
	report.Notes = slices.Concat(notes, report.Notes, r.limitNotes(result))
	return report, nil
}

// podTrial takes the slowest app container for the drain. A sidecar counts only if it fails.
func podTrial(ended termination.Pod) (result trial, notes []string) {
	var idle time.Duration
	for _, c := range ended.Containers {
		if c.Outcome == termination.HookFailed {
			result.cutShort = true
			notes = append(notes, fmt.Sprintf("The preStop hook of container %s failed (%s), so the signal came while the load balancer could still send requests. %s", c.Name, c.Reason, c.HookFailureCause()))
		}
		switch {
		case c.Killed:
			result.killed, idle = true, max(idle, c.Idle)
			notes = append(notes, fmt.Sprintf("Container %s was killed at the end of the %s grace period, %s after its signal. Handle the signal, or raise the grace period if the app is only slow.", c.Name, ended.Grace, c.Idle))
		case c.Role == policy.App && c.Outcome != termination.Invalid && c.Drain >= result.drain:
			result.drain, result.exit = c.Drain, fmt.Sprintf("exit code %d", c.ExitCode)
		}
		if c.Outcome != termination.Invalid && !c.HookKnown {
			notes = append(notes, fmt.Sprintf("The length of container %s's hook is unknown, so the drain includes some of it, and the requests may have missed the signal. Set graceguard.io/hook-duration on the pod or its template.", c.Name))
		}
	}
	if result.killed {
		result.drain, result.exit = idle, "killed by the kubelet"
	}
	return result, notes
}

func (r *podRun) limitNotes(result trial) []string {
	var notes []string
	for i := range r.pod.Spec.Containers {
		if manager, found := runtimes.PackageManagerAsParent(&r.pod.Spec.Containers[i]); found && result.endedBadly() {
			notes = append(notes, packageManagerNote(manager.Name, manager.Fault))
		}
	}
	switch {
	case result.requests.Cut > 0 && !result.killed:
		notes = append(notes, unfinishedNote)
	case r.client.listener() == nil:
		notes = append(notes, "No request was in flight, so only the exit was judged. For a server, pass --url http://localhost:PORT/PATH.")
	case r.client.URL != nil && !result.tooFast && r.first.latency < termination.Resolution:
		notes = append(notes, fmt.Sprintf("The kubelet can be up to %s late, so requests of %.2fs may have ended before the signal. A slower URL gives a more reliable result.", termination.Resolution, r.first.latency.Seconds()))
	}
	if !result.killed {
		notes = append(notes, fmt.Sprintf("Kubernetes records times in whole seconds, so the drain is rounded up, by less than %s.", termination.Resolution))
	}
	return notes
}
