package policy

import "fmt"

var hookBroken = rule{
	Rule: Rule{
		ID: "hook-broken", Severity: Warning,
		Summary: "The preStop hook provably can't work as written, so the signal comes sooner than its author meant.",
		Remedy:  "Make the change that the message names.",
	},
	check: func(e *evaluation) (found findings) {
		for i := range e.containers {
			if c := &e.containers[i]; c.role != Exempt && c.written.Defect != "" {
				finding := found.warn(c, c.hookField(), fmt.Sprintf("preStop of container %s is broken: %s", c.spec.Name, c.written.Defect))
				// It is as sure to lose work as no hook at all.
				finding.Hazard = Hazard{What: "the hook is broken", Sure: c.role == App && e.needsHold() && e.isExposed() && c.serves() == 0}
			}
		}
		return found
	},
}
