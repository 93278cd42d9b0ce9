// Package report holds what a verified rollout showed, and draws it for a terminal and as a web page.
// The types are also the JSON output, so their field names and words never change.
package report

import (
	"strconv"
	"time"
)

// Report is the judged outcome of one rollout. Its times are seconds after RestartedAt.
type Report struct {
	Verdict Status `json:"verdict"`
	// Unfinished says why the rollout was not followed to its end.
	Unfinished  string       `json:"unfinished,omitempty"`
	Workload    Workload     `json:"workload"`
	RestartedAt time.Time    `json:"restartedAt"`
	Duration    Seconds      `json:"durationSeconds"`
	Load        Load         `json:"load"`
	Segments    []Segment    `json:"segments"`
	Diagnoses   []Diagnosis  `json:"diagnoses"`
	Notes       []string     `json:"notes"`
	TargetGroup *TargetGroup `json:"targetGroup,omitempty"`
	Pods        []Pod        `json:"pods"`
	NewPods     []NewPod     `json:"newPods"`
	Failures    []Failure    `json:"failures"`
	Traffic     []Interval   `json:"traffic"`
	// MeasuredDelay is the longest deregistration delay that a witness measured. It is nil if there is none, or if it is only a lower bound.
	MeasuredDelay *Seconds `json:"measuredDelaySeconds"`
	// Delay and Losses are nil in a run without witnesses.
	Delay  *Delay  `json:"delay,omitempty"`
	Losses *Losses `json:"losses,omitempty"`
}

// Losses is what the witnesses counted in all old pods, from all traffic. The counts are lower bounds.
type Losses struct {
	// Outcome is lost, at-risk, clean or unknown.
	Outcome  string         `json:"outcome"`
	Requests int            `json:"lostRequests"`
	Causes   map[string]int `json:"causes"`
	Summary  string         `json:"summary"`
}

// Delay is what the witnesses found, and what to write for it. If they measured nothing, only Summary is set.
type Delay struct {
	Summary    string `json:"summary"`
	Change     string `json:"change,omitempty"`
	Annotation string `json:"annotation,omitempty"`
	// HoldChange is what Annotation adds to each pod's hold, and is negative for a saving. It is nil if the present hold is unknown.
	HoldChange *Seconds `json:"holdChangeSeconds,omitempty"`
}

// Witness is what the witness in one pod saw.
type Witness struct {
	// Result is sample, lower-bound, pinned or nothing. Reason says why it is nothing.
	Result string `json:"result"`
	Reason string `json:"reason,omitempty"`
	// LastRequest counts from the start of the pod's termination.
	LastRequest *Seconds `json:"lastRequestSeconds"`
	Refused     int      `json:"refusedConnections"`
	Outcome     string   `json:"outcome"`
	Lost        int      `json:"lostRequests"`
}

// Status is the verdict on a segment or on the whole.
type Status string

// The statuses. A segment is never Incomplete, and the whole is never NotMeasured.
const (
	Pass        Status = "pass"
	Fail        Status = "fail"
	NotMeasured Status = "not-measured"
	Incomplete  Status = "incomplete"
)

// Workload names what was restarted.
type Workload struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// Load is what was sent and how it ended. The latencies are those of the requests that did not fail.
// All of it is zero if no load was sent.
type Load struct {
	Method      string   `json:"method"`
	URL         string   `json:"url"`
	HeaderNames []string `json:"headerNames,omitempty"`
	Rate        int      `json:"rate"`
	Requests    int      `json:"requests"`
	Failed      int      `json:"failed"`
	P50         Seconds  `json:"p50Seconds"`
	P99         Seconds  `json:"p99Seconds"`
	Max         Seconds  `json:"maxSeconds"`
}

// Segment is the verdict on one part of a termination, over all old pods.
type Segment struct {
	Name   SegmentName `json:"name"`
	Status Status      `json:"status"`
	Detail string      `json:"detail"`
}

// SegmentName names a part of a termination.
type SegmentName string

// The segments, in the order of time.
const (
	PreStop        SegmentName = "prestop"
	Deregistration SegmentName = "deregistration"
	Drain          SegmentName = "drain"
	Grace          SegmentName = "grace"
	EndToEnd       SegmentName = "end-to-end"
)

