//go:build e2e

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"graceguard.io/graceguard/internal/command/verify/report"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
	"graceguard.io/graceguard/test/targetgrouptest"
)

const allSegmentsPass = "pass pass pass pass pass"

func TestVerifyNoHook(t *testing.T) {
	t.Parallel()
	result := verifyDeployment(t, verifyApp(t, 0), "/", "--rate=40").report(t, 1)
	wantSegments(t, result, "not-measured fail pass pass fail")
	wantDiagnosis(t, result, report.HoldTooShort, "no preStop hook", "graceguard.io/dereg-delay=")
}

func TestVerifyExecSleepWithoutSleep(t *testing.T) {
	t.Parallel()
	app := verifyApp(t, verifyHold)
	app.Spec.Template.Spec.Containers[0].Lifecycle.PreStop = &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"sleep", "8"}}}
	result := verifyDeployment(t, app, "/", "--rate=40").report(t, 1)
	if preStop, endToEnd := result.Segments[0], result.Segments[4]; preStop.Status != report.Fail || endToEnd.Status != report.Fail {
		t.Errorf("got %+v and %+v, want both to fail", preStop, endToEnd)
	}
	wantDiagnosis(t, result, report.HoldTooShort, "did not hold", "preStop: {sleep: {seconds: ")
}

func TestVerifyGraceCutsLongRequests(t *testing.T) {
	t.Parallel()
	app := verifyApp(t, 6)
	app.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(8))
	result := verifyDeployment(t, app, "/slow?for=11s", "--rate=6").report(t, 1)
	wantSegments(t, result, "pass pass fail fail fail")
	wantDiagnosis(t, result, report.DrainCut, "8s grace period", "graceguard.io/drain-p99=")
}

func TestVerifyAppIgnoresSIGTERM(t *testing.T) {
	t.Parallel()
	app := verifyApp(t, verifyHold, "-on-signal=ignore")
	app.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(verifyHold + 4))
	result := verifyDeployment(t, app, "/").report(t, 1)
	wantSegments(t, result, "pass pass fail fail pass")
	wantDiagnosis(t, result, report.IgnoresSignal, "saves up to 4s a pod")
	for _, pod := range result.Pods {
		if app := pod.Containers[0]; !app.Killed || app.Idle != report.Seconds(4*time.Second) {
			t.Errorf("%s: got %s, want a kill after 4s idle", pod.Name, app.Summary())
		}
	}
}

// The app never tells its clients to hang up, so their requests are surely cut when it is killed.
func TestVerifyKeptAliveConnections(t *testing.T) {
	t.Parallel()
	app := verifyApp(t, verifyHold, "-on-signal=ignore")
	app.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(verifyHold + 4))
	node.Deploy(t, app)
	result := verifyThrough(t, serviceURL(t, app), app, "deployment", "/slow?ms=300", "--keep-alive").report(t, 1)
	wantDiagnosis(t, result, report.Pinned, "Leave the hold as it is", "runtimes.md#kept-alive-connections")
}

func TestVerifyPutsTheWitnessesCountBesideItsOwn(t *testing.T) {
	t.Parallel()
	app := verifyApp(t, verifyHold, "-on-signal=exit")
	node.Deploy(t, app)
	result := verifyThrough(t, serviceURL(t, app), app, "deployment", "/slow?ms=1000", "--keep-alive", "--witness").report(t, 1)
	if lost := result.Losses.Requests; lost == 0 || lost > result.Load.Failed {
		t.Errorf("the witnesses counted %d of the client's %d failures", lost, result.Load.Failed)
	}
	if advice := fmt.Sprint(result.Diagnoses, result.Delay.Change); strings.Contains(advice, "dereg-delay") {
		t.Errorf("a longer hold was advised: %s", advice)
	}
}

func TestVerifyNewPodNotReady(t *testing.T) {
	t.Parallel()
	app := verifyApp(t, 16, "-ready-after=15s")
	app.Spec.Template.Spec.Containers[0].ReadinessProbe = nil
	wantDiagnosis(t, verifyDeployment(t, app, "/").report(t, 1), report.NewPodNotReady, "Add a readinessProbe")
}

