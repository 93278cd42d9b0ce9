package webhook

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

// answerFor allows or denies as the result says, with its warnings.
func answerFor(result *policy.Result) answer {
	a := answer{Allowed: result.Verdict != policy.Denied, Warnings: lines(result, policy.Warning, "graceguard: ", warningBudget)}
	if !a.Allowed {
		message := strings.Join(lines(result, policy.Error, "", denialBudget), "\n")
		a.Status = &status{Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: message}
	}
	return a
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
