package policy

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

var stopSignal = rule{
	Rule: Rule{
		ID: "stop-signal", Severity: Warning,
		Summary: "The app does not get a signal that starts its drain: `lifecycle.stopSignal` names one that can't be handled, or the hook names one in a way that some shells refuse.",
		Remedy:  "Use the signal that the app drains on. In a hook, write its name without the SIG prefix, as in `kill -QUIT 1`.",
	},
	hazard: Hazard{What: "the hook's signal may not be sent"},
	check: func(e *evaluation) (found findings) {
		for i := range e.containers {
			c := &e.containers[i]
			if c.role == Exempt || c.spec.Lifecycle == nil {
				continue
			}
			if c.written.Caveat != "" {
				found.warn(c, c.hookField(), fmt.Sprintf("preStop of container %s may not work: %s", c.spec.Name, c.written.Caveat))
			}
			signal, needsNoDrain := c.spec.Lifecycle.StopSignal, c.declaredDrain.Known && c.drain.Duration == 0
			if signal != nil && (*signal == corev1.SIGKILL || *signal == corev1.SIGSTOP) && !needsNoDrain {
				finding := found.warn(c, c.field("lifecycle", "stopSignal"), fmt.Sprintf(
					"the stop signal of container %s is %s, which no app can handle, so it never drains; remove stopSignal, or name the signal that the app drains on", c.spec.Name, *signal))
				finding.Hazard = Hazard{What: "the stop signal leaves no drain", Sure: true}
			}
		}
		return found
	},
}
