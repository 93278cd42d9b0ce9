package policy

import (
	"fmt"
)

var lbMalformed = rule{
	Rule: Rule{
		ID: "lb-malformed", Severity: Warning,
		Summary: "A load balancer setting in front of the pod can't be read, so its delay is not learned. The load balancer's controller will refuse or ignore it too.",
		Remedy:  "Correct the setting as the message says.",
	},
	check: func(e *evaluation) (found findings) {
		for route := range e.routesWhere(func(r *Route) (Field, bool) { return r.Field, r.Malformed != "" }) {
			found.warn(nil, route.Field, fmt.Sprintf("%s on %s can't be read: %s", route.Field.key(), route.Field.object(), route.Malformed))
		}
		return found
	},
}
