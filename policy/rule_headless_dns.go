package policy

import (
	"fmt"
	"slices"
	"time"

	"graceguard.io/graceguard/internal/spec/annotation"
)

// dnsDelay is the TTL that kubeadm gives CoreDNS, and the least time between two look-ups of gRPC's Go client.
const dnsDelay = 30 * time.Second

var headlessDNS = rule{
	Rule: Rule{
		ID: "headless-dns", Severity: Warning,
		Summary: "Only a headless Service leads to the pod, so clients find it by DNS and may keep its address for about 30s after its deletion. The pod holds for less. A StatefulSet is left alone, since its clients mostly address one pod by name.",
		Remedy:  "Set `graceguard.io/dereg-delay` to the time for which clients keep an address. If they watch endpoints instead, ignore this rule.",
	},
	hazard:     Hazard{What: "DNS clients outlast the hold"},
	onlyServed: true,
	check: func(e *evaluation) (found findings) {
		var headless *Route
		for i := range e.in.Routes {
			switch route := &e.in.Routes[i]; {
			case len(route.Ports) > 0 && !slices.ContainsFunc(route.Ports, e.carriesTraffic):
			case route.FoundByDNS:
				headless = route
			default:
				return nil
			}
		}
		if headless != nil && e.in.Workload.Kind != "StatefulSet" && e.dereg.Source != sourceProfile && !e.appsHold(dnsDelay) {
			field := headless.specField("clusterIP")
			found.warn(nil, field, fmt.Sprintf("%s is headless, so clients find pods by DNS and may keep an address for about %s after a deletion; the hold is only %s, so set %s to %s",
				field.object(), secs(dnsDelay), e.holdSum(), annotation.DeregDelay, secs(dnsDelay)))
		}
		return found
	},
}
