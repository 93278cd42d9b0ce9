package webhook

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/policy"
)

const (
	// The API server cuts every warning short once they add up to 4,096 characters.
	warningBudget = 3000
	denialBudget  = 16 << 10
)

// answer is an AdmissionResponse.
type answer struct {
	UID       string   `json:"uid"`
	Allowed   bool     `json:"allowed"`
	Status    *status  `json:"status,omitzero"`
	Patch     []byte   `json:"patch,omitzero"`
	PatchType string   `json:"patchType,omitzero"`
	Warnings  []string `json:"warnings,omitzero"`

	// logged holds the keys and values of the verdict's log line, if it has one.
	logged []any
}

type status struct {
	Code    int                 `json:"code"`
	Reason  metav1.StatusReason `json:"reason"`
	Message string              `json:"message"`
}

var allowed = answer{Allowed: true}

// answerFor allows or denies as the result says, with its warnings. name is that of a pod which has no workload.
func answerFor(in *policy.Input, result *policy.Result, name string) answer {
	a := answer{Allowed: result.Verdict != policy.Denied, Warnings: lines(result, policy.Warning, "graceguard: ", warningBudget)}
	if a.Allowed {
		return a
	}
	subject := "Pod " + path.Join(in.Namespace.Name, name)
	if in.Workload.Kind != "" {
		subject = in.Workload.Kind + " " + path.Join(in.Namespace.Name, in.Workload.Name)
	}
	message := lines(result, policy.Error, "", denialBudget)
	message[0] = subject + ": " + message[0]
	if slices.ContainsFunc(result.Findings, func(f policy.Finding) bool { return f.Severity == policy.Error && f.Shortfall > 0 }) {
		message = append(message, wouldInject(result))
	}
	if in.Config.HelpURL != "" {
		message = append(message, "For help, see "+in.Config.HelpURL)
	}
	a.Status = &status{Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: strings.Join(message, "\n")}
	return a
}

func wouldInject(result *policy.Result) string {
	var sleep int64
	for i, seconds := range result.Plan.SleepSeconds {
		if result.Containers[i].Role == policy.App {
			sleep = max(sleep, seconds)
		}
	}
	// A hook that does more than sleep is never replaced, so the plan has no sleep for it.
	if sleep == 0 && slices.ContainsFunc(result.Findings, func(f policy.Finding) bool { return f.Rule == "hold-too-short" }) {
		sleep = int64(annotation.RoundUp(result.Plan.Hold).Seconds())
	}
	numbers := fmt.Sprintf("%s %d", graceField, result.Plan.GraceForHold)
	if sleep > 0 {
		numbers = fmt.Sprintf("a preStop sleep of %ds and %s", sleep, numbers)
	}
	return "graceguard would inject " + numbers + ", but does not overrule what a manifest says."
}

func lines(result *policy.Result, severity policy.Severity, prefix string, budget int) []string {
	var lines []string
	leftOut := 0
	for i := range result.Findings {
		switch finding := &result.Findings[i]; {
		case finding.Severity != severity:
		case budget <= 0:
			leftOut++
		default:
			line := prefix + finding.Message + " [" + finding.Rule + "]"
			lines, budget = append(lines, line), budget-len(line)
		}
	}
	if leftOut > 0 {
		lines = append(lines, fmt.Sprintf("%sand %d more; graceguard check lists them all", prefix, leftOut))
	}
	return lines
}

// send puts the whole answer on the wire, so that the API server does not wait for the handler to return.
func (a answer) send(w http.ResponseWriter) error {
	text, err := json.Marshal(&struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Response   answer `json:"response"`
	}{reviewVersion, "AdmissionReview", a}, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	if _, err := w.Write(text); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}
