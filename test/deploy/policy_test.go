package deploy_test

import (
	"os/exec"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/test/internal/chart"
	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/repo"
)

func policyWith(name, match string) string {
	return "apiVersion: graceguard.io/v1alpha1\nkind: ShutdownPolicy\nmetadata: {name: " + name + "}\nspec: {values: {mode: audit}, " + match + "}\n"
}

func object(t *testing.T, text string) *unstructured.Unstructured {
	for _, parsed := range chart.Parse(t, text) {
		return parsed
	}
	return nil
}

// testPolicyConditions sends each policy as Helm and GitOps controllers do: as it is written, and with no strict validation.
func testPolicyConditions(t *testing.T, plane *controlplane.Plane) {
	binary, err := repo.Graceguard()
	expect.NoError(t, err)
	for match, refusal := range map[string]string{
		"":                               "",
		"match: {ingressClasses: [alb]}": "",
		"match: {podSelector: {matchLabels: {a: ''}}}":                                            "",
		"match: {podSelector: {matchLabels: {}, matchExpressions: [{key: a, operator: Exists}]}}": "",

		"match: {}":                      "leave match out",
		"match: null":                    "match has no value",
		"mtach: {ingressClasses: [alb]}": "a field is unknown",

		"match: {namespaceSelector: null}":                                     "has no value",
		"match: {ingressClasses: [alb], gatewayClasses: null}":                 "has no value",
		"match: {namespaceSelecter: {matchLabels: {team: a}}}":                 "a field is unknown",
		"match: {ingressClasses: [alb], podSelecter: {matchLabels: {a: b}}}":   "a field is unknown",
		"match: {namespaceSelector: {}}":                                       "an empty selector",
		"match: {podSelector: {matchLabels: {}, matchExpressions: []}}":        "an empty selector",
		"match: {podSelector: {matchLabels: {a: b}, matchExpressions: null}}":  "has no value",
		"match: {podSelector: {matchLabels: {a: b}, matchExpression: [{}]}}":   "a field is unknown",
		"match: {namespaceSelector: {matchLabels: {team: null}}}":              "a label has no value",
		"match: {namespaceSelector: {matchLabels: {stage: prod, team: null}}}": "a label has no value",
	} {
		text := policyWith("p", match)
		created := plane.Client.Create(t.Context(), object(t, text), client.DryRunAll)
		applied := plane.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(object(t, text)), client.FieldOwner("test"), client.DryRunAll)
		for _, err := range []error{created, applied} {
			if (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
				t.Errorf("%s: got %v, want %q", match, err, refusal)
			}
		}
		check := exec.Command(binary, "check", "-")
		check.Stdin = strings.NewReader(text + "---\n{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}")
		if _, err := repo.Output(check); (err == nil) != (refusal == "") || err != nil && check.ProcessState.ExitCode() != 2 {
			t.Errorf("%s: check and the CRD disagree: %v", match, err)
		}
	}
}
