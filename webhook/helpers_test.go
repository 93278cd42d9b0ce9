package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/gather"
	"graceguard.io/graceguard/internal/spec/workload"
	"graceguard.io/graceguard/policy"
)

func TestMain(m *testing.M) {
	// The command line can still choose another seed.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

type around = policy.Input

// surroundings gives every pod the same inputs. The real look-ups are tested against an API server.
type surroundings struct {
	around
	panics bool
	doubt  error
}

func (s surroundings) input(ctx context.Context, subject gather.Subject) policy.Input {
	if s.panics {
		panic("out of order")
	}
	gathered, _ := gather.Input(ctx, gather.NewObjects(), s.Config, subject)
	s.Pod, s.Origin = gathered.Pod, gathered.Origin
	if subject.Kind != "" {
		s.Workload = gathered.Workload
	}
	return s.around
}

func (s surroundings) Input(ctx context.Context, subject gather.Subject) (policy.Input, v1alpha1.WorkloadReference, error) {
	return s.input(ctx, subject), v1alpha1.WorkloadReference{}, s.doubt
}

func (s surroundings) HasOnlyReplica(context.Context, string, policy.Object) (bool, error) {
	return s.OnlyReplica, nil
}

func (surroundings) Template(context.Context, workload.Kind, string, string) (*corev1.PodTemplateSpec, error) {
	return nil, nil
}

func (surroundings) Revision(context.Context, workload.Kind, *metav1.ObjectMeta, labels.Selector, *corev1.PodTemplateSpec) (metav1.Object, error) {
	return nil, nil
}

func (surroundings) Borrowers(string, string) []policy.Object { return nil }

func (s surroundings) handler(name string) *handler {
	return &handler{name: name, ownNamespace: "own", cluster: s, bodies: newBodyReader(), log: logr.Discard()}
}

type fataler interface {
	Helper()
	Fatalf(string, ...any)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func reviewOf(pod []byte) []byte {
	return must(json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: reviewVersion, Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: "the-uid", Kind: metav1.GroupVersionKind{Version: "v1", Kind: "Pod"}, Namespace: "shop",
			Operation: admissionv1.Create, Object: runtime.RawExtension{Raw: pod},
		},
	}))
}

func post(h http.Handler, body []byte) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	h.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body)))
	return recorder
}

func answerTo(t fataler, h http.Handler, body []byte) *admissionv1.AdmissionResponse {
	t.Helper()
	recorder := post(h, body)
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(recorder.Body.Bytes(), &review); err != nil || review.Response == nil || review.Kind != "AdmissionReview" {
		t.Fatalf("%d %s: %v", recorder.Code, recorder.Body, err)
	}
	return review.Response
}
