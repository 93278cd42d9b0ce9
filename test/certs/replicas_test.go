// Package certs_test runs replicas of the certificate source against a real API server, with the rights that
// deploy/ gives. The API server's own verification is the judge of every certificate.
package certs_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"graceguard.io/graceguard/internal/server/certs"
	"graceguard.io/graceguard/test/internal/chart"
	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
)

const host = "graceguard.graceguard-system.svc"

var brisk = certs.Schedule{Lifetime: time.Hour, Settle: 2 * time.Second, Overlap: 4 * time.Second}

// service stands in for the Service: each call is a new handshake, with the next ready replica.
type service struct {
	plane     *controlplane.Plane
	account   *rest.Config
	manifests chart.Objects
	port      int
	// failedToPublish counts the log lines that say so.
	failedToPublish atomic.Int64

	mutex    sync.Mutex
	replicas []certs.Source
	turn     int
}

func newService(t *testing.T) *service {
	s := &service{plane: controlplane.New(t, controlplane.Options{}), manifests: chart.Render(t, "")}
	expect.NoError(t, s.plane.Install())
	kubeconfig, err := s.plane.ServiceAccountKubeconfig("graceguard")
	expect.NoError(t, err)
	s.account, err = clientcmd.BuildConfigFromFlags("", kubeconfig)
	expect.NoError(t, err)

	server := httptest.NewUnstartedServer(&admission.Webhook{Handler: admission.HandlerFunc(
		func(context.Context, admission.Request) admission.Response { return admission.Allowed("") })})
	server.Listener = tls.NewListener(server.Listener, &tls.Config{GetCertificate: s.nextCertificate})
	server.Config.SetKeepAlivesEnabled(false)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Start()
	t.Cleanup(server.Close)
	s.port = server.Listener.Addr().(*net.TCPAddr).Port
	s.manifests.Route(t, s.plane, s.port, "any")
	return s
}

func (s *service) nextCertificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for range s.replicas {
		s.turn++
		if replica := s.replicas[s.turn%len(s.replicas)]; replica.Ready(&http.Request{}) == nil {
			return replica.GetCertificate(hello)
		}
	}
	return nil, errors.New("no replica is ready")
}

// start runs a replica until the test ends.
func (s *service) start(t *testing.T, schedule certs.Schedule) {
	log := funcr.New(func(_, line string) {
		if t.Log(line); strings.Contains(line, "publish the caBundle") {
			s.failedToPublish.Add(1)
		}
	}, funcr.Options{})
	replica, err := schedule.SelfManaged(s.account, controlplane.Namespace, log)
	expect.NoError(t, err)
	var running sync.WaitGroup
	running.Go(func() {
		if err := replica.Start(t.Context()); err != nil {
			t.Error(err)
		}
	})
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.replicas = append(s.replicas, replica)
	t.Cleanup(func() {
		running.Wait()
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.replicas = slices.DeleteFunc(s.replicas, func(other certs.Source) bool { return other == replica })
	})
}

// call goes through an entry that fails closed.
func (s *service) call() error {
	return s.plane.Client.Create(context.Background(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "api", Annotations: map[string]string{"graceguard.io/margin": "5"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}, client.DryRunAll)
}

// withNoFailedCall makes calls for as long as change runs.
func (s *service) withNoFailedCall(t *testing.T, change func()) {
	ctx, stop := context.WithCancel(t.Context())
	var caller sync.WaitGroup
	defer caller.Wait()
	defer stop()
	caller.Go(func() {
		calls := 0
		for pace := time.Tick(20 * time.Millisecond); ctx.Err() == nil; calls++ {
			if err := s.call(); err != nil {
				t.Errorf("call %d failed: %v", calls, err)
			}
			<-pace
		}
		t.Logf("%d calls", calls)
	})
	change()
}

// settled waits until one CA, other than old, is alone in the Secret and in every entry, and behind every replica.
func (s *service) settled(t *testing.T, old *x509.Certificate) (ca *x509.Certificate) {
	t.Helper()
	expect.Eventually(t, func() error {
		secret, err := s.plane.Clientset.CoreV1().Secrets(controlplane.Namespace).Get(t.Context(), "graceguard-ca", metav1.GetOptions{})
		if err != nil {
			return err
		}
		trusted, err := certutil.ParseCertsPEM(secret.Data["ca.crt"])
		if err != nil {
			return err
		}
		if ca = trusted[0]; len(trusted) > 1 || ca.Equal(old) {
			return errors.New("the Secret still holds an old CA")
		}
		return errors.Join(s.publishes(t.Context(), secret.Data["ca.crt"]), s.serves(ca), s.call())
	})
	return ca
}

func (s *service) publishes(ctx context.Context, bundle []byte) error {
	api := s.plane.Clientset.AdmissionregistrationV1()
	mutating, mutatingErr := api.MutatingWebhookConfigurations().Get(ctx, "graceguard", metav1.GetOptions{})
	validating, validatingErr := api.ValidatingWebhookConfigurations().Get(ctx, "graceguard", metav1.GetOptions{})
	if err := errors.Join(mutatingErr, validatingErr); err != nil {
		return err
	}
	bundles := map[string][]byte{mutating.Webhooks[0].Name: mutating.Webhooks[0].ClientConfig.CABundle}
	for _, entry := range validating.Webhooks {
		bundles[entry.Name] = entry.ClientConfig.CABundle
	}
	for name, published := range bundles {
		if !slices.Equal(published, bundle) {
			return fmt.Errorf("%s has another caBundle", name)
		}
	}
	return nil
}

func (s *service) serves(ca *x509.Certificate) error {
	roots := x509.NewCertPool()
	roots.AddCert(ca)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, replica := range s.replicas {
		certificate, err := replica.GetCertificate(nil)
		if err == nil {
			_, err = certificate.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *service) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	output, err := s.plane.Kubectl("", append([]string{"--namespace", controlplane.Namespace}, args...)...)
	expect.NoError(t, err)
	return output
}
