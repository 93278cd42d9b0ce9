package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"graceguard.io/graceguard/internal/gather/installation"
	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/text"
	"graceguard.io/graceguard/policy"
)

const unprotected = "unprotected"

func (id Identity) title() string { return id.Kind + " " + id.Namespace + "/" + id.Name }

// title tells apart the results of one workload in several kustomizations.
func (w *Workload) title() string {
	switch len(w.Kustomizations) {
	case 0:
		return w.Identity.title()
	case 1:
		return w.Identity.title() + " in " + w.Kustomizations[0]
	}
	return fmt.Sprintf("%s in %s and %d more", w.Identity.title(), w.Kustomizations[0], len(w.Kustomizations)-1)
}

func (w *Workload) status() string {
	if w.Unprotected && w.Verdict != policy.Denied {
		return unprotected
	}
	return string(w.Verdict)
}

// outcome is the status, reworded where the bare verdict would mislead.
func (w *Workload) outcome() string {
	switch {
	case w.Mode == policy.Disabled:
		return string(policy.Disabled)
	case w.VerdictIfEnforced == policy.Denied:
		return "enforce would deny"
	case w.VerdictIfEnforced == policy.Injected && !w.Unprotected:
		return "enforce would inject"
	case w.Verdict == policy.Injected && (w.webhook == installation.Absent || w.webhook == installation.Unready):
		return "would be injected"
	}
	return w.status()
}

// detail gives the mode and the numbers after admission.
func (w *Workload) detail() string {
	if w.Verdict == policy.Skipped {
		return ""
	}
	var hooks []string
	for _, c := range w.result.Containers {
		if len(w.Containers) == 1 {
			hooks = append(hooks, duration(c.Total))
		} else {
			hooks = append(hooks, c.Name+"="+duration(c.Total))
		}
	}
	scope := string(w.Mode)
	if w.Assumed {
		scope = "if it opted in"
	}
	detail := fmt.Sprintf(" (%s), preStop %s, grace %ds", scope, strings.Join(hooks, " "), *w.GraceSeconds)
	if w.Owner != "" && w.Kind == podKind.Kind {
		detail += ", a running pod of " + w.Owner
	} else if w.Owner != "" {
		detail += ", owned by " + w.Owner
	}
	return detail
}

var trafficSentences = map[policy.Traffic]string{
	policy.Served:    "It serves requests.",
	policy.NoTraffic: "It gets no requests, so it needs no hold.",
	policy.Sole:      "No other replica could take its requests, so a hold would not help.",
}

// diagnosis says in a few sentences what happens to a workload today, and what it should have.
func (w *Workload) diagnosis() []string {
	if w.Risk == "" {
		return nil
	}
	risk := "Risk today: " + string(w.Risk)
	if w.RiskReason != "" {
		risk += " (" + w.RiskReason + ")"
	}
	sentences := []string{
		risk + ". " + trafficSentences[w.Traffic],
		fmt.Sprintf("Today its hold is %s and its grace period %ds. The derived values are %s and %ds.",
			duration(w.today.Hold), w.today.GraceSeconds, annotation.Seconds(w.result.Plan.Hold), w.result.Plan.GraceForHold),
	}
	if w.today.Hold.Duration > w.result.Plan.Hold {
		sentences[1] += " graceguard never shortens a hold."
	}
	if w.webhook != "" && w.Owner == "" && w.Kind != podKind.Kind {
		sentences = append(sentences, "Its last rollout: "+w.LastRollout.describe()+".")
	}
	if cost := w.Cost; cost != nil && cost.PodSeconds > 0 {
		sentence := fmt.Sprintf("Each pod takes %gs longer to stop", cost.PodSeconds)
		if cost.RolloutSeconds != nil && *cost.RolloutSeconds > 0 {
			sentence += fmt.Sprintf(", and a rollout %gs longer", *cost.RolloutSeconds)
		}
		sentences = append(sentences, sentence+".")
	}
	return sentences
}

// row is a workload's line in the ranked table, in text and in HTML.
type row struct{ Risk, Seen, Traffic, Pods, Today, Derived, Verdict, Rollout, Reason string }

