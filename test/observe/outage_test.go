//go:build faults

package observe

import (
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/observer"
	"graceguard.io/graceguard/test/internal/scrape"
)

func TestAnAPIServerOutageLosesNoSample(t *testing.T) {
	t.Parallel()
	plane := observer.NewPlane(t)
	process := observer.Start(t, plane)
	a := newApp(t, plane, "dereg-delay=30")
	a.end(1, hold, 0)
	a.awaitMetric(process, terminations, "drained", 1) // It leads by now.

	// Three pods are still terminating when the API server stops. Two have just ended, and are not yet written.
	spanning := []*corev1.Pod{a.terminating(), a.terminating(), a.terminating()}
	unseen, canary := a.terminating(), a.run(withoutHook)
	a.awaitMetric(process, "unprotected_pods", "", 1)
	a.end(2, hold, 0)
	expect.NoError(t, plane.StopAPIServer())
	time.Sleep(50 * time.Second) // The outage lasts twice as long as the Lease.
	expect.NoError(t, plane.StartAPIServer())

	// The kubelet reports once observe is watching again, which the canary shows.
	expect.NoError(t, a.kubelet.Terminate(t.Context(), canary))
	a.awaitMetric(process, "unprotected_pods", "", 0)
	for _, pod := range spanning {
		expect.NoError(t, a.kubelet.Exit(t.Context(), pod, hold, 0))
	}
	a.awaitStatus("ok: 6 drained, 0 killed, 0 hook-failed, 0 invalid, p99 1")
	a.awaitMetric(process, terminations, "drained", 6)
	awaitTotal(t, process, "samples_lost_total", nil, 0)
	awaitLog(t, process, "cannot reach the API server", 1)
	expect.Eventually(t, func() error {
		renewed, err := plane.Kubectl("", "get", "lease", "graceguard-observe", "-n", controlplane.Namespace, "-o", "jsonpath={.spec.renewTime}")
		if at, _ := time.Parse(time.RFC3339, renewed); time.Since(at) > 25*time.Second {
			return errors.Join(fmt.Errorf("the Lease was last renewed at %s", renewed), err)
		}
		return nil
	})

	// A pod that ends and is removed within a gap in the watch is lost, and counted as lost.
	process.Pause(t, func() {
		expect.NoError(t, plane.StopAPIServer())
		expect.NoError(t, plane.StartAPIServer())
		expect.NoError(t, a.kubelet.Exit(t.Context(), unseen, hold, 0))
		expect.NoError(t, plane.StopAPIServer()) // This empties the API server's own cache of recent changes.
		expect.NoError(t, plane.StartAPIServer())
	})
	awaitTotal(t, process, "samples_lost_total", scrape.Labels{"reason": "not-seen"}, 1)
}
