package policy

import (
	"fmt"
	"strings"
	"time"

	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/hook"
)

const holdTooShortID = "hold-too-short"

var holdTooShort = rule{
	Rule: Rule{
		ID: holdTooShortID, Severity: Error,
		Summary: "The preStop hook keeps the app serving for less than dereg-delay + margin, so requests arrive at an app that is stopping.",
		Remedy:  "Lengthen the sleep, and put it before anything that stops the app. Keep whatever else the hook does.",
	},
	breaches: func(e *evaluation, origin Origin) (breaches []breach) {
		if !e.holdIsDeclared() {
			return nil
		}
		for _, c := range e.apps {
			// A sleep that graceguard set itself, it raises again.
			if c.hasHook && e.canFallShort(c) && c.sleepIsAuthors() && c.hookCanDeny(origin) && c.holdsLessThan(e.bindingHold()) {
				breaches = append(breaches, breach{subject: c.spec.Name, shortfall: e.bindingHold() - c.serves()})
			}
		}
		return breaches
	},
	check: func(e *evaluation) (found findings) {
		var told string
		for _, c := range e.apps {
			if !c.hasHook || !c.holdsLessThan(e.hold()) {
				continue
			}
			severity, need, sum := e.severityOf(holdTooShortID, c.spec.Name, Warning), e.hold(), e.holdSum()
			// Envoy and its shutdown manager share one stock hook, and so one warning.
			if severity != Error && told != "" && c.written.Remedy == told {
				continue
			}
			told = c.written.Remedy
			// Only the declared delay denies, but advice that stopped there would lead straight to a warning.
			if severity == Error && e.bindingHold() < need {
				need, sum = e.bindingHold(), sumOf(e.settings.dereg.binding, e.settings.margin.binding)+", and should hold "+sum
			}
			finding := found.add(severity, c, c.hookField(), fmt.Sprintf("preStop of container %s holds %s%s but must hold %s; %s",
				c.spec.Name, secs(c.written.Hold), c.andWait(), sum, e.holdFix(c, e.hold())))
			finding.Shortfall, finding.Hazard = need-c.serves(), e.holdHazard(c, e.isExposed())
		}
		return found
	},
}

// sleepIsAuthors is false once graceguard has put its own sleep in the place of the hook.
func (c *container) sleepIsAuthors() bool { return c.given.Hold == c.written.Hold }

// holdHazard rates an app that holds for less than it should. exposed says that requests surely reach it.
func (e *evaluation) holdHazard(c *container, exposed bool) Hazard {
	isDeclared := e.settings.dereg.from != nil || e.settings.margin.from != nil
	switch {
	case c.serves() > 0 && !isDeclared && e.hold()-c.serves() <= time.Second:
		return Hazard{}
	case c.serves() > 0:
		return Hazard{What: "the hold is too short"}
	case c.hasHook:
		return Hazard{What: "the hook does not hold", Sure: exposed}
	default:
		return Hazard{What: "no preStop hook", Sure: exposed}
	}
}

// holdFix tells how a container comes to serve until a time, and the grace period that this takes.
// Only a hook that does nothing but sleep may be removed.
func (e *evaluation) holdFix(c *container, until time.Duration) string {
	need := max(c.sleep, roundUp(until-c.sureWait))
	var fix string
	switch {
	case c.spanFrom != nil && !c.written.ByName:
		fix = fmt.Sprintf("that number comes from %s: correct it, or make the hook hold for %ds", c.hookSource(), need)
	case c.written.Remedy != "":
		fix = fmt.Sprintf(c.written.Remedy, need)
	case c.written.PlainSleep:
		fix = fmt.Sprintf("sleep %ds or more", need)
	case c.written.Defect != "":
		fix = fmt.Sprintf("mend the hook, and make it sleep %ds before anything else", need)
	default:
		fix = c.sleepFirstFix(roundUp(until - c.serves()))
	}
	if grace := max(e.graceForHold(), e.graceIfServing(c, until)); grace > e.writtenGrace {
		fix += fmt.Sprintf(", with terminationGracePeriodSeconds %d or more", grace)
	}
	if c.written.PlainSleep && e.managed && e.settings.mode != annotation.Audit {
		fix += ", or remove the hook and graceguard injects one"
	}
	// The pod's author may not own this container, and under strict can't call it a sidecar.
	if e.settings.mode == annotation.Strict && c.role == App && len(e.in.Pod.Spec.Containers) > 1 {
		fix += "; if it is a sidecar, name it in the namespace's " + annotation.Sidecars
	}
	if e.managed && e.appliesPlan() && c.sleep > 0 {
		return fmt.Sprintf("graceguard gives its pods a sleep of %ds; to have the manifest match, %s", c.sleep, fix)
	}
	return fix
}

func (c *container) sleepFirstFix(added int64) string {
	fix := fmt.Sprintf("keep the hook, and make it sleep %ds before anything else", added)
	switch command := hook.SleepFirst(c.spec, added); {
	case command == "":
		return fix
	case strings.HasPrefix(command, `["sh"`) && c.spec.Lifecycle.PreStop.Exec.Command[0] != "sh":
		// Without a shell the new hook would fail, and so lose what the old one does.
		return fix + "; if the image has sh and sleep, command: " + command
	default:
		return fix + ": command: " + command
	}
}
