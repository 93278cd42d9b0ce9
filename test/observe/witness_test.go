package observe

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/internal/gather/drainprofile"
	"graceguard.io/graceguard/internal/termination/witness"
	"graceguard.io/graceguard/test/internal/chart"
	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/observer"
)

const (
	witnessImage   = "localhost/graceguard:dev"
	cleanMessage   = `{"v":2,"done":true,"steady":true,"rate":20,"last":3040,"gap":10,"listened":35000}`
	refusedMessage = `{"v":2,"done":true,"steady":true,"rate":20,"last":37000,"refused":40,"listened":35000,` +
		`"losses":{"refused":{"n":40,"first":35000,"last":37000}}}`
)

// The witnesses' messages are written by the test, as the kubelet's reports are. test/e2e runs the real ones.
func TestWitnesses(t *testing.T) {
	t.Parallel()
	plane := observer.NewPlane(t)
	if err := attachAs(t, plane, observeUser, newApp(t, plane).run(), nil); err == nil || !strings.Contains(err.Error(), "cannot patch") {
		t.Errorf("by default, observe must have no right to attach anything, but got %v", err)
	}
	manifests, err := chart.Template("{observe: {witness: {enabled: true}}, excludedNamespaces: [karpenter]}", "--show-only=templates/witness.yaml")
	expect.NoError(t, err)
	_, err = plane.Kubectl(manifests, "apply", "-f", "-")
	expect.NoError(t, err)
	t.Run("the fence", func(t *testing.T) { fence(t, plane) })

	process := observer.Start(t, plane, "--witness-image="+witnessImage)
	var tests sync.WaitGroup
	for name, test := range map[string]func(*testing.T, *controlplane.Plane, *observer.Process){
		"samples": delaySamples, "slow fall": slowFall, "losses": historyOfLosses, "pinned": pinned, "cannot start": cannotStart, "which pods and ports": whichPodsAndPorts,
	} {
		tests.Go(func() { t.Run(name, func(t *testing.T) { test(t, plane, process) }) })
	}
	tests.Wait()
}

func withPort(pod *corev1.Pod) {
	pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 8080}}
}

// awaitWitnessed waits until so many of the app's pods have a witness, and returns those.
func (a *app) awaitWitnessed(want int) []corev1.Pod {
	a.t.Helper()
	var pods corev1.PodList
	expect.Eventually(a.t, func() error {
		pods = corev1.PodList{}
		expect.NoError(a.t, a.client.List(a.t.Context(), &pods, client.InNamespace(a.deployment.Namespace)))
		pods.Items = slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return len(pod.Spec.EphemeralContainers) == 0 })
		if len(pods.Items) != want {
			return fmt.Errorf("%d pods have a witness, want %d", len(pods.Items), want)
		}
		return nil
	})
	return pods.Items
}

func setWitnessState(pod *corev1.Pod, state corev1.ContainerState) {
	pod.Status.EphemeralContainerStatuses = []corev1.ContainerStatus{{Name: witness.Name, State: state}}
}

// endWitnessed ends pods after a drain of 1s, with a message from their witnesses.
func (a *app) endWitnessed(pods []corev1.Pod, message string) {
	for _, pod := range pods {
		expect.NoError(a.t, a.kubelet.Terminate(a.t.Context(), &pod))
		// The witness outlives the app, and the kubelet kills it. Neither may show in the drain.
		exit := &corev1.ContainerStateTerminated{ExitCode: 137, FinishedAt: *pod.DeletionTimestamp, Message: message}
		setWitnessState(&pod, corev1.ContainerState{Terminated: exit})
		expect.NoError(a.t, a.kubelet.Exit(a.t.Context(), &pod, hold+time.Second, 0))
	}
}

func (a *app) wantDelay(drained int, verdict, want string) {
	a.t.Helper()
	s := a.awaitStatus(fmt.Sprintf("%s: %d drained, 0 killed, 0 hook-failed, 0 invalid, p99 2", verdict, drained)).Status
	if got := fmt.Sprintf("%gs from %d samples, floor %gs", ptr.Deref(s.DelaySeconds, 0), s.DelaySamples, ptr.Deref(s.DelayFloorSeconds, 0)); got != want {
		a.t.Errorf("the delay is %s, want %s", got, want)
	}
}

func delaySamples(t *testing.T, plane *controlplane.Plane, _ *observer.Process) {
	declared, a := newApp(t, plane, "dereg-delay=30"), newApp(t, plane, "dereg-delay=auto")
	declared.run(withPort)
	for range 6 {
		a.run(withPort)
	}
	a.endWitnessed(a.awaitWitnessed(5), cleanMessage)
	a.wantDelay(5, "ok", "3.1s from 5 samples, floor 0s")

	// The sixth pod gets its witness once the others are gone. A seventh runs on, because a lower bound needs another pod.
	a.run(withPort)
	a.endWitnessed(a.awaitWitnessed(2)[:1], refusedMessage)
	a.wantDelay(6, "lost", "37s from 5 samples, floor 74s")
	a.awaitEvent("HoldTooShort", "new pods hold for longer")
	declared.awaitWitnessed(0)
}

