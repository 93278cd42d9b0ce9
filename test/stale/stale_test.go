//go:build faults

// Package stale tests the webhook behind a real API server whose answers its caches can no longer follow.
package stale

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/scrape"
)

type cluster struct {
	*controlplane.Plane
	t       *testing.T
	webhook *controlplane.Webhook
	// grace is the grace period of the pod that answer tries to create. At first it is too short.
	grace int64
}

func start(t *testing.T) *cluster {
	t.Parallel()
	plane, err := controlplane.Start(controlplane.Options{})
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, plane.Stop()) })
	webhook, err := plane.StartWebhook(controlplane.WebhookOptions{})
	expect.NoError(t, err)
	return &cluster{plane, t, webhook, 10}
}

// setMode makes or changes a namespace whose pods need a grace period of 53 s.
func (c *cluster) setMode(namespace, mode string) {
	_, err := c.Kubectl(fmt.Sprintf(`apiVersion: v1
kind: Namespace
metadata: {name: %s, labels: {graceguard.io/mode: %s}, annotations: {graceguard.io/dereg-delay: 30s, graceguard.io/drain-p99: 12s}}`, namespace, mode), "apply", "-f", "-")
	expect.NoError(c.t, err)
}

// await waits for a controller's pod to get an answer that contains want.
func (c *cluster) await(namespace, want string) {
	c.t.Helper()
	expect.Eventually(c.t, func() error {
		if got := c.answer(namespace); !strings.Contains(got, want) {
			return fmt.Errorf("in %s: got %q, want %q", namespace, got, want)
		}
		return nil
	})
}

func (c *cluster) answer(namespace string) string {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: "api", Labels: map[string]string{"pod-template-hash": "1"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "App", Name: "api", UID: "1", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{
			TerminationGracePeriodSeconds: &c.grace,
			Containers:                    []corev1.Container{{Name: "app", Image: "app", Ports: []corev1.ContainerPort{{ContainerPort: 80}}}},
		},
	}
	if err := c.Client.Create(c.t.Context(), pod, client.DryRunAll); err != nil {
		return err.Error()
	}
	return fmt.Sprint("admitted with ", *pod.Spec.TerminationGracePeriodSeconds)
}

func (c *cluster) awaitStale(labels scrape.Labels, want float64) {
	c.t.Helper()
	expect.Eventually(c.t, func() error {
		metrics, err := c.webhook.Metrics()
		if err == nil && metrics.Sum("graceguard_cache_stale", labels) != want {
			err = fmt.Errorf("graceguard_cache_stale%v is not %g", labels, want)
		}
		return err
	})
}

func (c *cluster) listsOfJobs() string {
	metrics, err := c.Clientset.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(c.t.Context())
	expect.NoError(c.t, err)
	return string(regexp.MustCompile(`(?m)^apiserver_request_total.*resource="jobs".*verb="LIST".*$`).Find(metrics))
}

func (c *cluster) wantReady() {
	c.t.Helper()
	response, err := http.Get(c.webhook.HealthURL + "/readyz")
	expect.NoError(c.t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		c.t.Fatal("the webhook is out of service:", response.Status)
	}
}

func (c *cluster) allowOn(resource string, verbs ...string) {
	role := &rbacv1.ClusterRole{}
	expect.NoError(c.t, c.Client.Get(c.t.Context(), client.ObjectKey{Name: "graceguard"}, role))
	role.Rules[slices.IndexFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, resource) })].Verbs = verbs
	expect.NoError(c.t, c.Client.Update(c.t.Context(), role))
}

func TestTheRightToWatchNamespacesIsLost(t *testing.T) {
	c := start(t)
	c.setMode("tightened", "repair")
	c.setMode("loosened", "strict")
	c.await("loosened", "denied the request")

	c.allowOn("namespaces", "get")
	lost, lists := time.Now(), c.listsOfJobs()
	c.awaitStale(scrape.Labels{"resource": "namespaces"}, 1)
	t.Log("the metric showed it after", time.Since(lost).Round(time.Second))
	c.awaitStale(nil, 1)
	// By now the other watches have been renewed too. On a large cluster it would be costly if that took a new list.
	if now := c.listsOfJobs(); now != lists || len(lists) == 0 {
		t.Errorf("the API server's count of lists went from %q to %q", lists, now)
	}
	if logs := c.webhook.Logs(); !slices.ContainsFunc(strings.Split(logs, "\n"), func(line string) bool {
		return strings.Contains(line, "stopped following") && strings.Contains(line, "namespaces") && strings.Contains(line, "forbidden")
	}) {
		t.Errorf("the log does not name the cache and the cause:\n%s", logs)
	}

	// While a namespace can still be read, every verdict is right.
	c.setMode("tightened", "strict")
	c.setMode("loosened", "repair")
	c.await("tightened", "denied the request")
	c.await("loosened", "admitted with 53")

	// After that, strict refuses and the other modes admit, whatever the cache remembers.
	c.allowOn("namespaces", "none")
	c.setMode("new", "strict")
	c.await("tightened", "failed calling webhook")
	c.await("new", "unable to handle the request")
	if got := c.answer("loosened"); !strings.HasPrefix(got, "admitted") {
		t.Errorf("a controller is blocked outside strict: %s", got)
	}
	c.wantReady()

	c.allowOn("namespaces", "get", "list", "watch")
	c.await("new", "denied the request")
	c.awaitStale(nil, 0)
}

