package check

import (
	"slices"

	"graceguard.io/graceguard/policy"
)

// Risk says what a rollout does to a pod as it is written, with no help from graceguard.
type Risk string

// The levels of risk. HighRisk surely loses work, and MediumRisk may.
const (
	HighRisk   Risk = "high"
	MediumRisk Risk = "medium"
	NoRisk     Risk = "none"
)

// Idle says that the workload has replicas: 0 and no autoscaler, so that it has no pod to lose.
func (s *Subject) Idle() bool {
	return s.replicas().most == 0 && s.scaled.most == 0
}

// risk takes the first of the worst hazards that the subject has if its pod runs as it is written.
func (s *Subject) risk(judged policy.Result) (risk Risk, reason string) {
	if s.Idle() {
		return NoRisk, ""
	}
	// A sure hazard shows whatever admission does. A lesser one may be hidden by what admission would mend.
	isSure := func(f policy.Finding) bool { return f.Hazard.Sure }
	if !slices.ContainsFunc(judged.Findings, isSure) {
		in := s.Input
		in.Origin = policy.Owned | policy.RunningPod
		judged = policy.Preview(in)
	}
	// A high risk has to have a warning behind it, so a silenced finding gives at most a medium one.
	if at := slices.IndexFunc(judged.Findings, isSure); at >= 0 {
		return HighRisk, judged.Findings[at].Hazard.What
	}
	for _, f := range slices.Concat(judged.Findings, judged.Silenced) {
		if f.Hazard.What != "" {
			return MediumRisk, f.Hazard.What
		}
	}
	return NoRisk, ""
}
