package policy

import (
	"fmt"
	"slices"
)

var sidecarExitsEarly = rule{
	Rule: Rule{
		ID: "sidecar-exits-early", Severity: Warning,
		Summary: "A classic sidecar is signalled before the app has drained, which cuts the app off from its mesh or database. This never denies: another webhook may have added the sidecar.",
		Remedy:  "Let graceguard inject the sidecar's sleep, lengthen its own, or make it a native sidecar.",
	},
	check: func(e *evaluation) (found findings) {
		for _, c := range e.withRole(Sidecar) {
			if isJob(e.in) || e.isIstioPlaceholder(c) || !c.holdsLessThan(e.plan.appsEnd) && (c.hasHook || c.sleep == 0) {
				continue
			}
			severity, fix := Warning, fmt.Sprintf("set lifecycle.preStop.sleep.seconds to %d", c.sleep)
			switch {
			case !c.hasHook && e.missingSeverity() == Info && (e.managed || !e.exitsEarlyAsGiven(c)):
				severity, fix = Info, fmt.Sprintf("graceguard injects a sleep of %ds", c.sleep)
			case !c.hasHook:
			case e.plan.drainUnknown && e.managed && e.appliesPlan() && c.sleep > 0:
				// No fixed sleep is safe while the app may use all of its grace.
				fix = fmt.Sprintf("pods get %ds; remove its sleep and graceguard injects that, or declare the app's drain", c.sleep)
			default:
				fix = e.holdFix(c, e.plan.appsEnd)
			}
			if !c.hasHook && e.plan.drainUnknown && !e.onlyShips(c) {
				fix += ", since an app whose drain is unknown may use all of its grace"
			}
			finding := found.add(severity, c, c.hookField(), fmt.Sprintf("sidecar %s holds %s (%s)%s but must outlive the slowest app's preStop + drain = %s; %s",
				c.spec.Name, secs(c.written.Hold), c.hookSource(), c.andWait(), secs(e.plan.appsEnd), fix))
			if finding.Shortfall = max(e.plan.appsEnd-c.serves(), 0); e.exitsEarlyAsGiven(c) {
				finding.Hazard.What = "a sidecar stops before the app"
			}
		}
		return found
	},
}

func (e *evaluation) exitsEarlyAsGiven(c *container) bool {
	return c.given.HoldExact && slices.ContainsFunc(e.apps, func(app *container) bool { return c.given.Hold+c.sureWait < app.endAsGiven() })
}
