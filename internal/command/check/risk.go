package check

import "graceguard.io/graceguard/policy"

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

// risk judges the subject as if its pod ran as it is written, and takes the first of the worst hazards.
func (s *Subject) risk() (risk Risk, reason string) {
	if s.Idle() {
		return NoRisk, ""
	}
	in := s.Input
	in.Origin = policy.Owned | policy.RunningPod
	result := policy.Preview(in)
	risk = NoRisk
	for i, f := range append(result.Findings, result.Silenced...) {
		// A high risk has to have a warning behind it.
		if f.Hazard.Sure && i < len(result.Findings) {
			return HighRisk, f.Hazard.What
		}
		if risk == NoRisk && f.Hazard.What != "" {
			risk, reason = MediumRisk, f.Hazard.What
		}
	}
	return risk, reason
}
