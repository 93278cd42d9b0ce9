//go:build e2e && bench

package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
	"graceguard.io/graceguard/test/internal/repo"
)

// adoptionPath reads the commands of docs/adopting.md.
func adoptionPath(t *testing.T) (commands []string) {
	page, err := os.ReadFile(repo.Path("docs", "adopting.md"))
	expect.NoError(t, err)
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)\n```").FindAllStringSubmatch(string(page), -1) {
		commands = append(commands, strings.Split(block[1], "\n")...)
	}
	if len(commands) == 0 || len(commands) > 10 {
		t.Fatalf("the path has %d commands", len(commands))
	}
	return commands
}

// TestAdoption starts with pods that lose requests at a rollout, and follows the page under load. graceguard is installed
// already, so that one command changes nothing; a namespace that has not opted in can't tell the difference.
func TestAdoption(t *testing.T) {
	app := node.App(node.Namespace(t, nil), "api", 2)
	if failuresInRollout(t, app) == 0 {
		t.Fatal("no request failed before the adoption, so this setup proves nothing")
	}
	node.Kubectl(t, "expose", "-n", app.Namespace, "deployment/api")

	measured := "no-measurement"
	for _, command := range adoptionPath(t) {
		command = strings.NewReplacer(" shop", " "+app.Namespace, "dereg-delay=4s", measured).Replace(command)
		words := strings.Fields(command)
		if words[0] == "graceguard" {
			words[0] = node.Graceguard(t)
		}
		cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
		cmd.Dir, cmd.Stdin = repo.Path(), strings.NewReader("y\n")
		failed := failuresDuring(t, app, balancerLag, func() {
			output, err := cmd.CombinedOutput()
			t.Logf("\n$ %s\n%s", command, output)
			expect.NoError(t, err)
			if words[1] == "verify" {
				measured = regexp.MustCompile(`dereg-delay=\d+s`).FindString(string(output))
			}
		})
		if failed > 0 {
			t.Errorf("%d requests failed during: %s", failed, command)
		}
	}

	// The first rollout stops the pods with the generous hold, and the second those with the measured one.
	for range 2 {
		if failed := failuresDuring(t, app, balancerLag, func() { rollOut(t, app) }); failed > 0 {
			t.Errorf("%d requests failed in a rollout after the adoption", failed)
		}
	}
	if hold := node.AwaitRollout(t, app)[0].Spec.Containers[0].Lifecycle.PreStop.Sleep.Seconds; hold >= 30 {
		t.Errorf("the hold is still %ds", hold)
	}
}
