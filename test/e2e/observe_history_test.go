//go:build e2e && bench

package e2e

import (
	"context"
	"encoding/json"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/command/history"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
)

// restartAndWait runs what a pipeline would, and checks the rollout that history waited for.
func restartAndWait(t *testing.T, namespace, workload string, pods int, want v1alpha1.Outcome, wantCode int) history.Rollout {
	node.Kubectl(t, "rollout", "restart", "-n", namespace, workload)
	var progress strings.Builder
	cmd := exec.CommandContext(t.Context(), node.Graceguard(t), "history", workload, "-n", namespace, "--wait", "--timeout=8m", "-o", "json")
	cmd.Stderr = &progress
	output, _ := cmd.Output()
	var report history.Report
	if err := json.Unmarshal(output, &report); err != nil {
		t.Fatalf("%v\n%s", err, &progress)
	}
	expect.NoError(t, report.WriteText(&progress))
	t.Log("\n" + progress.String())
	r := report.Workloads[0].Rollouts[0]
	if code := cmd.ProcessState.ExitCode(); code != wantCode || !r.Awaited || r.Outcome != want || r.Pods != pods {
		t.Errorf("want %d pods, %s and exit code %d; got exit code %d and %s", pods, want, wantCode, code, output)
	}
	return r
}

func TestHistoryWaitsForARollout(t *testing.T) {
	node.Graceguard(t) // Building it later would starve the pods.
	enableWitnesses(t)
	witnessed := func(t *testing.T, mode string, want v1alpha1.Outcome, wantCode int) {
		app := node.App(node.Namespace(t, nil), "api", 2)
		app.Annotations = map[string]string{"graceguard.io/witness": "always", "graceguard.io/dereg-delay": "6s", "graceguard.io/mode": mode}
		node.Deploy(t, app)
		awaitWitnesses(t, app)
		// The client sends one request at a time, so that a busy machine does not overload the app.
		url := node.Balancer(t, app.Namespace, app.Name, 4*time.Second)
		var failed atomic.Int64
		go wait.UntilWithContext(t.Context(), func(context.Context) {
			response, err := http.Get(url)
			if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
				failed.Add(1)
			}
		}, 25*time.Millisecond)
		r := restartAndWait(t, app.Namespace, "deployment/api", 2, want, wantCode)
		if t.Logf("%d requests failed", failed.Load()); r.Witnessed != 2 || (failed.Load() > 0) != (r.LostRequests > 0) {
			t.Errorf("%d witnesses counted %d lost requests", r.Witnessed, r.LostRequests)
		}
	}
	// create runs the app's pod under another kind of workload.
	create := func(t *testing.T, kind string, convert func(*appsv1.Deployment) client.Object) {
		app := node.App(node.Namespace(t, nil), "api", 1)
		app.Annotations["graceguard.io/dereg-delay"] = "1s"
		expect.NoError(t, node.Client.Create(t.Context(), convert(app)))
		node.Kubectl(t, "rollout", "status", "-n", app.Namespace, kind+"/api", "--timeout=5m")
		restartAndWait(t, app.Namespace, kind+"/api", 1, v1alpha1.Unknown, 0)
	}
	var tests sync.WaitGroup
	for name, test := range map[string]func(*testing.T){
		"clean": func(t *testing.T) { witnessed(t, "enforce", v1alpha1.Clean, 0) },
		"lost":  func(t *testing.T) { witnessed(t, "audit", v1alpha1.Lost, 1) },
		"killed under Recreate": func(t *testing.T) {
			app := node.App(node.Namespace(t, nil), "api", 2, "-on-signal=ignore")
			app.Annotations["graceguard.io/mode"], app.Spec.Strategy.Type = "audit", appsv1.RecreateDeploymentStrategyType
			app.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(8))
			node.Deploy(t, app)
			restartAndWait(t, app.Namespace, "deployment/api", 2, v1alpha1.Killed, 1)
		},
		"a StatefulSet": func(t *testing.T) {
			create(t, "statefulset", func(d *appsv1.Deployment) client.Object {
				return &appsv1.StatefulSet{ObjectMeta: d.ObjectMeta, Spec: appsv1.StatefulSetSpec{Selector: d.Spec.Selector, Template: d.Spec.Template}}
			})
		},
		"a DaemonSet": func(t *testing.T) {
			create(t, "daemonset", func(d *appsv1.Deployment) client.Object {
				return &appsv1.DaemonSet{ObjectMeta: d.ObjectMeta, Spec: appsv1.DaemonSetSpec{Selector: d.Spec.Selector, Template: d.Spec.Template}}
			})
		},
	} {
		tests.Go(func() { t.Run(name, test) })
	}
	tests.Wait()
}
