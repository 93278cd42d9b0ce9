package policy

import (
	"fmt"
	"slices"
	"time"

	"graceguard.io/graceguard/internal/spec/annotation"
)

var lbMarginTooSmall = rule{
	Rule: Rule{
		ID: "lb-margin-too-small", Severity: Warning,
		Summary: "Google and Azure advise holding about 60s beyond the drain timeout, because their load balancers learn of a terminating pod that late. The pod holds for less.",
		Remedy:  "Set `graceguard.io/margin` to 60s, for the workload or the namespace.",
	},
	hazard:     Hazard{What: "the margin is too small for the load balancer"},
	onlyServed: true,
	check: func(e *evaluation) (found findings) {
		var worst *Route
		var need time.Duration
		for i := range e.in.Routes {
			route := &e.in.Routes[i]
			if route.Balancer != GKE && route.Balancer != AppGateway || route.Targets == NodeTargets {
				continue
			}
			delay := e.dereg.Duration
			if route.Delay != nil {
				delay = *route.Delay
			}
			if delay+advisedMargin > need {
				worst, need = route, delay+advisedMargin
			}
		}
		if worst == nil || e.dereg.Source == sourceProfile || e.settings.margin.Duration >= advisedMargin || e.appsHold(need) {
			return found
		}
		field := podAnnotation(annotation.Margin)
		if from := e.settings.margin.from; from != nil {
			field = from.field(annotation.Margin)
		}
		found.warn(nil, field, fmt.Sprintf("margin %s is below the %s that is advised for the %s of %s, which may learn of a deletion that late; set %s to %s",
			sourced(e.settings.margin.Value), secs(advisedMargin), worst.Balancer, worst.Field.object(), annotation.Margin, secs(advisedMargin)))
		return found
	},
}

const advisedMargin = 60 * time.Second

// appsHold says whether every app holds for at least need, through the planned sleep or a hook of its own.
func (e *evaluation) appsHold(need time.Duration) bool {
	return !slices.ContainsFunc(e.apps, func(c *container) bool { return max(e.hold(), c.serves()) < need })
}
