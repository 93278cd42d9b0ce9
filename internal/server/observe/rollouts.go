package observe

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/gather/drainprofile"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/internal/termination/witness"
	"graceguard.io/graceguard/policy"
)

const (
	keptRollouts = 10
	// Every replica of the webhook receives each version of a profile, so older rollouts keep few timelines.
	newestTimelines, olderTimelines = witnessesForLosses, 5
	// groupSpan ends a group of terminations outside a rollout under steady scaling, which leaves no gap.
	groupSpan = time.Hour
	// placeTimeout keeps the reads for a burst of terminations from holding up the writes.
	placeTimeout = 10 * time.Second
)

// place finds out which rollout replaces each pod that has begun to terminate. By the pod's end, the next may have begun.
func (o *observer) place(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, placeTimeout)
	defer cancel()
	for about, endings := range o.tracker.unplaced() {
		if err := o.placeWorkload(ctx, about, endings); err != nil {
			o.log.Error(err, "could not read a workload's revision; trying again", "workload", about.String())
		}
		if ctx.Err() != nil {
			return
		}
	}
}

func (o *observer) placeWorkload(ctx context.Context, about subject, endings []*ending) error {
	revisions, err := termination.ReadRevisions(ctx, o.api, about.kind(), about.namespace, about.Name)
	if err != nil || revisions.Behind {
		return err
	}
	for _, e := range endings {
		if e.revision, err = revisions.Replacing(ctx, e.toPlace); err != nil {
			return err
		}
		e.toPlace = nil
	}
	return nil
}

func (s sample) began() time.Time { return cmp.Or(s.Start, s.seen.Truncate(time.Second)) }

// rolloutOf returns the sample's rollout, which it adds if need be. The rollouts are in the order of their starts.
func rolloutOf(status *v1alpha1.DrainProfileStatus, s sample) *v1alpha1.Rollout {
	began := s.began()
	for i, r := range slices.Backward(status.Rollouts) {
		near := began.Sub(r.End.Time) < drainprofile.GroupGap && r.Start.Sub(s.seen) < drainprofile.GroupGap && began.Sub(r.Start.Time) < groupSpan
		if r.Revision == s.revision && (s.revision != "" || near) {
			return &status.Rollouts[i]
		}
		// After an undo, a StatefulSet's revision comes back. That is a new rollout.
		if s.revision != "" && r.Revision != "" && r.Start.Time.Before(began) {
			break
		}
	}
	at, _ := slices.BinarySearchFunc(status.Rollouts, began.Add(time.Nanosecond), func(r v1alpha1.Rollout, t time.Time) int { return r.Start.Compare(t) })
	status.Rollouts = slices.Insert(status.Rollouts, at, v1alpha1.Rollout{Revision: s.revision, Start: metav1.NewTime(began), Outcome: v1alpha1.Unknown})
	return &status.Rollouts[at]
}

// addTo counts the sample in its rollout.
func (s sample) addTo(r *v1alpha1.Rollout) {
	losses, timeline := s.reading.Losses, s.timeline()
	r.Pods++
	if timeline.Start.Before(&r.Start) {
		r.Start = timeline.Start
	}
	if s.seen.After(r.End.Time) {
		r.End = metav1.NewTime(s.seen)
	}
	if s.Outcome == termination.HookFailed {
		r.HookFailed++
	} else if s.killed() {
		r.Killed++
	}
	if s.witnessed() {
		r.Witnessed++
	}
	if s.killedOrHookFailed() && losses.Outcome == witness.Clean {
		r.WitnessedKills++
	}

	if timeline.Outcome != v1alpha1.Unknown && (r.Outcome == v1alpha1.Unknown || timeline.Outcome.Compare(r.Outcome) < 0) {
		r.Outcome, r.Reason = timeline.Outcome, ""
	}
	// What kept a witness from seeing says more than that another pod had none.
	if reason := cmp.Or(losses.Reason, witness.NotAttached); r.Outcome == v1alpha1.Unknown && (r.Reason == "" || reason != witness.NotAttached) {
		r.Reason = string(reason)
	}

	for _, loss := range timeline.Losses {
		if r.Causes == nil {
			r.Causes = map[string]int{}
		}
		r.Causes[loss.Cause] += loss.Requests
		r.LostRequests += loss.Requests
	}
	if losses.Refused.Seen && s.alone {
		r.NoOtherPod = true
	} else if losses.Refused.Seen {
		r.NeededHoldSeconds = max(r.NeededHoldSeconds, s.neededHold().Seconds())
	}
	r.Timelines = append(r.Timelines, timeline)
}

