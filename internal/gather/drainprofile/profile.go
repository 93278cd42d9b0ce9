// Package drainprofile finds a workload's DrainProfile, and turns it into an input of the policy.
package drainprofile

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/workload"
	"graceguard.io/graceguard/policy"
)

// The DrainProfile's names in the API.
var (
	Kind     = v1alpha1.GroupVersion.WithKind("DrainProfile")
	Resource = v1alpha1.GroupVersion.WithResource("drainprofiles")
)

// Name is what observe calls a workload's profile. Readers go by Serves, not by the name.
func Name(workload v1alpha1.WorkloadReference) string {
	name := strings.ToLower(workload.Kind) + "-" + workload.Name
	if len(name) <= validation.DNS1123SubdomainMaxLength {
		return name
	}
	digest := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("-%x", digest[:8])
	return strings.TrimRight(name[:validation.DNS1123SubdomainMaxLength-len(suffix)], ".") + suffix
}

// Serves says that the profile is that of a workload in its namespace, and not one left by
// a deleted workload of the same name. Where either side has no UID, the name decides.
func Serves(p *v1alpha1.DrainProfile, workload v1alpha1.WorkloadReference) bool {
	own := workloadOf(p)
	return own.Kind == workload.Kind && own.Name == workload.Name &&
		(own.UID == "" || workload.UID == "" || own.UID == workload.UID)
}

func workloadOf(p *v1alpha1.DrainProfile) v1alpha1.WorkloadReference {
	own := p.Spec.Workload
	for _, owner := range p.OwnerReferences {
		if owner.Kind == own.Kind && owner.Name == own.Name {
			if _, known := (workload.Reference{APIVersion: owner.APIVersion, Kind: owner.Kind}).Target(); !known {
				// The profile is that of a namesake from another API group.
				return v1alpha1.WorkloadReference{}
			}
			own.UID = cmp.Or(own.UID, owner.UID)
		}
	}
	return own
}

// Policy is the profile as an input to the policy.
func Policy(p *v1alpha1.DrainProfile) policy.Profile {
	var profile policy.Profile
	status := &p.Status
	if p99 := status.DrainP99Seconds; p99 != nil && *p99 >= 0 {
		profile.Samples, profile.DrainP99 = cmp.Or(status.Samples, status.Drained), duration(*p99)
	}
	switch delay := status.DelaySeconds; {
	case status.DelayFloorSeconds != nil:
		// The samples are too few, or a hold that was based on them has proved too short.
		profile.DelayFloor = duration(*status.DelayFloorSeconds)
	case delay != nil && *delay >= 0:
		profile.DelaySamples, profile.Delay = status.DelaySamples, duration(max(*delay, status.DelayHeldSeconds))
	}
	return profile
}

// duration keeps a wild number from overflowing. The policy has tighter limits of its own.
func duration(seconds float64) time.Duration {
	return time.Duration(min(max(seconds, 0), annotation.MaxDrain.Seconds()) * float64(time.Second))
}

// Best is the input from the workload's profile, or from the one with the most samples should it have several.
func Best(profiles []*v1alpha1.DrainProfile, workload v1alpha1.WorkloadReference) policy.Profile {
	var best policy.Profile
	for _, profile := range profiles {
		if input := Policy(profile); Serves(profile, workload) && (best == policy.Profile{} || input.Samples > best.Samples) {
			best = input
		}
	}
	return best
}

// Summary is the profile without its lists, for a cache. Serves and Policy give the same answers for it.
func Summary(p *v1alpha1.DrainProfile) *v1alpha1.DrainProfile {
	summary := &v1alpha1.DrainProfile{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name, ResourceVersion: p.ResourceVersion, OwnerReferences: p.OwnerReferences},
		Spec:       v1alpha1.DrainProfileSpec{Workload: workloadOf(p)},
		Status:     p.Status,
	}
	status := &summary.Status
	status.Drains, status.Recent, status.Counted, status.Delays, status.Rates, status.Rollouts = nil, nil, nil, nil, nil, nil
	return summary
}
