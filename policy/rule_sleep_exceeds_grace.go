package policy

import "fmt"

const sleepExceedsGraceID = "sleep-exceeds-grace"

var sleepExceedsGrace = rule{
	Rule: Rule{
		ID: sleepExceedsGraceID, Severity: Error,
		Summary: "A native sleep is longer than the grace period. The API server refuses that in every mode, and in a template before graceguard can raise the grace.",
		Remedy:  "Set `terminationGracePeriodSeconds` to the number in the message, or remove the hook and let graceguard inject both.",
	},
	breaches: func(e *evaluation, _ Origin) (breaches []breach) {
		kind := refusedByAPIServer
		// A Rollout is a custom resource: the API server refuses only the ReplicaSet that is made from it.
		if e.in.Origin.isTemplate() && e.in.Workload.Kind == "Rollout" {
			kind = tooSmall
		}
		for i := range e.containers {
			if c := &e.containers[i]; e.sleepsPastGrace(c) {
				breaches = append(breaches, breach{subject: c.spec.Name, shortfall: seconds(c.nativeSleep() - e.givenGrace), kind: kind})
			}
		}
		return breaches
	},
	check: func(e *evaluation) (found findings) {
		for i := range e.containers {
			if c := &e.containers[i]; e.sleepsPastGrace(c) {
				found.add(e.severityOf(sleepExceedsGraceID, c.spec.Name, Warning), c, c.field("lifecycle", "preStop", "sleep", "seconds"),
					fmt.Sprintf("container %s sleeps %ds, longer than terminationGracePeriodSeconds %d, which the API server refuses; set that to %d or more",
						c.spec.Name, c.nativeSleep(), e.givenGrace, e.plan.grace)).Shortfall = seconds(c.nativeSleep() - e.givenGrace)
			}
		}
		return found
	},
}

// sleepsPastGrace is never true of a pod that is about to be mutated, whose grace period is raised. Templates are never mutated.
func (e *evaluation) sleepsPastGrace(c *container) bool {
	return c.nativeSleep() > e.givenGrace && (!e.mayChange() || e.in.Origin.isTemplate())
}
