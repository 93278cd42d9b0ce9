package witness

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"graceguard.io/graceguard/internal/spec/hook"
	"graceguard.io/graceguard/internal/termination/witness/protocol"
)

// Outcome says whether a termination lost requests, as far as its witness could tell. The values are stored and printed.
type Outcome string

// The outcomes, worst first.
const (
	// Lost means that at least one request was surely refused, cut or reset.
	Lost Outcome = "lost"
	// AtRisk means that the app refused or closed connections, and the witness cannot tell whether a request suffered.
	AtRisk Outcome = "at-risk"
	// Unknown means that there was no witness, or that it could not see.
	Unknown Outcome = "unknown"
	// Clean means that a witness saw the whole termination, and no sign of a loss.
	Clean Outcome = "clean"
)

// Cause is a way in which requests are lost. The values are stored, printed and used as metric labels.
type Cause string

// The causes.
const (
	// Refused means that new connections came after the app had stopped listening.
	Refused Cause = "refused"
	// Cut means that the app ended connections on which a request was unanswered.
	Cut Cause = "cut"
	// Reset means that requests met a kept-alive connection which the app had closed.
	Reset Cause = "reset"
)

// Causes lists every cause.
var Causes = []Cause{Refused, Cut, Reset}

// Loss is what a witness saw of one cause. It is zero if there was no sign of it.
type Loss struct {
	// Count is the number of requests that were surely lost. The true number may be higher.
	Count int
	// Seen says that requests were lost in this way or, with a Count of 0, that some may have been.
	Seen bool
	// First and Last say when. Like Reading.Delay, they count from when the kubelet began to stop the pod.
	First, Last time.Duration
}

// Losses is what one termination lost.
type Losses struct {
	Outcome Outcome
	// Reason is set if the outcome is Unknown.
	Reason              Reason
	Refused, Cut, Reset Loss
}

// Of returns the loss from one cause.
func (l Losses) Of(cause Cause) Loss {
	switch cause {
	case Refused:
		return l.Refused
	case Cut:
		return l.Cut
	case Reset:
		return l.Reset
	}
	return Loss{}
}

// Count is the number of requests that were surely lost. It is above 0 exactly if the outcome is Lost.
func (l Losses) Count() int { return l.Refused.Count + l.Cut.Count + l.Reset.Count }

func readLosses(message protocol.Message, spec *corev1.PodSpec, clamp clock, sawTheEnd bool) Losses {
	if message.Version == 1 {
		return Losses{Outcome: Unknown, Reason: OldWitness}
	}
	signalled := clamp(message.Listened)
	for i := range spec.Containers {
		signalled = min(signalled, hook.Time(&spec.Containers[i]).Hold)
	}
	read := func(loss *protocol.Loss) Loss {
		// An app may drop a connection at any time. Well before its stop signal, that is not the termination's doing.
		if loss == nil || loss != message.Losses.Refused && clamp(loss.Last)+stopsApart < signalled {
			return Loss{}
		}
		return Loss{Count: int(min(loss.Count, maxCount)), Seen: true, First: clamp(min(loss.First, loss.Last)), Last: clamp(loss.Last)}
	}
	losses := Losses{Outcome: Clean, Refused: read(message.Losses.Refused), Cut: read(message.Losses.Cut), Reset: read(message.Losses.Reset)}
	// An app may take a request as it shuts down, and then drop it. A signal handler is no cure for that, so if requests
	// still came at the signal, the cause that goes with their sort of connection is named too.
	last, lastNew := clamp(message.Last), clamp(ptr.Deref(message.LastNew, 0))
	switch late := (Loss{Seen: true, First: min(signalled, last), Last: last}); {
	case !losses.Cut.Seen:
	case lastNew > signalled+leastTolerance:
		losses.Refused = cmp.Or(losses.Refused, late)
	case last+leastTolerance >= signalled && last > lastNew+leastTolerance:
		losses.Reset = cmp.Or(losses.Reset, late)
	}
	switch {
	case losses.Count() > 0:
		losses.Outcome = Lost
	case losses.Refused.Seen, losses.Cut.Seen, losses.Reset.Seen:
		losses.Outcome = AtRisk
	case message.Losses.Blind:
		losses.Outcome, losses.Reason = Unknown, TooManyConnections
	case !sawTheEnd:
		losses.Outcome, losses.Reason = Unknown, EndedEarly
	}
	return losses
}
