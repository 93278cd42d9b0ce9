package drainprofile

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"graceguard.io/graceguard/internal/annotation"
	"graceguard.io/graceguard/policy"
)

// Name is what observe calls a workload's profile. Readers go by Serves, not by the name.
func Name(workload Workload) string {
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
func (p *DrainProfile) Serves(workload Workload) bool {
	own := p.workload()
	return own.Kind == workload.Kind && own.Name == workload.Name &&
		(own.UID == "" || workload.UID == "" || own.UID == workload.UID)
}

func (p *DrainProfile) workload() Workload {
	own := p.Spec.Workload
	for _, owner := range p.OwnerReferences {
		if owner.Kind == own.Kind && owner.Name == own.Name {
			own.UID = cmp.Or(own.UID, owner.UID)
		}
	}
	return own
}

// Policy is the profile as an input to the policy.
func (p *DrainProfile) Policy() policy.Profile {
	p99 := p.Status.DrainP99Seconds
	if p99 == nil || *p99 < 0 {
		return policy.Profile{}
	}
	return policy.Profile{
		Samples:  cmp.Or(p.Status.Samples, p.Status.Drained),
		DrainP99: time.Duration(min(*p99, annotation.MaxDrain.Seconds()) * float64(time.Second)),
	}
}

// Best is the input from the workload's profile, or from the one with the most samples should it have several.
func Best(profiles []*DrainProfile, workload Workload) policy.Profile {
	var best policy.Profile
	for _, profile := range profiles {
		if profile.Serves(workload) && profile.Policy().Samples > best.Samples {
			best = profile.Policy()
		}
	}
	return best
}

// Summary is the profile without its lists, for a cache. Serves and Policy give the same answers for it.
func (p *DrainProfile) Summary() *DrainProfile {
	summary := &DrainProfile{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name, ResourceVersion: p.ResourceVersion},
		Spec:       Spec{Workload: p.workload()},
		Status:     p.Status,
	}
	summary.Status.Drains, summary.Status.Recent, summary.Status.Counted = nil, nil, nil
	return summary
}
