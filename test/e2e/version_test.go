//go:build e2e

package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"graceguard.io/graceguard/test/internal/node"
)

func TestVersionAsksTheReplicas(t *testing.T) {
	t.Parallel()
	inImage := node.Kubectl(t, "exec", "-n", node.SystemNamespace, "deployment/graceguard", "--", "/graceguard", "version", "--client")
	wantWebhookVersion(t, node.Graceguard(t), strings.Fields(inImage)[1])
}

// wantWebhookVersion retries, since a busy node can outlast the command's time limit.
func wantWebhookVersion(t *testing.T, graceguard, want string) {
	t.Helper()
	node.Eventually(t, "the webhook's version "+want, func() error {
		output, err := exec.Command(graceguard, "version").CombinedOutput()
		if err == nil && !strings.HasSuffix(string(output), "\nwebhook "+want+"\n") {
			err = fmt.Errorf("version printed %s", output)
		}
		return err
	})
}
