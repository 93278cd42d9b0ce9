//go:build e2e && neighbours

package e2e

import (
	"crypto/x509"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
)

func TestBesideCertManager(t *testing.T) {
	const certManager = node.Neighbour("cert-manager")
	programs := []string{certManager.Build(t, "./controller"), certManager.Build(t, "./cainjector")}
	crds := filepath.Join(certManager.Source(t, "github.com/cert-manager/cert-manager"), "deploy", "crds")
	node.Kubectl(t, "apply", "--server-side", "-f", crds)
	node.Kubectl(t, "wait", "--for=condition=Established", "-f", crds)
	for _, program := range programs {
		node.Start(t, exec.Command(program))
	}
	moveToHelm(t)
	helmUpgrade(t, "--set", "certificate.certManager=true")
	wantHold(t, "35")

	unnoticed := func(name string, work func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			underStream(t, func() {
				work(t)
				// The API server keeps its connections, so only new replicas make it verify a certificate for sure.
				node.Kubectl(t, "rollout", "restart", "-n", helmNamespace, "deployment/graceguard")
				helmReplicas(t)
			}).wantUnnoticed(t)
		})
	}
	unnoticed("the certificate is renewed", renewServing)
	unnoticed("the CA is renewed, and then the certificate", func(t *testing.T) {
		reissue(t, "graceguard-root", func() { askToRenew(t, "graceguard-root") })
		renewServing(t)
	})
	unnoticed("the CA gets a new key, and then the certificate is renewed", func(t *testing.T) {
		reissue(t, "graceguard-root", func() { node.Kubectl(t, "delete", "secret", "-n", helmNamespace, "graceguard-root") })
		renewServing(t)
	})
	unnoticed("Helm upgrades the release", func(t *testing.T) {
		helmUpgrade(t, "--set", "certificate.certManager=true,config.defaults.margin=7s")
		helmReplicas(t) // The old ones still answer with the old margin.
		wantHold(t, "37")
	})
}

// askToRenew does what `cmctl renew` does.
func askToRenew(t *testing.T, certificate string) {
	condition := fmt.Sprintf(`{"type": "Issuing", "status": "True", "reason": "ManuallyTriggered", "lastTransitionTime": %q}`, time.Now().UTC().Format(time.RFC3339))
	node.Kubectl(t, "patch", "certificate", certificate, "-n", helmNamespace, "--subresource=status", "--type=json",
		"-p", `[{"op": "add", "path": "/status/conditions/-", "value": `+condition+`}]`)
}

// reissue returns the certificate that follows the Secret's present one.
func reissue(t *testing.T, secret string, trigger func()) (issued *x509.Certificate) {
	old, err := storedCertificate(t, secret)
	expect.NoError(t, err)
	trigger()
	node.Eventually(t, "a new certificate in "+secret, func() (err error) {
		if issued, err = storedCertificate(t, secret); err == nil && issued.Equal(old) {
			err = errors.New("it has the old one")
		}
		return err
	})
	return issued
}

func storedCertificate(t *testing.T, name string) (*x509.Certificate, error) {
	var secret corev1.Secret
	if err := node.Client.Get(t.Context(), client.ObjectKey{Namespace: helmNamespace, Name: name}, &secret); err != nil {
		return nil, err
	}
	chain, err := certutil.ParseCertsPEM(secret.Data[corev1.TLSCertKey])
	if err != nil {
		return nil, err
	}
	return chain[0], nil
}

// renewServing returns when the running replicas serve a new certificate from the present CA. That takes the kubelet up to a minute and a half.
func renewServing(t *testing.T) {
	replicas := helmReplicas(t)
	issued := reissue(t, "graceguard-tls", func() { askToRenew(t, "graceguard") })
	ca, err := storedCertificate(t, "graceguard-root")
	expect.NoError(t, err)
	node.Eventually(t, "the replicas to reload it", func() error {
		served, err := servedCertificates(replicas, ca)
		if slices.ContainsFunc(served, func(c *x509.Certificate) bool { return !c.Equal(issued) }) {
			return errors.New("one serves the old certificate")
		}
		return err
	})
}
