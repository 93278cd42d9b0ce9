package check

import (
	"cmp"
	"maps"
	"slices"

	"graceguard.io/graceguard/internal/gather"
	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/policy"
)

// Judge reports on each subject that has no owner among the others, and on each running pod that is unprotected or denied.
// If the subjects were joined with targets, it reports on those and on such pods of theirs.
func Judge(subjects []*Subject) Report {
	report := Report{Workloads: []Workload{}}
	if len(subjects) == 0 {
		return report
	}
	running := map[*Subject][]*Subject{}
	for _, s := range subjects {
		if s.Owner != nil && s.isRunning() {
			running[s.Owner] = append(running[s.Owner], s)
		}
	}
	options := subjects[0].all.Options
	wanted := slices.DeleteFunc(slices.Clone(subjects), func(s *Subject) bool {
		return !s.isNamed() && (len(options.Targets) > 0 || s.Owner != nil)
	})
	report.Workloads = make([]Workload, len(wanted))
	faultyPods := make([][]Workload, len(wanted))
	manifest.Parallel(len(wanted), func(i int) {
		s, w := wanted[i], &report.Workloads[i]
		*w = s.judge()
		faultyPods[i] = w.addRunning(running[s])
		w.addSeen(s)
		if options.Mode != "" {
			w.Cost = s.cost(w, running[s])
		}
	})
	report.Unmanaged = !options.All && slices.ContainsFunc(report.Workloads, func(w Workload) bool {
		return w.Mode == "" && w.GraceSeconds != nil && !w.excluded
	})
	report.Webhook = options.Installation.State
	pods := slices.Concat(faultyPods...)
	if options.Mode != "" {
		// No pod has its hook before the label is set, so a preview only counts those that are not denied.
		all := len(pods)
		pods = slices.DeleteFunc(pods, func(pod Workload) bool { return pod.Verdict != policy.Denied })
		report.Preview = previewOf(options.Mode, report.Workloads, all-len(pods))
	}
	report.Workloads = append(report.Workloads, pods...)
	return report
}

func (s *Subject) isNamed() bool { return slices.Contains(s.all.Targets, s.identity()) }

// addRunning gives a workload the risk of its worst running pod, and returns the pods that are unprotected or denied.
func (w *Workload) addRunning(pods []*Subject) (faulty []Workload) {
	for i, s := range pods {
		pod := s.judge()
		if i == 0 || compareRisks(pod.Risk, w.Risk) > 0 {
			w.Risk, w.RiskReason, w.today = pod.Risk, pod.RiskReason, pod.today
		}
		if (pod.Unprotected || pod.Verdict == policy.Denied) && !pod.named {
			faulty = append(faulty, pod)
		}
	}
	return faulty
}

// protectionRules say what an unprotected pod lacks. Its other findings would repeat those of its owner.
var protectionRules = []string{hookMissing, "hold-too-short", "grace-too-short", "sidecar-exits-early"}

func (s *Subject) judge() Workload {
	w := Workload{
		Identity: s.identity(), Place: placeOf(s.Object, nil), Verdict: policy.Skipped, Containers: []Container{}, Findings: []Finding{},
		Kustomizations: s.Object.Kustomizations,
		exposure:       exposureOf(s.Input.Routes), pods: s.pods(), webhook: s.all.Installation.State, named: s.isNamed(),
	}
	if s.Owner != nil {
		w.owner, w.Owner = s.Owner.identity(), s.Owner.id.kind+"/"+s.Owner.id.name
	}
	if s.Input.Pod == nil {
		w.add(s, s.templateNotFound())
		return w
	}
	result, assumed := s.evaluate()
	w.result, w.today, w.switchedOff, w.excluded = result, result.Given, s.switchedOff(result), s.Input.Excluded
	w.Mode, w.Verdict, w.GraceSeconds = result.Mode, result.Verdict, new(result.GraceSeconds)
	w.Risk, w.RiskReason = s.risk(result)
	w.Traffic, w.Assumed, w.Unprotected = result.Traffic, assumed, s.isRunning() && result.Unprotected
	if result.Mode == policy.Audit {
		w.VerdictIfEnforced = s.verdictIfEnforced()
	}
	for _, c := range result.Containers {
		w.Containers = append(w.Containers, Container{c.Name, c.Role, secondsOf(c.Hold), secondsOf(c.Total), secondsOf(c.Drain), c.Wait.Seconds()})
	}
	for _, finding := range slices.Concat(result.Findings, s.workloadFindings(result)) {
		if s.Owner == nil || w.named || finding.Severity == policy.Error || slices.Contains(protectionRules, finding.Rule) {
			w.add(s, finding)
		}
	}
	w.result.Findings, w.result.Silenced, w.result.Record = nil, nil, "" // A report of thousands of workloads should not hold these as well.
	w.sortFindings()
	return w
}

