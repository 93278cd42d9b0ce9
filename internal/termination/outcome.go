// Package termination works out how a pod ended, from what the API shows of it.
// A [Trace] judges the versions of one pod and does no I/O. A [Follower] fills traces from a watch.
package termination

import (
	"time"

	"graceguard.io/graceguard/policy"
)

// Resolution is the most by which a measured drain can be too long, because Kubernetes records its start and its end in whole seconds.
const Resolution = 2 * time.Second

// Outcome is how a pod or a container ended. The values are stored in DrainProfiles and used as metric labels.
type Outcome string

// The outcomes.
const (
	Drained    Outcome = "drained"
	Killed     Outcome = "killed"
	HookFailed Outcome = "hook-failed"
	Invalid    Outcome = "invalid"
)

// Reason says why an outcome is HookFailed or Invalid. The values are stored in DrainProfiles.
type Reason string

// The reasons.
const (
	HookError    Reason = "hook-error"
	HoldCutShort Reason = "hold-cut-short"

	StartNotSeen    Reason = "start-not-seen"
	EndNotSeen      Reason = "end-not-seen"
	ForcedDelete    Reason = "forced-delete"
	ShortenedDelete Reason = "shortened-delete"
	NodeLost        Reason = "node-lost"
	EndedByKubelet  Reason = "ended-by-kubelet"
	OutOfMemory     Reason = "out-of-memory"
	KilledEarly     Reason = "killed-early"
	NotRunning      Reason = "not-running"
	PastDeadline    Reason = "past-deadline"
	StopRepeated    Reason = "stop-repeated"
	HookUnknown     Reason = "hook-unknown"
)

// Action is the kind of a container's preStop hook, or empty if it has none that can run.
type Action string

// The actions.
const (
	Sleep   Action = "sleep"
	Exec    Action = "exec"
	HTTPGet Action = "httpGet"
)

// Pod is one pod's termination.
type Pod struct {
	Name string
	// Outcome is the worst among the containers: HookFailed, Killed, Invalid, Drained.
	// Only an app container can make it Invalid.
	Outcome Outcome
	Reason  Reason
	// Start is when the pod was deleted, on the API server's clock, cut to the second. It is zero if not seen.
	Start time.Time
	Grace time.Duration
	// Containers lists the regular containers, then the native sidecars, in the order of the spec.
	Containers []Container
}

// Container is one container's termination. If its Outcome is Invalid, then Hold, Drain and Idle are 0.
type Container struct {
	Name    string
	Role    policy.Role
	Action  Action
	Outcome Outcome
	Reason  Reason
	// Killed says that SIGKILL came at the deadline, which can follow a failed hook too.
	Killed bool
	// Start is when the kubelet began to stop the container, or else the pod's Start.
	// Finished is when it exited, or zero. Both are cut to the second.
	Start, Finished time.Time
	ExitCode        int32
	// Hold runs from Start to the stop signal. It is inferred, since Kubernetes does not record when it sends the signal.
	Hold time.Duration
	// Drain runs from the signal to an exit that was not a kill. It is rounded up, by less than Resolution.
	Drain time.Duration
	// Idle runs from the signal to SIGKILL. A slow app and one that ignores the signal look the same.
	Idle time.Duration
	// HookKnown is false if it is unknown when the app was told to stop. Drain and Idle then include some of the hook.
	HookKnown bool
}

// HookFailureCause is a sentence on why a HookFailed container's kind of hook usually fails.
func (c Container) HookFailureCause() string {
	switch c.Action {
	case Sleep:
		return "A native sleep does not fail, so either the app exited by itself during it, or the grace period is shorter than it."
	case Exec:
		return "An exec hook fails in an image that lacks its program, such as sleep or a shell."
	case HTTPGet:
		return "An httpGet hook fails if nothing answers on its port."
	}
	return "The kubelet runs only sleep, exec and httpGet hooks."
}

// Drains returns each app container's drain, or nil unless all of them gave a valid sample.
// A container that had finished its work before the pod was deleted is left out.
func (p Pod) Drains() map[string]time.Duration {
	var drains map[string]time.Duration
	for _, container := range p.Containers {
		if container.Role != policy.App || container.Reason == NotRunning {
			continue
		}
		if container.Outcome != Drained || !container.HookKnown {
			return nil
		}
		if drains == nil {
			drains = map[string]time.Duration{}
		}
		drains[container.Name] = container.Drain
	}
	return drains
}

func worst(containers []Container) (Outcome, Reason) {
	for _, outcome := range []Outcome{HookFailed, Killed, Invalid, Drained} {
		for _, container := range containers {
			counts := container.Role == policy.App && container.Reason != NotRunning
			if container.Outcome == outcome && (counts || outcome == HookFailed || outcome == Killed) {
				return outcome, container.Reason
			}
		}
	}
	return Invalid, NotRunning
}
