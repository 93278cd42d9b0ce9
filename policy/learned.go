package policy

import (
	"time"

	"graceguard.io/graceguard/internal/spec/annotation"
)

// longestRoute is the route that states the largest delay, or nil if none states one.
func longestRoute(routes []Route) *Route {
	var longest *Route
	for i := range routes {
		if route := &routes[i]; route.Delay != nil && (longest == nil || *route.Delay > *longest.Delay) {
			longest = route
		}
	}
	return longest
}

// effectiveDereg is the delay that the hold is planned for: measured, stated by a load balancer, or declared.
func (e *evaluation) effectiveDereg() Value {
	if !e.settings.dereg.auto {
		return e.declaredOrStated(e.settings.dereg.amount)
	}
	dereg, profile := e.declaredOrStated(e.settings.unmeasuredDereg), &e.in.Profile
	measured := func(delay time.Duration) Value {
		return Value{Duration: max(min(delay, max(annotation.MaxLearnedDelay, dereg.Duration)), 0), Known: true, Source: sourceProfile}
	}
	switch {
	case profile.DelaySamples >= annotation.MinSamples:
		dereg = measured(max(profile.Delay, profile.DelayFloor))
	case profile.DelayFloor > dereg.Duration:
		dereg = measured(profile.DelayFloor)
	}
	if floor := e.settings.dereg.Value; floor.Duration > dereg.Duration {
		return floor
	}
	return dereg
}

// declaredOrStated prefers a larger delay that a load balancer states, unless the pod's author declared one.
func (e *evaluation) declaredOrStated(dereg amount) Value {
	route := longestRoute(e.in.Routes)
	if route == nil || dereg.from.own() || *route.Delay <= dereg.Duration {
		return dereg.Value
	}
	return Value{Duration: *route.Delay, Known: true, Source: route.Field.object()}
}

// readDrain gives a container the drain to plan for, which may be learned, and its own wait after the signal.
func (e *evaluation) readDrain(c *container) {
	c.declaredDrain = e.settings.drainOf(c)
	c.drain = c.declaredDrain.Value
	if wait := c.shutdown.Wait; (c.role == App || c.role == Sidecar) && wait.Written() {
		if c.wait = min(wait.Duration, annotation.MaxLearnedDrain); c.shutdown.WaitIsSure && !c.written.MayStop {
			c.sureWait = c.wait
		}
	}
	// A measurement runs from the signal to the exit, so it includes the app's own wait.
	measured := max(min(e.in.Profile.DrainP99, max(annotation.MaxLearnedDrain, seconds(e.writtenGrace)))-c.sureWait, 0)
	switch timeout := c.shutdown.Timeout; {
	case c.declaredDrain.auto && e.in.Profile.Samples >= annotation.MinSamples && measured >= c.drain.Duration:
		c.drain = Value{Duration: measured, Known: true, Source: sourceProfile}
	case !c.drain.Known && timeout.Written():
		hook := max(e.hold(), c.written.Least, min(c.written.Total, annotation.MaxLearnedDrain))
		c.drain = Value{Duration: e.bounded(timeout.Duration, seconds(roundUp(hook))+c.wait), Known: true, Source: sourceAppTimeout}
	}
	c.written.Total = max(c.written.Least, e.bounded(c.written.Total, c.wait+c.drain.Duration))
}

// bounded keeps a time-out that may never be reached from raising the grace period by more than an hour.
// Beyond that, it counts for as much as fits into the author's grace period beside the rest.
func (e *evaluation) bounded(timeout, rest time.Duration) time.Duration {
	return min(timeout, max(annotation.MaxLearnedDrain, seconds(e.writtenGrace-1)-e.settings.buffer.Duration-rest))
}

// keepsWindow says that nobody has declared the drain. The app must then keep all the time from SIGTERM to SIGKILL
// that its author gave it: the next shutdown may be slower than any that was measured.
func (c *container) keepsWindow() bool {
	return !c.declaredDrain.Known || c.drain.Source == sourceProfile
}
