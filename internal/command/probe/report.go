package probe

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// Verdict is how the app reacts to its stop signal.
type Verdict string

// The verdicts, from best to worst.
const (
	Graceful      Verdict = "graceful"
	DropsRequests Verdict = "drops-requests"
	IgnoresSignal Verdict = "ignores-signal"
)

// How a stream ended.
const (
	EndClean = "clean"
	EndCut   = "cut"
	// EndNever means that the stream was open until the app was killed.
	EndNever = "never"
)

// Report is the result of a probe. Times count from the signal, and a nil time was not measured.
type Report struct {
	Verdict Verdict `json:"verdict"`
	// Signal is empty for a pod, whose image chooses it.
	Signal string `json:"signal,omitempty"`
	// RanAs is pid1, child or pod.
	RanAs string `json:"ranAs"`
	// Samples counts the runs in which the app exited by itself. A run that ended in SIGKILL measures no drain.
	Samples         int      `json:"samples"`
	DrainP50Seconds *float64 `json:"drainP50Seconds"`
	DrainP99Seconds *float64 `json:"drainP99Seconds"`
	DrainMaxSeconds *float64 `json:"drainMaxSeconds"`
	// AfterLastResponseSeconds is the longest that the app ran on after its last answer.
	AfterLastResponseSeconds *float64 `json:"afterLastResponseSeconds"`
	// RefusedAfterSeconds is the median, and null if the app accepted connections to its end.
	RefusedAfterSeconds *float64     `json:"refusedAfterSeconds"`
	Requests            Requests     `json:"requests"`
	Connections         []Connection `json:"connections"`
	// Annotation is the line to paste, for a graceful app.
	Annotation string   `json:"annotation,omitempty"`
	Notes      []string `json:"notes"`
	Runs       []Run    `json:"runs"`

	hasListener bool
}

// Requests counts those that were in flight at the signal.
type Requests struct {
	Finished int `json:"finished"`
	// Cut counts the requests that got no answer, part of one, or a 5xx.
	Cut int `json:"cut"`
	// Unread counts the requests that the app never took from the kernel's queue. They do not count against the app.
	Unread int `json:"unread"`
}

// Connection is what a connection that stays open does to the shutdown.
type Connection struct {
	Kind          string `json:"kind"`
	URL           string `json:"url,omitempty"`
	HoldsShutdown *bool  `json:"holdsShutdown"`
	// DrainSeconds is the drain while this connection was open. If Killed is set, it is only a lower bound.
	DrainSeconds      *float64 `json:"drainSeconds"`
	Killed            bool     `json:"killed"`
	End               string   `json:"end,omitempty"`
	EndedAfterSeconds *float64 `json:"endedAfterSeconds,omitempty"`
	// LostRequests is set only for the busy clients.
	LostRequests *int `json:"lostRequests,omitempty"`
}

// Holds reports whether the connection was shown to delay the app's exit.
func (c Connection) Holds() bool { return c.HoldsShutdown != nil && *c.HoldsShutdown }

// hangsAfterwards says that the app had to be killed although every busy client had hung up.
func (c Connection) hangsAfterwards() bool {
	return c.Kind == KindBusy && c.End == EndClean && c.Killed
}

// Run is one shutdown.
type Run struct {
	Seconds float64 `json:"seconds"`
	Killed  bool    `json:"killed"`
	Exit    string  `json:"exit"`
}

func summarise(trials []trial, connections []Connection) *Report {
	r := &Report{Verdict: verdict(trials, connections), Connections: append([]Connection{}, connections...)}
	var drains, refusals, afterwards []time.Duration
	for _, t := range trials {
		r.Runs = append(r.Runs, Run{Seconds: *seconds(t.drain), Killed: t.killed, Exit: t.exit})
		r.Requests.Finished += t.requests.Finished
		r.Requests.Cut += t.requests.Cut
		r.Requests.Unread += t.requests.Unread
		if !t.killed {
			drains = append(drains, t.drain)
		}
		if t.refused != nil {
			refusals = append(refusals, *t.refused)
		}
		if t.lastResponse != nil && !t.killed {
			afterwards = append(afterwards, t.drain-*t.lastResponse)
		}
	}
	r.Samples, r.hasListener = len(drains), trials[0].status != 0 || len(connections) > 0
	r.DrainP50Seconds, r.DrainP99Seconds, r.DrainMaxSeconds = percentile(drains, 50), percentile(drains, 99), percentile(drains, 100)
	r.RefusedAfterSeconds, r.AfterLastResponseSeconds = percentile(refusals, 50), percentile(afterwards, 100)
	if r.Verdict == Graceful {
		r.Annotation = fmt.Sprintf(`graceguard.io/drain-p99: "%.0fs"`, r.drainToDeclare())
	}
	r.Notes = r.trafficNotes(trials)
	return r
}

func verdict(trials []trial, connections []Connection) Verdict {
	switch {
	case slices.ContainsFunc(trials, func(t trial) bool { return t.killed }), slices.ContainsFunc(connections, Connection.hangsAfterwards):
		return IgnoresSignal
	case slices.ContainsFunc(trials, trial.drops),
		slices.ContainsFunc(connections, func(c Connection) bool { return c.End == EndCut || c.End == EndNever }):
		return DropsRequests
	default:
		return Graceful
	}
}

// drainToDeclare includes the delay that an open connection causes, since real clients keep theirs open.
// It leaves out a connection that never let the app exit, since no grace period is long enough for that.
func (r *Report) drainToDeclare() float64 {
	drain := *r.DrainP99Seconds
	for _, c := range r.Connections {
		if c.DrainSeconds != nil && !c.Killed {
			drain = max(drain, *c.DrainSeconds)
		}
	}
	return math.Ceil(drain)
}

// percentile is by nearest rank, so it is always a value that was seen.
func percentile(values []time.Duration, percent int) *float64 {
	if len(values) == 0 {
		return nil
	}
	rank := (len(values)*percent + 99) / 100
	return seconds(slices.Sorted(slices.Values(values))[rank-1])
}

// seconds rounds up to the millisecond.
func seconds(duration time.Duration) *float64 {
	return new(float64((max(duration, 0)+time.Millisecond-1)/time.Millisecond) / 1000)
}
