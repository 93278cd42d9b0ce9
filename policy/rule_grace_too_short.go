package policy

import (
	"fmt"
	"time"
)

const graceTooShortID = "grace-too-short"

var graceTooShort = rule{
	Rule: Rule{
		ID: graceTooShortID, Severity: Error,
		Summary: "The grace period does not exceed preStop + drain + buffer, so SIGKILL cuts the drain. A grace of 30 counts as not set, and is raised, with a warning if the hook alone outlasts it.",
		Remedy:  "Set `terminationGracePeriodSeconds` to the number in the message, or remove it and let graceguard set it.",
	},
	breaches: func(e *evaluation, origin Origin) (breaches []breach) {
		for _, c := range e.apps {
			switch shortfall := seconds(e.bindingGrace(c, origin)) - seconds(e.writtenGrace); {
			case shortfall <= 0, !e.canFallShort(c):
			case e.writtenGrace != e.givenGrace, e.graceLowered && !origin.isFinal():
				// What graceguard set itself, it raises again.
			case e.graceIsSet():
				breaches = append(breaches, breach{subject: c.spec.Name, shortfall: shortfall})
			case origin.isFinal():
				breaches = append(breaches, breach{subject: c.spec.Name, kind: leftMissing})
			}
		}
		return breaches
	},
	check: func(e *evaluation) findings {
		found := e.deniedGrace()
		switch {
		case len(found) > 0, e.plan.needed.last == nil:
		case e.isCapped():
			found = e.cappedGrace()
		case e.writtenGrace < e.graceFor(e.plan.needed.at) && !e.gainsNothing():
			found = e.shortGrace()
		}
		for i := range found {
			found[i].Hazard = e.graceHazard()
		}
		return found
	},
}

var graceField = Field{Path: []string{"spec", "terminationGracePeriodSeconds"}}

// deniedGrace names each different sum once.
func (e *evaluation) deniedGrace() (found findings) {
	told := map[[2]time.Duration]bool{}
	for _, c := range e.admission.apps {
		if e.severityOf(graceTooShortID, c.spec.Name, Warning) != Error {
			continue
		}
		s, total := &e.settings, e.bindingTotal(c, e.in.Origin)
		if terms := [2]time.Duration{total, c.declaredDrain.binding.Duration}; !told[terms] {
			told[terms] = true
			need := e.bindingGrace(c, e.in.Origin)
			preStop := Value{Duration: total, Source: e.preStopSource(c, total, sumOf(s.dereg.binding, s.margin.binding))}
			found.add(Error, c, graceField, e.graceMessage(c, preStop, c.declaredDrain.binding, s.buffer.binding, e.setGrace(need))).Shortfall = seconds(need - e.writtenGrace)
		}
	}
	return found
}

// setGrace names the plan's grace period, which is also the one that check shows and fix writes. need is what one sum takes.
func (e *evaluation) setGrace(need int64) string {
	switch {
	case e.graceForHold() > max(e.plan.grace, need):
		return fmt.Sprintf("set %d for the hook as it is, and %d once it holds", max(e.plan.grace, need), e.graceForHold())
	case e.plan.grace <= need:
		return fmt.Sprintf("set %d or more", need)
	case e.plan.grace == e.writtenGrace+e.plan.addedSleep:
		return fmt.Sprintf("set %d, which leaves the app the time to drain that it has now", e.plan.grace)
	default:
		return fmt.Sprintf("set %d, which covers all that is known of the pod", e.plan.grace)
	}
}

func (e *evaluation) shortGrace() (found findings) {
	c, need := e.plan.needed.last, e.graceFor(e.plan.needed.at)
	severity, fix := e.shortGraceSeverity(need), e.setGrace(need)
	switch {
	case severity == Info && (e.appliesPlan() || len(e.denials) > 0):
		fix = fmt.Sprintf("graceguard sets %d", e.plan.grace)
	case !e.managed && e.hookOutlastsGrace(c) && c.sureWait > 0:
		fix += ", or the app is killed at every shutdown before it starts to drain"
	case !e.managed && e.hookOutlastsGrace(c):
		fix += ", or the kubelet cuts the hook short at every shutdown and leaves the app 2s"
	case e.managed && e.appliesPlan() && e.admittedGrace() > e.writtenGrace:
		fix += fmt.Sprintf("; until then graceguard gives its pods %d", e.admittedGrace())
	}
	preStop := Value{Duration: e.plan.needed.at - c.drain.Duration}
	preStop.Source = e.preStopSource(c, preStop.Duration, e.holdSum())
	found.add(severity, c, graceField, e.graceMessage(c, preStop, c.drain, e.settings.buffer.Value, fix)).Shortfall = seconds(need - e.writtenGrace)
	return found
}

// shortGraceSeverity is Info where graceguard fills in a grace period that nobody chose, as it is meant to.
// A workload that has not opted in gets no such help, so there a grace period that is too short today is a warning.
// So is one that the hook outlasts, anywhere: a pod that misses the webhook is then killed at every shutdown.
// The author is not warned of a grace period that another webhook lowered.
func (e *evaluation) shortGraceSeverity(need int64) Severity {
	switch today := e.graceHazard(); {
	case e.plan.needed.at == 0 && !e.hasDeclaredNumber():
		// The sum is the default buffer alone.
		return Info
	case today.Sure && !e.graceLowered:
		return Warning
	case e.ownTimeoutIsCut(e.plan.needed.last):
		// The runtime's own rule gives the warning, and names the setting.
		return Info
	case e.graceIsSet(), !e.managed && today.What != "", e.admission.plan.grace < need:
		return Warning
	default:
		return e.missingSeverity()
	}
}

func (e *evaluation) cappedGrace() (found findings) {
	if need := max(e.graceFor(e.plan.needed.at), e.writtenGrace+e.plan.addedSleep); e.givenGrace < need {
		found.warn(nil, graceField, fmt.Sprintf(
			"another webhook lowered terminationGracePeriodSeconds to %d, but the pod needs %d; graceguard shortened its sleeps to fit, so it may lose requests when it stops",
			e.givenGrace, need)).Shortfall = seconds(need - e.givenGrace)
	}
	return found
}

func (e *evaluation) preStopSource(c *container, preStop time.Duration, holdSum string) string {
	switch {
	case c.wait > 0 && preStop == c.wait:
		return c.shutdown.Wait.Setting
	case c.wait > 0 && preStop >= c.wait+c.written.Total:
		return "the hook's " + secs(preStop-c.wait) + " and " + c.shutdown.Wait.Setting
	case preStop == c.written.Total, preStop == c.written.Least:
		return c.hookSource()
	case c.role != App:
		return "the containers that it must outlive"
	case preStop > seconds(roundUp(e.hold())):
		return "another container's hold"
	default:
		return holdSum
	}
}

func (e *evaluation) graceMessage(c *container, preStop, drain, buffer Value, fix string) string {
	if !drain.Known {
		drain.Source = "unknown"
	}
	return fmt.Sprintf("terminationGracePeriodSeconds is %d but must exceed preStop %s + drain %s + buffer %s = %s; %s (container %s; preStop: %s; drain: %s; buffer: %s)",
		e.writtenGrace, secs(preStop.Duration), secs(drain.Duration), secs(buffer.Duration), secs(preStop.Duration+drain.Duration+buffer.Duration),
		fix, c.spec.Name, preStop.Source, drain.Source, buffer.Source)
}
