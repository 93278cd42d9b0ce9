//go:build e2e

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
	"graceguard.io/graceguard/test/internal/repo"
)

func system(t *testing.T, line string) {
	t.Helper()
	node.Kubectl(t, append(strings.Fields(line), "-n", node.SystemNamespace)...)
}

func TestPlannedWorkGoesUnnoticed(t *testing.T) {
	t.Cleanup(func() { node.Install(t) })
	unnoticed := func(name string, work func(*testing.T)) {
		t.Run(name, func(t *testing.T) { underStream(t, func() { work(t) }).wantUnnoticed(t) })
	}

	unnoticed("a rolling restart", func(t *testing.T) {
		system(t, "rollout restart deployment/graceguard")
		node.AwaitRollout(t, webhookDeployment())
	})
	unnoticed("the Secret deleted, which rotates the CA and the certificates", func(t *testing.T) {
		old, err := trustedCAs(t, node.SystemNamespace)
		expect.NoError(t, err)
		system(t, "delete secret graceguard-ca")
		awaitNewCA(t, node.AwaitRollout(t, webhookDeployment()), old[0])
	})
	unnoticed("the manifests applied again", func(t *testing.T) {
		node.Kubectl(t, "apply", "-k", repo.Path("deploy"))
		node.Kubectl(t, "apply", "-k", repo.Path("deploy"), "--server-side", "--force-conflicts")
	})
	unnoticed("an upgrade of the image and the config", func(t *testing.T) {
		node.Kubectl(t, "apply", "-k", upgradeOverlay(t))
		if image := node.AwaitRollout(t, webhookDeployment())[0].Spec.Containers[0].Image; image != nextImage {
			t.Errorf("the image is %s", image)
		}
		wantHold(t, "37")
	})
}

func TestFailuresHealAndAreReported(t *testing.T) {
	t.Cleanup(func() { node.Install(t) })
	node.AwaitRollout(t, webhookDeployment())
	reported := func(name string, fault func(*testing.T)) (stream *podStream) {
		t.Run(name, func(t *testing.T) {
			stream = underStream(t, func() { fault(t) })
			stream.wantReported(t)
		})
		return stream
	}
	scale := func(t *testing.T, replicas int) {
		system(t, fmt.Sprint("scale deployment/graceguard --replicas=", replicas))
		node.AwaitRollout(t, webhookDeployment())
	}
	endAll := func(t *testing.T) {
		replicas := node.AwaitRollout(t, webhookDeployment())
		system(t, "scale deployment/graceguard --replicas=0")
		for _, replica := range replicas {
			node.Kill(t, &replica)
		}
		node.AwaitRollout(t, webhookDeployment())
	}

	reported("one replica killed", func(t *testing.T) {
		victim := node.AwaitRollout(t, webhookDeployment())[0]
		node.Kill(t, &victim)
		restarts := victim.Status.ContainerStatuses[0].RestartCount + 1
		system(t, fmt.Sprintf("wait --timeout=3m --for=jsonpath={.status.containerStatuses[0].restartCount}=%d pod/%s", restarts, victim.Name))
		system(t, "wait --timeout=3m --for=condition=Ready pod/"+victim.Name)
	})
	reported("the API server restarted", func(t *testing.T) { node.RestartAPIServer(t) })
	outage := reported("all replicas gone and back", func(t *testing.T) {
		endAll(t)
		scale(t, 2)
	})
	if outage != nil && len(outage.unprotected) == 0 {
		t.Error("an outage left no pod unprotected, so the stream cannot be telling them apart")
	}
	reported("five replicas starting at once with no Secret", func(t *testing.T) {
		endAll(t)
		old, err := trustedCAs(t, node.SystemNamespace)
		expect.NoError(t, err)
		system(t, "delete secret graceguard-ca")
		scale(t, 5)
		awaitNewCA(t, node.AwaitRollout(t, webhookDeployment()), old[0])
		if now, err := trustedCAs(t, node.SystemNamespace); err != nil || len(now) > len(old)+1 {
			t.Errorf("the trusted CAs went from %d to %d; error: %v", len(old), len(now), err)
		}
	})
}

// trustedCAs returns the CA that signs, and then those that are being retired.
func trustedCAs(t *testing.T, namespace string) ([]*x509.Certificate, error) {
	var secret corev1.Secret
	if err := node.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "graceguard-ca"}, &secret); err != nil {
		return nil, err
	}
	return certutil.ParseCertsPEM(secret.Data["ca.crt"])
}

// awaitNewCA returns when every replica serves a certificate from the CA that followed old.
func awaitNewCA(t *testing.T, replicas []corev1.Pod, old *x509.Certificate) {
	node.Eventually(t, "the new CA", func() error {
		trusted, err := trustedCAs(t, replicas[0].Namespace)
		if err != nil {
			return err
		}
		if trusted[0].Equal(old) {
			return errors.New("the Secret has the old one")
		}
		_, err = servedCertificates(replicas, trusted[0])
		return err
	})
}

// servedCertificates returns the certificate of each replica, and fails unless the CA has signed them all.
func servedCertificates(replicas []corev1.Pod, ca *x509.Certificate) (served []*x509.Certificate, err error) {
	for _, replica := range replicas {
		verify := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "graceguard." + replica.Namespace + ".svc"}
		verify.RootCAs.AddCert(ca)
		connection, err := tls.DialWithDialer(&net.Dialer{Timeout: 5 * time.Second}, "tcp", replica.Status.PodIP+":9443", verify)
		if err != nil {
			return nil, err
		}
		served = append(served, connection.ConnectionState().PeerCertificates[0])
		connection.Close()
	}
	return served, nil
}

const nextImage = "localhost/graceguard:next"

// upgradeOverlay is the overlay of docs/install.md. The new image is the same program under another name.
func upgradeOverlay(t *testing.T) string {
	node.LoadImage(t, node.Image{Name: nextImage, Dir: filepath.Dir(node.Graceguard(t)), Entrypoint: []string{"/graceguard"}, User: "65532:65532"})
	dir := t.TempDir()
	base, err := filepath.Rel(dir, repo.Path("deploy"))
	expect.NoError(t, errors.Join(err,
		os.WriteFile(filepath.Join(dir, "config.yaml"), []byte("defaults: {margin: 7s}"), 0o600),
		os.WriteFile(filepath.Join(dir, "kustomization.yaml"), fmt.Appendf(nil, `
resources: [%q]
images:
  - {name: localhost/graceguard, newName: localhost/graceguard, newTag: next}
configMapGenerator:
  - {name: graceguard-config, namespace: graceguard-system, behavior: replace, files: [config.yaml]}
`, base), 0o600)))
	return dir
}

// wantHold checks the sleep for a delay of 30s, which shows the margin in the config.
func wantHold(t *testing.T, seconds string) {
	t.Helper()
	got := node.Kubectl(t, "run", "canary", "-n", "default", "--image", node.AppImage, "--dry-run=server",
		"--annotations", "graceguard.io/dereg-delay=30s", "-o", "jsonpath={.spec.containers[0].lifecycle.preStop.sleep.seconds}")
	if got != seconds {
		t.Errorf("the injected sleep is %q, want %s", got, seconds)
	}
}
