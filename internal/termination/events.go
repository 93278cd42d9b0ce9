package termination

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// StoppingEvent is the reason of the event that a kubelet records just before a container's hook.
const StoppingEvent = "Killing"

const (
	hookFailedEvent = "FailedPreStopHook"

	// clockSkew is how far a node's clock may run behind the API server's before its events count as old ones.
	clockSkew = 10 * time.Second
)

// EventSelectors are the field selectors of the events that Classify reads.
var EventSelectors = []string{
	"involvedObject.kind=Pod,reason=" + StoppingEvent,
	"involvedObject.kind=Pod,reason=" + hookFailedEvent,
}

// eventTime is when the kubelet first reported reason for the container in this termination, or zero.
// A failed liveness probe gives the same two events, earlier in a pod's life.
func (t *Trace) eventTime(events []corev1.Event, reason, container string) time.Time {
	var earliest time.Time
	for i := range events {
		event := &events[i]
		if event.Reason != reason || event.InvolvedObject.UID != t.last.UID ||
			!strings.HasSuffix(event.InvolvedObject.FieldPath, "{"+container+"}") ||
			strings.Contains(event.Message, "will be restarted") {
			continue
		}
		// The kubelet folds a repeat into the earlier event.
		for _, at := range []time.Time{event.FirstTimestamp.Time, event.LastTimestamp.Time} {
			if at.After(t.start.Add(-clockSkew)) && (earliest.IsZero() || at.Before(earliest)) {
				earliest = at
			}
		}
	}
	return earliest
}
