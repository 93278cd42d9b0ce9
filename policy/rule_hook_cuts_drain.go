package policy

import (
	"fmt"
	"time"
)

var hookCutsDrain = rule{
	Rule: Rule{
		ID: "hook-cuts-drain", Severity: Warning,
		Summary: "The hook starts the app's drain, and the app is cut off when the hook ends, whatever the grace period. Kong's and Envoy Gateway's stock hooks have such a limit, and PgBouncer exits at once at a second signal. So does nginx in some images, which only informs.",
		Remedy:  "Raise the hook's limit to the drain, or have the hook wait until the app exits.",
	},
	hazard: Hazard{What: "the hook cuts the drain short"},
	check: func(e *evaluation) (found findings) {
		var told string
		for _, c := range e.apps {
			// Envoy and its shutdown manager share one stock hook, and so one warning.
			cut := c.written.Cut
			if cut == nil || cut.Cause == told {
				continue
			}
			need, below := c.drain.Duration, ", below drain "+sourced(c.drain)
			if !c.drain.Known && cut.After == 0 {
				need, below = max(e.window(c).left(), time.Second), ""
			}
			if cut.After < need {
				severity := Warning
				if told = cut.Cause; cut.Doubtful {
					severity = Info
				}
				found.add(severity, c, c.hookField(), fmt.Sprintf("preStop of container %s lets it drain for at most %s (%s)%s; %s",
					c.spec.Name, secs(cut.After), cut.Cause, below, fmt.Sprintf(cut.Remedy, roundUp(need))))
			}
		}
		return found
	},
}
