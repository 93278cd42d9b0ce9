package check

import (
	"slices"
	"time"

	"graceguard.io/graceguard/internal/gather/installation"
	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/policy"
)

// Report is the outcome of a check. Scripts read its JSON, so fields may be added but never renamed or removed.
type Report struct {
	Workloads []Workload `json:"workloads"`
	// Unmanaged says that some workloads were skipped only because they have not opted in.
	Unmanaged bool `json:"-"`
	// Webhook is empty unless the objects come from a cluster.
	Webhook installation.State `json:"webhook,omitempty"`
	Preview *Preview           `json:"preview,omitempty"`
	// LeftOut names the files and objects that were not judged.
	LeftOut []manifest.LeftOut `json:"leftOut,omitempty"`
	// LeftBehind lists the pods that a restart has taken from their workload and not finished with.
	LeftBehind []LeftBehind `json:"leftBehind,omitempty"`
	// Error says why the run has no result.
	Error string `json:"error,omitempty"`
	// Notes are sentences for people about what could not be read, or what is wrong with the webhook.
	Notes []string `json:"-"`

	baseline  *baselineUse
	explained bool
}

// Place is a line of a file. It is zero for an object from a cluster.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

// Identity names a workload or a pod.
type Identity struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// Workload is the verdict on a workload or a pod, with the numbers after admission, or as written if it is denied.
type Workload struct {
	Identity
	Place
	// Kustomizations are the folders that build it with this result. Another result is another Workload.
	Kustomizations []string       `json:"kustomizations,omitempty"`
	Mode           policy.Mode    `json:"mode"`
	Verdict        policy.Verdict `json:"verdict"`
	// VerdictIfEnforced is set under audit, where the verdict itself is always ok.
	VerdictIfEnforced policy.Verdict `json:"verdictIfEnforced,omitempty"`
	// Traffic and Risk are empty only if the pod template is not in the input.
	Traffic    policy.Traffic `json:"traffic,omitempty"`
	Risk       Risk           `json:"risk,omitempty"`
	RiskReason string         `json:"riskReason,omitempty"`
	// LastRollout is nil if none was observed.
	LastRollout *Seen `json:"lastRollout,omitempty"`
	// Assumed says that it has not opted in, and is judged only because of Options.All.
	Assumed bool `json:"assumed,omitempty"`
	// Unprotected says that it is a running pod that lacks its sleep or its grace period.
	Unprotected bool `json:"unprotected,omitempty"`
	// Owner is the workload of such a pod, as in Deployment/api.
	Owner        string      `json:"owner,omitempty"`
	GraceSeconds *int64      `json:"graceSeconds"`
	Containers   []Container `json:"containers"`
	Findings     []Finding   `json:"findings"`
	// Cost is set if Options.Mode is.
	Cost *Cost `json:"cost,omitempty"`
	// Timeline is filled in by Explain.
	Timeline []string `json:"timeline,omitempty"`

	result policy.Result
	// today has the numbers that Risk is about: those of the worst running pod, or else of the template.
	today    policy.Given
	owner    Identity
	exposure exposure
	pods     int
	webhook  installation.State
	// named says that it is one of Options.Targets, and switchedOff that an annotation of its own disables graceguard.
	named, switchedOff, excluded bool
	// knownUnprotected says that the baseline already has unprotected pods of this workload.
	knownUnprotected bool
}

// Container has a container's numbers. A number that is not known is nil.
type Container struct {
	Name         string      `json:"name"`
	Role         policy.Role `json:"role"`
	HoldSeconds  *float64    `json:"holdSeconds"`
	TotalSeconds *float64    `json:"totalSeconds"`
	DrainSeconds *float64    `json:"drainSeconds"`
	// WaitSeconds is how long the app goes on serving after its signal, by a setting of its own.
	WaitSeconds float64 `json:"waitSeconds,omitempty"`
}

// Finding is a rule's finding at the field that it is about, which may be in another object's file.
type Finding struct {
	Rule      string          `json:"rule,omitempty"`
	Severity  policy.Severity `json:"severity"`
	Message   string          `json:"message"`
	Container string          `json:"container,omitempty"`
	Place
	// InBaseline says that the baseline has this finding, so it does not fail the check.
	InBaseline bool `json:"inBaseline,omitempty"`

	shortfall time.Duration
	// value is the key and the text of a bad value.
	value string
	// isNew is true of an error or a warning that a given baseline lacks.
	isNew bool
}

// Unjudged lists what has opted in, or may have, and was not judged. What the baseline has does not count.
func (r Report) Unjudged() []manifest.LeftOut {
	return slices.DeleteFunc(slices.Clone(r.LeftOut), func(left manifest.LeftOut) bool { return !left.Fails || left.InBaseline })
}

// lacksWebhook says that workloads have opted in to a webhook that is not there to protect them.
func (r Report) lacksWebhook() bool {
	return (r.Webhook == installation.Absent || r.Webhook == installation.Unready) && r.Preview == nil &&
		slices.ContainsFunc(r.Workloads, func(w Workload) bool { return w.Verdict != policy.Skipped && !w.Assumed })
}

// Fails says whether anything is denied or, if the threshold is Warning, warned of, unprotected, left behind or unreadable.
// What the baseline has does not count.
func (r Report) Fails(threshold policy.Severity) bool {
	newlyBroken := func(left manifest.LeftOut) bool { return left.Reason == manifest.Broken && !left.InBaseline }
	if threshold == policy.Warning && (slices.ContainsFunc(r.LeftOut, newlyBroken) || r.lacksWebhook() || len(r.LeftBehind) > 0) {
		return true
	}
	return slices.ContainsFunc(r.Workloads, func(w Workload) bool {
		return threshold == policy.Warning && w.Unprotected && !w.knownUnprotected ||
			slices.ContainsFunc(w.Findings, func(f Finding) bool {
				return !f.InBaseline && (f.Severity == policy.Error || f.Severity == threshold)
			})
	})
}

func (w *Workload) count(severity policy.Severity) (count int) {
	for _, finding := range w.Findings {
		if finding.Severity == severity {
			count++
		}
	}
	return count
}
