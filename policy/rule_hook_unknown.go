package policy

import (
	"fmt"
	"slices"
	"time"

	"graceguard.io/graceguard/internal/spec/annotation"
)

var hookUnknown = rule{
	Rule: Rule{
		ID: "hook-unknown", Severity: Warning,
		Summary: "How long the preStop hook holds or runs can't be read from the spec. The grace period allows for the required hold, or the hook's known part if that is longer.",
		Remedy:  "Time the hook and declare it with `graceguard.io/hook-duration`, as one duration or as `HOLD..TOTAL`.",
	},
	hazard: Hazard{What: "the hook can't be timed"},
	check: func(e *evaluation) (found findings) {
		var told string
		for i := range e.containers {
			c := &e.containers[i]
			switch {
			case told != "" && c.written.Remedy == told: // Envoy and its shutdown manager share one stock hook.
			case c.role == App && !c.written.HoldExact && c.serves() < e.hold():
				hold := seconds(roundUp(e.hold() - c.sureWait))
				fix := "time it, and declare how long it holds and runs, " + e.spanToCopy(c, found, secs(hold)+".."+secs(max(hold, e.plannedTotal(c))))
				if told = c.written.Remedy; told != "" {
					fix = fmt.Sprintf(c.written.Remedy, roundUp(hold))
				}
				found.warn(c, c.hookField(), fmt.Sprintf("graceguard can't tell how long the preStop hook of container %s keeps the app serving: it surely holds %s "+
					"and is taken to run %s, but must hold %s; %s",
					c.spec.Name, secs(c.written.Hold), secs(e.plannedTotal(c)), e.holdSum(), fix))
			case c.role != Exempt && !c.written.TotalKnown:
				severity, message := e.unknownTotal(c, found)
				found.add(severity, c, c.hookField(), message)
			}
		}
		return found
	},
}

// spanToCopy gives the whole annotation only once, since a second one would replace what the first says of another container.
func (e *evaluation) spanToCopy(c *container, earlier findings, span string) string {
	if len(earlier) > 0 || e.settings.hookSpans.from != nil {
		return fmt.Sprintf("by adding %s=%s to %s, after a comma", c.spec.Name, span, annotation.HookDuration)
	}
	return fmt.Sprintf("as in %s: %q", annotation.HookDuration, c.spec.Name+"="+span)
}

// unknownTotal is for a hook whose hold is long enough or does not matter.
func (e *evaluation) unknownTotal(c *container, earlier findings) (Severity, string) {
	const guess = 10 * time.Second
	severity, fix := Warning, "time it, and declare how long it runs, "+e.spanToCopy(c, earlier, secs(e.plannedTotal(c)+guess))
	// The authors of a proxy chose the grace period to suit its stock hook.
	if c.role == Helper || c.written.Remedy != "" {
		severity = Info
	}
	if c.role == NativeSidecar && slices.Contains(meshProxies, c.spec.Name) {
		severity, fix = Info, "a mesh writes this hook itself, so nothing needs to change"
	}
	effect := "so its time comes out of the app's drain"
	if total := e.plannedTotal(c); total > 0 || c.role != App {
		effect = "and allows " + secs(total) + " for it in the grace period"
	}
	return severity, fmt.Sprintf("graceguard can't tell how long the preStop hook of container %s runs, %s; %s", c.spec.Name, effect, fix)
}
