//go:build e2e

package e2e

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/test/internal/node"
)

func TestSignalComesWhenTheInjectedSleepEnds(t *testing.T) {
	t.Parallel()
	const (
		hold = 7 * time.Second // dereg 2s + margin 5s
		// A kubelet can wait 2 s for the runtime's status before it starts the hook; the rest is for a busy machine.
		kubeletLag = 4 * time.Second
	)
	app := node.App(node.Namespace(t, nil), "api", 1, "-drain=2s")
	app.Spec.Template.Annotations["graceguard.io/dereg-delay"] = "2s"
	app.Spec.Template.Annotations["graceguard.io/drain-p99"] = "2s"
	pod := &node.Deploy(t, app)[0]
	log := node.FollowLog(t, pod, "app")

	asked := time.Now()
	node.Check(t, node.Client.Delete(t.Context(), pod))
	accepted := time.Now()
	times := log()

	t.Logf("SIGTERM came %v after the delete", times["signal"].Sub(asked))
	if times["signal"].Before(asked.Add(hold)) || times["signal"].After(accepted.Add(hold+kubeletLag)) {
		t.Errorf("want it after %v", hold)
	}
	if times["exit"].IsZero() {
		t.Error("the app did not finish its drain")
	}
}

func TestClassicSidecarOutlivesTheApp(t *testing.T) {
	t.Parallel()
	app := node.App(node.Namespace(t, nil), "api", 1, "-drain=2s")
	app.Annotations["graceguard.io/dereg-delay"] = "0"
	app.Annotations["graceguard.io/drain-p99"] = "5s"
	app.Annotations["graceguard.io/skip-containers"] = "skipped"
	app.Spec.Template.Spec.Containers = append(app.Spec.Template.Spec.Containers,
		corev1.Container{Name: "istio-proxy", Image: node.AppImage, Args: []string{"-listen=:9001"}},
		corev1.Container{Name: "skipped", Image: node.AppImage, Args: []string{"-listen=:9002"}},
	)
	pod := &node.Deploy(t, app)[0]
	appLog, sidecarLog, skippedLog := node.FollowLog(t, pod, "app"), node.FollowLog(t, pod, "istio-proxy"), node.FollowLog(t, pod, "skipped")

	node.Check(t, node.Client.Delete(t.Context(), pod))
	main, sidecar, skipped := appLog(), sidecarLog(), skippedLog()

	if main["exit"].IsZero() || !sidecar["signal"].After(main["exit"]) {
		t.Errorf("the app exited at %v, and its sidecar was signalled at %v", main["exit"], sidecar["signal"])
	}
	// This is what the sidecar is spared.
	if !skipped["signal"].Before(main["signal"]) {
		t.Errorf("a container with no hook was signalled at %v, after the app at %v", skipped["signal"], main["signal"])
	}
}
