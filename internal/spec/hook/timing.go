// Package hook works out how long a preStop hook holds and runs, without running it.
//
// It follows every path through a script at once and keeps bounds on the time: where paths meet, the bounds widen.
// Whatever it does not know may take any time and may stop the app.
package hook

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/internal/spec/shell"
)

// Timing is what can be proven of a hook.
type Timing struct {
	// Hold is how long the hook surely keeps the app serving. It is 0 unless HoldKnown.
	Hold      time.Duration
	HoldKnown bool
	// HoldExact says that the hook cannot be counted on to hold any longer than Hold.
	HoldExact bool
	// Total is how long the hook runs if TotalKnown. Otherwise it leaves out the steps that cannot be timed.
	Total      time.Duration
	TotalKnown bool
	// Bounded says that Total is a limit, as with `timeout 600`, and that the hook may well end sooner.
	Bounded bool
	// Least is the part of Total that the hook surely takes.
	Least time.Duration
	// ByName says that the numbers rest on knowing a program by its name, such as `pg_ctl stop`. A name can mislead.
	ByName bool
	// MayStop says that the hook may stop the app itself, so that the app's own wait after a signal can't be counted on.
	MayStop bool
	// Cut is set if the app drains while the hook runs, and is cut off when it ends.
	Cut *Cut
	// PlainSleep says that the hook does nothing but sleep, so a native sleep can take its place.
	PlainSleep bool
	// Defect says why the hook provably cannot work as written, and the fix. It never quotes an env value.
	Defect string
	// Caveat is like Defect, for a fault that only some images have.
	Caveat string
	// Remedy tells how a proxy's stock hook is made to hold longer. It is a format with one %d, for the seconds.
	Remedy string
}

// Cut is a hook's limit on the drain that it starts.
type Cut struct {
	After time.Duration
	// Cause says where the limit comes from. Remedy tells how to raise it, and is a format with one %d, for the seconds.
	Cause, Remedy string
	// Doubtful says that only some images are cut off.
	Doubtful bool
}

// Time reads a container's preStop hook. A container without one holds for exactly 0.
func Time(container *corev1.Container) Timing { return new(Timer).Time(container) }

// Timer times the hooks of one pod. They share a budget of steps, so that even a thousand costly hooks take little time.
type Timer struct {
	pod        *corev1.PodSpec
	configMaps map[string]map[string]string
	steps      int
}

// NewTimer makes a timer that also sees a hook's sibling containers, and the scripts that the pod mounts from configMaps.
func NewTimer(pod *corev1.PodSpec, configMaps map[string]map[string]string) *Timer {
	return &Timer{pod: pod, configMaps: configMaps}
}

// Time is like the function Time.
func (t *Timer) Time(container *corev1.Container) Timing {
	if container.Lifecycle == nil || container.Lifecycle.PreStop == nil {
		return exactly(0)
	}
	switch handler := container.Lifecycle.PreStop; {
	case hasTwoActions(handler):
		return defective("it has more than one action, which the API server refuses; keep one of sleep, exec and httpGet")
	case handler.Sleep != nil:
		return plainSleep(time.Duration(min(max(handler.Sleep.Seconds, 0), maxSeconds)) * time.Second)
	case handler.Exec != nil:
		return t.timeExec(container)
	case handler.HTTPGet != nil:
		return t.timeShutdownManager(handler.HTTPGet)
	case handler.TCPSocket != nil:
		return defective("the kubelet cannot run a tcpSocket hook; use a sleep, exec or httpGet action")
	}
	return Timing{MayStop: true}
}

func hasTwoActions(handler *corev1.LifecycleHandler) bool {
	present := []bool{handler.Sleep != nil, handler.Exec != nil, handler.HTTPGet != nil, handler.TCPSocket != nil}
	return slices.Contains(present[slices.Index(present, true)+1:], true)
}

func (t *Timer) timeExec(container *corev1.Container) Timing {
	argv := container.Lifecycle.PreStop.Exec.Command
	if d, ok := everydaySleep(argv); ok {
		return plainSleep(d)
	}
	fuel := min(maxSteps, maxPodSteps-t.steps)
	e := evaluator{timer: t, container: container, fuel: fuel}
	end := e.program(begin(), argv).merged()
	t.steps += fuel - max(e.fuel, 0)
	return e.timing(end)
}

// timing turns the state at the hook's end into its numbers.
func (e *evaluator) timing(end state) Timing {
	total := span{least: end.now.least, most: max(end.now.most, end.outputOpen)}
	hold := span{least: min(total.least, end.servesUntil), most: min(total.most, end.stoppedBy)}
	timing := Timing{
		Hold: hold.least, HoldKnown: hold.least > 0 || hold.exact(), HoldExact: hold.exact(),
		Total: total.least, TotalKnown: total.exact(), Least: total.least,
		ByName: e.byName, MayStop: end.servesUntil < never, Cut: e.cut, Caveat: e.caveat, Remedy: e.remedy,
	}
	if cut := e.secondSignal; cut.Cause != "" && end.stoppedBy < never && total.most < never {
		cut.After, timing.Cut = total.most-hold.least, &cut
	}
	// `curl ... && sleep 60` surely runs for no time, but the grace period has to allow for the sleep.
	if !total.exact() && end.now.longest > total.least {
		timing.Total, timing.TotalKnown, timing.Bounded = end.now.longest, end.now.longest == total.most, true
	}
	// A hook that holds in spite of a faulty command is judged by its numbers.
	if hold.least == 0 {
		timing.Defect = e.defect
	}
	if timing.Defect == "" && total.most == 0 {
		timing.Defect = e.likelyDefect
	}
	timing.PlainSleep = e.slept && !e.hasEffect && hold.exact() && total.exact() && timing.Defect == ""
	return timing
}

// everydaySleep reads the commonest script, `sleep N`, without the parser.
func everydaySleep(argv []string) (time.Duration, bool) {
	if len(argv) != 3 || argv[1] != "-c" || !shell.Is(argv[0]) || strings.Contains(argv[0], " ") {
		return 0, false
	}
	operand, ok := strings.CutPrefix(strings.TrimSuffix(argv[2], "\n"), "sleep ")
	if !ok {
		return 0, false
	}
	return parseInterval(operand)
}

// maxSeconds, about 30 years, keeps sums of durations from overflowing.
const maxSeconds = 1_000_000_000

func exactly(d time.Duration) Timing {
	return Timing{Hold: d, HoldKnown: true, HoldExact: true, Total: d, TotalKnown: true, Least: d}
}

func defective(defect string) Timing {
	timing := exactly(0)
	timing.Defect = defect
	return timing
}

func plainSleep(d time.Duration) Timing {
	timing := exactly(d)
	timing.PlainSleep = true
	return timing
}
