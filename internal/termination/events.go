package termination

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// StoppingEvent is the reason of the event that a kubelet records just before a container's hook.
const StoppingEvent = "Killing"

// EventsLag is how long to wait for an event after a pod's end. A busy kubelet sends them late, one by one.
const EventsLag = 20 * time.Second

const (
	hookFailedEvent = "FailedPreStopHook"

	// clockSkew is how far a node's clock may run behind the API server's, if the container's start is not known.
	clockSkew = 10 * time.Second
)

// EventSelectors are the field selectors of the events that Classify reads.
var EventSelectors = []string{
	"involvedObject.kind=Pod,reason=" + StoppingEvent,
	"involvedObject.kind=Pod,reason=" + hookFailedEvent,
}

// eventTimes returns when the kubelet first reported reason for the container in this termination, and when it did so
// again in a later second. Either may be zero.
// A failed liveness probe gives the same two events, earlier in a pod's life.
func (t *Trace) eventTimes(events []corev1.Event, reason string, s stop) (first, again time.Time) {
	since := t.start.Add(-clockSkew)
	// The container's start is on the same clock as the events, however far behind that is.
	if exit := s.state.Terminated; exit != nil && !exit.StartedAt.IsZero() && exit.StartedAt.Time.Before(since) {
		since = exit.StartedAt.Time
	}
	var times []time.Time
	for i := range events {
		event := &events[i]
		if event.Reason != reason || event.InvolvedObject.UID != t.last.UID ||
			!strings.HasSuffix(event.InvolvedObject.FieldPath, "{"+s.name+"}") ||
			strings.Contains(event.Message, "will be restarted") {
			continue
		}
		// The kubelet reports a repeat by updating the earlier event.
		for _, at := range []time.Time{event.FirstTimestamp.Time, event.LastTimestamp.Time} {
			if at.After(since) {
				times = append(times, at)
			}
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	times = append(slices.CompactFunc(times, time.Time.Equal), time.Time{}, time.Time{})
	return times[0], times[1]
}
