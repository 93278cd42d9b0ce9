package policy

import (
	"slices"
	"time"

	"graceguard.io/graceguard/internal/spec/annotation"
)

// plan is the arithmetic: the sleeps and the grace period that the pod should have, whatever its mode.
type plan struct {
	// appsEnd is when the slowest app has drained.
	appsEnd time.Duration
	// planned is when the last container has drained. needed leaves out the part of a sidecar's sleep
	// that only fills the grace period, and so would grow with any grace that was advised.
	planned, needed ending
	// addedSleep is the most that graceguard adds to the hook of an app whose drain nobody declared, in seconds.
	addedSleep   int64
	drainUnknown bool
	grace        int64
}

// ending is a time, and the container that it waits for. That is nil if all are exempt.
type ending struct {
	at   time.Duration
	last *container
}

func (end *ending) waitFor(c *container, at time.Duration) {
	if end.last == nil || at > end.at {
		end.at, end.last = at, c
	}
}

// hold is how long each app has to keep serving: the effective dereg + margin, or 0 for a pod that needs no hold.
func (e *evaluation) hold() time.Duration {
	if !e.needsHold() {
		return 0
	}
	return e.dereg.Duration + e.settings.margin.Duration
}

func (e *evaluation) makePlan() {
	e.plan.grace = e.writtenGrace
	e.planApps()
	e.planSidecars()
	e.planNativeSidecars()
	if e.plan.planned.last != nil {
		e.plan.grace = max(e.plan.grace, e.graceFor(e.plan.planned.at))
	}
	if e.gainsNothing() {
		e.plan.grace = e.writtenGrace
	}
	e.plan.grace = max(e.plan.grace, e.givenGrace)
	// The API server refuses a sleep above the grace period, even in a container that graceguard skips.
	for i := range e.containers {
		e.plan.grace = max(e.plan.grace, e.containers[i].nativeSleep())
	}
	if e.isCapped() && !e.in.Origin.isFinal() {
		e.fitIntoGivenGrace()
	}
}

// gainsNothing says that the grace period would rise only for numbers that nobody declared, and that it would rise
// by a second, or for the default buffer alone.
func (e *evaluation) gainsNothing() bool {
	return !e.hasDeclaredNumber() && e.plan.addedSleep == 0 && (e.plan.grace-1 <= e.writtenGrace || e.plan.planned.at == 0 && !e.isAnnotated())
}

func (e *evaluation) exportPlan() Plan {
	exported := Plan{Hold: e.hold(), GraceSeconds: e.plan.grace, GraceForHold: e.graceForHold(), SleepSeconds: make([]int64, len(e.containers))}
	for i := range e.containers {
		c := &e.containers[i]
		if c.sleep != c.nativeSleep() {
			exported.SleepSeconds[i] = c.sleep
		}
	}
	return exported
}

func (e *evaluation) planApps() {
	// One app may pass requests to another, as nginx does to php-fpm, so no injected sleep ends before any app's hold.
	longest := e.hold()
	for _, c := range e.apps {
		longest = max(longest, c.serves())
	}
	for _, c := range e.apps {
		if c.isSettable() && c.serves() < e.hold() {
			c.sleep = max(c.sleep, roundUp(longest-c.sureWait))
		}
		e.plan.planned.waitFor(c, e.plannedTotal(c)+c.wait+c.drain.Duration)
		e.plan.drainUnknown = e.plan.drainUnknown || !c.drain.Known
		if c.keepsWindow() {
			e.plan.addedSleep = max(e.plan.addedSleep, roundUp(seconds(c.sleep)-c.written.Total))
		}
	}
	if e.plan.appsEnd = e.plan.planned.at; e.plan.planned.last != nil {
		e.plan.grace = max(e.writtenGrace+e.plan.addedSleep, e.graceFor(e.plan.appsEnd))
	}
	for _, c := range e.withRole(Helper) {
		if !c.hasHook && e.hold() > 0 {
			c.sleep = max(c.sleep, roundUp(longest))
		}
		e.plan.planned.waitFor(c, e.plannedTotal(c)+c.drain.Duration)
	}
	e.plan.needed = e.plan.planned
}