func TestVerifyCorrectSetup(t *testing.T) {
	t.Parallel()
	app := verifyApp(t, verifyHold, "-drain=3s")
	app.Annotations["graceguard.io/drain-p99"] = "4s"
	page := filepath.Join(t.TempDir(), "report.html")
	run := verifyDeployment(t, app, "/slow?for=300ms", "--yes=false", "--keep-alive", "-H", "X-Api-Key: open-sesame", "--report", page, "--target-group-arn", targetgrouptest.ARN)
	run.Stdin = strings.NewReader("y\n")
	for name, value := range simulatedTargetGroup(t, app.Namespace).Start(t) {
		run.Env = append(run.Env, name+"="+value)
	}
	result := run.report(t, 0)

	wantSegments(t, result, allSegmentsPass)
	if len(result.Diagnoses) > 0 || len(result.Pods) != 2 || len(result.NewPods) != 2 || result.TargetGroup.Delay != report.Seconds(2*time.Second) {
		t.Errorf("want two old pods, two new ones, a delay of 2s and no diagnosis")
	}
	for _, pod := range result.Pods {
		app := pod.Containers[0]
		if drain := time.Duration(app.Drain); app.Hold != report.Seconds(verifyHold*time.Second) || drain < 2*time.Second || drain > 6*time.Second {
			t.Errorf("%s: got %s, want a hold of 8s and a drain of about 3s", pod.Name, app.Summary())
		}
		if app.Signalled.Basis != report.Inferred || pod.LeftEndpoints.Basis != report.Observed || pod.LeftTargetGroup == nil || pod.Gone == nil {
			t.Errorf("%s was not followed to its end: %+v", pod.Name, pod)
		}
	}
	html, err := os.ReadFile(page)
	expect.NoError(t, err)
	if !strings.Contains(string(html), result.Pods[0].Name) || strings.Contains(string(html)+run.stdout.String()+run.stderr.String(), "open-sesame") {
		t.Error("the page must name the pods, and no output may hold a header's value")
	}
}

// simulatedTargetGroup lists the namespace's pods, drains each for 2s from its deletion, and throttles one poll.
func simulatedTargetGroup(t *testing.T, namespace string) targetgrouptest.Server {
	var calls atomic.Int32
	return targetgrouptest.Server{
		Delay: "2",
		Refuse: func(string) (refusal targetgrouptest.Refusal) {
			if calls.Add(1) == 3 {
				refusal = targetgrouptest.Throttled
			}
			return refusal
		},
		Targets: func() (targets []targetgrouptest.Target) {
			pods, err := node.Clientset.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{})
			if err != nil {
				t.Error(err)
				return nil
			}
			for _, pod := range pods.Items {
				if pod.DeletionTimestamp == nil {
					targets = append(targets, targetgrouptest.Target{ID: pod.Status.PodIP, State: "healthy"})
				} else if grace := *pod.DeletionGracePeriodSeconds; grace > 0 && time.Until(pod.DeletionTimestamp.Time) > time.Duration(grace-2)*time.Second {
					targets = append(targets, targetgrouptest.Target{ID: pod.Status.PodIP, State: "draining"})
				}
			}
			return targets
		},
	}
}

func TestVerifyStatefulSet(t *testing.T) {
	t.Parallel()
	app := verifyApp(t, verifyHold)
	expect.NoError(t, node.Client.Create(t.Context(), &appsv1.StatefulSet{ObjectMeta: app.ObjectMeta, Spec: appsv1.StatefulSetSpec{
		Replicas: app.Spec.Replicas, Selector: app.Spec.Selector, Template: app.Spec.Template, PodManagementPolicy: appsv1.ParallelPodManagement,
		MinReadySeconds: 1,
	}}))
	node.Kubectl(t, "wait", "-n", app.Namespace, "statefulset/api", "--for=jsonpath={.status.availableReplicas}=2", "--timeout=3m")
	result := newVerifyRun(t, app, "sts", "/").report(t, 0)
	wantSegments(t, result, allSegmentsPass)
	if len(result.Pods) != 2 || result.Pods[0].Name != "api-1" || len(result.NewPods) != 2 {
		t.Error("want api-1 and then api-0 among the old pods, and two new ones of the same names")
	}
	if managers := node.Kubectl(t, "get", "-n", app.Namespace, "statefulset/api", "-o", "jsonpath={.metadata.managedFields[*].manager}"); strings.Contains(managers, "kubectl") {
		t.Errorf("Flux would undo the restart, since the field managers are %s", managers)
	}
}

