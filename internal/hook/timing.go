// Package hook works out how long a preStop hook holds and runs, without running it.
package hook

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Timing is what can be proven of a hook.
type Timing struct {
	// Hold is how long the hook surely keeps the app serving. It is 0 unless HoldKnown.
	Hold      time.Duration
	HoldKnown bool
	// HoldExact says that the hook provably holds no longer than Hold.
	HoldExact bool
	// Total is how long the hook runs if TotalKnown, and otherwise the part that is known.
	Total      time.Duration
	TotalKnown bool
	// PlainSleep says that the hook does nothing but sleep, so a native sleep can take its place.
	PlainSleep bool
	// Defect says why the hook provably cannot work as written, and the fix. It never quotes an env value.
	Defect string
}

// Time reads a container's preStop hook. A container without one holds for exactly 0.
func Time(container *corev1.Container) Timing {
	if container.Lifecycle == nil || container.Lifecycle.PreStop == nil {
		return exactly(0)
	}
	if sleep := container.Lifecycle.PreStop.Sleep; sleep != nil {
		timing := exactly(time.Duration(min(max(sleep.Seconds, 0), maxSeconds)) * time.Second)
		timing.PlainSleep = true
		return timing
	}
	return Timing{}
}

// maxSeconds, about 30 years, keeps sums of durations from overflowing.
const maxSeconds = 1_000_000_000

func exactly(d time.Duration) Timing {
	return Timing{Hold: d, HoldKnown: true, HoldExact: true, Total: d, TotalKnown: true}
}
