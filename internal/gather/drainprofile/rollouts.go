package drainprofile

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/text"
)

// GroupGap is the pause that ends a group of terminations whose rollout is not known.
const GroupGap = 5 * time.Minute

// Rollouts returns the rollouts of a whole profile, oldest first. A profile that has none yet may still describe
// recent terminations. From the first kill or failed hook on, those are grouped by time.
func Rollouts(p *v1alpha1.DrainProfile) (rollouts []v1alpha1.Rollout) {
	if len(p.Status.Rollouts) > 0 {
		return p.Status.Rollouts
	}
	for _, ended := range p.Status.Recent {
		if rollouts == nil && ended.Outcome != "killed" && ended.Outcome != "hook-failed" {
			continue
		}
		if rollouts == nil || ended.Time.Sub(rollouts[len(rollouts)-1].End.Time) >= GroupGap {
			rollouts = append(rollouts, v1alpha1.Rollout{Start: ended.Time, Outcome: v1alpha1.Unknown, Reason: "not-attached"})
		}
		r := &rollouts[len(rollouts)-1]
		r.Pods, r.End = r.Pods+1, ended.Time
		switch ended.Outcome {
		case "killed":
			r.Killed++
		case "hook-failed":
			r.HookFailed++
		default:
			continue
		}
		r.Outcome, r.Reason = v1alpha1.Killed, ""
	}
	return rollouts
}

// LastRollout is the newest rollout of a whole profile, without its timelines, or nil. A Summary has none.
// Pods that ended outside a rollout and without a witness, as in a scale-down, don't hide the losses that a witness saw before.
func LastRollout(p *v1alpha1.DrainProfile) (last *v1alpha1.Rollout) {
	for _, r := range slices.Backward(Rollouts(p)) {
		if r.Timelines = nil; last == nil || len(r.Causes) > 0 {
			last = &r
		}
		if r.Revision != "" || r.Outcome != v1alpha1.Unknown {
			break
		}
	}
	return last
}

// PodID is how a profile names a pod that it has counted: by the 48 random bits that end its UID.
func PodID(uid types.UID) string { return string(uid[max(len(uid)-12, 0):]) }

// Counted is the set of the pods that a profile has counted lately, by PodID.
func Counted(status *v1alpha1.DrainProfileStatus) map[string]bool {
	counted := map[string]bool{}
	for _, batch := range status.Counted {
		for _, id := range batch.Pods {
			counted[id] = true
		}
	}
	return counted
}

// Fault is one thing that went wrong in a rollout.
type Fault struct {
	// Cause is refused, cut, reset, killed or hook-failed.
	Cause        string `json:"cause"`
	LostRequests int    `json:"lostRequests"`
	// What is a clause with the count, and Cure is one or more sentences.
	What string `json:"what"`
	Cure string `json:"cure"`
}

const drainCure = "Handle SIGTERM in the app, so that it finishes its requests and exits, or declare a longer graceguard.io/drain-p99. " +
	"docs/runtimes.md has a recipe for each runtime."

// Faults explains a rollout, with the largest loss first.
func Faults(r *v1alpha1.Rollout) (faults []Fault) {
	if r.Killed > 0 {
		faults = append(faults, Fault{Cause: "killed", What: text.Count(r.Killed, "pod") + " killed at the deadline", Cure: drainCure})
	}
	if r.HookFailed > 0 {
		faults = append(faults, Fault{
			Cause: "hook-failed", What: "the preStop hook did not hold in " + text.Count(r.HookFailed, "pod"),
			Cure: "Mend the hook. The workload's PreStopHookFailed event names the container and the likely cause.",
		})
	}
	for _, fault := range []Fault{
		{Cause: "refused", What: "refused after the app stopped listening", Cure: holdCure(r)},
		{Cause: "cut", What: "cut while unanswered", Cure: drainCure},
		{Cause: "reset", What: "reset on a kept-alive connection", Cure: "From the signal on, make the app answer with `Connection: close`, " +
			"and close the server 2s after the last answer that lacked it. docs/runtimes.md#kept-alive-connections has a recipe for each runtime."},
	} {
		lost, seen := r.Causes[fault.Cause]
		if lost > 0 {
			fault.LostRequests, fault.What = lost, text.Count(lost, "request")+" "+fault.What
		} else {
			fault.What = "requests may have been " + fault.What
		}
		if seen {
			faults = append(faults, fault)
		}
	}
	slices.SortStableFunc(faults, func(a, b Fault) int { return b.LostRequests - a.LostRequests })
	return faults
}

func holdCure(r *v1alpha1.Rollout) string {
	const replica = "Run a second replica, and keep one ready during a rollout: no hold helps while no other pod can take the requests."
	longer := fmt.Sprintf("Give the pods a longer hold, of at least %gs. New pods hold for graceguard.io/dereg-delay plus the margin, "+
		"unless their mode is audit.", r.NeededHoldSeconds)
	switch {
	case !r.NoOtherPod:
		return longer
	case r.NeededHoldSeconds > 0:
		return longer + " " + replica
	}
	return replica
}