func slowFall(t *testing.T, plane *controlplane.Plane, _ *observer.Process) {
	a := newApp(t, plane, "dereg-delay=auto")
	_, err := plane.Kubectl("", "annotate", "namespace", a.deployment.Namespace, "graceguard.io/dereg-delay=30s")
	expect.NoError(t, err)
	for i, step := range []struct {
		ready corev1.ConditionStatus
		want  time.Duration
	}{{corev1.ConditionFalse, 0}, {corev1.ConditionTrue, 15 * time.Second}, {corev1.ConditionTrue, 15 * time.Second}} {
		for range 5 {
			a.run(withPort)
		}
		pods := a.awaitWitnessed(5)
		for i := range pods {
			pods[i].Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: step.ready}}
			expect.NoError(t, a.client.Status().Update(t.Context(), &pods[i]))
		}
		a.nextRevision()
		a.endWitnessed(pods, cleanMessage)
		profile := a.awaitStatus(fmt.Sprintf("ok: %d drained, 0 killed, 0 hook-failed, 0 invalid, p99 2", 5*(i+1)))
		if got := drainprofile.Policy(profile).Delay; got != step.want {
			t.Fatalf("after rollout %d the measured delay is %s, want %s; the profile has %+v", i+1, got, step.want, profile.Status)
		}
	}
}

func pinned(t *testing.T, plane *controlplane.Plane, _ *observer.Process) {
	a := newApp(t, plane, "dereg-delay=auto")
	a.run(withPort)
	a.endWitnessed(a.awaitWitnessed(1), `{"v":2,"steady":true,"last":35000,"gap":10,"listened":35000}`)
	a.wantDelay(1, "learning", "0s from 0 samples, floor 0s")
	a.awaitEvent("TrafficPinned", "A longer hold would not move them", "GOAWAY")

	a.run(withPort)
	a.endWitnessed(a.awaitWitnessed(1), `{"v":2,"listened":35000}`)
	a.wantDelay(2, "learning", "0s from 0 samples, floor 0s")
	a.awaitEvent("DelayNotMeasured", "too little traffic")
}

func whichPodsAndPorts(t *testing.T, plane *controlplane.Plane, _ *observer.Process) {
	a := newApp(t, plane, "dereg-delay=auto")
	expect.NoError(t, plane.Client.Create(t.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: a.deployment.Namespace, Name: "api"},
		Spec: corev1.ServiceSpec{Selector: a.deployment.Spec.Selector.MatchLabels, Ports: []corev1.ServicePort{
			{Name: "http", Port: 80, TargetPort: intstr.FromInt32(3000)}, {Name: "metrics", Port: 9090},
		}},
	}))
	audited := a.run(withPort, func(pod *corev1.Pod) { pod.Annotations = annotated("mode=audit") })
	a.awaitEvent("WitnessNotRunning", "mode audit")
	// Creation times are in whole seconds, and the next pod must be the newer one.
	expect.Eventually(t, func() error {
		if time.Since(audited.CreationTimestamp.Time) < time.Second {
			return errors.New("it is still the second in which the first pod was created")
		}
		return nil
	})
	// This pod declares no port, so it can get a witness only once observe has seen the Service.
	undeclared := a.run()
	if got := a.awaitWitnessed(1)[0]; got.Name != undeclared.Name || got.Spec.EphemeralContainers[0].Args[0] != "ports=3000" {
		t.Errorf("pod %s got a witness with %v, want pod %s and the Service's target port", got.Name, got.Spec.EphemeralContainers[0].Args, undeclared.Name)
	}
}

func cannotStart(t *testing.T, plane *controlplane.Plane, _ *observer.Process) {
	noImage, noPort, audited := newApp(t, plane, "dereg-delay=auto"), newApp(t, plane, "dereg-delay=auto"), newApp(t, plane, "dereg-delay=auto", "mode=audit")
	noImage.run(withPort)
	noPort.run()
	audited.run(withPort)
	// The fence refuses this namespace, which this observe has not been told to leave out.
	refused := newApp(t, plane)
	refused.deploy("karpenter", annotated("dereg-delay=auto"))
	refused.run(withPort)

	pod := &noImage.awaitWitnessed(1)[0]
	setWitnessState(pod, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}})
	expect.NoError(t, plane.Client.Status().Update(t.Context(), pod))
	noImage.awaitEvent("WitnessNotRunning", "ImagePullBackOff")
	noPort.awaitEvent("WitnessNotRunning", "declare a containerPort")
	refused.awaitEvent("WitnessNotRunning", "the API server refused the witness", "in this namespace")
	audited.awaitEvent("WitnessNotRunning", "mode audit")
	audited.awaitWitnessed(0)
}

func witnessesOff(t *testing.T, plane *controlplane.Plane, _ *observer.Process) {
	a := newApp(t, plane, "dereg-delay=auto")
	a.run(withPort)
	a.awaitEvent("WitnessNotRunning", "observe.witness.enabled")
	a.awaitWitnessed(0)
}