func (w *Workload) row() row {
	const blank = "-"
	r := row{
		Risk: cmp.Or(string(w.Risk), blank), Traffic: cmp.Or(string(w.Traffic), blank), Verdict: w.outcome(), Reason: w.RiskReason,
		Seen: w.LastRollout.describe(), Pods: blank, Today: blank, Derived: blank, Rollout: blank,
	}
	if w.pods != unknownPods {
		r.Pods = strconv.Itoa(w.pods)
	}
	if w.Risk != "" {
		hold := "?"
		if w.today.Hold.Known {
			hold = duration(w.today.Hold)
		}
		r.Today = fmt.Sprintf("%s/%ds", hold, w.today.GraceSeconds)
		r.Derived = fmt.Sprintf("%s/%ds", annotation.Seconds(w.result.Plan.Hold), w.result.Plan.GraceForHold)
	}
	switch cost := w.Cost; {
	case cost == nil:
	case cost.RolloutSeconds == nil:
		r.Rollout = fmt.Sprintf("+%gs/node", cost.PodSeconds)
	default:
		r.Rollout = fmt.Sprintf("+%gs", *cost.RolloutSeconds)
	}
	return r
}

func (r Report) summary() string {
	counts, warnings := map[string]int{}, 0
	for i := range r.Workloads {
		counts[r.Workloads[i].status()]++
		warnings += r.Workloads[i].count(policy.Warning)
	}
	var parts []string
	for _, status := range []policy.Verdict{policy.Denied, unprotected, policy.Injected, policy.OK, policy.Skipped} {
		if count := counts[string(status)]; count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, status))
		}
	}
	workloads := len(r.titles(func(*Workload) bool { return true }))
	subjects := text.Count(workloads, "workload")
	if pods := len(r.Workloads) - workloads; pods > 0 {
		subjects += " and " + text.Count(pods, "running pod")
	}
	return fmt.Sprintf("%s: %s; %s%s", subjects, strings.Join(parts, ", "), text.Count(warnings, "warning"), r.NotJudged())
}

// NotJudged ends a line with a count of the parts of the input that may hold workloads and were left out. A chart counts once.
func (r Report) NotJudged() string {
	counts, charts := map[string]int{}, map[string]bool{}
	for _, left := range r.LeftOut {
		kind, _, _ := strings.Cut(left.Object, " ")
		switch {
		case left.Reason == manifest.Template && left.Command != "":
			charts[left.Command] = true
			counts["chart"] = len(charts)
		case left.Reason == manifest.NotRendered:
			counts[kind]++
		case left.Fails, slices.Contains([]manifest.Reason{manifest.Broken, manifest.Template, manifest.UnknownKind, manifest.Remote, manifest.Plugin}, left.Reason):
			counts["other part"]++
		}
	}
	var parts []string
	for _, noun := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, text.Count(counts[noun], noun))
	}
	if parts == nil {
		return ""
	}
	return "; not judged: " + strings.Join(parts, ", ")
}

// titles names the workloads that match. It leaves out the running pods that are reported beside their workload.
func (r Report) titles(matches func(*Workload) bool) (titles []string) {
	for i := range r.Workloads {
		if w := &r.Workloads[i]; (w.Owner == "" || w.named) && matches(w) {
			titles = append(titles, w.title())
		}
	}
	return titles
}

func (r Report) unmanagedHint() string {
	hint := "Workloads that have not opted in are skipped; --all judges them too."
	if risky := r.titles(func(w *Workload) bool { return w.Mode == "" && w.Risk == HighRisk }); len(risky) > 0 {
		hint += fmt.Sprintf(" The risk is high for %d of them.", len(risky))
	}
	return hint
}

// notes are the paragraphs that hold for the report as a whole.
func (r Report) notes() (notes []string) {
	note := func(titles []string, format string) {
		if len(titles) > 0 {
			notes = append(notes, strings.NewReplacer("COUNT", text.Count(len(titles), "workload"), "NAMES", strings.Join(titles, ", ")).Replace(format))
		}
	}
	note(r.titles(func(w *Workload) bool { return w.switchedOff }), "COUNT switched graceguard off with an annotation: NAMES.")
	note(r.titles(func(w *Workload) bool { return w.excluded }), "The installation excludes the namespace of COUNT, so the webhook leaves those alone.")
	if r.Preview == nil {
		note(r.titles(func(w *Workload) bool { return w.VerdictIfEnforced == policy.Denied }),
			"COUNT under audit would be denied under enforce. --mode enforce shows what that mode would inject and deny, and what it would cost.")
	} else {
		notes = append(notes, r.Preview.describe())
		note(r.titles(func(w *Workload) bool { return w.keepsOwnMode(r.Preview.Mode) }),
			"An annotation or a ShutdownPolicy gives COUNT another mode, which wins over the label: NAMES.")
	}
	for _, left := range r.LeftOut {
		if left.Reason == manifest.Spared {
			notes = append(notes, left.String()+".")
		}
	}
	for _, pod := range r.LeftBehind {
		notes = append(notes, pod.describe())
	}
	if r.Unmanaged {
		notes = append(notes, r.unmanagedHint())
	}
	if r.baseline != nil {
		notes = append(notes, r.baseline.describe())
	}
	return append(notes, r.Notes...)
}
