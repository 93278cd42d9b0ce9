package policy

import (
	"fmt"

	"graceguard.io/graceguard/internal/spec/runtimes"
)

var springImmediateShutdown = rule{
	Rule: Rule{
		ID: "spring-immediate-shutdown", Severity: Warning,
		Summary: "Spring Boot is told to drop the requests in flight at SIGTERM. A declared drain of 0 accepts that.",
		Remedy:  "Set `server.shutdown` to `graceful`, the default from Spring Boot 3.4.",
	},
	hazard: Hazard{What: "Spring Boot drops its requests", Sure: true},
	check: func(e *evaluation) (found findings) {
		for _, c := range e.apps {
			place, immediate := runtimes.ReadSpring(c.spec, "shutdown").Is(runtimes.SpringShutdown, "immediate")
			if !immediate || c.declaredDrain.Known && c.drain.Duration == 0 {
				continue
			}
			drain := ""
			if c.drain.Known {
				drain = ", not drained for " + sourced(c.drain)
			}
			found.warn(c, c.field(place.Path...), fmt.Sprintf("%s of container %s is immediate (%s), so requests are cut at SIGTERM%s; set it to graceful%s",
				runtimes.SpringShutdown, c.spec.Name, place.Source, drain, runtimes.SeeRecipe(runtimes.SpringBoot)))
		}
		return found
	},
}
