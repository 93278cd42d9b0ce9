package check

import (
	"cmp"
	"slices"

	"graceguard.io/graceguard/policy"
)

// exposure says how far away a workload's requests come from.
type exposure int

const (
	noService exposure = iota
	behindService
	behindBalancer
)

func exposureOf(routes []policy.Route) (most exposure) {
	for _, route := range routes {
		if route.Balancer != "" {
			return behindBalancer
		}
		most = behindService
	}
	return most
}

// riskOrder and trafficOrder put the worst last. A workload that could not be judged has neither, and ranks lowest.
var (
	riskOrder    = []Risk{NoRisk, MediumRisk, HighRisk}
	trafficOrder = []policy.Traffic{policy.NoTraffic, policy.Sole, policy.Served}
)

func compareRisks(a, b Risk) int {
	return slices.Index(riskOrder, a) - slices.Index(riskOrder, b)
}

// ranked lists the workloads that are worth showing: seen losses first, then the highest risk, then the most exposed, then the largest.
func (r Report) ranked() (ranked []*Workload) {
	for i := range r.Workloads {
		w := &r.Workloads[i]
		if w.named || w.Owner == "" && (w.Verdict != policy.Skipped || w.switchedOff || len(w.Findings) > 0) {
			ranked = append(ranked, w)
		}
	}
	slices.SortStableFunc(ranked, func(a, b *Workload) int {
		return cmp.Or(
			compareLosses(a.LastRollout, b.LastRollout), compareRisks(b.Risk, a.Risk), compareFaults(a.LastRollout, b.LastRollout),
			slices.Index(trafficOrder, b.Traffic)-slices.Index(trafficOrder, a.Traffic),
			cmp.Compare(b.exposure, a.exposure), cmp.Compare(b.pods, a.pods), a.compare(b.Identity),
		)
	})
	return ranked
}

func (id Identity) compare(other Identity) int {
	return cmp.Or(cmp.Compare(id.Namespace, other.Namespace), cmp.Compare(id.Kind, other.Kind), cmp.Compare(id.Name, other.Name))
}

// podsByOwner groups the running pods that are reported beside their workload, with the denied ones apart.
func (r Report) podsByOwner() (groups [][]*Workload) {
	type group struct {
		owner  Identity
		status string
	}
	positions := map[group]int{}
	for i := range r.Workloads {
		pod := &r.Workloads[i]
		if pod.Owner == "" || pod.named {
			continue
		}
		g := group{pod.owner, pod.status()}
		if _, found := positions[g]; !found {
			positions[g], groups = len(groups), append(groups, nil)
		}
		groups[positions[g]] = append(groups[positions[g]], pod)
	}
	return groups
}

const hookMissing, drainUnknown = "hook-missing", "drain-unknown"

func (w *Workload) newFindings() []Finding {
	return slices.DeleteFunc(slices.Clone(w.Findings), func(f Finding) bool { return f.InBaseline })
}

func (w *Workload) notableFindings() []Finding {
	return slices.DeleteFunc(slices.Clone(w.Findings), func(f Finding) bool { return !f.isNotable() })
}

// isNotable is false for what is true of most workloads: a missing hook and an unknown drain, which the report only counts.
func (f Finding) isNotable() bool {
	return f.isNew || !f.InBaseline && (f.Severity == policy.Error || f.Rule != hookMissing && f.Rule != drainUnknown)
}

// ruleGroup holds the findings of one rule and severity, with each distinct message once.
type ruleGroup struct {
	severity  policy.Severity
	rule      string
	workloads int
	messages  []repeatedMessage
}

type repeatedMessage struct {
	text      string
	sightings []sighting
}

type sighting struct {
	Place
	workload *Workload
}

// groupByRule puts errors before warnings, and leaves information out.
func groupByRule(workloads []*Workload) (groups []ruleGroup) {
	for _, severity := range []policy.Severity{policy.Error, policy.Warning} {
		for _, rule := range policy.Rules() {
			group, positions := ruleGroup{severity: severity, rule: rule.ID}, map[string]int{}
			for _, w := range workloads {
				group.add(w, positions)
			}
			if group.workloads > 0 {
				groups = append(groups, group)
			}
		}
	}
	return groups
}

func (g *ruleGroup) add(w *Workload, positions map[string]int) {
	counted := false
	for _, f := range w.Findings {
		if f.Rule != g.rule || f.Severity != g.severity || !f.isNotable() {
			continue
		}
		if !counted {
			g.workloads, counted = g.workloads+1, true
		}
		if _, found := positions[f.Message]; !found {
			positions[f.Message], g.messages = len(g.messages), append(g.messages, repeatedMessage{text: f.Message})
		}
		message := &g.messages[positions[f.Message]]
		message.sightings = append(message.sightings, sighting{f.Place, w})
	}
}
