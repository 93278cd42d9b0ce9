package policy

import (
	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/internal/spec/annotation"
)

// evaluation is the one reading of a pod. It is complete before the first rule sees it, and no rule changes it.
type evaluation struct {
	in    *Input
	rules []*rule
	// managed says that the pod has opted in. Its mode may still be disabled. previewed says that it is judged either way.
	managed, previewed bool
	settings           settings
	containers         []container
	apps               []*container
	traffic            Traffic
	// holdCanDeny says that the pod would need its hold without any Service or class policy.
	holdCanDeny bool
	// dereg is the effective delay, declared or learned.
	dereg Value
	// givenGrace is in the spec now. writtenGrace was there before graceguard set it in an earlier pass.
	givenGrace, writtenGrace int64
	// graceLowered says that a later webhook lowered the grace period after graceguard's first pass.
	graceLowered bool
	plan         plan
	// admission is the webhook's reading. It is another one only if check has read a script from a ConfigMap.
	admission *evaluation
	denials   map[breachKey]bool
	// podsDenied is true of a template that is let through under strict, although its pods will not be.
	podsDenied bool
}

// Evaluate plans a pod's hooks and grace period, and judges it under its mode.
func Evaluate(in Input) Result { return read(&in, false).result() }

// Preview is like Evaluate for a pod that has opted in, whether or not this one has. A pod that is
// disabled or out of scope is still skipped, but has its plan and its findings.
func Preview(in Input) Result { return read(&in, true).result() }

func read(in *Input, previewed bool) *evaluation {
	if in.Pod == nil {
		empty := *in
		empty.Pod, in = &corev1.PodTemplateSpec{}, &empty
	}
	e := &evaluation{in: in, rules: rules, previewed: previewed, containers: containersOf(in), givenGrace: graceOf(&in.Pod.Spec)}
	e.writtenGrace, e.admission = e.givenGrace, e
	e.settings.sources = appendSources(e.settings.room[:0], in)
	if e.managed = !isOutOfScope(in) && e.hasOptedIn(); e.managed || previewed {
		e.settings.read(in)
	}
	if !e.isPlanned() {
		return e
	}
	e.assignRoles()
	e.apps = e.withRole(App)
	e.readTraffic()
	earlier, _ := annotation.ReadRecord(in.Pod.Annotations)
	e.recallWritten(earlier)
	e.dereg = e.effectiveDereg()
	for i := range e.containers {
		e.settle(&e.containers[i])
		e.readDrain(&e.containers[i])
	}
	e.noticeLoweredGrace(earlier)
	e.makePlan()
	if len(in.ConfigMaps) > 0 {
		withoutScripts := *in
		withoutScripts.ConfigMaps = nil
		e.admission = read(&withoutScripts, previewed)
	}
	return e
}

// graceOf applies the defaults that the API server gives a pod.
func graceOf(spec *corev1.PodSpec) int64 {
	switch grace := spec.TerminationGracePeriodSeconds; {
	case grace == nil:
		return corev1.DefaultTerminationGracePeriodSeconds
	case *grace < 0:
		return 1
	default:
		return *grace
	}
}

// graceIsSet says whether the author chose the grace period. A grace of 30 counts as not chosen,
// because the API server fills that default in before admission.
func (e *evaluation) graceIsSet() bool {
	return e.writtenGrace != corev1.DefaultTerminationGracePeriodSeconds
}

func (e *evaluation) isJudged() bool {
	return (e.managed || e.previewed && !isOutOfScope(e.in)) && e.settings.mode != annotation.Disabled
}

func (e *evaluation) isPlanned() bool { return e.isJudged() || e.previewed }

// mayChange says whether the mode and the origin let graceguard change the pod.
func (e *evaluation) mayChange() bool {
	return e.isJudged() && e.settings.mode != annotation.Audit && !e.in.Origin.isFinal()
}

// appliesPlan says whether the pod will run with the planned values.
func (e *evaluation) appliesPlan() bool {
	return e.mayChange() && len(e.denials) == 0 && !e.podsDenied
}

// admittedGrace is the pod's grace period after admission, in seconds.
func (e *evaluation) admittedGrace() int64 {
	if e.appliesPlan() {
		return e.admission.plan.grace
	}
	return e.givenGrace
}

