package policy

import "fmt"

var hookBroken = rule{
	Rule: Rule{
		ID: "hook-broken", Severity: Warning,
		Summary: "The preStop hook provably can't work as written, so the signal comes sooner than its author meant.",
		Remedy:  "Make the change that the message names.",
	},
	hazard: Hazard{What: "the hook is broken", Sure: true},
	check: func(e *evaluation) (found findings) {
		for i := range e.containers {
			if c := &e.containers[i]; c.role != Exempt && c.written.Defect != "" {
				found.warn(c, c.hookField(), fmt.Sprintf("preStop of container %s is broken: %s", c.spec.Name, c.written.Defect))
			}
		}
		return found
	},
}
