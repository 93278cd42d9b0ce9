package check

import (
	"slices"
	"strings"
	"testing"

	"graceguard.io/graceguard/policy"
)

func TestSARIFKeepsTheGravestResults(t *testing.T) {
	findings := append(slices.Repeat([]Finding{{Severity: policy.Info}}, mostResults), Finding{Severity: policy.Warning}, Finding{Severity: policy.Error})
	run := Report{Workloads: []Workload{{Findings: findings}}}.SARIF("").Runs[0]
	if len(run.Results) != mostResults || run.Results[0].Level != "error" || run.Results[1].Level != "warning" {
		t.Errorf("got %d results, which begin with %+v", len(run.Results), run.Results[:2])
	}
	if note := run.Invocations[0].Notifications[0].Message.Text; !strings.Contains(note, "The 2 mildest results are cut") {
		t.Errorf("got the note %q", note)
	}
}
