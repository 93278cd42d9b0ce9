package policy

import (
	"fmt"
	"time"

	"graceguard.io/graceguard/internal/spec/annotation"
)

var graceAboveCeiling = rule{
	Rule: Rule{
		ID: "grace-above-ceiling", Severity: Warning,
		Summary: "The grace period is above the ceiling: 600s by default, which is how long cluster-autoscaler waits for a pod. A node's removal may cut it short. If only graceguard's own raise crosses the ceiling, and the hook and the drain fit below it, nothing is reported.",
		Remedy:  "Shorten the delay, the drain or the grace period. If your nodes wait longer, raise `graceCeiling` in the config file.",
	},
	check: func(e *evaluation) (found findings) {
		ceiling := byDefault(defaultCeiling).Value
		if text := e.in.Config.GraceCeiling; text != "" {
			if configured, err := annotation.ParseLong(text); err == nil {
				ceiling = Value{Duration: configured, Known: true, Source: sourceConfig}
			}
		}
		if seconds(e.admittedGrace()) <= ceiling.Duration || max(seconds(e.writtenGrace), e.plan.needed.at) <= ceiling.Duration {
			return found
		}
		from, fix := "the spec", "lower it"
		if e.admittedGrace() > e.writtenGrace {
			from = fmt.Sprintf("raised from the spec's %d", e.writtenGrace)
		}
		if e.admittedGrace() > e.writtenGrace && e.plan.needed.at > ceiling.Duration {
			from, fix = "derived from preStop + drain = "+secs(e.plan.needed.at), "shorten the delay or the drain"
		}
		found.warn(nil, graceField, fmt.Sprintf("terminationGracePeriodSeconds is %d (%s), above the ceiling of %s, so a node's removal may cut it short; %s, or raise graceCeiling",
			e.admittedGrace(), from, sourced(ceiling), fix))
		return found
	},
}

const defaultCeiling = 600 * time.Second
