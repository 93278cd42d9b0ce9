package policy

// These rules read a workload's own fields or other objects. The check command has their code.
var (
	allReplicasDown = rule{Rule: Rule{
		ID: "all-replicas-down", Severity: Warning, CheckOnly: true,
		Summary: "The update strategy may stop every replica before a new one is ready. No hook can save requests that have nowhere to go. A workload that gets no requests, or that is meant to have only one pod at a time, is left alone.",
		Remedy:  "Use a rolling update with `maxUnavailable` below the number of replicas, such as 0 with `maxSurge: 1`.",
	}}
	lossObserved = rule{Rule: Rule{
		ID: "loss-observed", Severity: Warning, CheckOnly: true,
		Summary: "The workload's DrainProfile says that its last rollout lost requests, that a pod was killed at the deadline, or that a hook failed. It only informs if requests were merely at risk, or if a witness saw a kill lose none.",
		Remedy:  "Apply the cure that the message names. `graceguard history` has the details, and the next rollout without a fault ends the finding.",
	}}
	misplacedField = rule{Rule: Rule{
		ID: "misplaced-field", Severity: Warning, CheckOnly: true,
		Summary: "A hook or a grace period is misspelled or indented to the wrong level. kubectl refuses such a field, but Helm and other clients drop it, and the pod runs without it.",
		Remedy:  "Put `terminationGracePeriodSeconds` in the pod's spec, beside `containers`, and `preStop` in a container's `lifecycle`.",
	}}
	noDisruptionBudget = rule{Rule: Rule{
		ID: "no-disruption-budget", Severity: Info, CheckOnly: true,
		Summary: "No PodDisruptionBudget selects the pods of a workload with several replicas, so node drains may evict them all at once. A single replica is left alone: its budget would either block drains or do nothing. So is a workload that gets no requests.",
		Remedy:  "Add a PodDisruptionBudget with `maxUnavailable: 1` and the workload's selector, or check its file together with the workload.",
	}}
	evictionUncovered = rule{Rule: Rule{
		ID: "eviction-uncovered", Severity: Info, CheckOnly: true,
		Summary: "An eviction, as in a node drain or consolidation, stops a pod before its replacement exists. No hold covers that for an only replica, nor for a Job that is never retried and may run for over 10 minutes.",
		Remedy:  "Run a second replica, or let the Job retry. Otherwise keep autoscalers away with the pod annotation `karpenter.sh/do-not-disrupt: \"true\"` or `cluster-autoscaler.kubernetes.io/safe-to-evict: \"false\"`.",
	}}
	templateNotFound = rule{Rule: Rule{
		ID: "template-not-found", Severity: Warning, CheckOnly: true,
		Summary: "An Argo Rollout takes its pod template from a workload that is not in the input, so it cannot be judged.",
		Remedy:  "Check the Rollout together with the workload that its `workloadRef` names.",
	}}
)
