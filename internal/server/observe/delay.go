package observe

import (
	"slices"
	"time"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/gather/drainprofile"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/internal/termination/witness"
	"graceguard.io/graceguard/policy"
)

const (
	delayWindow = 20
	// A witness leaves soon after the app, so a lower bound is only a little above the hold that was too short.
	// Raising the delay by this factor catches up with a much later load balancer in few rollouts.
	lowerBoundFactor = 2
	// witnessLinger is the longest that a witness runs on after the app.
	witnessLinger = 3 * time.Second
)

// delay returns what the pod's witness adds to the profile, if anything. busiest is the highest of the recent rates.
func (s sample) delay(busiest float64) (v1alpha1.Delay, bool) {
	entry := v1alpha1.Delay{ThinSeconds: tenths(s.reading.Thin)}
	switch seconds := tenths(min(s.reading.Delay, s.longestCredible())); {
	case s.reading.Reason == witness.BehindProxy, s.openPastHold():
		// The hold may have been too short, so the earlier samples are in doubt. But the traffic may also have been pinned,
		// and then its length would raise the hold at every rollout. A lower bound of 0 records only the doubt.
		entry.LowerBound = true
	case s.reading.Kind == witness.LowerBound:
		entry.Seconds, entry.LowerBound = seconds, true
	case s.reading.Kind == witness.Sample:
		// Load balancers began to drop an unready pod before its deletion, and a quiet pod may not have heard from the slowest.
		entry.Seconds, entry.RaiseOnly = seconds, !s.wasReady || s.reading.Rate == 0 || s.reading.Rate < busiest/2
	default:
		entry.RaiseOnly = true
		return entry, entry.ThinSeconds > 0
	}
	return entry, true
}

func isSample(entry v1alpha1.Delay) bool { return !entry.LowerBound && !entry.RaiseOnly }

// openPastHold says that requests outlasted the hold, but only on open connections, and stopped while the app still listened.
// That may be a late proxy. It may also be an app that closes its connections gradually after SIGTERM, however long the hold is.
func (s sample) openPastHold() bool {
	return s.reading.OpenOnly && s.reading.Delay > max(s.hold, s.longestHold())
}

// longestHold is how long the pod's apps really held.
func (s sample) longestHold() (hold time.Duration) {
	for _, c := range s.Containers {
		if c.Role == policy.App {
			hold = max(hold, c.Hold)
		}
	}
	return hold
}

// longestCredible limits what a witness reports, because its message comes from inside the pod and may be forged.
// The limit follows from how long the kubelet says that the pod took to stop.
func (s sample) longestCredible() time.Duration {
	var lived time.Duration
	for _, c := range s.Containers {
		if !c.Start.IsZero() {
			lived = max(lived, c.Finished.Sub(c.Start))
		}
	}
	// The kubelet's times can be missing after a gap in the watch, or too close together on a node whose clock is behind.
	// A true sample that was cut down to them would shorten the hold.
	if lived == 0 || s.reading.Kind == witness.Sample {
		lived = max(lived, s.hold)
	}
	return lived + termination.Tick + witnessLinger
}

// measureDelay adds what the pod's witness saw to the profile. The delay rises at once. It falls only at a sample,
// never below thin arrivals, and in one rollout to no less than half.
func measureDelay(status *v1alpha1.DrainProfileStatus, rollout *v1alpha1.Rollout, s sample) {
	entry, measured := s.delay(slices.Max(append([]float64{0}, status.Rates...)))
	if !measured {
		return
	}
	rollout.DelaySeconds = max(rollout.DelaySeconds, s.delayInForce(status))
	status.Delays = addDelay(status.Delays, entry)
	held := status.DelayHeldSeconds
	if isSample(entry) {
		// A pod that still had a longer hold has not tried the shorter one.
		held = max(rollout.DelaySeconds, (s.longestHold()-s.margin).Seconds()) / 2
	}
	for _, entry := range status.Delays {
		held = max(held, entry.ThinSeconds)
	}
	status.DelayHeldSeconds = min(held, rollout.DelaySeconds)
	summarizeDelay(status)
}

// delayInForce is the delay that a new pod of the workload gets.
func (s sample) delayInForce(status *v1alpha1.DrainProfileStatus) float64 {
	profile := drainprofile.Policy(&v1alpha1.DrainProfile{Status: *status})
	if s.measuresDelay && profile.DelaySamples >= annotation.MinSamples {
		return profile.Delay.Seconds()
	}
	return max(s.inherited, profile.DelayFloor).Seconds()
}

// addDelay keeps the last delayWindow samples, and the other entries among them. Other entries in a row become one.
func addDelay(delays []v1alpha1.Delay, next v1alpha1.Delay) []v1alpha1.Delay {
	for i, entry := range slices.Backward(delays) {
		if isSample(entry) || isSample(next) {
			break
		}
		if entry.LowerBound == next.LowerBound {
			delays[i].Seconds, delays[i].ThinSeconds = max(entry.Seconds, next.Seconds), max(entry.ThinSeconds, next.ThinSeconds)
			return delays
		}
	}
	delays = append(delays, next)
	samples := 0
	for i, entry := range slices.Backward(delays) {
		if !isSample(entry) {
			continue
		}
		if samples++; samples == delayWindow {
			return delays[i:]
		}
	}
	return delays
}

// summarizeDelay sets the fields that follow from status.Delays.
func summarizeDelay(status *v1alpha1.DrainProfileStatus) {
	var longest, floor float64
	samples, inDoubt := 0, false
	for _, entry := range slices.Backward(status.Delays) {
		longest = max(longest, entry.Seconds)
		if isSample(entry) {
			samples++
		} else if entry.LowerBound && samples < annotation.MinSamples {
			inDoubt, floor = true, max(floor, lowerBoundFactor*entry.Seconds)
		}
	}
	ceiling := annotation.MaxLearnedDelay.Seconds()
	status.DelaySamples, status.DelayFloorSeconds = samples, nil
	if samples > 0 || longest > 0 {
		status.DelaySeconds = new(min(longest, ceiling))
	}
	if samples < annotation.MinSamples {
		status.DelayFloorSeconds = new(min(max(longest, floor), ceiling))
	} else if inDoubt {
		status.DelayFloorSeconds = new(min(max(longest, floor, status.DelayHeldSeconds), ceiling))
	}
}
