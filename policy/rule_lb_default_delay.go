package policy

import (
	"fmt"

	"graceguard.io/graceguard/internal/spec/annotation"
)

var lbDefaultDelay = rule{
	Rule: Rule{
		ID: "lb-default-delay", Severity: Warning,
		Summary: "A load balancer with pods as targets states no delay, so its provider's default applies: 300s on AWS, 30s on Application Gateway. A default is never injected. AWS keeps a value that was once set and then removed.",
		Remedy:  "State the delay on the Ingress, Service or TargetGroupConfiguration; graceguard then learns it. If it is set outside the cluster, declare `graceguard.io/dereg-delay`. That ends the warning for a TargetGroupBinding; for the others, also ignore this rule.",
	},
	hazard:     Hazard{What: "the load balancer's delay is not stated"},
	onlyServed: true,
	check: func(e *evaluation) (found findings) {
		declared := e.settings.dereg.amount
		if declared.auto {
			declared = e.settings.unmeasuredDereg
		}
		for _, route := range e.in.Routes {
			// A TargetGroupBinding has no place for the delay, so a declared one is all that can be asked for.
			// What another load balancer states says nothing of it.
			settled := e.dereg.Source == sourceProfile || route.Balancer == TargetGroup && declared.Source != sourceDefault
			if route.DefaultDelay > e.dereg.Duration && !settled {
				found.warn(nil, route.Field, fmt.Sprintf("%s states no delay, so the %s's default of %s is assumed, above dereg-delay %s; %s",
					route.Field.object(), route.Balancer, secs(route.DefaultDelay), sourced(e.dereg), howToStateDelay(&route)))
			}
		}
		return found
	},
}

func howToStateDelay(route *Route) string {
	const attribute = "deregistration_delay.timeout_seconds"
	switch key := route.Field.key(); {
	case route.Balancer == AppGateway:
		return "put the seconds in " + key
	case route.Balancer == TargetGroup:
		return "set " + annotation.DeregDelay + " to the target group's " + attribute
	case key == "":
		return "give its Service a TargetGroupConfiguration with the attribute " + attribute
	case route.Field.Kind == "TargetGroupConfiguration":
		return "add the key " + attribute + " to " + key
	case route.Balancer == ALB && route.Field.Kind == "Service":
		return "put " + attribute + "=N in " + key + ", which replaces the Ingress's whole annotation"
	default:
		return "put " + attribute + "=N in " + key
	}
}
