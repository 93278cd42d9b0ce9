//go:build e2e

package e2e

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
)

func TestSignalComesWhenTheInjectedSleepEnds(t *testing.T) {
	t.Parallel()
	const (
		hold  = 7 * time.Second // dereg 2s + margin 5s
		slack = 2 * time.Second // For a busy machine.
	)
	app := node.App(node.Namespace(t, nil), "api", 1, "-drain=2s")
	app.Spec.Template.Annotations["graceguard.io/dereg-delay"] = "2s"
	app.Spec.Template.Annotations["graceguard.io/drain-p99"] = "2s"
	// A container with no hook is signalled as the hooks start, which a kubelet may put off for seconds.
	app.Spec.Template.Annotations["graceguard.io/skip-containers"] = "marker"
	app.Spec.Template.Spec.Containers = append(app.Spec.Template.Spec.Containers, extraContainer("marker"))
	pod := &node.Deploy(t, app)[0]
	log, markerLog := node.FollowLog(t, pod, "app"), node.FollowLog(t, pod, "marker")

	deleted := time.Now()
	expect.NoError(t, node.Client.Delete(t.Context(), pod))
	times := log()
	sinceDelete, sinceStart := times["signal"].Sub(deleted), times["signal"].Sub(markerLog()["signal"])

	t.Logf("SIGTERM came %v after the delete, and %v after the kubelet began to stop the pod", sinceDelete, sinceStart)
	if sinceDelete < hold || (sinceStart-hold).Abs() > slack {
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
	app.Spec.Template.Spec.Containers = append(app.Spec.Template.Spec.Containers, extraContainer("istio-proxy"))
	pod := &node.Deploy(t, app)[0]
	appLog, sidecarLog := node.FollowLog(t, pod, "app"), node.FollowLog(t, pod, "istio-proxy")

	expect.NoError(t, node.Client.Delete(t.Context(), pod))
	main, sidecar := appLog(), sidecarLog()

	if main["exit"].IsZero() || !sidecar["signal"].After(main["exit"]) {
		t.Errorf("the app exited at %v, and its sidecar was signalled at %v", main["exit"], sidecar["signal"])
	}
}

func extraContainer(name string) corev1.Container {
	return corev1.Container{
		Name: name, Image: node.AppImage, Args: []string{"-listen=:9090"},
		// Once it answers, it has its signal handler.
		ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(9090)}}, PeriodSeconds: 1},
	}
}
