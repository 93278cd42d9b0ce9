package witness

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"graceguard.io/graceguard/internal/spec/hook"
	"graceguard.io/graceguard/internal/termination/witness/protocol"
)

// Kind says what a termination showed about the deregistration delay. The values appear in verify's JSON.
type Kind string

// The kinds.
const (
	// Sample means that requests stopped while the app still listened. The delay is the time of the last one.
	Sample Kind = "sample"
	// LowerBound means that new connections still came when the app stopped listening, so the hold was too short.
	LowerBound Kind = "lower-bound"
	// Pinned means that only open connections carried requests to the end. No hold cures that: the app must close them.
	Pinned Kind = "pinned"
	// Nothing means that the termination says nothing about the delay.
	Nothing Kind = "nothing"
)

// Reason says why a reading's kind is Nothing, or its outcome Unknown. There are few of them, so they can label a metric.
type Reason string

// The reasons.
const (
	NotAttached        Reason = "not-attached"
	NotStarted         Reason = "not-started"
	NotEnded           Reason = "not-ended"
	NoProgram          Reason = "no-program"
	EndedEarly         Reason = "ended-early"
	BadMessage         Reason = "bad-message"
	TooLittleTraffic   Reason = "too-little-traffic"
	BehindProxy        Reason = "behind-proxy"
	OtherPorts         Reason = "other-ports"
	NoOtherPod         Reason = "no-other-pod"
	OldWitness         Reason = "old-witness"
	TooManyConnections Reason = "too-many-connections"
	BadArguments              = Reason(protocol.BadArguments)
	NoSockDiag                = Reason(protocol.NoSockDiag)
	NoCounters                = Reason(protocol.NoCounters)
	NoListener                = Reason(protocol.NoListener)
)

// problems are the reasons that the witness itself may give.
var problems = []Reason{BadArguments, NoSockDiag, NoCounters, NoListener}

var explanations = map[Reason]string{
	NotAttached:      "the pod had no witness",
	NotStarted:       "the witness had not started when the pod was deleted",
	NotEnded:         "the witness was not seen to end",
	NoProgram:        "the container runtime could not run " + Command + "; the image may be from a graceguard release that lacks it, or for another architecture",
	EndedEarly:       "the witness ended before the app did",
	BadMessage:       "the witness's message is not valid; its image may be from another graceguard release",
	TooLittleTraffic: "too little traffic reached the pod to tell it from probes and scrapes",
	BehindProxy: "requests came through a proxy in the pod, such as a mesh's, until the app stopped; " +
		"the witness cannot tell whether they came on new or on open connections",
	OtherPorts:         "many short connections go to another port of the pod, and the witness cannot tell them from traffic",
	NoOtherPod:         "no other pod could take the requests, so they came until the app stopped, whatever the delay is",
	OldWitness:         "the witness is from a graceguard release that does not count losses",
	TooManyConnections: "more connections ended at once than the witness could follow",
	BadArguments:       "the witness did not understand its arguments; its image may be from another graceguard release",
	NoSockDiag:         "the node does not let the witness list the pod's sockets (sock_diag), as is usual in a sandbox such as gVisor",
	NoCounters:         "the node does not let the witness read the pod's TCP counters in /proc/net",
	NoListener:         "nothing listened on the pod's ports when its termination began",
}

// Explain gives the reason as a clause, without a capital or a full stop.
func (r Reason) Explain() string { return explanations[r] }

// Reading is what a witness found in one termination. It holds no text from the pod, so it is safe to print and to store.
type Reading struct {
	Kind Kind
	// Delay runs from when the kubelet began to stop the pod, which is when the hold begins, to the last request.
	// It is never above the pod's grace period. With Nothing it is 0, unless the reason is BehindProxy.
	Delay time.Duration
	// OpenOnly says that a sample's last requests came on connections that were already open.
	OpenOnly bool
	// Reason is set if the kind is Nothing.
	Reason Reason
	// Thin is when the last arrival came that the pod's probes cannot account for, or 0. If it is later than Delay, those
	// arrivals were too thin to count as traffic: they may be a slow load balancer's requests, and they may be scrapes.
	Thin time.Duration
	// Rate is the pod's requests a second just before the deletion, without its probes. It is 0 if it is not known.
	Rate float64
	// Losses is what the termination lost. It does not depend on the kind.
	Losses Losses
}

// WithNoOtherPod is the reading of a pod whose workload had no other pod to take its requests. kube-proxy then goes on
// using the terminating one, so a lower bound would follow the hold and lengthen it at every rollout.
func (r Reading) WithNoOtherPod() Reading {
	if r.Kind == LowerBound {
		r.Kind, r.Reason, r.Delay, r.Thin = Nothing, NoOtherPod, 0, 0
	}
	return r
}

const (
	// maxCount limits what a forged message can add to a sum.
	maxCount = 1_000_000
	// leastTolerance allows for the witness's polling, and for the time that an app takes to act on SIGTERM.
	leastTolerance = 300 * time.Millisecond
	// gapsOfSilence is how many of the usual gaps between requests must pass before the traffic counts as stopped.
	gapsOfSilence = 4
	longestGap    = time.Second
	// stopsApart is by how much the kubelet's signals to the witness and to the app may be out of step.
	stopsApart = 2 * time.Second
)

