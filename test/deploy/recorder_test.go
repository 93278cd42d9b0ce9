package deploy_test

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/test/internal/chart"
	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
)

const mutator = "pods.graceguard.io"

// recorder stands in for the webhook. To a dry run it is down, and notes the entry that called.
// It admits the rest, which is how a test sets up the object to update.
type recorder struct {
	plane *controlplane.Plane
	port  int
	pem   []byte

	mutex   sync.Mutex
	install string
	called  []string
}

func newRecorder(t *testing.T, plane *controlplane.Plane) *recorder {
	pem, key, err := certutil.GenerateSelfSignedCertKey("graceguard.graceguard-system.svc", nil, nil)
	expect.NoError(t, err)
	certificate, err := tls.X509KeyPair(pem, key)
	expect.NoError(t, err)
	r := &recorder{plane: plane, pem: pem}
	server := httptest.NewUnstartedServer(r)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.StartTLS()
	t.Cleanup(server.Close)
	r.port = server.Listener.Addr().(*net.TCPAddr).Port
	return r
}

func (r *recorder) ServeHTTP(writer http.ResponseWriter, request *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(request.Body).Decode(&review); err != nil {
		http.Error(writer, err.Error(), http.StatusBadRequest)
		return
	}
	if !*review.Request.DryRun {
		review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		_ = json.NewEncoder(writer).Encode(review) // The API server reports a broken answer.
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if entry, current := strings.CutPrefix(request.URL.Path, "/"+r.install+"/"); current {
		r.called = append(r.called, entry)
	}
	http.Error(writer, "down", http.StatusBadGateway)
}

// route installs the chart's webhook configurations for a default mode, and waits until both are in force.
func (r *recorder) route(t *testing.T, mode string) {
	r.mutex.Lock()
	r.install = mode
	r.mutex.Unlock()
	values := fmt.Sprintf("{config: {defaults: {mode: %s}}, certificate: {secretName: own, caBundle: %q}}", mode, r.pem)
	chart.Render(t, values).Route(t, r.plane, r.port, mode)
	expect.Eventually(t, func() error {
		canary := shape{own: notes{"mode": "audit"}}.pod("default")
		if called, err := r.try(t, nil, canary); len(called) != 2 {
			return errors.Join(fmt.Errorf("the calls were %v", called), err)
		}
		return nil
	})
}

// try makes a dry run of creating object, or of updating old to it. It returns the entries called, in order.
func (r *recorder) try(t *testing.T, old, object *unstructured.Unstructured) (called []string, err error) {
	if old == nil {
		err = r.plane.Client.Create(t.Context(), object, client.DryRunAll)
	} else {
		expect.NoError(t, r.plane.Client.Create(t.Context(), old.DeepCopy()))
		err = r.plane.Client.Patch(t.Context(), object, client.MergeFrom(old), client.DryRunAll)
		expect.NoError(t, r.plane.Client.Delete(t.Context(), old, client.PropagationPolicy("Background")))
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	called, r.called = r.called, nil
	return called, err
}
