//go:build e2e && bench

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/internal/command/verify/load"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
)

// TestLivenessRestart makes the liveness probe of each of two pods fail in turn, while the app still serves, and counts
// the requests that fail through kube-proxy. It prints the rows of the table in docs/runtimes.md. Run it with make liveness.
func TestLivenessRestart(t *testing.T) {
	get := func(path string) *corev1.HTTPGetAction {
		return &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(node.AppPort)}
	}
	probe := func(path string, failures int32) *corev1.Probe {
		return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: get(path)}, PeriodSeconds: 2, TimeoutSeconds: 2, FailureThreshold: failures}
	}
	sleep := &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 12}}
	for _, test := range []struct {
		name      string
		hook      *corev1.LifecycleHandler
		readiness *corev1.Probe
		loses     bool
	}{
		{"a sleep, and a readiness probe that still passes", sleep, probe("/ready", 3), true},
		{"a sleep, and no readiness probe", sleep, nil, true},
		{"a sleep, and readiness fails with liveness", sleep, probe("/live", 3), false},
		{"a hook that fails readiness and then waits", &corev1.LifecycleHandler{HTTPGet: get("/ready/off?for=12s")}, probe("/ready", 3), false},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			app := verifyApp(t, 0)
			container := &app.Spec.Template.Spec.Containers[0]
			container.Lifecycle, container.LivenessProbe, container.ReadinessProbe = &corev1.Lifecycle{PreStop: test.hook}, probe("/live", 3), test.readiness
			pods, url := node.Deploy(t, app), serviceURL(t, app)
			node.Eventually(t, "the Service", func() error { return ask(url) })

			traffic := load.Plan{Request: load.Request{Method: http.MethodGet}, URL: url, Rate: 50, Timeout: 30 * time.Second}.Start(t.Context())
			for _, pod := range pods {
				expect.NoError(t, ask(fmt.Sprintf("http://%s:%d/live/off?for=0s", pod.Status.PodIP, node.AppPort)))
				node.Eventually(t, "the restart", func() error {
					expect.NoError(t, node.Client.Get(t.Context(), client.ObjectKeyFromObject(&pod), &pod))
					if status := pod.Status.ContainerStatuses[0]; status.RestartCount == 0 || !status.Ready {
						return errors.New("the container is not ready again")
					}
					return nil
				})
			}
			traffic.Stop(t.Context())
			record := traffic.Snapshot()
			fmt.Printf("| %s | %d of %d |\n", test.name, record.Failed, record.Requests)
			if (record.Failed > 0) != test.loses {
				t.Errorf("want losses: %t", test.loses)
			}
		})
	}
}

func ask(url string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	return response.Body.Close()
}
