package policy

import "fmt"

var lbMalformed = rule{
	Rule: Rule{
		ID: "lb-malformed", Severity: Warning,
		Summary: "A load balancer setting in front of the pod can't be read, so its delay may not be learned. The load balancer's controller may refuse or ignore it too.",
		Remedy:  "Correct the setting as the message says.",
	},
	onlyServed: true,
	check: func(e *evaluation) (found findings) {
		for _, route := range e.in.Routes {
			if route.Malformed != "" {
				found.warn(nil, route.Field, fmt.Sprintf("%s on %s can't be read: %s", route.Field.key(), route.Field.object(), route.Malformed))
			}
		}
		return found
	},
}
