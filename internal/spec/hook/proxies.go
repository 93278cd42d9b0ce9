package hook

import (
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/internal/spec/runtimes"
)

// stockHook is a proxy's own shutdown command. It lets the proxy serve for a while, and then waits for it to drain.
type stockHook struct {
	// command is the program's name and its first arguments.
	command []string
	// times gives how long the proxy surely serves, and how much longer the command may run, which may be never.
	times  func(f *flags) (hold, drain time.Duration)
	remedy string
	// cut is set for a command that ends the drain when its time is up.
	cut Cut
	// Envoy's container waits for the command with an httpGet hook on this path and port.
	waitPath string
	waitPort int32
}

var stockHooks = []stockHook{
	{
		// The drain of ingress-nginx is limited in a ConfigMap that the pod does not mount.
		command: []string{"wait-shutdown"}, remedy: "pass --shutdown-grace-period=%d to the controller",
		times: func(f *flags) (hold, drain time.Duration) {
			f.args = runtimes.CommandLine(f.container)
			f.unreadable = len(f.args) == 0 && !strings.Contains(f.container.Image, "ingress-nginx") ||
				slices.ContainsFunc(f.args, func(arg string) bool { return strings.HasPrefix(arg, hidden) })
			return f.duration(0, "--shutdown-grace-period"), never
		},
	},
	{
		command: []string{"envoy-gateway", "envoy", "shutdown"}, waitPath: "/shutdown/ready", waitPort: 19002,
		remedy: "raise --min-drain-duration to %ds and --drain-timeout above that, in spec.shutdown of the EnvoyProxy",
		cut:    Cut{Cause: "--drain-timeout minus --min-drain-duration", Remedy: "put --drain-timeout %ds above --min-drain-duration, in spec.shutdown of the EnvoyProxy"},
		times: func(f *flags) (hold, drain time.Duration) {
			// The defaults are 10s and 60s, and were 5s and 600s in early releases.
			hold, limit := f.duration(5*time.Second, "--min-drain-duration"), f.duration(time.Minute, "--drain-timeout")
			if hold > limit && !f.has("--drain-timeout") {
				f.mayHoldLonger = true
				return limit, never
			}
			f.mayHoldLonger = !f.has("--min-drain-duration")
			return min(hold, limit), max(limit-hold, 0)
		},
	},
	{
		command: []string{"contour", "envoy", "shutdown"}, waitPath: "/shutdown", waitPort: 8090,
		remedy: "pass --check-delay=%ds to `contour envoy shutdown`",
		times: func(f *flags) (hold, drain time.Duration) {
			f.mayHoldLonger = !f.has("--check-delay") // The default was 60s in early releases.
			return f.duration(0, "--drain-delay") + f.duration(0, "--check-delay"), never
		},
	},
	{
		command: []string{"kong", "quit"}, remedy: "pass --wait=%d to `kong quit`",
		cut: Cut{Cause: "the --timeout of `kong quit`", Remedy: "pass --timeout=%d to it"},
		times: func(f *flags) (hold, drain time.Duration) {
			return f.duration(0, "-w", "--wait"), f.duration(10*time.Second, "-t", "--timeout")
		},
	},
}

func (h *stockHook) matches(argv []string) bool {
	return len(argv) >= len(h.command) && path.Base(argv[0]) == h.command[0] && slices.Equal(argv[1:len(h.command)], h.command[1:])
}

// stock follows a stock hook. It fails for another program, and for flags that the spec does not show.
func (e *evaluator) stock(s state, argv []string) (outcome, bool) {
	for i := range stockHooks {
		if h := &stockHooks[i]; h.matches(argv) {
			f := flags{args: argv, container: e.container}
			hold, drain := h.times(&f)
			if f.unreadable || !allKnown(argv) {
				break
			}
			e.remedy, s.now = h.remedy, s.now.plus(hold)
			if h.cut.Cause != "" {
				e.cut = &Cut{After: drain, Cause: h.cut.Cause, Remedy: h.cut.Remedy}
			}
			if e.byName = true; !f.mayHoldLonger {
				s = s.stopped()
			}
			return mayFail(s.disturbed().within(drain)), true
		}
	}
	return outcome{}, false
}

// timeShutdownManager times Envoy's httpGet hook, which returns when the hook of the shutdown manager beside it ends.
func (t *Timer) timeShutdownManager(get *corev1.HTTPGetAction) Timing {
	at := slices.IndexFunc(stockHooks, func(h stockHook) bool {
		return h.waitPath != "" && h.waitPath == get.Path && h.waitPort == get.Port.IntVal
	})
	if at < 0 || t.pod == nil {
		return Timing{MayStop: true}
	}
	for i := 0; i < len(t.pod.Containers) && t.steps < maxPodSteps; i, t.steps = i+1, t.steps+1 {
		manager := &t.pod.Containers[i]
		if hooks := manager.Lifecycle; hooks == nil || hooks.PreStop == nil || hooks.PreStop.Exec == nil {
			continue
		}
		if timing := t.timeExec(manager); timing.Remedy == stockHooks[at].remedy {
			timing.Caveat = ""
			return timing
		}
	}
	return Timing{MayStop: true}
}

// flags reads durations from a program's arguments.
type flags struct {
	args       []string
	container  *corev1.Container
	unreadable bool
	// mayHoldLonger says that the hold rests on a default which differs between the program's versions.
	mayHoldLonger bool
}

func (f *flags) has(name string) bool {
	return slices.ContainsFunc(f.args, func(arg string) bool { return arg == name || strings.HasPrefix(arg, name+"=") })
}

// duration reads the last `NAME VALUE` or `NAME=VALUE`, in which a bare number is seconds.
func (f *flags) duration(byDefault time.Duration, names ...string) time.Duration {
	for i, arg := range slices.Backward(f.args) {
		name, value, joined := strings.Cut(arg, "=")
		if !slices.Contains(names, name) {
			continue
		}
		if !joined && i+1 < len(f.args) {
			value = f.args[i+1]
		}
		d, ok := runtimes.ParseDuration(value)
		f.unreadable = f.unreadable || !ok
		return d
	}
	return byDefault
}
