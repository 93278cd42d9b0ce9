package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/gather/drainprofile"
	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/policy"
)

// Seen is what a workload's last rollout did.
type Seen struct {
	Outcome      v1alpha1.Outcome `json:"outcome"`
	LostRequests int              `json:"lostRequests"`
	End          metav1.Time      `json:"end"`
}

// seenIn is a DrainProfile, cut down to whose it is and to its last rollout.
type seenIn struct {
	profile *v1alpha1.DrainProfile
	last    *v1alpha1.Rollout
}

func (j *joined) addProfile(object *manifest.Object, namespace string) error {
	var profile v1alpha1.DrainProfile
	err := object.Decode(&profile)
	if last := drainprofile.LastRollout(&profile); last != nil {
		id := key{profile.Spec.Workload.Kind, namespace, profile.Spec.Workload.Name}
		j.profiles[id] = append(j.profiles[id], seenIn{drainprofile.Summary(&profile), last})
	}
	return err
}

func (s *Subject) lastRollout() (last *v1alpha1.Rollout) {
	reference := v1alpha1.WorkloadReference{Kind: s.id.kind, Name: s.id.name, UID: s.meta.UID}
	for _, seen := range s.all.profiles[s.id] {
		if drainprofile.Serves(seen.profile, reference) && (last == nil || last.End.Before(&seen.last.End)) {
			last = seen.last
		}
	}
	return last
}

// addSeen lets the last rollout set a floor for the risk, since what was seen outranks what is inferred.
func (w *Workload) addSeen(s *Subject) {
	last := s.lastRollout()
	if last == nil {
		return
	}
	w.LastRollout = &Seen{last.Outcome, last.LostRequests, last.End}
	if !last.Outcome.Fault() || s.Idle() {
		return
	}
	floor, severity := HighRisk, policy.Warning
	if last.Outcome == v1alpha1.AtRisk || last.Outcome == v1alpha1.Killed && last.WitnessedKills > 0 && len(last.Causes) == 0 {
		floor, severity = MediumRisk, policy.Info
	}
	var what, cures []string
	for _, fault := range drainprofile.Faults(last) {
		if what = append(what, fault.What); !slices.Contains(cures, fault.Cure) {
			cures = append(cures, fault.Cure)
		}
	}
	if compareRisks(floor, w.Risk) >= 0 {
		w.Risk, w.RiskReason = floor, cmp.Or(append(what, string(last.Outcome))...)
	}
	if !w.result.Ignores(lossObserved) {
		finding := s.warning(lossObserved, nil, "in its last rollout: %s. %s", cmp.Or(strings.Join(what, ", "), string(last.Outcome)), strings.Join(cures, " "))
		finding.Severity = severity
		w.add(s, finding)
		w.sortFindings()
	}
}

// compareLosses puts the most lost requests first, and leaves the order of everything else to the risk.
func compareLosses(a, b *Seen) int {
	lost := func(s *Seen) int {
		if s == nil || s.Outcome != v1alpha1.Lost {
			return -1
		}
		return s.LostRequests
	}
	return lost(b) - lost(a)
}

// compareFaults orders the workloads of one risk: those with a fault that was seen come first.
func compareFaults(a, b *Seen) int {
	fault := func(s *Seen) v1alpha1.Outcome {
		if s == nil || !s.Outcome.Fault() {
			return v1alpha1.Clean
		}
		return s.Outcome
	}
	return fault(a).Compare(fault(b))
}

func (s *Seen) describe() string {
	switch {
	case s == nil:
		return "not observed"
	case s.Outcome == v1alpha1.Lost:
		return fmt.Sprintf("lost %d", s.LostRequests)
	}
	return string(s.Outcome)
}

func (r Report) showsSeen() bool {
	return r.Webhook != "" || slices.ContainsFunc(r.Workloads, func(w Workload) bool { return w.LastRollout != nil })
}
