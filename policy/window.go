package policy

import (
	"fmt"
	"time"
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