func TestVerifyDaemonSet(t *testing.T) {
	t.Parallel()
	app := verifyApp(t, verifyHold)
	surge := &appsv1.RollingUpdateDaemonSet{MaxSurge: new(intstr.FromInt32(1)), MaxUnavailable: new(intstr.FromInt32(0))}
	expect.NoError(t, node.Client.Create(t.Context(), &appsv1.DaemonSet{ObjectMeta: app.ObjectMeta, Spec: appsv1.DaemonSetSpec{
		Selector: app.Spec.Selector, Template: app.Spec.Template, UpdateStrategy: appsv1.DaemonSetUpdateStrategy{RollingUpdate: surge},
	}}))
	node.Kubectl(t, "wait", "-n", app.Namespace, "daemonset/api", "--for=jsonpath={.status.numberAvailable}=1", "--timeout=3m")
	wantSegments(t, newVerifyRun(t, app, "daemonset", "/").report(t, 0), allSegmentsPass)
}

func TestVerifyRefusesToRestart(t *testing.T) {
	t.Parallel()
	app := verifyApp(t, 0)
	node.Deploy(t, app)
	newVerifyRun(t, app, "deployment", "/slow?for=5s", "--response-timeout=500ms").refuses(t, app, "requests already fail, so nothing was restarted")
	newVerifyRun(t, app, "deployment", "/slow?for=ever").refuses(t, app, "answers HTTP 400")
	newVerifyRun(t, app, "deployment", "//slow").refuses(t, app, "answers HTTP 30")
	newVerifyRun(t, app, "deployment", "/", "--yes=false").refuses(t, app, "not confirmed")
	newVerifyRun(t, app, "statefulset", "/").refuses(t, app, "not found")
	node.Kubectl(t, "rollout", "pause", "-n", app.Namespace, "deployment/api")
	newVerifyRun(t, app, "deployment", "/").refuses(t, app, "is paused")
}

func TestVerifyPrintsWhatItHasOnCtrlC(t *testing.T) {
	t.Parallel()
	app := verifyApp(t, 25)
	run := verifyDeployment(t, app, "/")
	run.Stderr = nil
	progress, err := run.StderrPipe()
	expect.NoError(t, err)
	expect.NoError(t, run.Start())
	for lines := bufio.NewScanner(progress); lines.Scan() && !strings.Contains(lines.Text(), "2 new ready"); {
		t.Log(lines.Text())
	}
	expect.NoError(t, run.Process.Signal(os.Interrupt))
	_, err = io.Copy(&run.stderr, progress)
	expect.NoError(t, err)

	result := run.report(t, 2)
	if result.Verdict != report.Incomplete || !strings.HasPrefix(result.Unfinished, "interrupted") || result.Load.Requests == 0 || result.Pods[0].Deleted == nil {
		t.Error("want an incomplete report that has the requests and the first deletion")
	}
}

func TestVerifyNamesAPodThatNeverStarts(t *testing.T) {
	t.Parallel()
	app := verifyApp(t, 0)
	node.Kubectl(t, "create", "configmap", "-n", app.Namespace, "settings")
	app.Spec.Template.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "settings"}}}}
	run := verifyDeployment(t, app, "/", "--timeout=40s")
	node.Kubectl(t, "patch", "configmap", "-n", app.Namespace, "settings", "-p", `{"data": {"PORT": "9999"}}`)
	result := run.report(t, 2)
	if len(result.NewPods) == 0 || !strings.Contains(result.Unfinished, "--timeout of 40s ran out while new pod "+result.NewPods[0].Name+" was not ready") {
		t.Errorf("got %q", result.Unfinished)
	}
}
