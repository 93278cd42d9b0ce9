package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// DrainProfile holds what graceguard observe has measured of one workload's terminations.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="app.kubernetes.io/name=graceguard"
// +kubebuilder:metadata:labels="app.kubernetes.io/component=crd"
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:metadata:annotations="argocd.argoproj.io/sync-options=Delete=false"
// +kubebuilder:metadata:annotations="kustomize.toolkit.fluxcd.io/prune=disabled"
// +kubebuilder:printcolumn:name=Samples,type=integer,JSONPath=.status.samples,description="Drains in the window"
// +kubebuilder:printcolumn:name=P99,type=number,JSONPath=.status.drainP99Seconds,description="Measured drain in seconds"
// +kubebuilder:printcolumn:name=Declared,type=number,JSONPath=.status.declaredDrainSeconds,description="Declared drain in seconds"
// +kubebuilder:printcolumn:name=Kills,type=integer,JSONPath=.status.killed,description="Pods killed at the deadline"
// +kubebuilder:printcolumn:name=Idle,type=number,JSONPath=.status.idleSeconds,description="Seconds from the signal to the latest kill"
// +kubebuilder:printcolumn:name=Verdict,type=string,JSONPath=.status.verdict
// +kubebuilder:printcolumn:name=Last-Rollout,type=string,JSONPath=`.status.rollouts[-1].outcome`
// +kubebuilder:printcolumn:name=Lost,type=integer,JSONPath=`.status.rollouts[-1].lostRequests`,description="Requests that the last rollout surely lost"
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
// +kubebuilder:printcolumn:name=Hook-Failed,type=integer,JSONPath=.status.hookFailed,priority=1
// +kubebuilder:printcolumn:name=Invalid,type=integer,JSONPath=.status.invalid,priority=1
// +kubebuilder:printcolumn:name=Delay,type=number,JSONPath=.status.delaySeconds,priority=1,description="Measured deregistration delay in seconds"
// +kubebuilder:printcolumn:name=Delay-Samples,type=integer,JSONPath=.status.delaySamples,priority=1
type DrainProfile struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	// +required
	Spec   DrainProfileSpec   `json:"spec"`
	Status DrainProfileStatus `json:"status,omitzero"`
}

// DrainProfileList is a list of DrainProfiles.
//
// +kubebuilder:object:root=true
type DrainProfileList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []DrainProfile `json:"items"`
}

// DrainProfileSpec says which workload was measured.
type DrainProfileSpec struct {
	// +required
	Workload WorkloadReference `json:"workload"`
}

// WorkloadReference names a workload in the profile's namespace.
type WorkloadReference struct {
	// +required
	// +kubebuilder:validation:MinLength=1
	Kind string `json:"kind"`
	// +required
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// UID, if set, keeps a later workload of the same name from getting this profile. The owner reference
	// cannot do that, since a delete with the orphan policy removes it.
	UID types.UID `json:"uid,omitempty"`
}

