//go:build e2e

package dist

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/repo"
)

// actionlint reads an action only through a workflow that uses it from the same repository.
func TestTheDocumentedWorkflowPassesActionlint(t *testing.T) {
	t.Parallel()
	actionlint, err := repo.Tool("actionlint")
	expect.NoError(t, err)
	example := regexp.MustCompile("(?s)```yaml\n(on: .*?)```").FindStringSubmatch(read(t, repo.Path("docs", "check.md")))[1]
	example = strings.Replace(example, "YOUR_ORG/graceguard@v0.1.0", "./", 1)
	dir := t.TempDir()
	says(t, in(dir, "git", "init"), "exit 0")
	write(t, read(t, repo.Path("action.yml")), dir, "action.yml")
	write(t, example, dir, ".github", "workflows", "check.yml")
	says(t, in(dir, actionlint), "^exit 0")

	write(t, strings.Replace(example, "paths:", "folders:", 1), dir, ".github", "workflows", "check.yml")
	says(t, in(dir, actionlint), `input "folders" is not defined in action "graceguard check".*exit 1`)
}

// runner simulates what GitHub's runner does with a composite action of one shell step.
type runner struct {
	*testing.T
	workspace, server string
}

type inputs map[string]string

func (r runner) step(with inputs) *exec.Cmd {
	var action struct {
		Inputs map[string]struct{ Default string }
		Runs   struct {
			Steps []struct {
				Run string
				Env map[string]string
			}
		}
	}
	expect.NoError(r, yaml.Unmarshal([]byte(read(r.T, repo.Path("action.yml"))), &action))
	if len(action.Runs.Steps) != 1 || strings.Contains(action.Runs.Steps[0].Run, "${{") {
		r.Fatalf("want one step, with no expression in its script: %+v", action.Runs.Steps)
	}
	expressions := []string{"${{ github.action_repository }}", "team/graceguard", "${{ github.action_ref }}", "v0.1.0"}
	for name, input := range action.Inputs {
		value, given := with[name]
		if !given {
			value = input.Default
		}
		expressions = append(expressions, "${{ inputs."+name+" }}", value)
	}
	cmd := in(r.workspace, "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", action.Runs.Steps[0].Run)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + r.TempDir(), "RUNNER_TEMP=" + r.TempDir(),
		"GITHUB_ACTION_PATH=" + repo.Path(), "GITHUB_SERVER_URL=" + r.server,
		"RUNNER_OS=" + map[string]string{"linux": "Linux", "darwin": "macOS"}[runtime.GOOS],
		"RUNNER_ARCH=" + map[string]string{"amd64": "X64", "arm64": "ARM64"}[runtime.GOARCH],
	}
	for name, value := range action.Runs.Steps[0].Env {
		cmd.Env = append(cmd.Env, name+"="+strings.NewReplacer(expressions...).Replace(value))
	}
	return cmd
}

func tryAction(t *testing.T, release, archive string) {
	server := httptest.NewServer(http.StripPrefix("/team/graceguard/releases/download/v0.1.0", http.FileServer(http.Dir(release))))
	defer server.Close()
	r := runner{t, t.TempDir(), server.URL}
	const odd = `-a "b" $(touch ran); *`
	write(t, read(t, repo.Path("examples", "deployment.yaml")), r.workspace, odd, "api.yaml")
	write(t, read(t, repo.Path("examples", "denied.yaml")), r.workspace, "k8s", "checkout.yaml")

	says(t, r.step(inputs{"sarif": "out/check.sarif"}), `^::stop-commands::\w+\n.*2 workloads: 1 denied, 1 injected.*\n::\w+::\nexit 1`)
	if sarif := read(t, r.workspace, "out", "check.sarif"); !strings.Contains(sarif, `"uri": "k8s/checkout.yaml"`) {
		t.Errorf("the SARIF file lacks the denial:\n%s", sarif)
	}
	says(t, r.step(inputs{"release": release, "paths": "\r\n" + odd + "\r\n", "flags": "--mode=enforce\n--explain\n"}), "1 workload: 1 injected.*exit 0")
	if _, err := os.Stat(filepath.Join(r.workspace, "ran")); err == nil {
		t.Error("an input was run as a command")
	}
	says(t, r.step(inputs{"release": server.URL + "/absent"}), "could not get checksums.txt from .*exit 2")

	damaged := t.TempDir()
	write(t, read(t, release, "checksums.txt"), damaged, "checksums.txt")
	write(t, "cut off", damaged, archive)
	says(t, r.step(inputs{"release": damaged}), "does not match its checksum\nexit 2")
}