func (w *Workload) sortFindings() {
	slices.SortStableFunc(w.Findings, func(a, b Finding) int {
		return slices.Index(severities, a.Severity) - slices.Index(severities, b.Severity)
	})
}

// Evaluate gives the subject's verdict and plan. With Options.All, one that has not opted in is judged as if it had.
func (s *Subject) Evaluate() policy.Result {
	result, _ := s.evaluate()
	return result
}

func (s *Subject) evaluate() (result policy.Result, assumed bool) {
	in := s.Input
	if s.all.All && in.Pod != nil && !s.runsOnce() && policy.Evaluate(in).Mode == "" {
		if s.isRunning() {
			// A pod that has not opted in lacks nothing. The report shows what it would get if it were created again.
			in.Origin = in.Origin.At(policy.AppliedPod)
		}
		if result = policy.Preview(in); result.Verdict != policy.Skipped {
			return result, true
		}
	}
	// The template of a workload that an operator made is never denied, but under strict its pods may be.
	if in = s.Input; in.Origin == policy.OwnedTemplate {
		in.Origin = policy.OwnedPod
		if result = policy.Evaluate(in); result.Verdict == policy.Denied {
			return result, false
		}
	}
	return gather.Planned(s.Input), false
}

// verdictIfEnforced sets the mode on the pod, because that overrides whichever source chose audit.
func (s *Subject) verdictIfEnforced() policy.Verdict {
	in := s.Input
	if s.isRunning() {
		in.Origin = in.Origin.At(policy.AppliedPod)
	}
	pod := *in.Pod
	pod.Annotations, in.Pod = withMode(pod.Annotations, policy.Enforce), &pod
	return policy.Evaluate(in).Verdict
}

// withMode copies labels or annotations, and sets the mode in the copy.
func withMode(written map[string]string, mode policy.Mode) map[string]string {
	changed := map[string]string{}
	maps.Copy(changed, written)
	changed[annotation.Mode] = string(mode)
	return changed
}

// switchedOff says whether the workload's own annotations disable graceguard, or exempt all its containers.
func (s *Subject) switchedOff(result policy.Result) bool {
	writes := func(key string) bool { return s.Input.Pod.Annotations[key]+s.Input.Workload.Annotations[key] != "" }
	return result.Mode == policy.Disabled && writes(annotation.Mode) ||
		writes(annotation.SkipContainers) && !slices.ContainsFunc(result.Containers, func(c policy.Container) bool { return c.Role == policy.App })
}

var severities = []policy.Severity{policy.Error, policy.Warning, policy.Info}

func (w *Workload) add(s *Subject, f policy.Finding) {
	w.Findings = append(w.Findings, Finding{
		Rule: f.Rule, Severity: f.Severity, Message: f.Message + s.variableHint(f.Rule, f.Container), Container: f.Container,
		Place: placeOf(s.Locate(f.Field)), shortfall: f.Shortfall, value: s.badValue(f),
	})
}

// badValue tells a finding about a bad value from all others of its workload.
func (s *Subject) badValue(f policy.Finding) string {
	if f.Rule != "bad-value" || len(f.Field.Path) == 0 {
		return ""
	}
	object, path := s.Locate(f.Field)
	key := f.Field.Path[len(f.Field.Path)-1]
	if f.Field.Kind == "" {
		return key + "=" + s.Input.Pod.Annotations[key]
	}
	return key + "=" + cmp.Or(object.Metadata.Annotations[key], object.Metadata.Labels[key], string(object.Value(path...)))
}

func placeOf(object *manifest.Object, path []string) Place {
	file, line := object.Place(path...)
	return Place{file, line}
}

func secondsOf(value policy.Value) *float64 {
	if !value.Known {
		return nil
	}
	return new(value.Duration.Seconds())
}
