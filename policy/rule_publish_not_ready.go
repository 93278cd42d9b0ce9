package policy

import (
	"fmt"
)

var publishNotReady = rule{
	Rule: Rule{
		ID: "publish-not-ready", Severity: Warning,
		Summary: "A Service with `publishNotReadyAddresses` keeps a terminating pod among its ready endpoints, so no hold is long enough. A headless Service that no Ingress or Gateway uses is left alone.",
		Remedy:  "Remove the field. For peer discovery, set it on a second, headless Service.",
	},
	check: func(e *evaluation) (found findings) {
		for route := range e.routesWhere(func(r *Route) (Field, bool) { return r.Field, r.PublishesNotReady }) {
			field := Field{Kind: route.Field.Kind, Name: route.Field.Name, Path: []string{"spec", "publishNotReadyAddresses"}}
			found.warn(nil, field, fmt.Sprintf("%s sets publishNotReadyAddresses, so traffic still arrives after the hold; remove it, or move it to a headless Service for peers", field.object()))
		}
		return found
	},
}
