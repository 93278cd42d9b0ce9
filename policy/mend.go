package policy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/hook"
)

// This file mends what a later webhook did to graceguard's values, where the API server would refuse the pod for it.

// mendHook handles a hook that has no action, or two. A webhook built on an old Kubernetes library drops the sleep
// action, which it doesn't know. An injector such as Istio's merges its own action into the hook that graceguard set.
func (e *evaluation) mendHook(c *container, ourSleep int64) {
	if !c.hasHook {
		return
	}
	rest := *c.spec.Lifecycle.PreStop
	rest.Sleep = nil
	hasOther := rest != corev1.LifecycleHandler{}
	switch sleep := c.spec.Lifecycle.PreStop.Sleep; {
	case sleep == nil && !hasOther:
		c.hasHook = false
	case sleep == nil || !hasOther || sleep.Seconds != ourSleep:
		return
	}
	mended := *c.spec
	mended.Lifecycle = &corev1.Lifecycle{StopSignal: c.spec.Lifecycle.StopSignal}
	if hasOther {
		mended.Lifecycle.PreStop = &rest
	}
	c.spec, c.isInvalid = &mended, true
	c.given = hook.Time(c.spec)
	if e.in.Origin.isTemplate() {
		c.given.Defect = "it has no action, so the API server refuses it; remove it, or give it a sleep action"
	}
	c.written = c.given
}

// noticeLoweredGrace finds a grace period that was enough for graceguard's sleeps in the first pass, and is not now.
// A platform may cap it, as GKE Autopilot is reported to do for Spot pods.
func (e *evaluation) noticeLoweredGrace(earlier annotation.Record) {
	switch {
	case e.in.Origin.stage() < ReinvokedPod:
	case earlier.Capped || e.in.Origin.isFinal():
		e.graceLowered = earlier.Capped
	case earlier.Grace != nil:
		e.graceLowered = e.givenGrace < earlier.Grace.To
	default:
		e.graceLowered = slices.ContainsFunc(e.containers, func(c container) bool {
			return c.sleep > e.givenGrace || c.role == App && c.sleep > 0 && e.givenGrace < e.graceFor(seconds(c.sleep)+c.declaredDrain.Duration)
		})
	}
}

// isCapped says that graceguard gives way to the lowered grace period. Raising it again could be undone again, with no
// third pass to mend that. Under strict a pod that gave way would be denied, so there raising is its only chance.
func (e *evaluation) isCapped() bool { return e.graceLowered && e.settings.mode != annotation.Strict }

// fitIntoGivenGrace shortens the sleeps and not the drains, so that the pod is no worse off than without graceguard.
func (e *evaluation) fitIntoGivenGrace() {
	e.plan.grace = e.givenGrace
	for i := range e.containers {
		c := &e.containers[i]
		if c.sleep == 0 && c.nativeSleep() <= e.givenGrace {
			continue
		}
		window := e.graceFor(c.wait + c.drain.Duration)
		if c.role == App && c.keepsWindow() {
			window = max(window, e.writtenGrace-roundUp(c.written.Total))
		}
		c.sleep = max(min(c.sleep, e.givenGrace-window), min(roundUp(c.written.Total), e.givenGrace))
		c.isInvalid = c.isInvalid || c.sleep == 0 && c.nativeSleep() > 0
	}
}