// Read judges the final state of a pod. From the spec it reads the grace period, the preStop hooks and the
// ephemeral containers' names, and from the status the containers' states.
func Read(pod *corev1.Pod) Reading {
	reason := NotAttached
	for _, container := range pod.Spec.EphemeralContainers {
		if !isWitness(container.Name) {
			continue
		}
		switch state := statusOf(pod, container.Name); {
		case state.Running != nil:
			reason = NotEnded
		case state.Terminated == nil:
			reason = NotStarted
		case appStartedAfter(pod, state.Terminated.FinishedAt.Time):
			reason = EndedEarly
		default:
			if message, valid := protocol.Decode(state.Terminated.Message); valid && message.Problem == "" {
				return interpret(message, pod, state.Terminated.FinishedAt.Time)
			}
			reason = whyEnded(state.Terminated)
		}
	}
	return Reading{Kind: Nothing, Reason: reason, Losses: Losses{Outcome: Unknown, Reason: reason}}
}

// appStartedAfter says that one of the pod's containers has started since a witness ended. When a node restarts, the kubelet
// signals the witness and then starts the pod again without it. That witness's message is not about the pod's deletion.
func appStartedAfter(pod *corev1.Pod, witnessEnded time.Time) bool {
	return !witnessEnded.IsZero() && slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
		running, exit := status.State.Running, status.State.Terminated
		return running != nil && running.StartedAt.After(witnessEnded) || exit != nil && exit.StartedAt.After(witnessEnded)
	})
}

// clock turns a message's times into durations, none of them above the pod's grace period.
type clock func(protocol.Milliseconds) time.Duration

func interpret(message protocol.Message, pod *corev1.Pod, witnessEnded time.Time) Reading {
	graceSeconds := max(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds), 0)
	clamp := func(at protocol.Milliseconds) time.Duration {
		if int64(at)/1000 >= graceSeconds {
			return time.Duration(graceSeconds) * time.Second
		}
		return time.Duration(at) * time.Millisecond
	}
	reading := readDelay(message, &pod.Spec, clamp)
	reading.Thin, reading.Rate = clamp(message.Thin), min(max(message.Rate, 0), maxCount)
	if reading.Kind == LowerBound && message.LastNew != nil && message.Losses.Refused == nil {
		// New connections came to the end, so the few refusals that the probes can account for may have been requests.
		message.Losses.Refused = &protocol.Loss{First: message.Listened, Last: message.Listened}
	}
	reading.Losses = readLosses(message, &pod.Spec, clamp, message.Done || killedWithApp(pod, witnessEnded))
	return reading
}

// killedWithApp says that a witness, which did not leave by itself, lasted as long as the pod's containers.
// That is what happens at the end of the grace period.
func killedWithApp(pod *corev1.Pod, witnessEnded time.Time) bool {
	return !witnessEnded.IsZero() && !slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
		return status.State.Terminated == nil || status.State.Terminated.FinishedAt.Sub(witnessEnded) > stopsApart
	})
}

func readDelay(message protocol.Message, spec *corev1.PodSpec, clamp clock) Reading {
	last, listened := clamp(message.Last), clamp(message.Listened)
	tolerance := leastTolerance + gapsOfSilence*min(clamp(message.Gap), longestGap)
	toTheEnd := last+tolerance >= listened
	newToTheLast := message.LastNew != nil && clamp(*message.LastNew)+tolerance >= last
	// An app may go on listening after SIGTERM and only close its connections. Taking the end of that traffic
	// for the delay would lengthen the hold at every rollout.
	endedWithHold := slices.ContainsFunc(spec.Containers, func(container corev1.Container) bool {
		hold := hook.Time(&container).Hold
		return hold > 0 && last+tolerance >= hold && last <= hold+tolerance+time.Second
	})
	switch inside, refused := clamp(message.LastRefusedInside), message.Losses.Refused; {
	case refused != nil && refused.Count > 0:
		return Reading{Kind: LowerBound, Delay: max(last, clamp(refused.Last))}
	case message.Refused > 0:
		return Reading{Kind: LowerBound, Delay: last}
	case !message.Steady:
		return Reading{Kind: Nothing, Reason: TooLittleTraffic}
	case toTheEnd && inside > 0:
		return Reading{Kind: Nothing, Reason: BehindProxy, Delay: max(last, inside)}
	case toTheEnd && message.OtherPorts:
		return Reading{Kind: Nothing, Reason: OtherPorts}
	// If the app stopped at once, nobody had the time to leave its open connections.
	case toTheEnd && (newToTheLast || listened <= tolerance):
		return Reading{Kind: LowerBound, Delay: last}
	case toTheEnd, endedWithHold && !newToTheLast:
		return Reading{Kind: Pinned, Delay: last}
	default:
		return Reading{Kind: Sample, Delay: last, OpenOnly: !newToTheLast}
	}
}
