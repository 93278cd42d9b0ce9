package policy

import (
	"fmt"

	"graceguard.io/graceguard/internal/spec/annotation"
)

var drainUnknown = rule{
	Rule: Rule{
		ID: "drain-unknown", Severity: Warning,
		Summary: "No drain is declared or measured. It is judged as 0, and the grace period rises by the sleep that graceguard adds, so the app keeps the window that it had.",
		Remedy:  "Measure it with `graceguard probe` and set `graceguard.io/drain-p99`, or set that to `auto`.",
	},
	check: func(e *evaluation) (found findings) {
		for _, c := range e.apps {
			if c.drain.Known {
				continue
			}
			severity, effect := Warning, ""
			fix := "measure it with graceguard probe and set " + annotation.DrainP99 + ", or set that to auto"
			if e.appliesPlan() && e.plan.addedSleep > 0 {
				effect = fmt.Sprintf(", and grace %d rises by the added sleep of %ds", e.writtenGrace, e.plan.addedSleep)
			}
			if c.declaredDrain.auto {
				severity, fix = Info, fmt.Sprintf("the measured drain is used once %d terminations have been measured, and so far %d have", annotation.MinSamples, e.in.Profile.Samples)
			} else if !e.isAnnotated() || !e.needsHold() {
				// Nobody has asked for this workload's numbers, or nothing about its shutdown changes.
				severity = Info
			}
			found.add(severity, c, c.field(), fmt.Sprintf("the drain of container %s is unknown, so it is judged as 0%s; %s", c.spec.Name, effect, fix))
			break // One is enough to ask for a measurement.
		}
		return found
	},
}