// timeline is a container's termination after admission.
func (e *evaluation) timeline(c *container) Container {
	out := Container{
		Name: c.spec.Name, Role: c.role, Drain: c.drain, Wait: c.sureWait, KeepsWindow: c.role == App && c.keepsWindow(),
		Hold:  Value{Duration: c.given.Hold, Known: c.given.HoldKnown, Source: c.hookSource()},
		Total: Value{Duration: c.given.Total, Known: c.given.TotalKnown, Source: c.hookSource()},
	}
	sleep := e.admission.containers[c.position].sleep
	if !e.appliesPlan() || sleep == 0 && !c.isInvalid {
		return out
	}
	if out.RemoveSleep = sleep == 0; sleep > 0 || c.nativeSleep() > 0 {
		out.Hold = Value{Duration: seconds(sleep), Known: true, Source: "injected"}
		out.Total = out.Hold
	}
	if sleep != c.nativeSleep() {
		out.SetSleepSeconds = sleep
	}
	return out
}

func (e *evaluation) withRole(role Role) (found []*container) {
	for i := range e.containers {
		if c := &e.containers[i]; c.role == role {
			found = append(found, c)
		}
	}
	return found
}

func (e *evaluation) result() Result {
	if e.isJudged() {
		e.decide()
	}
	result := Result{
		Verdict: Skipped, GraceSeconds: e.admittedGrace(), SetGrace: e.admittedGrace() != e.givenGrace,
		Containers: make([]Container, len(e.containers)), ignored: e.settings.ignore.value,
	}
	result.Findings, result.Silenced = e.applyRules()
	changed := result.SetGrace
	for i := range e.containers {
		result.Containers[i] = e.timeline(&e.containers[i])
		result.MeasuresDrain = result.MeasuresDrain || e.containers[i].declaredDrain.auto
		changed = changed || result.Containers[i].SetSleepSeconds > 0 || result.Containers[i].RemoveSleep
	}
	if e.managed || e.isJudged() {
		result.Mode = Mode(e.settings.mode)
	}
	if e.isPlanned() {
		result.Dereg, result.Margin, result.Buffer = e.dereg, e.settings.margin.Value, e.settings.buffer.Value
		result.Plan, result.Traffic, result.Given = e.exportPlan(), e.traffic, e.given()
		result.MeasuresDelay, result.Witness = e.settings.dereg.auto, e.settings.witness == annotation.Always
	}
	if !e.isJudged() {
		return result
	}
	result.Unprotected = e.managed && e.isUnprotected()
	switch {
	case len(e.denials) > 0:
		result.Verdict = Denied
	case changed:
		result.Verdict, result.Record = Injected, e.admission.record()
	default:
		result.Verdict = OK
	}
	return result
}

// given sums up the apps: the shortest hold and the longest hook.
func (e *evaluation) given() Given {
	given := Given{GraceSeconds: e.givenGrace, Hold: Value{Known: true}, Total: Value{Known: true}}
	for i, c := range e.apps {
		if hold := c.given.Hold + c.sureWait; i == 0 || hold < given.Hold.Duration {
			given.Hold = Value{Duration: hold, Known: c.given.HoldKnown, Source: c.hookSource()}
		}
		given.Total = Value{Duration: max(given.Total.Duration, c.given.Total), Known: given.Total.Known && c.given.TotalKnown}
	}
	return given
}

// isUnprotected leaves learned numbers out, or every running pod would turn unprotected when a measured drain moves.
func (e *evaluation) isUnprotected() bool {
	hold := min(e.hold(), e.settings.dereg.Duration+e.settings.margin.Duration)
	for i := range e.containers {
		c := &e.containers[i]
		if !c.hasHook && c.sleep > 0 && c.nativeSleep() == 0 && c.role != Helper {
			return true
		}
		shortHold := c.isSettable() && c.given.Hold+c.sureWait < hold
		shortGrace := e.givenGrace < e.graceFor(c.given.Least+c.declaredDrain.Duration) && !e.gainsNothing()
		if c.role == App && (shortHold || shortGrace && (c.given.Least > 0 || e.hasDeclaredNumber())) {
			return true
		}
	}
	return false
}
