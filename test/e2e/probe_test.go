//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/internal/command/probe"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
)

// probedApp holds for 2 s, unless hook replaces that.
func probedApp(namespace, name string, grace int64, hook *corev1.LifecycleHandler, flags ...string) *appsv1.Deployment {
	if hook == nil {
		hook = &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 2}}
	}
	app := node.App(namespace, name, 1, flags...)
	app.Spec.Template.Spec.TerminationGracePeriodSeconds = &grace
	app.Spec.Template.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: hook}
	return app
}

// probePod answers the question with answer, and returns the exit code, the report and stderr.
func probePod(t *testing.T, pod *corev1.Pod, answer string, flags ...string) (int, probe.Report, string) {
	t.Helper()
	cmd := exec.Command(node.Graceguard(t), append([]string{"probe", "-o", "json", "--pod", pod.Name, "-n", pod.Namespace}, flags...)...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(answer), &stderr
	stdout, _ := cmd.Output() // The exit code is returned.
	t.Logf("%s%s", &stderr, stdout)
	var report probe.Report
	if len(stdout) > 0 {
		expect.NoError(t, json.Unmarshal(stdout, &report))
	}
	return cmd.ProcessState.ExitCode(), report, stderr.String()
}

func TestProbePod(t *testing.T) {
	t.Parallel()
	namespace := node.Namespace(t, nil)
	const slowURL = "http://localhost:8080/slow?for=4s"
	var cases sync.WaitGroup
	defer cases.Wait()
	run := func(app *appsv1.Deployment, test func(*testing.T, *corev1.Pod)) {
		cases.Go(func() { t.Run(app.Name, func(t *testing.T) { test(t, &node.Deploy(t, app)[0]) }) })
	}

	run(probedApp(namespace, "graceful", 30, nil, "-drain", "4s", "-on-signal", "drain"), func(t *testing.T, pod *corev1.Pod) {
		log := node.FollowLog(t, pod, "app")
		code, r, _ := probePod(t, pod, "y\n", "--url", slowURL, "--stream", "/events")
		if code != 0 || r.Verdict != probe.Graceful || r.Requests != (probe.Requests{Finished: 4}) ||
			r.RefusedAfterSeconds == nil || r.Connections[0].End != probe.EndClean || r.Connections[1].Kind != probe.KindBusy {
			t.Fatalf("exit code %d; want a graceful report with all requests finished and a clean stream", code)
		}
		times := log()
		// A second above the API's resolution, for a busy runtime that is late to note the exit.
		if truth := times["exit"].Sub(times["signal"]).Seconds(); *r.DrainP99Seconds < truth-0.5 || *r.DrainP99Seconds > truth+3 {
			t.Errorf("measured %gs, the app took %gs", *r.DrainP99Seconds, truth)
		}
	})
	run(probedApp(namespace, "closes", 30, nil), func(t *testing.T, pod *corev1.Pod) {
		code, r, _ := probePod(t, pod, "", "--yes", "--url", "http://localhost:8080/")
		if code != 1 || len(r.Connections) != 1 || r.Connections[0].End != probe.EndCut {
			t.Errorf("exit code %d; want requests that were lost on kept-alive connections", code)
		}
	})
	run(probedApp(namespace, "dies", 30, nil, "-on-signal", "die"), func(t *testing.T, pod *corev1.Pod) {
		// At the pod's own address, which needs no port-forward.
		code, r, _ := probePod(t, pod, "", "--yes", "--url", "http://"+pod.Status.PodIP+":8080/slow?for=6s")
		if code != 1 || r.Verdict != probe.DropsRequests || r.Requests.Cut != 4 {
			t.Errorf("exit code %d; want 4 cut requests", code)
		}
	})
	run(probedApp(namespace, "ignores", 5, nil, "-on-signal", "ignore"), func(t *testing.T, pod *corev1.Pod) {
		code, r, _ := probePod(t, pod, "", "--yes")
		if code != 1 || r.Verdict != probe.IgnoresSignal || r.DrainP99Seconds != nil || r.Runs[0].Seconds != 3 {
			t.Errorf("exit code %d; want a kill after 3 idle seconds, and no drain", code)
		}
	})
	noSleep := &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"sleep", "8"}}}
	run(probedApp(namespace, "hook-fails", 30, noSleep), func(t *testing.T, pod *corev1.Pod) {
		code, r, _ := probePod(t, pod, "", "--yes")
		if code != 1 || r.Verdict != probe.DropsRequests || !strings.Contains(r.Notes[0], "hook of container app failed") {
			t.Errorf("exit code %d; want a failed hook", code)
		}
	})
	opaque := probedApp(namespace, "opaque-hook", 30, &corev1.LifecycleHandler{
		HTTPGet: &corev1.HTTPGetAction{Path: "/slow?for=7s", Port: intstr.FromInt32(node.AppPort)},
	}, "-on-signal", "die")
	opaque.Spec.Template.Annotations = map[string]string{"graceguard.io/mode": "disabled", "graceguard.io/hook-duration": "7s"}
	run(opaque, func(t *testing.T, pod *corev1.Pod) {
		// Sent at the eviction, these would be over before the signal.
		code, r, _ := probePod(t, pod, "", "--yes", "--url", "http://"+pod.Status.PodIP+":8080/slow?for=6s")
		if code != 1 || r.Requests.Cut != 4 {
			t.Errorf("exit code %d; want 4 cut requests", code)
		}
	})
	run(probedApp(namespace, "kept", 30, nil), func(t *testing.T, pod *corev1.Pod) {
		refused := func(want, answer string, flags ...string) {
			t.Helper()
			code, _, stderr := probePod(t, pod, answer, flags...)
			expect.NoError(t, node.Client.Get(t.Context(), client.ObjectKeyFromObject(pod), pod))
			if code != 2 || !strings.Contains(stderr, want) || pod.DeletionTimestamp != nil {
				t.Fatalf("exit code %d; want %q and an untouched pod", code, want)
			}
		}
		refused("not confirmed", "n\n")
		refused("the pod was not evicted", "", "--yes", "--url", "http://localhost:8081/")
		node.Kubectl(t, "create", "pdb", "last-one", "-n", namespace, "--selector", "app=kept", "--min-available", "1")
		node.Kubectl(t, "wait", "pdb/last-one", "-n", namespace, "--for", "jsonpath={.status.currentHealthy}=1", "--timeout", "3m")
		refused("PodDisruptionBudget refuses the eviction, so nothing was changed. The disruption budget last-one needs 1 healthy pods", "", "--yes")
	})
}
