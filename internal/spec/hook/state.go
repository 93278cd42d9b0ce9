package hook

import (
	"maps"
	"time"

	"graceguard.io/graceguard/internal/spec/podenv"
)

// never is later than any real time, and small enough to add to itself.
const never = 2 * maxSeconds * time.Second

// span bounds a time since the hook began.
type span struct {
	least, most time.Duration
	// longest is like most, but leaves out the steps that may take any time. It is what the hook's own limits add up to.
	longest time.Duration
}

func (s span) exact() bool { return s.least == s.most }

func (s span) plus(d time.Duration) span {
	return span{min(s.least+d, never/2), min(s.most+d, never), min(s.longest+d, never/2)}
}

func (s span) either(other span) span {
	return span{min(s.least, other.least), max(s.most, other.most), max(s.longest, other.longest)}
}

func (s span) later(other span) span {
	return span{max(s.least, other.least), max(s.most, other.most), max(s.longest, other.longest)}
}

// state is what holds on every path to one point of a script. The zero state is a point that no path reaches.
type state struct {
	reached bool
	now     span
	// The app surely serves until servesUntil, and has surely been told to stop by stoppedBy.
	servesUntil, stoppedBy time.Duration
	// jobs is when the last background job ends.
	jobs span
	// outputOpen is how long background jobs may keep the hook's output open. Some container runtimes wait for that.
	outputOpen time.Duration
	// names has variables, options ("-e") and functions ("name()"). States share it, so it is copied to be changed.
	names map[string]string
}

// These special values stand in state.names for an unknown text, a variable that may be unset, and an option that is on.
const (
	hidden     = podenv.Hidden
	maybeUnset = hidden + "unset"
	on         = "on"
)

func begin() state { return state{reached: true, servesUntil: never, stoppedBy: never} }

func (s state) with(name, value string) state {
	names := make(map[string]string, len(s.names)+1)
	maps.Copy(names, s.names)
	names[name] = value
	s.names = names
	return s
}

// unbounded follows something that may take any time.
func (s state) unbounded() state {
	s.now.most = never
	return s
}

// within follows something that may take up to limit, which may be never.
func (s state) within(limit time.Duration) state {
	if limit == never {
		return s.unbounded()
	}
	s.now = s.now.either(s.now.plus(limit))
	return s
}

// disturbed follows something that may stop the app.
func (s state) disturbed() state {
	s.servesUntil = min(s.servesUntil, s.now.least)
	return s
}

// stopped follows something that surely stops the app.
func (s state) stopped() state {
	s.stoppedBy = min(s.stoppedBy, s.now.most)
	return s.disturbed()
}

// beside takes on what a process that runs at the same time does to the app.
func (s state) beside(other state) state {
	s.servesUntil, s.stoppedBy = min(s.servesUntil, other.servesUntil), min(s.stoppedBy, other.stoppedBy)
	s.outputOpen = max(s.outputOpen, other.outputOpen)
	return s
}

// or is the state where two sets of paths meet.
func (s state) or(other state) state {
	if !s.reached {
		return other
	}
	if !other.reached {
		return s
	}
	return state{
		reached: true, now: s.now.either(other.now), jobs: s.jobs.either(other.jobs),
		servesUntil: min(s.servesUntil, other.servesUntil), stoppedBy: max(s.stoppedBy, other.stoppedBy),
		outputOpen: max(s.outputOpen, other.outputOpen), names: agreed(s.names, other.names),
	}
}

// agreed joins the variables of two paths. A variable on which they differ becomes unknown.
func agreed(a, b map[string]string) map[string]string {
	if maps.Equal(a, b) {
		return a
	}
	names := make(map[string]string, len(a))
	for name := range b {
		names[name] = maybeUnset
	}
	for name, value := range a {
		switch other, ok := b[name]; {
		case !ok || value == maybeUnset || other == maybeUnset:
			value = maybeUnset
		case value != other:
			value = hidden
		}
		names[name] = value
	}
	return names
}

// outcome splits the paths out of a command by its exit status.
type outcome struct{ ok, failed state }

func succeeds(s state) outcome { return outcome{ok: s} }
func fails(s state) outcome    { return outcome{failed: s} }
func mayFail(s state) outcome  { return outcome{s, s} }

func decided(s state, ok bool) outcome {
	if ok {
		return succeeds(s)
	}
	return fails(s)
}

func (o outcome) merged() state { return o.ok.or(o.failed) }

func (o outcome) or(other outcome) outcome {
	return outcome{o.ok.or(other.ok), o.failed.or(other.failed)}
}

func (o outcome) each(change func(state) state) outcome {
	if o.ok.reached {
		o.ok = change(o.ok)
	}
	if o.failed.reached {
		o.failed = change(o.failed)
	}
	return o
}
