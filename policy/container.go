package policy

import (
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/hook"
	"graceguard.io/graceguard/internal/spec/runtimes"
)

// container is a regular container or a native sidecar under evaluation.
type container struct {
	spec *corev1.Container
	// list and index place it in the pod spec.
	list  string
	index int
	// position is its place in the evaluation's containers.
	position int
	role     Role
	// companion is the row that knows its name or image, or nil.
	companion *companion
	// isFront says that it takes the pod's requests, which makes it an app whatever its name.
	isFront bool
	// roleMayChange says that a Service or a class policy decides whether it is an app. Nothing of it can deny then.
	roleMayChange bool

	// given is the hook that the spec has now.
	given hook.Timing
	// written is the hook as its author wrote it, before graceguard set it in an earlier pass.
	written hook.Timing
	hasHook bool
	// isInvalid says that the API server would refuse the hook as it came in, so the patch has to replace or remove it.
	isInvalid bool
	// spanFrom is the source of the hook-duration that settled the hook.
	spanFrom *source
	// shutdown holds the app's own shutdown settings. It is read only for a pod that is planned.
	shutdown runtimes.Shutdown

	declaredDrain number
	drain         Value
	// wait is how long a setting of the app's own has it serve on after its signal. The grace period allows for it.
	// sureWait is 0 if that setting may have no effect, and only it counts towards the hold.
	wait, sureWait time.Duration
	// sleep is the native sleep that graceguard gives it, in seconds, or 0 to leave the hook as written.
	sleep int64
}

func containersOf(in *Input) []container {
	spec := &in.Pod.Spec
	containers := make([]container, 0, len(spec.Containers))
	timer := hook.NewTimer(spec, in.ConfigMaps)
	add := func(c *corev1.Container, list string, index int, role Role) {
		timing := timer.Time(c)
		hasHook := c.Lifecycle != nil && c.Lifecycle.PreStop != nil
		containers = append(containers, container{spec: c, position: len(containers), list: list, index: index, role: role, given: timing, written: timing, hasHook: hasHook})
	}
	for i := range spec.Containers {
		add(&spec.Containers[i], "containers", i, App)
	}
	for i := range spec.InitContainers {
		if c := &spec.InitContainers[i]; c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			add(c, "initContainers", i, NativeSidecar)
		}
	}
	return containers
}

// settle fills in what could not be read from a hook with what hook-duration says.
func (e *evaluation) settle(c *container) {
	c.shutdown = runtimes.Read(c.spec)
	span, found := pick(e.settings.hookSpans.value, c)
	timing := &c.written
	if !found || timing.HoldExact && timing.TotalKnown && !timing.ByName && !timing.Bounded {
		return
	}
	// One duration says how long the hook runs. It does not outweigh a sign that the app stops sooner.
	if span.HoldStated || !timing.HoldExact {
		timing.Hold, timing.ByName = max(timing.Hold, span.Hold), false
	}
	timing.Total = max(timing.Least, span.Total, timing.Hold)
	timing.Least, timing.HoldKnown, timing.HoldExact, timing.TotalKnown, timing.Bounded = timing.Total, true, true, true, false
	c.given, c.spanFrom = *timing, e.settings.hookSpans.from
}

func isOpaque(timing hook.Timing) bool { return !timing.HoldKnown || !timing.TotalKnown }

// isSettable says whether a native sleep may take the place of the hook.
func (c *container) isSettable() bool { return !c.hasHook || c.written.PlainSleep }

// serves is how long the app surely keeps serving: for its hook's hold, and then for its own wait.
func (c *container) serves() time.Duration { return c.written.Hold + c.sureWait }

// andWait continues a sentence about the hook, if the app waits by itself too.
func (c *container) andWait() string {
	if c.sureWait == 0 {
		return ""
	}
	return " and " + c.shutdown.Wait.Setting + " adds " + secs(c.wait)
}

// holdsLessThan says that the container provably serves for less than need.
func (c *container) holdsLessThan(need time.Duration) bool {
	return c.written.HoldExact && c.serves() < need
}

// nativeSleep is the spec's sleep action in seconds, or 0.
func (c *container) nativeSleep() int64 {
	if lifecycle := c.spec.Lifecycle; lifecycle != nil && lifecycle.PreStop != nil && lifecycle.PreStop.Sleep != nil {
		return lifecycle.PreStop.Sleep.Seconds
	}
	return 0
}

func (c *container) field(path ...string) Field {
	return Field{Path: append([]string{"spec", c.list, strconv.Itoa(c.index)}, path...)}
}

func (c *container) hookField() Field { return c.field("lifecycle", "preStop") }

func (c *container) hookSource() string {
	switch {
	case c.spanFrom != nil:
		return annotation.Short(annotation.HookDuration) + " on " + c.spanFrom.label
	case c.hasHook:
		return "the hook"
	default:
		return "no hook"
	}
}

// named finds a container or native sidecar, or gives nil.
func (e *evaluation) named(name string) *container {
	for i := range e.containers {
		if e.containers[i].spec.Name == name {
			return &e.containers[i]
		}
	}
	return nil
}
