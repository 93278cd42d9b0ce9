package policy

import (
	"fmt"
	"time"

	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/runtimes"
)

// window is the time in which a container can drain: from its signal, and any wait of its own, until SIGKILL.
type window struct {
	grace         int64
	preStop, wait time.Duration
}

// window gives the time that a container really gets. Nothing is raised for a pod that has not opted in.
func (e *evaluation) window(c *container) window {
	w := window{grace: e.admittedGrace(), preStop: e.timeline(c).Total.Duration, wait: c.wait}
	if !e.managed {
		w.grace, w.preStop = e.givenGrace, c.given.Total
	}
	return w
}

func (w window) left() time.Duration { return max(seconds(w.grace)-w.preStop-w.wait, 0) }

func (w window) String() string {
	sum := fmt.Sprintf("grace %ds - preStop %s", w.grace, secs(w.preStop))
	if w.wait > 0 {
		sum += " - its own wait " + secs(w.wait)
	}
	return sum + " = " + secs(w.left())
}

// graceHazard rates the grace period of the pod as it is given, with no sleep that graceguard would add.
func (e *evaluation) graceHazard() (hazard Hazard) {
	for i := range e.containers {
		switch c := &e.containers[i]; {
		case c.role == Exempt:
		case e.hookOutlastsGrace(c) && c.sureWait > 0:
			return Hazard{What: "the app's own wait outlasts the grace period", Sure: true}
		case e.hookOutlastsGrace(c):
			return Hazard{What: "the hook outlasts the grace period", Sure: true}
		case e.graceIsShortAsGiven(c):
			hazard.What = "the grace period is too short"
		}
	}
	return hazard
}

// hookOutlastsGrace counts the time that the hook and the app's own wait surely take, and not a time-out that may never be reached.
func (e *evaluation) hookOutlastsGrace(c *container) bool {
	sure := c.given.Least + c.sureWait
	return sure > 0 && sure >= seconds(e.givenGrace)
}

func (c *container) endAsGiven() time.Duration { return c.given.Total + c.wait + c.drain.Duration }

func (e *evaluation) graceIsShortAsGiven(c *container) bool {
	switch end := c.endAsGiven(); {
	case (c.drain.Source == sourceAppTimeout || c.given.Bounded) && !e.settings.buffer.isDeclared:
		// An app's own timeout and a hook's limit are upper bounds, and need no default buffer on top.
		return seconds(e.givenGrace) < end
	case e.hasDeclaredNumber():
		return (end > 0 || c.role == App) && e.givenGrace < e.graceFor(end)
	default:
		// Against numbers that nobody declared, one second is no shortfall.
		return end > 0 && e.givenGrace < e.graceFor(end)-1
	}
}

// ownTimeoutIsCut says that a container's drain is its own shutdown timeout, and that SIGKILL comes during it.
func (e *evaluation) ownTimeoutIsCut(c *container) bool {
	left := e.window(c).left()
	return c.role == App && c.drain.Source == sourceAppTimeout && left > 0 && c.drain.Duration > left
}

// judgeTimeout warns of a runtime's shutdown timeout that cuts the drain, or that SIGKILL comes before.
func (e *evaluation) judgeTimeout(c *container, runtime string, timeout runtimes.Timeout) (found findings) {
	drain, source := c.drain, timeout.Source
	if timeout.IsDefault {
		// A longer measured drain shows that something out of sight has changed the default.
		drain, source = c.declaredDrain.Value, "the default, unless a file or envFrom sets it"
	}
	var problem string
	var shortfall time.Duration
	switch window := e.window(c); {
	case !timeout.Found:
		return nil
	case window.left() == 0 && c.drain.Source == sourceAppTimeout:
		return nil // grace-too-short says that no time is left at all
	case timeout.Duration < drain.Duration && drain.Source != sourceAppTimeout:
		problem = fmt.Sprintf("below drain %s, so it cuts requests; set it to %ds or more%s", sourced(drain), roundUp(drain.Duration), runtimes.SeeRecipe(runtime))
	case timeout.Duration > window.left() && !timeout.IsDefault:
		fix := fmt.Sprintf("set %s to %s", annotation.DrainP99, secs(timeout.Duration))
		if !e.managed || !e.mayChange() {
			fix = fmt.Sprintf("set terminationGracePeriodSeconds to %d", max(e.plan.grace, e.graceFor(window.preStop+window.wait+timeout.Duration)))
		}
		if most := window.left().Truncate(time.Second); most > 0 && most >= c.declaredDrain.Duration {
			fix = fmt.Sprintf("lower it to %s or %s", secs(most), fix)
		}
		shortfall = timeout.Duration - window.left()
		problem = fmt.Sprintf("above %s, so SIGKILL comes first; %s", window, fix)
	default:
		return nil
	}
	found.warn(c, c.field(timeout.Path...), fmt.Sprintf("%s of container %s is %s (%s), %s", timeout.Setting, c.spec.Name, secs(timeout.Duration), source, problem)).Shortfall = shortfall
	return found
}
