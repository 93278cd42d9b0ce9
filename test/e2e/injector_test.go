//go:build e2e

package e2e

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
)

func TestAnotherInjectorBeforeOrAfterGivesTheSamePod(t *testing.T) {
	t.Parallel()
	injector := httptest.NewTLSServer(http.HandlerFunc(injectSidecar))
	defer injector.Close()
	// The API server calls mutating webhooks in the order of their configurations' names.
	for _, name := range []string{"ahead-of-graceguard", "later-than-graceguard"} {
		namespace := node.Namespace(t, map[string]string{"injector": name})
		registerInjector(t, name, injector, namespace)
		app := node.App(namespace, "api", 2)
		// The drain is left unknown: a second pass that added the sleep to the grace period again would show.
		app.Annotations["graceguard.io/dereg-delay"] = "30"
		for _, pod := range node.Deploy(t, app) {
			got := pod.Annotations["graceguard.io/applied"] + fmt.Sprint(" grace=", *pod.Spec.TerminationGracePeriodSeconds)
			for _, c := range pod.Spec.Containers {
				if c.Lifecycle != nil {
					got += fmt.Sprintf(" %s=%d", c.Name, c.Lifecycle.PreStop.Sleep.Seconds)
				}
			}
			const want = `{"v":1,"grace":{"from":30,"to":65},"preStop":{"app":{"to":35},"istio-proxy":{"to":59}},"inputs":{"buffer":"5s (default)",` +
				`"dereg-delay":"30s (Deployment api)","drain-p99":"unknown","margin":"5s (default)","mode":"enforce"}} grace=65 istio-proxy=59 app=35`
			if got != want {
				t.Errorf("%s:\n got %s\nwant %s", name, got, want)
			}
		}
	}
}

// injectSidecar puts the proxy first, as Istio can, which also moves the app to another index.
func injectSidecar(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	sidecar, err := json.Marshal(extraContainer("istio-proxy"))
	if err := errors.Join(err, json.NewDecoder(r.Body).Decode(&review)); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	review.Request, review.Response = nil, &admissionv1.AdmissionResponse{
		UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch),
		Patch: fmt.Appendf(nil, `[{"op": "add", "path": "/spec/containers/0", "value": %s}]`, sidecar),
	}
	_ = json.NewEncoder(w).Encode(review)
}

// registerInjector returns once the API server calls it for the namespace.
func registerInjector(t *testing.T, name string, server *httptest.Server, namespace string) {
	configuration := &registrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: name}, Webhooks: []registrationv1.MutatingWebhook{{
		Name: name + ".example.com", SideEffects: new(registrationv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		ClientConfig:      registrationv1.WebhookClientConfig{URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})},
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"injector": name}},
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.Create},
			Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
		}},
	}}}
	expect.NoError(t, node.Client.Create(t.Context(), configuration))
	t.Cleanup(func() { node.Kubectl(t, "delete", "mutatingwebhookconfiguration", name) })
	node.Eventually(t, "the injector", func() error {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "canary"}, Spec: node.App(namespace, "canary", 1).Spec.Template.Spec}
		if err := node.Client.Create(t.Context(), pod, client.DryRunAll); err != nil || len(pod.Spec.Containers) == 2 {
			return err
		}
		return errors.New("it added no sidecar")
	})
}
