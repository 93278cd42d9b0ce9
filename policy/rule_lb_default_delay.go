package policy

import (
	"fmt"
)

var lbDefaultDelay = rule{
	Rule: Rule{
		ID: "lb-default-delay", Severity: Warning,
		Summary: "A load balancer with pods as targets states no delay, so its provider's default applies: 300s on AWS, 30s on Application Gateway. A default is never injected. AWS keeps a value that was once set and then removed.",
		Remedy:  "State the delay on the Ingress or Service; graceguard then learns it. If it is set outside the cluster, declare `graceguard.io/dereg-delay` and ignore this rule.",
	},
	check: func(e *evaluation) {
		for route := range e.routesWhere(func(r *Route) (Field, bool) { return r.Field, r.DefaultDelay > e.dereg.Duration }) {
			value, note := "deregistration_delay.timeout_seconds=N", ""
			if route.Balancer == AppGateway {
				value = "the seconds"
			}
			if route.Balancer == ALB && route.Field.Kind == "Service" {
				note = ", which replaces the Ingress's whole annotation"
			}
			e.warn(nil, route.Field, fmt.Sprintf("%s states no delay, so the %s's default of %s is assumed, above dereg-delay %s; put %s in %s%s",
				route.Field.object(), route.Balancer, secs(route.DefaultDelay), sourced(e.dereg), value, route.Field.key(), note))
		}
	},
}
