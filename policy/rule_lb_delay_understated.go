package policy

import (
	"fmt"

	"graceguard.io/graceguard/internal/spec/annotation"
)

var lbDelayUnderstated = rule{
	Rule: Rule{
		ID: "lb-delay-understated", Severity: Warning,
		Summary: "The pod or its workload declares a shorter delay than a load balancer in front of it states. The declared one is used.",
		Remedy:  "Remove `graceguard.io/dereg-delay`, so that the stated delay is learned, or make the two agree.",
	},
	hazard:     Hazard{What: "the declared delay is below the load balancer's"},
	onlyServed: true,
	check: func(e *evaluation) (found findings) {
		route := longestRoute(e.in.Routes)
		// A stated delay is used unless a declared one overrides it, so only a declared one can be too short.
		if route == nil || *route.Delay <= e.dereg.Duration || !e.settings.dereg.Known || e.settings.dereg.from == nil || e.dereg.Source == sourceProfile {
			return found
		}
		found.warn(nil, e.settings.dereg.from.field(annotation.DeregDelay), fmt.Sprintf("dereg-delay %s is below the %s that %s states for its %s; set %s to %s, or remove it",
			sourced(e.dereg), secs(*route.Delay), route.Field.object(), route.Balancer, annotation.DeregDelay, secs(*route.Delay)))
		return found
	},
}