// Diagnosis is a likely cause of failed requests or of a failed segment, and its cure.
type Diagnosis struct {
	Cause    Cause  `json:"cause"`
	Requests int    `json:"failedRequests"`
	Evidence string `json:"evidence"`
	Change   string `json:"change"`
}

// Cause is a kind of fault.
type Cause string

// The causes. IgnoresSignal and DrainExceeded cost time but no request.
const (
	HoldTooShort   Cause = "hold-too-short"
	Pinned         Cause = "pinned"
	DrainCut       Cause = "drain-cut"
	NewPodNotReady Cause = "new-pod-not-ready"
	IgnoresSignal  Cause = "ignores-signal"
	DrainExceeded  Cause = "drain-exceeded"
	Unexplained    Cause = "unexplained"
)

// TargetGroup is the AWS target group that was followed.
type TargetGroup struct {
	ARN   string  `json:"arn"`
	Delay Seconds `json:"deregistrationDelaySeconds"`
}

// Pod is the termination of one old pod. A moment is nil if it was not seen.
type Pod struct {
	Name            string   `json:"name"`
	Deleted         *Moment  `json:"deleted"`
	LeftEndpoints   *Moment  `json:"leftEndpoints"`
	TargetDraining  *Moment  `json:"targetDraining,omitempty"`
	LeftTargetGroup *Moment  `json:"leftTargetGroup,omitempty"`
	LastRequest     *Moment  `json:"lastRequest,omitempty"`
	Deadline        *Moment  `json:"deadline"`
	Gone            *Moment  `json:"gone"`
	Witness         *Witness `json:"witness,omitempty"`
	// Containers starts with the one that serves the requests.
	Containers []Container `json:"containers"`
}

// Container is the termination of one container. Hold, Drain and Idle add up to about the time from deletion to exit.
type Container struct {
	Name      string  `json:"name"`
	Outcome   string  `json:"outcome"`
	Signalled *Moment `json:"signalled"`
	Exited    *Moment `json:"exited"`
	Hold      Seconds `json:"holdSeconds"`
	Drain     Seconds `json:"drainSeconds"`
	Idle      Seconds `json:"idleSeconds"`
	Killed    bool    `json:"killed"`
}

// NewPod is a pod that the restart made.
type NewPod struct {
	Name    string  `json:"name"`
	Created Moment  `json:"created"`
	Ready   *Moment `json:"ready"`
}

// Moment is a point in time, and how it is known.
type Moment struct {
	At    Seconds `json:"at"`
	Basis Basis   `json:"basis"`
}

// Basis says how a moment is known.
type Basis string

// The bases.
const (
	Observed Basis = "observed"
	Inferred Basis = "inferred"
)

// Failure is one failed request, placed against the pod that most likely failed it.
type Failure struct {
	Sent  Seconds `json:"sentAt"`
	Ended Seconds `json:"endedAt"`
	Error string  `json:"error"`
	Cause Cause   `json:"cause"`
	Pod   string  `json:"pod,omitempty"`
	// Phase is what Pod was doing when the request was sent: serving, hold, drain, idle, exited or starting.
	Phase string `json:"phase,omitempty"`
}

// Interval sums up the requests that were sent from At on, for Width.
type Interval struct {
	At          Seconds `json:"at"`
	Width       Seconds `json:"widthSeconds"`
	Requests    int     `json:"requests"`
	Failed      int     `json:"failed"`
	MeanLatency Seconds `json:"meanLatencySeconds"`
	MaxLatency  Seconds `json:"maxLatencySeconds"`
}

// Seconds is a duration that is a number of seconds in JSON.
type Seconds time.Duration

// MarshalJSON writes the number to a tenth of a millisecond.
func (s Seconds) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(time.Duration(s).Round(100*time.Microsecond))/1e9, 'f', -1, 64), nil
}

// UnmarshalJSON reads a number of seconds.
func (s *Seconds) UnmarshalJSON(text []byte) error {
	duration, err := time.ParseDuration(string(text) + "s")
	*s = Seconds(duration)
	return err
}

// String rounds to a tenth of a second, which is as well as a pod's times are known.
func (s Seconds) String() string {
	return strconv.FormatFloat(float64(time.Duration(s).Round(100*time.Millisecond))/1e9, 'f', -1, 64) + "s"
}
