//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/internal/command/verify/report"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
	"graceguard.io/graceguard/test/internal/repo"
)

// witnessedPath is the route whose requests the app logs. The probes go to another.
const witnessedPath = "/slow?for=0s"

// witnessedApp is verifyApp with a log of its requests, in a namespace that enforces the restricted Pod Security level.
func witnessedApp(t *testing.T, hold int64) *appsv1.Deployment {
	t.Helper()
	app := verifyApp(t, hold, "-log-requests")
	node.Kubectl(t, "label", "namespace", app.Namespace, "pod-security.kubernetes.io/enforce=restricted")
	app.Spec.Template.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{
		RunAsUser: new(int64(1000)), RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false),
		Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	return app
}

func witnessRun(t *testing.T, app *appsv1.Deployment, args ...string) *verifyRun {
	common := []string{"verify", "deployment/" + app.Name, "-n", app.Namespace, "--witness", "-o", "json", "--yes", "--timeout=6m"}
	run := &verifyRun{Cmd: exec.CommandContext(t.Context(), node.Graceguard(t), append(common, args...)...)}
	run.Stdout, run.Stderr = &run.stdout, &run.stderr
	return run
}

func serviceURL(t *testing.T, app *appsv1.Deployment) string {
	t.Helper()
	var service corev1.Service
	expect.NoError(t, node.Client.Get(t.Context(), client.ObjectKeyFromObject(app), &service))
	return fmt.Sprintf("http://%s:%d", service.Spec.ClusterIP, node.AppPort)
}

// awaitEveryPod returns once each pod has answered through the URL.
func awaitEveryPod(t *testing.T, url string, pods []corev1.Pod) {
	t.Helper()
	caller := &http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	answered := map[string]bool{}
	node.Eventually(t, "answers from every pod", func() error {
		name, err := get(caller, url)
		if err == nil {
			answered[name] = true
		}
		if err == nil && len(answered) < len(pods) {
			err = fmt.Errorf("only %v have answered", answered)
		}
		return err
	})
}

func get(caller *http.Client, url string) (string, error) {
	response, err := caller.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("HTTP %d", response.StatusCode)
	}
	return string(body), err
}

// measure runs verify --witness under load, and checks each pod's sample against the app's own log.
// It returns the samples, and how far each lies from the time between the start of the hold and the last request.
func measure(t *testing.T, app *appsv1.Deployment, pods []corev1.Pod, url string, args ...string) (samples, deviations []time.Duration) {
	t.Helper()
	const allowed = 500 * time.Millisecond
	awaitEveryPod(t, url, pods)
	logs := map[string]chan map[string]time.Time{}
	for i := range pods {
		read, times := node.FollowLog(t, &pods[i], "app"), make(chan map[string]time.Time, 1)
		logs[pods[i].Name] = times
		go func() { times <- read() }()
	}
	result := witnessRun(t, app, append(args, "--url", url+witnessedPath, "--rate=60", "--warmup=1s", "--cooldown=1s")...).report(t, 0)
	if result.MeasuredDelay == nil || !strings.HasPrefix(result.Segments[1].Detail, "measured") || result.Delay.Annotation == "" {
		t.Fatal("want a measured delay and its annotation")
	}
	hold := time.Duration(app.Spec.Template.Spec.Containers[0].Lifecycle.PreStop.Sleep.Seconds) * time.Second
	for _, pod := range result.Pods {
		if pod.Witness.Result != "sample" || pod.LastRequest == nil {
			t.Fatalf("%s: got %s, want a sample", pod.Name, pod.Witness)
		}
		times, sample := <-logs[pod.Name], time.Duration(*pod.Witness.LastRequest)
		// On a busy node the kubelet is slow, and it signals the witness at some time between these two starts.
		sinceHoldBegan := max(times["request"].Sub(times["signal"].Add(-hold)), 0)
		sinceDeletion := max(times["request"].Sub(result.RestartedAt.Add(time.Duration(pod.Deleted.At))), 0)
		t.Logf("%s: measured %.2fs; by the app's log %.2fs since the hold began, %.2fs since the deletion", pod.Name, sample.Seconds(), sinceHoldBegan.Seconds(), sinceDeletion.Seconds())
		if sample < min(sinceHoldBegan, sinceDeletion)-allowed || sample > max(sinceHoldBegan, sinceDeletion)+allowed {
			t.Errorf("%s: the sample is more than %s from the truth", pod.Name, allowed)
		}
		samples, deviations = append(samples, sample), append(deviations, sample-sinceHoldBegan)
	}
	return samples, deviations
}