// DrainProfileStatus holds the measurements. Its counts run from the creation of the profile. One pod can count
// as drained, killed and hookFailed at once: its apps can drain while a sidecar is killed.
type DrainProfileStatus struct {
	// Drained counts the pods whose app containers all exited by themselves.
	// +kubebuilder:validation:Minimum=0
	Drained int `json:"drained"`
	// Killed counts the pods in which a container was killed at the end of the grace period.
	// +kubebuilder:validation:Minimum=0
	Killed int `json:"killed"`
	// HookFailed counts the pods in which a preStop hook failed or was cut short.
	// +kubebuilder:validation:Minimum=0
	HookFailed int `json:"hookFailed"`
	// Invalid counts the pods whose termination could not be measured.
	// +kubebuilder:validation:Minimum=0
	Invalid int `json:"invalid"`

	// Samples is the number of entries in drains.
	// +kubebuilder:validation:Minimum=0
	Samples int `json:"samples"`
	// DrainP99Seconds is the 99th percentile of the slowest container of each sample, rounded up.
	// +kubebuilder:validation:Minimum=0
	DrainP99Seconds *float64 `json:"drainP99Seconds,omitempty"`
	// DeclaredDrainSeconds is the longest drain-p99 that an app container declares.
	// +kubebuilder:validation:Minimum=0
	DeclaredDrainSeconds *float64 `json:"declaredDrainSeconds,omitempty"`
	// IdleSeconds is the time from the stop signal to SIGKILL, for the latest killed pod in recent.
	// +kubebuilder:validation:Minimum=0
	IdleSeconds float64 `json:"idleSeconds"`
	// Verdict is lost, hook-failed, killed, drain-exceeded, learning or ok.
	Verdict string `json:"verdict,omitempty"`

	// DelaySeconds is the measured deregistration delay: the largest of the entries in delays.
	// +kubebuilder:validation:Minimum=0
	DelaySeconds *float64 `json:"delaySeconds,omitempty"`
	// DelaySamples is the number of entries in delays that are samples.
	// +kubebuilder:validation:Minimum=0
	DelaySamples int `json:"delaySamples,omitempty"`
	// DelayFloorSeconds is set until there are 5 samples since the profile was made, or since the last lower bound.
	// Meanwhile, dereg-delay: auto takes the delay from the next source, and raises it to at least this.
	// +kubebuilder:validation:Minimum=0
	DelayFloorSeconds *float64 `json:"delayFloorSeconds,omitempty"`
	// DelayHeldSeconds is how far the delay has been allowed to fall so far. dereg-delay: auto takes no less.
	// +kubebuilder:validation:Minimum=0
	DelayHeldSeconds float64 `json:"delayHeldSeconds,omitempty"`
	// Delays has the last 20 samples of the deregistration delay and the other entries among them, oldest first.
	Delays []Delay `json:"delays,omitempty"`
	// Rates has the requests a second that each of the last 20 witnessed pods served before its deletion.
	Rates []float64 `json:"rates,omitempty"`

	// Rollouts sums up the last 10 rollouts, oldest first. Those without a fault are dropped first, but never the newest.
	Rollouts []Rollout `json:"rollouts,omitempty"`

	// Drains has an entry for each of the last 100 drained pods, oldest first. An entry gives the seconds
	// that each app container took to exit after the stop signal.
	Drains []map[string]Seconds `json:"drains,omitempty"`
	// Recent describes the last 10 valid and the last 5 invalid terminations, oldest first.
	Recent []Termination `json:"recent,omitempty"`
	// Counted lists the pods that the latest writes counted, so that a retried write or a new leader does not
	// count them again.
	Counted []CountedBatch `json:"counted,omitempty"`
}

// Seconds is a length of time.
//
// +kubebuilder:validation:Minimum=0
type Seconds float64

// Delay is what a witness saw in one terminating pod.
type Delay struct {
	// Seconds is the time from the start of the termination to the last request.
	// +kubebuilder:validation:Minimum=0
	Seconds float64 `json:"seconds"`
	// LowerBound says that requests were still arriving when the app stopped, so the real delay may be longer.
	LowerBound bool `json:"lowerBound,omitempty"`
	// RaiseOnly says that the pod was not ready or had little traffic, so that the entry is no sample.
	RaiseOnly bool `json:"raiseOnly,omitempty"`
	// ThinSeconds is the time of the last arrival that probes do not explain. It may be a slow load balancer's or a scrape,
	// so it keeps the delay from falling below it, and never raises it.
	// +kubebuilder:validation:Minimum=0
	ThinSeconds float64 `json:"thinSeconds,omitempty"`
}

// Termination is how one pod ended.
type Termination struct {
	Pod  string      `json:"pod"`
	Time metav1.Time `json:"time"`
	// Outcome is drained, killed, hook-failed or invalid.
	Outcome      string                 `json:"outcome"`
	Reason       string                 `json:"reason,omitempty"`
	GraceSeconds float64                `json:"graceSeconds,omitempty"`
	Containers   []ContainerTermination `json:"containers,omitempty"`
}

// ContainerTermination is how one container ended.
type ContainerTermination struct {
	Name    string `json:"name"`
	Outcome string `json:"outcome"`
	Reason  string `json:"reason,omitempty"`
	// HoldSeconds is the time from the start of the termination to the stop signal.
	HoldSeconds float64 `json:"holdSeconds,omitempty"`
	// DrainSeconds is the time from the stop signal to the container's exit.
	DrainSeconds float64 `json:"drainSeconds,omitempty"`
	// IdleSeconds is the time from the stop signal to SIGKILL.
	IdleSeconds float64 `json:"idleSeconds,omitempty"`
}

// CountedBatch names the pods that one write counted, by the last characters of their UIDs.
type CountedBatch struct {
	Time metav1.Time `json:"time"`
	Pods []string    `json:"pods"`
}
