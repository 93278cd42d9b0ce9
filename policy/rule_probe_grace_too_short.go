package policy

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

var probeGraceTooShort = rule{
	Rule: Rule{
		ID: "probe-grace-too-short", Severity: Warning,
		Summary: "A liveness or startup probe has a grace period of its own that the preStop hook uses up. The hook runs at a probe's restart too, and the app then has 2s to exit.",
		Remedy:  "Raise the probe's `terminationGracePeriodSeconds` above preStop + drain, or remove it. If a quick kill is the aim, ignore this rule.",
	},
	check: func(e *evaluation) (found findings) {
		for i := range e.containers {
			if c := &e.containers[i]; c.role != Exempt {
				found = append(found, judgeProbeGrace(e, c, "livenessProbe", c.spec.LivenessProbe)...)
				found = append(found, judgeProbeGrace(e, c, "startupProbe", c.spec.StartupProbe)...)
			}
		}
		return found
	},
}

func judgeProbeGrace(e *evaluation, c *container, name string, probe *corev1.Probe) (found findings) {
	if probe == nil || probe.TerminationGracePeriodSeconds == nil {
		return nil
	}
	grace, total := *probe.TerminationGracePeriodSeconds, e.timeline(c).Total
	if total.Duration > 0 && seconds(max(grace, 0)) <= total.Duration {
		found.warn(c, c.field(name, "terminationGracePeriodSeconds"), fmt.Sprintf(
			"%s of container %s has terminationGracePeriodSeconds %d, not above preStop %s (%s), so a restart leaves the app 2s; set %d or more, or remove it",
			name, c.spec.Name, grace, secs(total.Duration), total.Source, e.graceFor(total.Duration+c.drain.Duration)))
	}
	return found
}