func TestTheCacheOfPoliciesIsStale(t *testing.T) {
	c := start(t)
	kubectl := func(input string, args ...string) {
		_, err := c.Kubectl(input, args...)
		expect.NoError(t, err)
	}
	c.setMode("shop", "strict")
	c.setMode("lenient", "repair")
	c.allowOn("shutdownpolicies", "list")
	c.awaitStale(scrape.Labels{"resource": "shutdownpolicies"}, 1)

	// While the policies can still be listed, strict admits and denies as they say.
	kubectl("{apiVersion: graceguard.io/v1alpha1, kind: ShutdownPolicy, metadata: {name: exempt}, spec: {values: {mode: repair}, "+
		"match: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}}}}", "create", "-f", "-")
	c.await("shop", "admitted with 53")
	kubectl("", "delete", "shutdownpolicy/exempt")
	c.await("shop", "denied the request")
	c.grace = 60
	c.await("shop", "admitted with 60")

	// After that, only strict refuses.
	c.allowOn("shutdownpolicies", "none")
	c.await("shop", "unable to handle the request")
	c.await("lenient", "admitted with 60")

	// A downgrade removes the CRD as well as the right to read it.
	kubectl("", "delete", "crd/shutdownpolicies.graceguard.io")
	c.await("shop", "admitted with 60")
}

func TestAnOutageOfTheAPIServer(t *testing.T) {
	c := start(t)
	c.setMode("shop", "repair")
	c.await("shop", "admitted with 53")

	expect.NoError(t, c.StopAPIServer())
	c.awaitStale(scrape.Labels{"resource": "deployments"}, 1)
	c.wantReady()
	expect.NoError(t, c.StartAPIServer())
	c.await("shop", "admitted with 53")

	// The watches may not be back yet, and then only a live read knows of this.
	c.setMode("shop", "strict")
	c.await("shop", "denied the request")
	c.grace = 60
	c.await("shop", "admitted with 60")
	c.wantReady()
}

func TestABadObjectCostsOnlyItself(t *testing.T) {
	c := start(t)
	c.webhook.Kill()
	expect.NoError(t, c.InstallSchemaless("cloud.google.com", "v1", "BackendConfig"))
	c.setMode("shop", "repair")
	_, createErr := c.Kubectl(`# Three broken objects, and a route that must still count.
{apiVersion: graceguard.io/v1alpha1, kind: ShutdownPolicy, metadata: {name: bad}, spec: {values: {buffer: PT2H}}}
---
{apiVersion: graceguard.io/v1alpha1, kind: DrainProfile, metadata: {name: bad}, spec: {workload: {kind: Deployment, name: other}}}
---
{apiVersion: cloud.google.com/v1, kind: BackendConfig, metadata: {name: bad}, spec: {connectionDraining: [soon]}}
---
{apiVersion: cloud.google.com/v1, kind: BackendConfig, metadata: {name: good}, spec: {connectionDraining: {drainingTimeoutSec: 60}}}
---
{apiVersion: v1, kind: Service, spec: {selector: {pod-template-hash: "1"}, ports: [{port: 80}]},
 metadata: {name: api, annotations: {cloud.google.com/backend-config: '{"default": "good"}'}}}`, "create", "-n", "shop", "-f", "-")
	_, patchErr := c.Kubectl("", "patch", "drainprofile/bad", "-n", "shop", "--subresource=status", "--type=merge", "-p", `{"status": {"recent": [{"time": "2026-01-01t00:00:00z"}]}}`)
	expect.NoError(t, errors.Join(createErr, patchErr, c.webhook.Start()))
	c.await("shop", "admitted with 83")
	c.awaitStale(nil, 0)
	if logs := c.webhook.Logs(); !strings.Contains(logs, "ShutdownPolicy bad") {
		t.Errorf("the log does not name the object:\n%s", logs)
	}
}
