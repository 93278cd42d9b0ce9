//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"graceguard.io/graceguard/internal/command/verify/report"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
)

const (
	// verifyLag is how late HAProxy learns of a deletion, and verifyHold outlasts it on a busy node too.
	verifyLag  = 2 * time.Second
	verifyHold = 8
)

// verifyApp is two replicas behind a Service, with a native sleep unless hold is 0. The webhook leaves it alone.
func verifyApp(t *testing.T, hold int64, flags ...string) *appsv1.Deployment {
	t.Helper()
	app := node.App(node.Namespace(t, nil), "api", 2, flags...)
	if hold > 0 {
		app.Spec.Template.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: hold}}}
	}
	expect.NoError(t, node.Client.Create(t.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace, Name: app.Name},
		Spec:       corev1.ServiceSpec{Selector: app.Spec.Selector.MatchLabels, Ports: []corev1.ServicePort{{Port: node.AppPort}}},
	}))
	return app
}

// verifyRun is one call of graceguard verify.
type verifyRun struct {
	*exec.Cmd
	stdout, stderr strings.Builder
}

// newVerifyRun puts HAProxy in front of pods that are ready, and waits until they all answer.
func newVerifyRun(t *testing.T, app *appsv1.Deployment, kind, path string, args ...string) *verifyRun {
	t.Helper()
	return verifyThrough(t, node.Balancer(t, app.Namespace, app.Name, verifyLag), app, kind, path, args...)
}

func verifyThrough(t *testing.T, url string, app *appsv1.Deployment, kind, path string, args ...string) *verifyRun {
	t.Helper()
	node.Eventually(t, "answers from every pod", func() error {
		for range *app.Spec.Replicas {
			response, err := http.Get(url)
			if err != nil {
				return err
			}
			response.Body.Close()
			if response.StatusCode != http.StatusOK {
				return fmt.Errorf("HTTP %d", response.StatusCode)
			}
		}
		return nil
	})
	common := []string{"verify", kind + "/" + app.Name, "-n", app.Namespace, "--url", url + path, "-o", "json", "--yes", "--rate=20", "--warmup=1s", "--cooldown=3s", "--timeout=4m"}
	run := &verifyRun{Cmd: exec.CommandContext(t.Context(), node.Graceguard(t), append(common, args...)...)}
	run.Env, run.Stdout, run.Stderr = os.Environ(), &run.stdout, &run.stderr
	return run
}

func verifyDeployment(t *testing.T, app *appsv1.Deployment, path string, args ...string) *verifyRun {
	t.Helper()
	node.Deploy(t, app)
	return newVerifyRun(t, app, "deployment", path, args...)
}

// end runs the command, unless it runs already, and checks its exit code.
func (r *verifyRun) end(t *testing.T, exitCode int) {
	t.Helper()
	if r.Process == nil {
		expect.NoError(t, r.Start())
	}
	if err := r.Wait(); r.ProcessState.ExitCode() != exitCode {
		t.Errorf("got %v, want exit code %d\n%s", err, exitCode, &r.stderr)
	}
}

func (r *verifyRun) report(t *testing.T, exitCode int) *report.Report {
	t.Helper()
	r.end(t, exitCode)
	var result report.Report
	expect.NoError(t, json.Unmarshal([]byte(r.stdout.String()), &result))
	expect.NoError(t, result.WriteText(t.Output()))
	return &result
}

// refuses checks that the command stops with a message, and that the Deployment's pods are as they were.
func (r *verifyRun) refuses(t *testing.T, app *appsv1.Deployment, message string) {
	t.Helper()
	r.end(t, 2)
	if !strings.Contains(r.stderr.String(), message) || r.stdout.Len() > 0 {
		t.Errorf("want only %q, got:\n%s%s", message, &r.stderr, &r.stdout)
	}
	if template := node.Kubectl(t, "get", "deployment", "-n", app.Namespace, app.Name, "-o", "jsonpath={.spec.template.metadata}"); strings.Contains(template, "restartedAt") {
		t.Error("the Deployment was restarted")
	}
}

// wantSegments takes the statuses of preStop, deregistration, drain, grace and end to end.
func wantSegments(t *testing.T, result *report.Report, want string) {
	t.Helper()
	var got []string
	for _, segment := range result.Segments {
		got = append(got, string(segment.Status))
	}
	if diff := cmp.Diff(strings.Fields(want), got); diff != "" {
		t.Errorf("segments (-want +got):\n%s", diff)
	}
}

// wantDiagnosis checks the first diagnosis, and that nine in ten failed requests were put down to it.
func wantDiagnosis(t *testing.T, result *report.Report, cause report.Cause, words ...string) {
	t.Helper()
	if len(result.Diagnoses) == 0 {
		t.Fatalf("no diagnosis, want %s", cause)
	}
	first := result.Diagnoses[0]
	if first.Cause != cause || 10*first.Requests < 9*result.Load.Failed {
		t.Errorf("the first diagnosis is %s for %d of %d failed requests, want %s", first.Cause, first.Requests, result.Load.Failed, cause)
	}
	if i := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(first.Evidence+first.Change, word) }); i >= 0 {
		t.Errorf("the diagnosis lacks %q", words[i])
	}
	if len(result.Failures) != result.Load.Failed {
		t.Errorf("%d of %d failed requests were placed", len(result.Failures), result.Load.Failed)
	}
}
