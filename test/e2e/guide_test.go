//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
	"graceguard.io/graceguard/test/internal/repo"
)

// TestGuide takes the steps of docs/guide.md, and prints them with their output.
func TestGuide(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	run := func(want, program string, args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir = dir
		output, _ := cmd.CombinedOutput() // Some steps are meant to fail, and say so.
		t.Logf("\n$ %s %s\n%s", filepath.Base(program), strings.Join(args, " "), output)
		if !regexp.MustCompile(want).Match(output) {
			t.Fatalf("the output does not match %s", want)
		}
	}
	example, err := os.ReadFile(repo.Path("examples", "guide.yaml"))
	expect.NoError(t, err)
	manifest := string(example)
	apply := func(want, old, changed string) {
		t.Helper()
		manifest = strings.Replace(manifest, old, changed, 1)
		expect.NoError(t, os.WriteFile(filepath.Join(dir, "guide.yaml"), []byte(manifest), 0o600))
		run(want, "kubectl", "apply", "-f", "guide.yaml")
	}
	graceguard, api := node.Graceguard(t), node.App("shop", "api", 3)

	run(`graceful(?s:.*)drain-p99: "[5-9]s"`, graceguard,
		"probe", "--url", "http://localhost:8080/slow?for=200ms", "--", repo.Path("bin", "test", "app", "app"), "-drain=4s")
	apply("deployment.apps/api created", "", "")
	t.Cleanup(func() { node.Kubectl(t, "delete", "namespace", "shop", "--timeout=3m") })
	node.AwaitRollout(t, api)
	verify := []string{"verify", "deployment/api", "-n", "shop", "--url", node.Balancer(t, "shop", "api", 5*time.Second) + "/slow?for=200ms", "--yes"}
	run(`FAIL(?s:.*)Hold too short`, graceguard, append(verify, "--report", "before.html")...)

	apply(`denied the request.*\[hold-too-short\]`, "  namespace: shop\n",
		"  namespace: shop\n  annotations:\n    graceguard.io/dereg-delay: 5s\n    graceguard.io/drain-p99: 5s\n")
	apply("deployment.apps/api configured", "          lifecycle: {preStop: {sleep: {seconds: 3}}}\n", "")
	node.AwaitRollout(t, api)
	run(`(api-\S+ +10 +30\n){3}`, "kubectl", "get", "pods", "-n", "shop", "-o",
		"custom-columns=NAME:.metadata.name,SLEEP:.spec.containers[0].lifecycle.preStop.sleep.seconds,GRACE:.spec.terminationGracePeriodSeconds")
	run(`PASS .* None of \d+ requests failed`, graceguard, verify...)
}
