package policy

var publishNotReady = rule{
	Rule: Rule{
		ID: "publish-not-ready", Severity: Warning,
		Summary: "A Service with `publishNotReadyAddresses` keeps a terminating pod among its ready endpoints, so no hold is long enough. A headless Service that no Ingress or Gateway uses is left alone.",
		Remedy:  "Remove the field. For peer discovery, set it on a second, headless Service.",
	},
	onlyServed: true,
	check: func(e *evaluation) (found findings) {
		for _, route := range e.in.Routes {
			if route.PublishesNotReady {
				found.warn(nil, route.specField("publishNotReadyAddresses"), route.Field.object()+
					" sets publishNotReadyAddresses, so traffic still arrives after the hold; remove it, or move it to a headless Service for peers")
			}
		}
		return found
	},
}
