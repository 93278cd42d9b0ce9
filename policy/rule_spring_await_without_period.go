package policy

import (
	"fmt"

	"graceguard.io/graceguard/internal/spec/runtimes"
)

var springAwaitWithoutPeriod = rule{
	Rule: Rule{
		ID: "spring-await-without-period", Severity: Warning,
		Summary: "A Spring executor has `await-termination` but no period, so it does not wait for its tasks at all.",
		Remedy:  "Set `await-termination-period` too, and count it in the drain. If a file in the image sets it, ignore this rule.",
	},
	hazard: Hazard{What: "Spring does not wait for its tasks"},
	check: func(e *evaluation) (found findings) {
		for _, c := range e.apps {
			spring := runtimes.ReadSpring(c.spec, "await")
			for _, executor := range runtimes.SpringExecutors {
				if place, awaits := spring.Is(executor.Await, "true"); awaits && !spring.Has(executor.Period) {
					found.warn(c, c.field(place.Path...), fmt.Sprintf("%s of container %s is true (%s) but the spec sets no period, so its tasks get no time; set %s",
						executor.Await, c.spec.Name, place.Source, executor.Period))
				}
			}
		}
		return found
	},
}
