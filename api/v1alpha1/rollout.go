package v1alpha1

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Outcome says what a termination or a rollout did to requests.
type Outcome string

// The outcomes, worst first.
const (
	// Lost means that at least one request was surely refused, cut or reset.
	Lost Outcome = "lost"
	// Killed means that a container was killed at the deadline, or that its hook failed.
	Killed Outcome = "killed"
	// AtRisk means that connections were closed or refused, and the witness cannot tell whether a request suffered.
	AtRisk Outcome = "at-risk"
	// Unknown means that there was no witness, or that it could not see.
	Unknown Outcome = "unknown"
	// Clean means that a witness saw the whole termination, and none of the above.
	Clean Outcome = "clean"
)

var worstFirst = []Outcome{Lost, Killed, AtRisk, Unknown, Clean}

// Compare is negative if o is worse than other.
func (o Outcome) Compare(other Outcome) int {
	return cmp.Compare(slices.Index(worstFirst, o), slices.Index(worstFirst, other))
}

// Fault says that the outcome is lost, killed or at-risk.
func (o Outcome) Fault() bool { return o == Lost || o == Killed || o == AtRisk }

// Rollout sums up the terminations of one rollout. Those outside a rollout, as in a node's drain, are grouped by time.
type Rollout struct {
	// Revision is the workload's revision that replaced the pods. It is empty outside a rollout.
	// An Argo Rollout's abort adds -aborted to it, and its restart adds -restart and the time.
	Revision string `json:"revision,omitempty"`
	// Start is when the first pod was deleted.
	Start metav1.Time `json:"start"`
	// End is when the last pod had ended.
	End metav1.Time `json:"end"`
	// Outcome is the worst among the pods: lost, killed, at-risk, unknown or clean.
	// It is unknown only if no pod was witnessed.
	Outcome Outcome `json:"outcome"`
	// Reason says why the outcome is unknown.
	Reason string `json:"reason,omitempty"`
	// Pods counts the pods that ended.
	Pods int `json:"pods"`
	// Witnessed counts the pods whose losses a witness could judge.
	Witnessed int `json:"witnessed"`
	// Killed counts the pods with a container that was killed at the deadline.
	Killed int `json:"killed,omitempty"`
	// HookFailed counts the pods whose preStop hook failed or was cut short.
	HookFailed int `json:"hookFailed,omitempty"`
	// WitnessedKills counts the pods that were killed or whose hook failed, and whose witness saw no loss.
	WitnessedKills int `json:"witnessedKills,omitempty"`
	// LostRequests is a lower bound.
	LostRequests int `json:"lostRequests"`
	// Causes has the lost requests by cause: refused, cut or reset. A cause with 0 put requests at risk.
	Causes map[string]int `json:"causes,omitempty"`
	// NeededHoldSeconds is the hold to try, if a pod refused requests that another pod could have taken.
	NeededHoldSeconds float64 `json:"neededHoldSeconds,omitempty"`
	// NoOtherPod says that a pod refused requests while no other was ready.
	NoOtherPod bool `json:"noOtherPod,omitempty"`
	// DelaySeconds is the longest deregistration delay that was in force during the rollout, which can at most halve it.
	DelaySeconds float64 `json:"delaySeconds,omitempty"`
	// Timelines has the worst pods first: up to 20 in the newest rollout, and 5 in the others.
	Timelines []Timeline `json:"timelines,omitempty"`
}

// Timeline is one pod's end. Its seconds count from the start.
type Timeline struct {
	Pod     string      `json:"pod"`
	Start   metav1.Time `json:"start"`
	Outcome Outcome     `json:"outcome"`
	// HoldSeconds is when the first app got its stop signal.
	HoldSeconds float64 `json:"holdSeconds,omitempty"`
	// ExitSeconds is when the last container ended. It is 0 if that is not known.
	ExitSeconds float64 `json:"exitSeconds,omitempty"`
	// Killed says that SIGKILL ended a container at the deadline.
	Killed bool   `json:"killed,omitempty"`
	Losses []Loss `json:"losses,omitempty"`
}

// Loss is what one cause did in one pod, and when.
type Loss struct {
	// Cause is refused, cut or reset.
	Cause string `json:"cause"`
	// Requests is a lower bound. With 0, requests were at risk.
	Requests     int     `json:"requests"`
	FirstSeconds float64 `json:"firstSeconds"`
	LastSeconds  float64 `json:"lastSeconds"`
}