func TestWitnessMeasuresTheDelay(t *testing.T) {
	t.Parallel()
	app := witnessedApp(t, verifyHold+2)
	pods := node.Deploy(t, app)
	// This image has no /witness. The pod must be none the worse, and take another witness afterwards.
	const wrongImage = "localhost/no-witness:1"
	node.LoadImage(t, node.Image{Name: wrongImage, Dir: repo.Path("examples"), Entrypoint: []string{"/none"}, User: "65532:65532"})
	witnessRun(t, app, "--witness-image", wrongImage).refuses(t, app, "could not run /witness")
	if got := node.Kubectl(t, "get", "pods", "-n", app.Namespace, "-o", "jsonpath={.items[*].spec.ephemeralContainers[*].name}"); got != "graceguard-witness" {
		t.Errorf("got the ephemeral containers %q, want one in a single pod", got)
	}
	measure(t, app, pods, node.Balancer(t, app.Namespace, app.Name, 3*time.Second))
}

// kube-proxy never moves an open connection. The test's own clients are the real traffic here, so verify has no --url.
func TestWitnessFindsPinnedTraffic(t *testing.T) {
	t.Parallel()
	app := witnessedApp(t, verifyHold)
	app.Spec.Replicas = new(int32(1))
	container := &app.Spec.Template.Spec.Containers[0]
	container.Args = append(container.Args, "-on-signal=drain") // Otherwise a request may be reset, which fails the run.
	pods := node.Deploy(t, app)
	url := serviceURL(t, app)
	awaitEveryPod(t, url, pods)
	witnessRun(t, app, "--witness-image", "localhost/missing:1").refuses(t, app, "Image")

	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for range 3 {
		clients.Go(func() {
			for caller := (&http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{}}); ctx.Err() == nil; time.Sleep(70 * time.Millisecond) {
				_, _ = get(caller, url)
			}
		})
	}
	result := witnessRun(t, app).report(t, 0)
	wantDiagnosis(t, result, report.Pinned, "Leave the hold as it is")
	if result.MeasuredDelay != nil || result.Delay.Annotation != "" || result.Load.Requests != 0 {
		t.Error("want no delay, no annotation and no load")
	}
}

// kube-proxy uses a terminating pod for as long as there is no other, so the last request says nothing about its delay.
func TestWitnessLearnsNothingFromALonePod(t *testing.T) {
	t.Parallel()
	app := witnessedApp(t, 3)
	expect.NoError(t, node.Client.Create(t.Context(), &appsv1.StatefulSet{
		ObjectMeta: app.ObjectMeta, Spec: appsv1.StatefulSetSpec{Selector: app.Spec.Selector, Template: app.Spec.Template},
	}))
	node.Kubectl(t, "wait", "-n", app.Namespace, "statefulset/api", "--for=jsonpath={.status.availableReplicas}=1", "--timeout=3m")
	url := serviceURL(t, app)
	awaitEveryPod(t, url, make([]corev1.Pod, 1))
	run := witnessRun(t, app, "--url", url, "--rate=20")
	run.Args[2] = "statefulset/api"
	if result := run.report(t, 1); result.MeasuredDelay != nil || result.Delay.Annotation != "" {
		t.Errorf("want no delay and no annotation, got %+v", result.Delay)
	}
}
