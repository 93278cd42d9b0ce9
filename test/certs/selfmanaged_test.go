package certs_test

import (
	"crypto/x509"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"graceguard.io/graceguard/internal/server/certs"
	"graceguard.io/graceguard/test/internal/expect"
)

func TestSelfManaged(t *testing.T) {
	s := newService(t)
	var ca *x509.Certificate
	var backup string

	t.Run("five replicas that start with no Secret agree on one CA", func(t *testing.T) {
		s.kubectl(t, "delete", "secret", "graceguard-ca")
		// With so long an overlap, a second CA would stay in the bundle.
		for range 5 {
			s.start(t, certs.Schedule{Lifetime: time.Hour, Settle: time.Hour, Overlap: time.Hour})
		}
		ca, backup = s.settled(t, nil), s.kubectl(t, "get", "secret", "graceguard-ca", "-o", "jsonpath={.data}")
		if expiry := testutil.ToFloat64(s.replicas[0]); expiry != float64(ca.NotAfter.Unix()) {
			t.Errorf("the expiry metric is %v, want %v", expiry, ca.NotAfter.Unix())
		}
	})

	t.Run("a cleared caBundle is restored with the same CA", func(t *testing.T) {
		s.start(t, brisk)
		s.settled(t, nil)
		s.kubectl(t, "patch", "mutatingwebhookconfiguration", "graceguard", "--type=json",
			`--patch=[{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]`)
		s.kubectl(t, "delete", "validatingwebhookconfiguration", "graceguard")
		s.manifests.Route(t, s.plane, s.port, "any")
		if !s.settled(t, nil).Equal(ca) {
			t.Error("the CA changed")
		}
	})

	t.Run("deleting the Secret rotates the CA with no failed call", func(t *testing.T) {
		s.start(t, brisk)
		s.start(t, brisk)
		s.settled(t, nil)
		s.withNoFailedCall(t, func() {
			s.kubectl(t, "delete", "secret", "graceguard-ca")
			s.start(t, brisk)
			// The second rotation begins while the first is under way.
			expect.Eventually(t, func() error {
				_, err := s.plane.Kubectl("", "--namespace=graceguard-system", "delete", "secret", "graceguard-ca")
				return err
			})
			ca = s.settled(t, ca)
		})
	})

	t.Run("a damaged or emptied Secret is filled again with no failed call", func(t *testing.T) {
		s.start(t, brisk)
		s.settled(t, nil)
		s.withNoFailedCall(t, func() {
			for _, patch := range []string{`{"stringData": {"ca.crt": "damaged"}}`, `{"data": null}`} {
				s.kubectl(t, "patch", "secret", "graceguard-ca", "--patch", patch)
				ca = s.settled(t, ca)
			}
		})
	})

	t.Run("a Secret from a backup is served without settling", func(t *testing.T) {
		s.start(t, certs.Schedule{Lifetime: time.Hour, Settle: time.Hour, Overlap: time.Hour})
		s.settled(t, nil)
		s.kubectl(t, "patch", "secret", "graceguard-ca", "--patch", `{"data": `+backup+`}`)
		ca = s.settled(t, ca)
	})

	t.Run("an ageing CA is renewed with no failed call", func(t *testing.T) {
		s.start(t, brisk)
		s.settled(t, nil)
		s.withNoFailedCall(t, func() {
			// To this replica, the CA has a second more than a third of its life left.
			longer := brisk
			longer.Lifetime = 3 * (time.Until(ca.NotAfter) - time.Second)
			s.start(t, longer)
			ca = s.settled(t, ca)
		})
	})

	t.Run("a replica that cannot publish its CA is not ready, and recovers", func(t *testing.T) {
		s.kubectl(t, "patch", "clusterrole", "graceguard", "--type=json", `--patch=[{"op": "replace", "path": "/rules", "value": [
			{"apiGroups": ["admissionregistration.k8s.io"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]}]`)
		expect.Eventually(t, func() error {
			answer, _ := s.plane.Kubectl("", "auth", "can-i", "patch", "mutatingwebhookconfigurations/graceguard",
				"--as=system:serviceaccount:graceguard-system:graceguard") // "no" comes with exit 1.
			if !strings.HasPrefix(answer, "no") {
				return errors.New("the right to publish is still there")
			}
			return nil
		})
		s.kubectl(t, "delete", "secret", "graceguard-ca")
		s.failedToPublish.Store(0)
		s.start(t, brisk)
		expect.Eventually(t, func() error {
			failures := s.failedToPublish.Load()
			if s.replicas[0].Ready(nil) == nil || testutil.CollectAndCount(s.replicas[0]) != 0 {
				t.Fatal("it has a certificate that nobody trusts")
			}
			if failures < 3 {
				return errors.New("it has not tried three times")
			}
			return nil
		})
		expect.NoError(t, s.plane.Install())
		s.settled(t, ca)
	})

	t.Run("it is ready with the webhook configurations deleted", func(t *testing.T) {
		s.kubectl(t, "delete", "mutatingwebhookconfiguration,validatingwebhookconfiguration", "graceguard")
		s.start(t, brisk)
		expect.Eventually(t, func() error { return s.replicas[0].Ready(nil) })
	})
}
