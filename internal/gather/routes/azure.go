package routes

import (
	"fmt"
	"strconv"
	"time"

	"graceguard.io/graceguard/policy"
)

const (
	appGatewayPrefix       = "appgw.ingress.kubernetes.io/"
	appGatewayDraining     = appGatewayPrefix + "connection-draining"
	appGatewayTimeout      = appGatewayDraining + "-timeout"
	appGatewayDefaultDelay = 30 * time.Second
)

// appGatewayRoute is the same for every backend of an Ingress. The timeout counts only while draining is on.
func appGatewayRoute(meta annotated) *policy.Route {
	delay, fallback := delaySetting{field: meta.field(appGatewayDraining)}, time.Duration(0)
	text, present := meta.annotations[appGatewayDraining]
	switch draining, err := strconv.ParseBool(text); {
	case present && err != nil:
		delay.malformed = fmt.Sprintf(`it is %.40q; write "true" or "false"`, text)
	case draining:
		delay.field, fallback = meta.field(appGatewayTimeout), appGatewayDefaultDelay
		if timeout, ok := meta.annotations[appGatewayTimeout]; ok {
			delay.value, delay.malformed = parseDelay("the timeout", timeout)
		}
	}
	return new(newRoute(policy.AppGateway, delay, fallback, setting[policy.Targets]{value: policy.PodTargets}))
}
