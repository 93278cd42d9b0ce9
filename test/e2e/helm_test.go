//go:build e2e

package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	certutil "k8s.io/client-go/util/cert"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
	"graceguard.io/graceguard/test/internal/repo"
)

func TestHelm(t *testing.T) {
	const namespace = "platform"
	program := node.Tool(t, "helm")
	helm := func(t *testing.T, args ...string) {
		t.Helper()
		_, err := repo.Output(exec.Command(program, append(args, "--namespace", namespace, "--wait", "--timeout=3m")...))
		expect.NoError(t, err)
	}
	release := func(t *testing.T, flags ...string) {
		t.Helper()
		helm(t, append([]string{"upgrade", "--install", "graceguard", repo.Path("deploy", "chart"), "--create-namespace"}, flags...)...)
		webhook := webhookDeployment()
		webhook.Namespace = namespace
		node.AwaitRollout(t, webhook)
		node.AwaitWebhook(t)
	}

	t.Cleanup(func() { node.Install(t) })
	node.Kubectl(t, "delete", "-k", repo.Path("deploy"), "--wait=false")
	node.Kubectl(t, "delete", "crd", "-l", "app.kubernetes.io/name=graceguard") // This one waits.
	t.Cleanup(func() {
		helm(t, "uninstall", "graceguard")
		kinds := "mutatingwebhookconfigurations,validatingwebhookconfigurations,clusterroles,clusterrolebindings,priorityclasses,secrets"
		if left := node.Kubectl(t, "get", kinds, "-n", namespace, "-l", "app.kubernetes.io/name=graceguard", "-o", "name"); left != "" {
			t.Errorf("left behind: %s", left)
		}
		node.Kubectl(t, "delete", "namespace", namespace, "--wait=false")
		node.Kubectl(t, "delete", "namespace", node.SystemNamespace, "--ignore-not-found", "--timeout=3m")
	})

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
		_, err := repo.Output(exec.Command(program, "upgrade", "graceguard", repo.Path("deploy", "chart"), "-n", namespace, "--set", "config.defaults.margin=soon"))
		expect.NoError(t, err)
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