func (s sample) witnessed() bool {
	return cmp.Or(s.reading.Losses.Outcome, witness.Unknown) != witness.Unknown
}

func (s sample) killedOrHookFailed() bool { return s.killed() || s.Outcome == termination.HookFailed }

// neededHold is what dereg-delay: auto would try after the pod's refusals, or the hold that the pod lacked.
func (s sample) neededHold() time.Duration {
	last := min(max(s.reading.Delay, s.reading.Losses.Refused.Last), s.longestCredible())
	return max(annotation.RoundUp(lowerBoundFactor*last+s.margin), s.hold)
}

func (s sample) timeline() v1alpha1.Timeline {
	losses := s.reading.Losses
	t := v1alpha1.Timeline{Pod: s.Name, Start: metav1.NewTime(s.began()), Outcome: v1alpha1.Outcome(cmp.Or(losses.Outcome, witness.Unknown)), Killed: s.killed()}
	if s.killedOrHookFailed() && t.Outcome != v1alpha1.Lost {
		t.Outcome = v1alpha1.Killed
	}
	var holds []float64
	for _, c := range s.Containers {
		if c.Outcome == termination.Invalid {
			continue
		}
		t.ExitSeconds = max(t.ExitSeconds, tenths(c.Finished.Sub(c.Start)))
		if c.Role == policy.App {
			holds = append(holds, tenths(c.Hold))
		}
	}
	if holds != nil {
		t.HoldSeconds = slices.Min(holds)
	}
	for _, cause := range witness.Causes {
		if loss := losses.Of(cause); loss.Seen {
			t.Losses = append(t.Losses, v1alpha1.Loss{Cause: string(cause), Requests: loss.Count, FirstSeconds: tenths(loss.First), LastSeconds: tenths(loss.Last)})
		}
	}
	return t
}

// tenths gives seconds, rounded up to a tenth.
func tenths(d time.Duration) float64 { return math.Ceil(float64(d)/float64(time.Second/10)) / 10 }

// trimRollouts drops those without a fault first. It keeps the newest, and also the newest that has a revision,
// which history --wait looks for.
func trimRollouts(rollouts []v1alpha1.Rollout) []v1alpha1.Rollout {
	for len(rollouts) > keptRollouts {
		oldest, drop, revised := 0, -1, false
		for i, r := range slices.Backward(rollouts) {
			if spared := i == len(rollouts)-1 || r.Revision != "" && !revised; !spared {
				if oldest = i; !r.Outcome.Fault() {
					drop = i
				}
			}
			revised = revised || r.Revision != ""
		}
		if drop < 0 {
			drop = oldest
		}
		rollouts = slices.Delete(rollouts, drop, drop+1)
	}
	for i := range rollouts {
		timelines, room := rollouts[i].Timelines, olderTimelines
		if i == len(rollouts)-1 {
			room = newestTimelines
		}
		slices.SortStableFunc(timelines, func(a, b v1alpha1.Timeline) int { return cmp.Compare(interest(b), interest(a)) })
		rollouts[i].Timelines = timelines[:min(len(timelines), room)]
	}
	return rollouts
}

// interest ranks timelines by their faults, and a witnessed pod above one of which nothing is known.
func interest(t v1alpha1.Timeline) int {
	rank := slices.Index([]v1alpha1.Outcome{v1alpha1.Unknown, v1alpha1.Clean, v1alpha1.AtRisk, v1alpha1.Killed, v1alpha1.Lost}, t.Outcome)
	for _, loss := range t.Losses {
		rank += loss.Requests
	}
	return rank
}
