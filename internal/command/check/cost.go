package check

import (
	"fmt"
	"time"

	"graceguard.io/graceguard/internal/spec/workload"
	"graceguard.io/graceguard/internal/text"
	"graceguard.io/graceguard/policy"
)

// Preview sums up a check that judged as if every namespace had one mode.
type Preview struct {
	Mode policy.Mode `json:"mode"`
	// Overridden counts the workloads to which an annotation or a ShutdownPolicy gives another mode.
	Overridden int `json:"overridden"`
	// NodeDrainSeconds is the most that the drain of any one node gets longer.
	NodeDrainSeconds float64 `json:"nodeDrainSeconds"`

	slowestRollout, slowestDrain *Workload
	unprotectedPods              int
}

// Cost is the time that the injected hooks add to a workload's terminations.
type Cost struct {
	PodSeconds float64 `json:"podSeconds"`
	// RolloutSeconds runs until the last old pod is gone. It is nil for a DaemonSet whose number of nodes is not known.
	RolloutSeconds   *float64 `json:"rolloutSeconds"`
	NodeDrainSeconds float64  `json:"nodeDrainSeconds"`
}

func (w *Workload) keepsOwnMode(previewed policy.Mode) bool {
	return w.Mode != "" && w.Mode != previewed
}

func previewOf(mode policy.Mode, workloads []Workload, unprotectedPods int) *Preview {
	p, longestRollout := &Preview{Mode: mode, unprotectedPods: unprotectedPods}, 0.0
	for i := range workloads {
		w := &workloads[i]
		if w.Cost == nil {
			continue
		}
		if w.keepsOwnMode(mode) {
			p.Overridden++
		}
		if rollout := w.Cost.RolloutSeconds; rollout != nil && *rollout > longestRollout {
			longestRollout, p.slowestRollout = *rollout, w
		}
		// A drain evicts all pods of the node at once, so the slowest workload sets its length.
		if w.Cost.NodeDrainSeconds > p.NodeDrainSeconds {
			p.NodeDrainSeconds, p.slowestDrain = w.Cost.NodeDrainSeconds, w
		}
	}
	return p
}

func (p *Preview) describe() string {
	description := fmt.Sprintf("This is a preview, as if every namespace had the label graceguard.io/mode=%s.", p.Mode)
	if p.unprotectedPods > 0 {
		description += fmt.Sprintf(" %s would stay unprotected until replaced.", text.Count(p.unprotectedPods, "running pod"))
	}
	if w := p.slowestRollout; w != nil {
		description += fmt.Sprintf(" A rollout takes up to %gs longer (%s).", *w.Cost.RolloutSeconds, w.title())
	}
	if w := p.slowestDrain; w != nil {
		return description + fmt.Sprintf(" Draining a node takes up to %gs longer (%s).", p.NodeDrainSeconds, w.title())
	}
	return description + " Draining a node takes no longer than today."
}

// cost prices a denied workload as it will run once it has been given the derived values.
func (s *Subject) cost(w *Workload, running []*Subject) *Cost {
	if w.Verdict == policy.Skipped || w.Mode == policy.Audit {
		return &Cost{RolloutSeconds: new(0.0)}
	}
	added := addedToStop(w.result, w.today.Total.Duration).Seconds()
	cost := &Cost{PodSeconds: added, NodeDrainSeconds: added * float64(s.drainRounds(running))}
	if rounds := s.rolloutRounds(); rounds != unknownPods || added == 0 {
		cost.RolloutSeconds = new(added * float64(max(0, rounds)))
	}
	return cost
}

// addedToStop is how much later a pod's last container exits with the planned sleeps than with today's hooks.
// An unknown drain counts as 0 on both sides.
func addedToStop(result policy.Result, longestHookToday time.Duration) time.Duration {
	var before, after time.Duration
	for i, c := range result.Containers {
		today, planned := c.Total.Duration, c.Total.Duration
		if sleep := time.Duration(result.Plan.SleepSeconds[i]) * time.Second; sleep > 0 {
			today, planned = min(longestHookToday, sleep), sleep
		} else if c.Role == policy.App && result.Verdict == policy.Denied && c.Hold.Known {
			// A hook that does more than sleep is never replaced, so its author has to lengthen it.
			planned += max(result.Plan.Hold-c.Wait-c.Hold.Duration, 0)
		}
		before, after = max(before, today+c.Wait+c.Drain.Duration), max(after, planned+c.Wait+c.Drain.Duration)
	}
	return after - before
}

// rolloutRounds counts the terminations that a rollout goes through one after the other.
func (s *Subject) rolloutRounds() int {
	pods, update := s.pods(), s.spec.UpdateStrategy
	switch kind := s.id.kind; {
	case pods == 0, update.Type == onDelete:
		return 0
	case kind == workload.Deployment.Kind, kind == workload.Rollout.Kind, update.Type == recreate:
		// A rolling update goes on while old pods terminate, and Recreate stops them all together.
		return 1
	case kind == workload.StatefulSet.Kind && pods == unknownPods:
		return unknownPods
	case kind == workload.StatefulSet.Kind:
		return roundsOf(max(0, pods-update.RollingUpdate.Partition), update.RollingUpdate.atOnce(pods, false))
	case kind != workload.DaemonSet.Kind:
		return 0
	case update.RollingUpdate.MaxSurge != nil && scaled(update.RollingUpdate.MaxSurge, 1, true) > 0:
		// With a surge, the new pod starts first and nothing waits for the old one.
		return 1
	case pods == unknownPods:
		return unknownPods
	}
	return roundsOf(pods, update.RollingUpdate.atOnce(pods, true))
}

// atOnce is how many pods a StatefulSet or a DaemonSet replaces together.
func (p pace) atOnce(pods int, roundUp bool) int {
	if p.MaxUnavailable == nil {
		return 1
	}
	return max(1, scaled(p.MaxUnavailable, pods, roundUp))
}

func roundsOf(pods, atOnce int) int { return (pods + atOnce - 1) / atOnce }

// drainRounds counts the terminations that the drain of one node waits for one after the other, at most.
func (s *Subject) drainRounds(running []*Subject) int {
	if s.id.kind == workload.DaemonSet.Kind || s.pods() == 0 {
		return 0 // A drain leaves a DaemonSet's pods where they are.
	}
	rounds := 1
	// A budget holds each eviction until the last pod's replacement is ready. Only a StatefulSet has to wait
	// for the old pod to be gone before it creates that replacement.
	if s.id.kind == workload.StatefulSet.Kind && s.all.budgets.covers(s.id.namespace, s.Input.Pod.Labels) {
		onNode := map[string]int{}
		for _, pod := range running {
			if node := pod.spec.NodeName; node != "" {
				onNode[node]++
				rounds = max(rounds, onNode[node])
			}
		}
	}
	return rounds
}
