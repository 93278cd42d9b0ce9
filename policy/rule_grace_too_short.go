package policy

import (
	"fmt"
	"time"
)

var graceTooShort = rule{
	Rule: Rule{
		ID: "grace-too-short", Severity: Error,
		Summary: "The grace period does not exceed preStop + drain + buffer, so SIGKILL cuts the drain. A grace of 30 counts as not set, and is raised.",
		Remedy:  "Set `terminationGracePeriodSeconds` to the number in the message, or remove it and let graceguard set it.",
	},
	breaches: func(e *evaluation) (breaches []breach) {
		for c := range e.withRole(App) {
			switch shortfall := e.graceShortfall(c); {
			case shortfall <= 0, e.writtenGrace != e.givenGrace:
				// What graceguard set itself, it raises again.
			case e.graceIsSet():
				breaches = append(breaches, breach{subject: c.spec.Name, shortfall: shortfall})
			case e.in.Origin.isFinal():
				breaches = append(breaches, breach{subject: c.spec.Name, kind: leftMissing})
			}
		}
		return breaches
	},
	check: func(e *evaluation) {
		if !reportDeniedGrace(e) && e.plan.needed.last != nil && e.writtenGrace < e.graceFor(e.plan.needed.at) {
			reportShortGrace(e)
		}
	},
}

var graceField = Field{Path: []string{"spec", "terminationGracePeriodSeconds"}}

// declaredGrace is the least grace that an app's declared values allow.
func (e *evaluation) declaredGrace(c *container) int64 {
	return e.graceFor(e.declaredTotal(c) + c.declaredDrain.Duration)
}

func (e *evaluation) graceShortfall(c *container) time.Duration {
	return seconds(e.declaredGrace(c)) - seconds(e.writtenGrace)
}

// reportDeniedGrace names each different sum once, with the one grace that suits all containers.
func reportDeniedGrace(e *evaluation) (denied bool) {
	var need int64
	for c := range e.withRole(App) {
		need = max(need, e.declaredGrace(c))
	}
	var told map[[2]time.Duration]bool
	for c := range e.withRole(App) {
		total := e.declaredTotal(c)
		terms := [2]time.Duration{total, c.declaredDrain.Duration}
		if e.severityOf(c.spec.Name, Warning) != Error || told[terms] {
			continue
		}
		if told == nil {
			told = map[[2]time.Duration]bool{}
		}
		told[terms] = true
		e.report(Error, c, graceField, e.graceMessage(c, total, c.declaredDrain, valueOf(e.settings.dereg), fmt.Sprintf("set %d or more", need)))
	}
	return told != nil
}

func reportShortGrace(e *evaluation) {
	c, severity, fix := e.plan.needed.last, Warning, fmt.Sprintf("set %d or more", e.graceFor(e.plan.needed.at))
	if !e.graceIsSet() {
		severity = e.missingSeverity("")
	}
	if severity == Info {
		fix = fmt.Sprintf("graceguard sets %d", e.plan.grace)
	} else if e.appliesPlan() {
		fix += fmt.Sprintf("; until then pods get %d", e.plan.grace)
	}
	e.report(severity, c, graceField, e.graceMessage(c, e.plan.needed.at-c.drain.Duration, c.drain, e.dereg, fix))
}

func (e *evaluation) graceMessage(c *container, preStop time.Duration, drain, dereg Value, fix string) string {
	buffer, preStopFrom, drainFrom := valueOf(e.settings.buffer), c.hookSource(), drain.Source
	switch {
	case preStop == c.written.Total:
	case c.role == App:
		preStopFrom = e.holdSum(dereg)
	default:
		preStopFrom = "the containers that it must outlive"
	}
	if !drain.Known {
		drainFrom = "unknown"
	}
	return fmt.Sprintf("terminationGracePeriodSeconds is %d but must exceed preStop %s + drain %s + buffer %s = %s; %s (container %s; preStop: %s; drain: %s; buffer: %s)",
		e.writtenGrace, secs(preStop), secs(drain.Duration), secs(buffer.Duration), secs(preStop+drain.Duration+buffer.Duration),
		fix, c.spec.Name, preStopFrom, drainFrom, buffer.Source)
}
