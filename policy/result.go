package policy

import (
	"slices"
	"time"

	"graceguard.io/graceguard/internal/spec/annotation"
)

// Result is the verdict on one pod or template. Its numbers are those after admission, or as written if denied.
type Result struct {
	Verdict Verdict
	// Mode is empty for a pod that is not managed.
	Mode         Mode
	GraceSeconds int64
	// SetGrace says that GraceSeconds has to be written into the spec.
	SetGrace bool
	// Containers lists the regular containers in the order of the spec, then the native sidecars.
	Containers            []Container
	Dereg, Margin, Buffer Value
	// Silenced holds the findings that the ignore key took out of Findings.
	Findings, Silenced []Finding
	// Unprotected says that the spec as given lacks a hook that graceguard would inject,
	// or has a sleep or a grace period that is too short for the declared values.
	Unprotected bool
	// Record is the value of the graceguard.io/applied annotation for an injected pod.
	Record string
	// Plan, Traffic and Given are zero for a pod that Evaluate skips.
	Plan    Plan
	Traffic Traffic
	Given   Given
	// MeasuresDelay and MeasuresDrain say that dereg-delay and a container's drain-p99 are auto.
	MeasuresDelay, MeasuresDrain bool
	// Witness says that the witness key is always.
	Witness bool

	ignored []string
}

// Given sums up the spec as it was given, before admission changes it.
type Given struct {
	// Hold is the shortest among the apps, with an app's own wait after the signal. Total is the longest hook.
	Hold, Total  Value
	GraceSeconds int64
}

// Plan is what a pod should have, whatever its mode and its verdict.
type Plan struct {
	// Hold is how long each app has to keep serving. It is 0 for a pod that needs no hold.
	Hold time.Duration
	// GraceSeconds goes with SleepSeconds. GraceForHold goes with Hold, so it is more if an author has yet to lengthen a hook.
	GraceSeconds, GraceForHold int64
	// SleepSeconds has, for each of Result.Containers, the native sleep to write as its preStop hook, or 0 to leave it.
	SleepSeconds []int64
}

// Ignores says whether the pod has silenced a rule's warnings.
func (r Result) Ignores(rule string) bool { return slices.Contains(r.ignored, rule) }

// Mode says how far graceguard goes with a pod that it manages.
type Mode string

// The modes.
const (
	Disabled Mode = annotation.Disabled
	Audit    Mode = annotation.Audit
	Repair   Mode = annotation.Repair
	Enforce  Mode = annotation.Enforce
	Strict   Mode = annotation.Strict
)

// Verdict is what admission does with a pod.
type Verdict string

// The verdicts.
const (
	Skipped  Verdict = "skipped"
	OK       Verdict = "ok"
	Injected Verdict = "injected"
	Denied   Verdict = "denied"
)

// Container is the timeline of one container's termination.
type Container struct {
	Name string
	Role Role
	// Hold is how long the hook surely keeps the app serving, and Total how long it runs.
	Hold, Total, Drain Value
	// SetSleepSeconds, if above 0, is the native sleep to write as the container's whole preStop hook.
	SetSleepSeconds int64
	// RemoveSleep says that the API server would refuse the hook as another webhook left it. Its sleep action has
	// to be removed, or the whole hook if it has no other action.
	RemoveSleep bool
	// Wait is how long the app goes on serving after its signal, by a setting of its own that surely has effect. The drain follows it.
	Wait time.Duration
	// KeepsWindow is true of an app whose drain nobody has declared. A longer hook must come with a longer grace period,
	// so that the time from SIGTERM to SIGKILL stays.
	KeepsWindow bool
}

// Role is a container's part in a termination.
type Role string

// The roles. A Helper is a config reloader or an exporter beside an app. An Exempt container is named in skip-containers.
const (
	App           Role = "app"
	Sidecar       Role = "sidecar"
	NativeSidecar Role = "native-sidecar"
	Helper        Role = "helper"
	Exempt        Role = "exempt"
)

// Value is a duration and where it came from. If it is not Known, Duration is a lower bound.
type Value struct {
	Duration time.Duration
	Known    bool
	Source   string
}

// Finding is one thing that a rule has to say.
type Finding struct {
	Rule     string
	Severity Severity
	// Message is one line with the numbers, their sources and the fix.
	Message string
	// Container is empty for a finding about the whole pod.
	Container string
	Field     Field
	// Shortfall is how much too short a hold or a grace period is, or 0 for a finding of another sort.
	Shortfall time.Duration
	// Hazard is zero if the finding puts no work at risk.
	Hazard Hazard
}

// Hazard is what a fault does to a pod that runs as it is written.
type Hazard struct {
	// What says it in a few words.
	What string
	// Sure says that work is lost at every shutdown.
	Sure bool
}

// Severity says what a finding does to admission.
type Severity string

// The severities. Only Error denies.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Info    Severity = "info"
)

// Field locates a value. Its last steps may be absent from the object.
type Field struct {
	// Kind and Name are those of the pod's namespace or of an object in it.
	// If they are empty, Path starts at the pod or template.
	Kind, Name string
	// Path holds keys and list indexes, such as spec, containers, 0, lifecycle.
	Path []string
}

func (f Field) object() string { return f.Kind + " " + f.Name }

// key is the name of the field or annotation itself.
func (f Field) key() string {
	if len(f.Path) == 0 {
		return ""
	}
	return f.Path[len(f.Path)-1]
}

func podAnnotation(key string) Field { return Field{Path: []string{"metadata", "annotations", key}} }
