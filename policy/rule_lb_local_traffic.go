package policy

import (
	"fmt"

	"graceguard.io/graceguard/internal/spec/annotation"
)

var lbLocalTraffic = rule{
	Rule: Rule{
		ID: "lb-local-traffic", Severity: Warning,
		Summary: "With `externalTrafficPolicy: Local`, a node forwards only to its own pods. When its last one terminates, the load balancer keeps sending to that node until its health check fails: 20s with AWS's defaults, which are assumed unless the Service's annotations state others. The pod holds for less.",
		Remedy:  "Set `graceguard.io/dereg-delay` to the health check's interval times its unhealthy threshold. If your load balancer notices sooner, ignore this rule.",
	},
	hazard:     Hazard{What: "the hold ends before the node's health check fails"},
	onlyServed: true,
	check: func(e *evaluation) (found findings) {
		for _, route := range e.in.Routes {
			if route.NodeCheck == 0 || e.appsHold(route.NodeCheck) || e.dereg.Source == sourceProfile {
				continue
			}
			field := route.specField("externalTrafficPolicy")
			found.warn(nil, field, fmt.Sprintf("%s has externalTrafficPolicy: Local, so a node gets traffic for about %s after its last pod starts to terminate, until it fails the load balancer's health check; the hold is only %s, so set %s to %s",
				field.object(), secs(route.NodeCheck), e.holdSum(), annotation.DeregDelay, secs(route.NodeCheck)))
		}
		return found
	},
}
