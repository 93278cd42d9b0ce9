//go:build e2e

package e2e

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"graceguard.io/graceguard/test/internal/node"
	"graceguard.io/graceguard/test/internal/repo"
)

// TestMeasureAnnotateAndVerify gets both numbers from the commands, and prints each step. It is the longest parallel test.
// Those start roughly in the reverse order of their files' names, so this file's name keeps it from running alone at the end.
func TestMeasureAnnotateAndVerify(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// run returns what the first group of want matched.
	run := func(want, program string, args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir = dir
		output, _ := cmd.CombinedOutput() // Some steps are meant to fail, and say so.
		t.Logf("\n$ %s %s\n%s", filepath.Base(program), strings.Join(args, " "), output)
		match := regexp.MustCompile(want).FindSubmatch(output)
		if match == nil {
			t.Fatalf("the output does not match %s", want)
		}
		return string(match[1])
	}
	graceguard, api := node.Graceguard(t), node.App("shop", "api", 3)

	// Both annotations are copied from the output, as a user would copy them.
	drain := run(`graceful(?s:.*)drain-p99: "([5-9]s)"`, graceguard,
		"probe", "--url", "http://localhost:8080/slow?for=200ms", "--", repo.Path("bin", "test", "app", "app"), "-on-signal=drain", "-drain=4s")
	run("deployment.apps/api (created)", "kubectl", "apply", "-f", repo.Path("test", "e2e", "testdata", "unprotected.yaml"))
	t.Cleanup(func() { node.Kubectl(t, "delete", "namespace", "shop", "--timeout=3m") })
	node.AwaitRollout(t, api)
	verify := []string{"verify", "deployment/api", "-n", "shop", "--witness", "--url", node.Balancer(t, "shop", "api", 5*time.Second) + "/slow?for=200ms", "--yes"}
	delay := run(`FAIL(?s:.*)Hold too short(?s:.*)Deregistration delay: at least(?s:.*)dereg-delay=(\d+s)`, graceguard, append(verify, "--report", "before.html")...)

	run("(annotated)", "kubectl", "annotate", "deployment/api", "-n", "shop", "graceguard.io/dereg-delay="+delay, "graceguard.io/drain-p99="+drain)
	run("(restarted)", "kubectl", "rollout", "restart", "deployment/api", "-n", "shop")
	node.AwaitRollout(t, api)
	run(`(api-\S+ +\d+ +30\n){3}`, "kubectl", "get", "pods", "-n", "shop", "-o",
		"custom-columns=NAME:.metadata.name,SLEEP:.spec.containers[0].lifecycle.preStop.sleep.seconds,GRACE:.spec.terminationGracePeriodSeconds")
	run(`PASS .* None of \d+ requests failed(?s:.*)Deregistration delay: ([\d.]+s), the longest`, graceguard, verify...)
}
