package policy

import (
	"fmt"
	"slices"
	"strings"
)

const hookMissingID = "hook-missing"

var hookMissing = rule{
	Rule: Rule{
		ID: hookMissingID, Severity: Error,
		Summary: "A container has no preStop hook, so it is signalled while traffic still arrives. This is information where graceguard injects the hook, and denies only a pod that got past the mutator without one.",
		Remedy:  "Let graceguard inject the hook, or write it with `graceguard fix`. Replace a running pod that lacks it with `graceguard restart`.",
	},
	breaches: func(e *evaluation, origin Origin) (breaches []breach) {
		if !origin.isFinal() || !e.holdIsDeclared() {
			return nil
		}
		for _, c := range e.apps {
			if !c.hasHook && e.canFallShort(c) && e.bindingHold() > c.sureWait {
				breaches = append(breaches, breach{subject: c.spec.Name, kind: leftMissing})
			}
		}
		return breaches
	},
	check: func(e *evaluation) (found findings) {
		listenerLacksHook := slices.ContainsFunc(e.apps, func(c *container) bool { return !c.hasHook && c.sleep > 0 && c.takesTraffic() })
		for _, c := range e.apps {
			if c.hasHook || c.sleep == 0 {
				continue
			}
			// If the container that listens lacks a hook too, its finding is the one that counts.
			matters := e.isExposed() && !c.guardsMetrics() && (c.takesTraffic() || !listenerLacksHook)
			severity, fix := e.severityOf(hookMissingID, c.spec.Name, e.missingSeverity()), fmt.Sprintf("set lifecycle.preStop.sleep.seconds to %d", c.sleep)
			switch {
			case !e.managed:
				if fix += ", or annotate the workload and graceguard injects it"; matters {
					severity = Warning
				}
			case severity == Info:
				fix = fmt.Sprintf("graceguard injects a sleep of %ds", c.sleep)
			}
			finding := found.add(severity, c, c.hookField(), "container "+c.spec.Name+" has no preStop hook"+c.andWait()+" but must hold "+e.holdSum()+"; "+fix)
			finding.Shortfall, finding.Hazard = e.hold()-c.sureWait, e.holdHazard(c, matters)
		}
		return found
	},
}

// guardsMetrics knows the proxy that is put before a metrics endpoint. Its port is usually named https, and a missed scrape loses nothing.
func (c *container) guardsMetrics() bool {
	return strings.HasSuffix(repositoryOf(c.spec.Image), "kube-rbac-proxy")
}
