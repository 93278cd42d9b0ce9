//go:build e2e

package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
	"graceguard.io/graceguard/test/internal/repo"
)

// removeInstall takes deploy/ out of the cluster, and puts it back when the test ends.
func removeInstall(t *testing.T) {
	t.Cleanup(func() {
		node.Kubectl(t, "delete", "namespace", node.SystemNamespace, "--ignore-not-found", "--timeout=3m")
		node.Install(t)
	})
	node.Kubectl(t, "delete", "-k", repo.Path("deploy"), "--wait=false")
	node.Kubectl(t, "delete", "crd", "-l", "app.kubernetes.io/name=graceguard") // This one waits.
}

// helmNamespace is not the usual one, so that nothing can depend on that name.
const helmNamespace = "platform"

func helm(t *testing.T, args ...string) string {
	t.Helper()
	output, err := repo.Output(exec.Command(node.Tool(t, "helm"), append(args, "--namespace", helmNamespace)...))
	expect.NoError(t, err)
	return output
}

// helmUpgrade runs the command of docs/install.md, and does not wait any longer than that does.
func helmUpgrade(t *testing.T, flags ...string) {
	t.Helper()
	helm(t, append([]string{"upgrade", "--install", "graceguard", repo.Path("deploy", "chart"), "--create-namespace", "--wait", "--timeout=3m"}, flags...)...)
}

// moveToHelm makes room for a release of the chart, and uninstalls that when the test ends.
func moveToHelm(t *testing.T) {
	removeInstall(t)
	t.Cleanup(func() {
		helm(t, "uninstall", "graceguard", "--wait", "--timeout=3m", "--ignore-not-found")
		kinds := "mutatingwebhookconfigurations,validatingwebhookconfigurations,clusterroles,clusterrolebindings,priorityclasses,secrets"
		if left := node.Kubectl(t, "get", kinds, "-n", helmNamespace, "-l", "app.kubernetes.io/name=graceguard", "-o", "name"); left != "" {
			t.Errorf("left behind: %s", left)
		}
		node.Kubectl(t, "delete", "namespace", helmNamespace, "--timeout=3m")
	})
}

// helmReplicas returns the release's webhook pods once they are ready.
func helmReplicas(t *testing.T) []corev1.Pod {
	t.Helper()
	webhook := webhookDeployment()
	webhook.Namespace = helmNamespace
	return node.AwaitRollout(t, webhook)
}

func TestHelm(t *testing.T) {
	const namespace = helmNamespace
	release := func(t *testing.T, flags ...string) {
		t.Helper()
		helmUpgrade(t, flags...)
		helmReplicas(t)
		node.AwaitWebhook(t)
	}
	moveToHelm(t)

	t.Run("install", func(t *testing.T) {
		release(t)
		wantHold(t, "35")
	})
	t.Run("an upgrade of the config goes unnoticed", func(t *testing.T) {
		underStream(t, func() { release(t, "--set", "config.defaults.margin=7s") }).wantUnnoticed(t)
		wantHold(t, "37")
	})
	t.Run("a refused config does not reach an old replica's replacement", func(t *testing.T) {
		replicas := node.Kubectl(t, "get", "pods", "-n", namespace, "-l", "app.kubernetes.io/component=webhook", "-o", "name")
		helm(t, "upgrade", "graceguard", repo.Path("deploy", "chart"), "--set", "config.defaults.margin=soon")
		node.Kubectl(t, append([]string{"delete", "-n", namespace}, strings.Fields(replicas)...)...)
		node.AwaitWebhook(t)
		wantHold(t, "37")
	})
	t.Run("the host's network and a mounted certificate", func(t *testing.T) {
		certificate, key, err := certutil.GenerateSelfSignedCertKey("graceguard."+namespace+".svc", nil, nil)
		certificateFile, keyFile := filepath.Join(t.TempDir(), "tls.crt"), filepath.Join(t.TempDir(), "tls.key")
		expect.NoError(t, errors.Join(err, os.WriteFile(certificateFile, certificate, 0o600), os.WriteFile(keyFile, key, 0o600)))
		node.Kubectl(t, "create", "secret", "tls", "own", "-n", namespace, "--cert", certificateFile, "--key", keyFile)

		// The one node has the ports for one replica. The flag takes the caBundle over from the webhook.
		release(t, "--set", "hostNetwork=true,replicas=1,ports.webhook=10270,certificate.secretName=own",
			"--set-file", "certificate.caBundle="+certificateFile, "--force-conflicts")
		addresses := strings.Fields(node.Kubectl(t, "get", "pods", "-n", namespace, "-l", "app.kubernetes.io/component=webhook",
			"-o", "jsonpath={.items[0].status['podIP', 'hostIP']}"))
		if len(addresses) != 2 || addresses[0] != addresses[1] {
			t.Errorf("the pod's and the host's addresses are %v", addresses)
		}
	})
}
