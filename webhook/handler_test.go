package webhook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/internal/gather"
	"graceguard.io/graceguard/internal/spec/annotation"
)

// captured is what kube-apiserver 1.34 sent for a pod of two containers.
var captured = must(os.ReadFile("testdata/review.json"))

func TestThePatchIsAtTheDeepestMissingPath(t *testing.T) {
	pod := `{"metadata": {"annotations": {"graceguard.io/dereg-delay": "30", "graceguard.io/drain-p99": "12", "graceguard.io/mode": "repair"}},
		"spec": {"containers": [{"name": "a"}, {"name": "b", "lifecycle": {}}, {"name": "c", "lifecycle": {"preStop": {"sleep": {"seconds": 1}}}}]}}`
	want := `[{"op":"add","path":"/spec/containers/0/lifecycle","value":{"preStop":{"sleep":{"seconds":35}}}},` +
		`{"op":"add","path":"/spec/containers/1/lifecycle/preStop","value":{"sleep":{"seconds":35}}},` +
		`{"op":"add","path":"/spec/containers/2/lifecycle/preStop/sleep/seconds","value":35},` +
		`{"op":"add","path":"/spec/terminationGracePeriodSeconds","value":53},` +
		`{"op":"add","path":"/metadata/annotations/graceguard.io~1applied","value":`
	if got := answerTo(t, surroundings{}.handler(mutating), reviewOf([]byte(pod))); !strings.HasPrefix(string(got.Patch), want) || got.UID != "the-uid" {
		t.Errorf("got %s for %s", got.Patch, got.UID)
	}
}

func TestADenialOfAHookThatStopsFirstNamesTheHoldAndItsGrace(t *testing.T) {
	pod := `{"metadata": {"annotations": {"graceguard.io/dereg-delay": "30", "graceguard.io/drain-p99": "12"}},
		"spec": {"terminationGracePeriodSeconds": 20, "containers": [{"name": "a", "lifecycle": {"preStop": {"exec": {"command": ["nginx", "-s", "quit"]}}}}]}}`
	got := post(surroundings{}.handler(validating), reviewOf([]byte(pod))).Body.String()
	if !strings.Contains(got, "would inject a preStop sleep of 35s and terminationGracePeriodSeconds 53") {
		t.Error(got)
	}
}

func TestAPanicAdmitsThePodAndIsCounted(t *testing.T) {
	broken, panics := surroundings{panics: true}, failures.WithLabelValues(mutating, reasonPanic)
	before := testutil.ToFloat64(panics)
	if got := answerTo(t, broken.handler(mutating), captured); !got.Allowed || got.Patch != nil || len(got.Warnings) != 1 {
		t.Errorf("got %+v", got)
	}
	if counted := testutil.ToFloat64(panics) - before; counted != 1 {
		t.Errorf("counted %v", counted)
	}
	if got := post(broken.handler(validating), captured); got.Code != http.StatusInternalServerError {
		t.Errorf("the validator must leave it to the failure policy, but answered %d %s", got.Code, got.Body)
	}
}

func TestTheCacheBridgesOnlyAShortOutage(t *testing.T) {
	for _, c := range []struct {
		namespaceMode, podMode string
		noFallback             bool
		want                   int
	}{
		{"", "enforce", false, http.StatusOK},
		{"strict", "enforce", false, http.StatusOK},
		// The API server knows whether the namespace has become strict, and admits this pod if not.
		{"", "audit", false, http.StatusServiceUnavailable},
		{"", "enforce", true, http.StatusServiceUnavailable},
		{"strict", "enforce", true, http.StatusServiceUnavailable},
	} {
		cluster := surroundings{doubt: gather.Doubt{Cause: errors.New("no answer"), Namespace: true, NoFallback: c.noFallback}}
		if c.namespaceMode != "" {
			cluster.Namespace.Labels = map[string]string{annotation.Mode: c.namespaceMode}
		}
		pod := fmt.Appendf(nil, `{"metadata": {"annotations": {"graceguard.io/mode": %q}}, "spec": {"containers": [{"name": "a"}]}}`, c.podMode)
		if got := post(cluster.handler(validating), reviewOf(pod)); got.Code != c.want {
			t.Errorf("%+v: got %d %s", c, got.Code, got.Body)
		}
	}
}

