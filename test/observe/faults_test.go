package observe

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/observer"
	"graceguard.io/graceguard/test/internal/scrape"
)

func awaitTotal(t *testing.T, process *observer.Process, name string, labels scrape.Labels, want float64) {
	t.Helper()
	expect.Eventually(t, func() error {
		if got := process.Metrics(t).Sum("graceguard_"+name, labels); got != want {
			return fmt.Errorf("%s%v is %g, want %g", name, labels, got, want)
		}
		return nil
	})
}

func awaitLog(t *testing.T, process *observer.Process, phrase string, times int) {
	t.Helper()
	expect.Eventually(t, func() error {
		if got := strings.Count(process.Log(t), phrase); got < times {
			return fmt.Errorf("the log says %q %d times, want %d", phrase, got, times)
		}
		return nil
	})
}

func removeCRD(t *testing.T, plane *controlplane.Plane) {
	_, err := plane.Kubectl("", "delete", "crd", "drainprofiles.graceguard.io")
	expect.NoError(t, err)
}

func TestAMissingCRDLosesNoSample(t *testing.T) {
	t.Parallel()
	plane := observer.NewPlane(t)
	removeCRD(t, plane)
	process := observer.Start(t, plane)
	a := newApp(t, plane, "dereg-delay=30")
	// The CRD is missing first when observe starts, and then again while it runs.
	for _, pods := range []int{3, 4} {
		a.end(pods, hold, 0)
		awaitTotal(t, process, "samples_waiting", nil, float64(pods))
		awaitLog(t, process, "the DrainProfile CRD is not installed", 1)
		expect.NoError(t, plane.Install())
		a.awaitStatus(fmt.Sprintf("learning: %d drained, 0 killed, 0 hook-failed, 0 invalid, p99 1", pods))
		awaitTotal(t, process, "samples_waiting", nil, 0)
		removeCRD(t, plane)
	}
	awaitTotal(t, process, "samples_lost_total", nil, 0)

	a.end(2, hold, 0)
	awaitTotal(t, process, "samples_waiting", nil, 2)
	expect.NoError(t, process.Stop())
	awaitLog(t, process, `"samples":2,"cause":"observe is stopping"`, 1)
}

// badProfile has values that the CRD's schema admits, but that do not decode or are out of all proportion.
func badProfile(t *testing.T, plane *controlplane.Plane, _ *observer.Process) {
	a := newApp(t, plane, "drain-p99=auto")
	a.end(1, hold, 0)
	profile := a.awaitStatus("learning: 1 drained, 0 killed, 0 hook-failed, 0 invalid, p99 1")
	_, err := plane.Kubectl("", "patch", "drainprofile", profile.Name, "-n", profile.Namespace, "--subresource=status", "--type=merge", "--patch",
		`{"status": {"recent": [{"time": "2026-01-01t00:00:00z"}], "killed": 9223372036854775807, "drains": [{"app": 1e300}], "drainP99Seconds": 1e300}}`)
	expect.NoError(t, err)
	if err := a.client.Get(t.Context(), client.ObjectKeyFromObject(profile), profile); err == nil {
		t.Fatal("the profile still decodes, so this test proves nothing")
	}
	expect.NoError(t, observer.Start(t, plane).Stop()) // A new replica becomes ready.

	a.end(1, grace, 137)
	a.awaitStatus("killed: 1 drained, 2147483648 killed, 0 hook-failed, 0 invalid, p99 3600")
}
