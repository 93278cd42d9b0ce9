package admission

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/scrape"
)

func TestTheFirstPodOfANewDeployment(t *testing.T) {
	namespace := newNamespace(t, "")
	for _, frozen := range [][]string{nil, {"deployments"}, {"deployments", "replicasets"}} {
		func() {
			defer watches.hold(frozen...)()
			for i := range 100 {
				set := deploy(t, deployment(namespace, fmt.Sprint("api-", len(frozen), "-", i), declared(10+i), 30))
				expect.NoError(t, gets(t, podOf(t, set), int64(15+i), int64(33+i)))
			}
		}()
	}
}

func TestAFailedReadAdmitsThePodAndIsCounted(t *testing.T) {
	namespace := newNamespace(t, "")
	defer watches.hold("deployments", "replicasets")()
	set := deploy(t, deployment(namespace, "api", declared(30), 30))
	counted := func() float64 {
		return metric(t, "admission_errors_total", scrape.Labels{"webhook": "mutate", "reason": "stale"})
	}
	before := counted()
	watches.failing.Store(true)
	defer watches.failing.Store(false)
	expect.NoError(t, gets(t, podOf(t, set), 0, 30))
	if got := counted() - before; got != 1 {
		t.Errorf("counted %v", got)
	}
}

// cachedSet returns once the webhook answers for the set's pods from its caches.
func cachedSet(t *testing.T, d *appsv1.Deployment, sleep, grace int64) *appsv1.ReplicaSet {
	set := deploy(t, d)
	awaitNoReads(t, func() error { return gets(t, podOf(t, set), sleep, grace) })
	return set
}

func awaitNoReads(t *testing.T, admit func() error) {
	t.Helper()
	expect.Eventually(t, func() error {
		before := watches.requests.Load()
		if err := admit(); err != nil || watches.requests.Load() == before {
			return err
		}
		return errors.New("the webhook still reads from the API server")
	})
}

func TestTheFirstPodOfAChangedDeployment(t *testing.T) {
	d := deployment(newNamespace(t, ""), "api", nil, 30)
	set := cachedSet(t, d, 0, 30)
	func() {
		// Nothing about these pods or their ReplicaSet shows the change.
		defer watches.hold("deployments", "replicasets")()
		for i := range 100 {
			d.Annotations = declared(10 + i)
			expect.NoError(t, plane.Client.Update(t.Context(), d))
			expect.NoError(t, gets(t, podOf(t, set), int64(15+i), int64(33+i)))
		}
		d.Annotations = nil
		expect.NoError(t, plane.Client.Update(t.Context(), d))
		expect.NoError(t, gets(t, podOf(t, set), 0, 30))
	}()
	awaitNoReads(t, func() error { return gets(t, podOf(t, set), 0, 30) })
}

func TestARemovedAnnotationThatStaysOnTheReplicaSet(t *testing.T) {
	d := deployment(newNamespace(t, ""), "api", declared(30), 30)
	set := cachedSet(t, d, 35, 53)
	d.Annotations = nil
	expect.NoError(t, plane.Client.Update(t.Context(), d))
	awaitNoReads(t, func() error { return gets(t, podOf(t, set), 0, 30) })
}

func TestAnotherReplicaHearsOfAChange(t *testing.T) {
	other, err := webhook.StartReplica()
	expect.NoError(t, err)
	defer other.Kill()
	d := deployment(newNamespace(t, ""), "api", declared(30), 30)
	set := cachedSet(t, d, 35, 53)
	wantSleep := func(seconds int) error {
		if patch := patchFrom(t, other, podOf(t, set)); !strings.Contains(patch, fmt.Sprintf(`{"seconds":%d}`, seconds)) {
			return fmt.Errorf("want a sleep of %d in %s", seconds, patch)
		}
		return nil
	}
	awaitNoReads(t, func() error { return wantSleep(35) })

	t.Run("unannounced, from the new ReplicaSet", func(t *testing.T) {
		defer watches.hold("deployments")()
		d.Annotations = declared(40)
		expect.NoError(t, plane.Client.Update(t.Context(), d))
		set = newReplicaSet(t, d)
		for range 100 {
			expect.NoError(t, wantSleep(45))
		}
	})
	t.Run("announced", func(t *testing.T) {
		address, err := url.Parse(other.URL)
		expect.NoError(t, err)
		// The API server takes a loopback address only as a name.
		slice := fmt.Sprintf(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: FQDN, endpoints: [{addresses: [127.0.0.1]}], ports: [{port: %s}],
			metadata: {name: other, namespace: graceguard-system, labels: {kubernetes.io/service-name: graceguard}}}`, address.Port())
		kubectl(t, slice, "apply", "-f", "-")
		defer kubectl(t, slice, "delete", "-f", "-")
		defer watches.hold("deployments", "replicasets")()
		for i := range 100 {
			d.Annotations = declared(50 + i)
			expect.NoError(t, plane.Client.Update(t.Context(), d))
			expect.NoError(t, wantSleep(55+i))
		}
	})
}

func directClient(t *testing.T) *http.Client {
	config, err := webhook.TLSConfig()
	expect.NoError(t, err)
	return &http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
}

func patchFrom(t *testing.T, replica *controlplane.Webhook, pod *corev1.Pod) string {
	review := admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: "1", Kind: metav1.GroupVersionKind{Version: "v1", Kind: "Pod"}, Namespace: pod.Namespace,
			Operation: admissionv1.Create, Object: runtime.RawExtension{Object: pod},
		},
	}
	body, err := json.Marshal(review)
	expect.NoError(t, err)
	response, err := directClient(t).Post(replica.URL+"/mutate", "application/json", bytes.NewReader(body))
	expect.NoError(t, err)
	defer response.Body.Close()
	expect.NoError(t, json.NewDecoder(response.Body).Decode(&review))
	return string(review.Response.Patch)
}

func TestAControllersPodCostsOneCallAndNoRead(t *testing.T) {
	for _, c := range []struct {
		mode         string
		annotations  map[string]string
		sleep, grace int64
		calls        float64
	}{{"", nil, 0, 30, 1}, {"", declared(30), 35, 53, 1}, {"enforce", declared(30), 35, 53, 1}, {"strict", declared(30), 35, 53, 2}} {
		set := cachedSet(t, deployment(newNamespace(t, c.mode), "api", c.annotations, 30), c.sleep, c.grace)
		callsSoFar := func() float64 { return metric(t, "admission_decisions_total", scrape.Labels{"kind": "Pod"}) }
		reads, calls := watches.requests.Load(), callsSoFar()
		for range 10 {
			expect.NoError(t, gets(t, podOf(t, set), c.sleep, c.grace))
		}
		if reads, calls = watches.requests.Load()-reads, callsSoFar()-calls; reads != 0 || calls != 10*c.calls {
			t.Errorf("%+v: 10 pods cost %v calls and %d reads", c, calls, reads)
		}
	}
}