func TestBadReviewsGetAClearAnswer(t *testing.T) {
	list := func(item string, count int) string { return "[" + strings.Repeat(item+",", count) + item + "]" }
	for name, c := range map[string]struct {
		body []byte
		code int
		want string
	}{
		"empty":        {nil, 400, "not a readable AdmissionReview"},
		"HTML":         {[]byte("<html>"), 400, "not a readable AdmissionReview"},
		"no request":   {[]byte(`{"apiVersion": "admission.k8s.io/v1"}`), 400, "request.uid"},
		"v1beta1":      {bytes.Replace(captured, []byte("admission.k8s.io/v1"), []byte("admission.k8s.io/v1beta1"), 1), 400, "admission.k8s.io/v1 with"},
		"truncated":    {captured[:len(captured)/2], 400, "unexpected EOF"},
		"wrong type":   {reviewOf([]byte(`{"spec": {"containers": [{"env": [{"value": 7654321}]}]}}`)), 400, "/env/0/value has the wrong type"},
		"deep":         {[]byte(`{"x":` + strings.Repeat("[", 50_000)), 400, "max depth"},
		"oversized":    {bytes.Repeat([]byte(" "), maxBody+1), 413, "at most 7 MiB"},
		"many values":  {reviewOf([]byte(`{"spec": {"containers": [{"env": ` + list("{}", maxValues) + `}]}}`)), 413, "200000 values"},
		"a huge crowd": {reviewOf([]byte(`{"spec": {"containers": ` + list("{}", 5000) + `}}`)), 400, "at most 5000 containers"},
	} {
		got := post(surroundings{}.handler(validating), c.body)
		if text := got.Body.String(); got.Code != c.code || !strings.Contains(text, c.want) || strings.Contains(text, "7654321") || len(text) > 1000 {
			t.Errorf("%s: got %d %.1100s", name, got.Code, text)
		}
	}
}

func TestTheMutatorAdmitsAPodThatItCannotRead(t *testing.T) {
	got := answerTo(t, surroundings{}.handler(mutating), reviewOf([]byte(`{"spec": {"containers": 1}}`)))
	if !got.Allowed || got.Patch != nil || !strings.Contains(got.Warnings[0], "/spec/containers has the wrong type") {
		t.Errorf("got %+v", got)
	}
}

func TestWarningsFitWhatTheAPIServerPassesOn(t *testing.T) {
	pod := corev1.Pod{}
	pod.Annotations = map[string]string{annotation.Mode: "audit", annotation.Margin: "line\nbreak\x00" + strings.Repeat("x", 200_000)}
	for i := range 1000 {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: fmt.Sprint("c", i)})
	}
	warnings := answerTo(t, surroundings{}.handler(mutating), reviewOf(must(json.Marshal(pod)))).Warnings
	if all := strings.Join(warnings, ""); len(all) > 4096 || strings.ContainsAny(all, "\n\x00") || !strings.HasSuffix(all, "more; graceguard check lists them all") {
		t.Errorf("%d bytes: %.5000q", len(all), all)
	}
}

func FuzzReview(f *testing.F) {
	f.Add(reviewOf([]byte(`{"metadata":{"annotations":{"graceguard.io/drain-p99":"1,a=2","graceguard.io/applied":"{\"v\":1,\"grace\":{\"from\":1,\"to\":9}}"}},` +
		`"spec":{"terminationGracePeriodSeconds":9,"containers":[{"name":"a","lifecycle":{"preStop":{"exec":{"command":["sleep","1"]}}}},{"name":"istio-proxy"}]}}`)))
	f.Add([]byte(`{"apiVersion":"admission.k8s.io/v1","request":{"uid":"u","kind":{"group":"apps","kind":"Deployment"},"operation":"UPDATE","oldObject":{},` +
		`"object":{"metadata":{"annotations":{"graceguard.io/margin":"x"}},"spec":{"template":{"spec":{"containers":[{"name":"a"}]}}}}}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, name := range []string{mutating, validating} {
			_, _, refused := surroundings{}.handler(name).judge(t.Context(), body, func() {})
			if refused != nil && refused.reason == reasonPanic {
				t.Fatal(refused)
			}
		}
	})
}

func BenchmarkMutate(b *testing.B) {
	h := surroundings{}.handler(mutating)
	b.ReportAllocs()
	for b.Loop() {
		post(h, captured)
	}
}
