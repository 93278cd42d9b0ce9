// Package drainprofile is the stored format of what has been measured of a workload's terminations.
// The schema in deploy/ describes the same fields.
package drainprofile

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// DrainProfile holds the measurements of one workload.
type DrainProfile struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status,omitzero"`
}

// List is a list of profiles.
type List struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []DrainProfile `json:"items"`
}

// Spec says whose profile it is.
type Spec struct {
	Workload Workload `json:"workload"`
}

// Workload is a workload in the profile's namespace.
type Workload struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// UID outlasts the owner reference, which an orphaning delete removes. It is optional.
	UID types.UID `json:"uid,omitempty"`
}

// Status holds the measurements.
type Status struct {
	// Drained, Killed, HookFailed and Invalid count pods since the profile was made. A pod counts under each
	// of the first three that is true of it: its apps can drain while a sidecar is killed.
	Drained    int `json:"drained"`
	Killed     int `json:"killed"`
	HookFailed int `json:"hookFailed"`
	Invalid    int `json:"invalid"`

	// Samples is the length of Drains, and DrainP99Seconds is over each sample's slowest container.
	Samples              int      `json:"samples"`
	DrainP99Seconds      *float64 `json:"drainP99Seconds,omitempty"`
	DeclaredDrainSeconds *float64 `json:"declaredDrainSeconds,omitempty"`
	// IdleSeconds is how long the latest kill in Recent came after the signal.
	IdleSeconds float64 `json:"idleSeconds"`
	Verdict     string  `json:"verdict,omitempty"`

	// Drains is the window, oldest first: for each drained pod, its app containers' seconds.
	Drains []map[string]float64 `json:"drains,omitempty"`
	// Recent shows the latest terminations in full, oldest first.
	Recent []Termination `json:"recent,omitempty"`
	// Counted keeps a retried write, or the next leader, from counting a pod again.
	Counted []Batch `json:"counted,omitempty"`
}

// Termination is how one pod ended. Outcomes and reasons are those of package termination.
type Termination struct {
	Pod          string      `json:"pod"`
	Time         metav1.Time `json:"time"`
	Outcome      string      `json:"outcome"`
	Reason       string      `json:"reason,omitempty"`
	GraceSeconds float64     `json:"graceSeconds,omitempty"`
	Containers   []Container `json:"containers,omitempty"`
}

// Container is how one container ended.
type Container struct {
	Name         string  `json:"name"`
	Outcome      string  `json:"outcome"`
	Reason       string  `json:"reason,omitempty"`
	HoldSeconds  float64 `json:"holdSeconds,omitempty"`
	DrainSeconds float64 `json:"drainSeconds,omitempty"`
	IdleSeconds  float64 `json:"idleSeconds,omitempty"`
}

// Batch names the pods that one write counted, by the ends of their UIDs.
type Batch struct {
	Time metav1.Time `json:"time"`
	Pods []string    `json:"pods"`
}
