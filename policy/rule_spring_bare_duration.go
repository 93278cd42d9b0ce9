package policy

import (
	"fmt"

	"graceguard.io/graceguard/internal/spec/runtimes"
)

var springBareDuration = rule{
	Rule: Rule{
		ID: "spring-bare-duration", Severity: Warning,
		Summary: "A Spring Boot shutdown duration has no unit, so it is milliseconds. Numbers from 1000 up are taken as meant.",
		Remedy:  "Add the unit, as in `30s`.",
	},
	hazard: Hazard{What: "a shutdown timeout has no unit"},
	check: func(e *evaluation) (found findings) {
		for _, c := range e.apps {
			found = append(found, bareDuration(c, runtimes.ReadSpring(c.spec, "phase"), runtimes.SpringPhaseTimeout)...)
			spring := runtimes.ReadSpring(c.spec, "await")
			for _, executor := range runtimes.SpringExecutors {
				found = append(found, bareDuration(c, spring, executor.Period)...)
			}
		}
		return found
	},
}

func bareDuration(c *container, spring runtimes.Spring, property string) (found findings) {
	if timeout, lacksUnit := spring.Duration(property); lacksUnit {
		number := timeout.Duration.Milliseconds()
		found.warn(c, c.field(timeout.Path...), fmt.Sprintf("%s of container %s is %d (%s), which Spring reads as milliseconds; write %ds",
			property, c.spec.Name, number, timeout.Source, number))
	}
	return found
}