func (e *evaluation) planSidecars() {
	for _, c := range e.withRole(Sidecar) {
		outlive := e.plan.appsEnd
		if e.plan.drainUnknown {
			// The app may use all of its grace, so the sidecar stays for as long as that grace allows.
			outlive = max(outlive, seconds(e.plan.grace-e.graceFor(c.drain.Duration)))
		}
		if e.onlyShips(c) {
			outlive = min(outlive, e.plan.appsEnd+shipperPatience)
		}
		if !isJob(e.in) && !e.isIstioPlaceholder(c) && c.isSettable() && (!c.hasHook && c.sureWait == 0 || c.serves() < e.plan.appsEnd) {
			c.sleep = max(c.sleep, roundUp(outlive-c.sureWait))
		}
		total := e.plannedTotal(c) + c.wait
		e.plan.planned.waitFor(c, total+c.drain.Duration)
		if c.sleep > 0 {
			total = seconds(roundUp(e.plan.appsEnd)) + c.wait - c.sureWait
		}
		e.plan.needed.waitFor(c, total+c.drain.Duration)
	}
}

// shipperPatience is how long a log or trace shipper waits for an app whose drain is unknown. A sleep runs to its end
// even if the app has exited, so without a limit a grace period of an hour would make every deletion take an hour.
const shipperPatience = time.Minute

// onlyShips says that the app can drain without this sidecar, and that nobody has asked for it by name.
func (e *evaluation) onlyShips(c *container) bool {
	return c.companion == shipper && len(e.settings.sidecars) == 0
}

// planNativeSidecars follows the kubelet, which signals them one by one from the last.
func (e *evaluation) planNativeSidecars() {
	for i := range slices.Backward(e.containers) {
		if c := &e.containers[i]; c.role == NativeSidecar {
			for _, end := range []*ending{&e.plan.planned, &e.plan.needed} {
				end.waitFor(c, max(end.at, e.plannedTotal(c))+c.drain.Duration)
			}
		}
	}
}

// plannedTotal is how long the hook will run. One that can't be read is taken to run for the required hold.
func (e *evaluation) plannedTotal(c *container) time.Duration {
	switch {
	case c.sleep > 0:
		return seconds(c.sleep)
	case isOpaque(c.written) && c.role != NativeSidecar:
		return max(c.written.Total, seconds(roundUp(e.hold())))
	default:
		return c.written.Total
	}
}

// graceForHold is the grace period once the apps' authors have lengthened the hooks that graceguard can't.
func (e *evaluation) graceForHold() int64 {
	grace := e.plan.grace
	for _, c := range e.apps {
		grace = max(grace, e.graceIfServing(c, e.hold()))
	}
	return grace
}

// graceIfServing is the grace period with a sleep in front of a hook that ends the container's service too soon, or else 0.
func (e *evaluation) graceIfServing(c *container, until time.Duration) int64 {
	if c.isSettable() || !c.holdsLessThan(until) {
		return 0
	}
	added, afterApps := roundUp(until-c.serves()), e.plan.needed.at-e.plan.appsEnd
	grace := e.graceFor(seconds(added) + c.written.Total + c.wait + c.drain.Duration + afterApps)
	if c.role == App && c.keepsWindow() {
		return max(grace, e.writtenGrace+added)
	}
	return grace
}

// graceFor is the smallest whole second above end + buffer.
func (e *evaluation) graceFor(end time.Duration) int64 {
	return secondAbove(end + e.settings.buffer.Duration)
}

func secondAbove(d time.Duration) int64 { return int64(annotation.SecondAbove(d) / time.Second) }

func roundUp(d time.Duration) int64 { return int64(annotation.RoundUp(d) / time.Second) }

// seconds caps at about 30 years: the API takes any int64, and sums of durations must not overflow.
func seconds(n int64) time.Duration { return time.Duration(min(n, maxSeconds)) * time.Second }

const maxSeconds = 1_000_000_000
