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
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/observer"
	"graceguard.io/graceguard/test/internal/scrape"
)

const terminations = "terminations_total"

func TestObserve(t *testing.T) {
	t.Parallel()
	plane := observer.NewPlane(t)
	expect.NoError(t, plane.InstallSchemaless("argoproj.io", "v1alpha1", "Rollout"))
	process := observer.Start(t, plane, "--exclude-namespace=karpenter", "--exclude-namespace=cni")

	// These mostly wait, so they all run at once, whatever -parallel says.
	var tests sync.WaitGroup
	for name, test := range map[string]func(*testing.T, *controlplane.Plane, *observer.Process){
		"drains": drains, "routed": routed, "jobs": jobs, "kills": kills, "failed hook": failedHook, "invalid": invalid, "scope": scope,
		"unprotected": unprotected, "repaired": repaired, "recreated": recreated, "no old ReplicaSet": noHistory, "follow": follow, "policy status": policyStatus,
		"bad profile": badProfile, "witnesses off": witnessesOff, "no hold": noHold, "sole": sole, "history of kills": historyOfKills, "recreate": recreate,
		"Argo Rollout": argoRollout, "overtaken midway": overtaken(false), "overtaken at the end": overtaken(true),
	} {
		tests.Go(func() { t.Run(name, func(t *testing.T) { test(t, plane, process) }) })
	}
	tests.Wait()
	t.Run("handover", func(t *testing.T) { handover(t, plane, process) })
}

func drains(t *testing.T, plane *controlplane.Plane, process *observer.Process) {
	a := newApp(t, plane, "dereg-delay=30", "drain-p99=2s")
	a.run()
	a.end(5, hold+4*time.Second, 143)
	profile := a.awaitStatus("drain-exceeded: 5 drained, 0 killed, 0 hook-failed, 0 invalid, p99 5")
	if !metav1.IsControlledBy(profile, a.deployment) {
		t.Errorf("the profile's owners are %v", profile.OwnerReferences)
	}
	a.awaitEvent("DrainAboveDeclared", "up to 5s", "declares 2s")
	a.awaitMetric(process, terminations, "drained", 5)
	a.awaitMetric(process, "drain_p99_seconds", "", 5)
	a.awaitMetric(process, "drain_declared_seconds", "", 2)

	// A corrected annotation changes the verdict without another termination.
	a.annotate("dereg-delay=30", "drain-p99=6s")
	a.awaitStatus("ok: 5 drained, 0 killed, 0 hook-failed, 0 invalid, p99 5")
	table, err := plane.Kubectl("", "get", "drainprofiles", "-n", a.deployment.Namespace)
	expect.NoError(t, err)
	const want = "NAME SAMPLES P99 DECLARED KILLS IDLE VERDICT LAST-ROLLOUT LOST AGE deployment-api 5 5 6 0 0 ok unknown 0 "
	if !strings.HasPrefix(strings.Join(strings.Fields(table), " "), want) {
		t.Errorf("kubectl printed\n%s", table)
	}
}

func kills(t *testing.T, plane *controlplane.Plane, process *observer.Process) {
	a := newApp(t, plane, "dereg-delay=30", "drain-p99=auto")
	a.end(5, grace, 137)
	a.awaitStatus("killed: 0 drained, 5 killed, 0 hook-failed, 0 invalid")
	a.awaitEvent("KilledAtDeadline", "at the 60s deadline", "25s idle", "add a handler", "save 19s a pod", "terminationGracePeriodSeconds 41", "such as 50s")

	a.end(1, grace, 137)
	profile := a.awaitStatus("killed: 0 drained, 6 killed, 0 hook-failed, 0 invalid")
	a.awaitMetric(process, terminations, "killed", 6)
	a.awaitMetric(process, "killed_pods_total", "", 6)
	if profile.Status.IdleSeconds != 25 {
		t.Errorf("idleSeconds is %g, want 25", profile.Status.IdleSeconds)
	}
	// Events go out in order, so a repeat would have come before this one.
	a.end(1, time.Second, 0)
	a.awaitEvent("PreStopHookFailed", "ended before")
	if events := a.events("KilledAtDeadline"); len(events) != 1 || events[0].Count != 1 {
		t.Errorf("the advice was repeated: %v", events)
	}
}

func failedHook(t *testing.T, plane *controlplane.Plane, process *observer.Process) {
	a := newApp(t, plane, "dereg-delay=30")
	failHook := func(exitAfter time.Duration, exitCode int32) {
		pod := a.terminating()
		expect.NoError(t, a.client.Create(t.Context(), &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
			InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, FieldPath: "spec.containers{app}"},
			Reason:         "FailedPreStopHook", LastTimestamp: metav1.Now(),
		}))
		expect.NoError(t, a.kubelet.Exit(t.Context(), pod, exitAfter, exitCode))
	}
	// The app is so slow that only the event tells this from a drain.
	failHook(hold+4*time.Second, 0)
	a.awaitStatus("hook-failed: 0 drained, 0 killed, 1 hook-failed, 0 invalid")
	a.awaitEvent("PreStopHookFailed", "container app failed")
	a.awaitMetric(process, terminations, "hook-failed", 1)

	failHook(grace, 137)
	a.awaitMetric(process, terminations, "hook-failed", 2)
	a.awaitMetric(process, "killed_pods_total", "", 1)
}

func invalid(t *testing.T, plane *controlplane.Plane, process *observer.Process) {
	a := newApp(t, plane, "dereg-delay=30")
	expect.NoError(t, a.client.Delete(t.Context(), a.run(), client.GracePeriodSeconds(0)))
	shortened := a.terminating()
	expect.NoError(t, a.client.Delete(t.Context(), shortened, client.GracePeriodSeconds(50)))
	expect.NoError(t, a.client.Get(t.Context(), client.ObjectKeyFromObject(shortened), shortened))
	expect.NoError(t, a.kubelet.Exit(t.Context(), shortened, hold+time.Second, 0))
	evicted := a.run()
	evicted.Status.Phase = corev1.PodFailed
	evicted.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: "TerminationByKubelet"}}
	expect.NoError(t, a.client.Status().Update(t.Context(), evicted))

	var reasons []string
	for _, ended := range a.awaitStatus("learning: 0 drained, 0 killed, 0 hook-failed, 3 invalid").Status.Recent {
		reasons = append(reasons, ended.Reason)
	}
	if want := []string{"forced-delete", "shortened-delete", "ended-by-kubelet"}; !slices.Equal(reasons, want) {
		t.Errorf("the reasons are %v, want %v", reasons, want)
	}
	a.awaitMetric(process, terminations, "invalid", 3)
}

func scope(t *testing.T, plane *controlplane.Plane, _ *observer.Process) {
	excluded := newApp(t, plane)
	expect.NoError(t, plane.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "karpenter"}}))
	excluded.deploy("karpenter", annotated("dereg-delay=30"))
	ignored := []*app{newApp(t, plane), newApp(t, plane, "mode=disabled"), excluded}
	for _, a := range ignored {
		a.end(1, hold, 0)
	}
	audited := newApp(t, plane, "mode=audit")
	finished := audited.run()
	finished.Status.Phase = corev1.PodSucceeded
	expect.NoError(t, audited.client.Status().Update(t.Context(), finished))
	expect.NoError(t, audited.client.Delete(t.Context(), finished))
	audited.end(1, 4*time.Second, 0, withoutHook)
	audited.awaitStatus("learning: 1 drained, 0 killed, 0 hook-failed, 0 invalid, p99 5")
	for _, a := range ignored {
		if _, err := a.profile(); err == nil {
			t.Errorf("a workload with annotations %v has a profile", a.deployment.Annotations)
		}
	}
}

func withoutHook(pod *corev1.Pod) { pod.Spec.Containers[0].Lifecycle = nil }

func unprotected(t *testing.T, plane *controlplane.Plane, process *observer.Process) {
	a := newApp(t, plane, "dereg-delay=30")
	a.run()
	bare := a.run(withoutHook)
	a.awaitMetric(process, "unprotected_pods", "", 1)
	a.awaitEvent("UnprotectedPods", "graceguard restart --all")
	a.annotate("dereg-delay=40")
	a.awaitMetric(process, "unprotected_pods", "", 2)
	expect.NoError(t, a.kubelet.Terminate(t.Context(), bare))
	a.awaitMetric(process, "unprotected_pods", "", 1)
	if events := a.events("UnprotectedPods"); len(events) != 1 || events[0].Count != 1 {
		t.Errorf("the event was repeated: %v", events)
	}
	for mode, audit := range map[string]string{"enforce": "false", "audit": "true"} {
		a.annotate("dereg-delay=40", "mode="+mode)
		expect.Eventually(t, func() error {
			if got := process.Metrics(t).Sum("graceguard_unprotected_pods", scrape.Labels{"namespace": a.deployment.Namespace, "audit": audit}); got != 1 {
				return fmt.Errorf("under %s, %g pods have audit=%s", mode, got, audit)
			}
			return nil
		})
	}
}

func repaired(t *testing.T, plane *controlplane.Plane, process *observer.Process) {
	a := newApp(t, plane, "dereg-delay=30")
	a.end(1, hold, 0)
	a.awaitMetric(process, terminations, "drained", 1) // It leads by now.
	for _, repaired := range []bool{true, false, true} {
		a.run(func(pod *corev1.Pod) {
			pod.Annotations = map[string]string{annotation.Applied: annotation.Record{Repaired: repaired}.String()}
		})
	}
	a.awaitMetric(process, "repaired_pods_total", "", 2)
	a.awaitEvent("PodsRepaired", "graceguard fix")
}

// recreated simulates an orphaning delete, which leaves the profile behind with no owner.
func recreated(t *testing.T, plane *controlplane.Plane, process *observer.Process) {
	a := newApp(t, plane, "drain-p99=auto")
	a.end(5, hold+20*time.Second, 0)
	orphan := a.awaitStatus("ok: 5 drained, 0 killed, 0 hook-failed, 0 invalid, p99 21")
	a.awaitMetric(process, terminations, "drained", 5)
	orphan.OwnerReferences = nil
	expect.NoError(t, a.client.Update(t.Context(), orphan))
	expect.NoError(t, a.client.Delete(t.Context(), a.deployment))
	expect.Eventually(t, func() error {
		if text := fmt.Sprint(process.Metrics(t)); strings.Contains(text, a.deployment.Namespace) {
			return errors.New("the deleted workload still has series")
		}
		return nil
	})

	a.deploy(a.deployment.Namespace, a.deployment.Annotations)
	a.end(1, hold+time.Second, 0)
	if profile := a.awaitStatus("learning: 1 drained, 0 killed, 0 hook-failed, 0 invalid, p99 2"); profile.Spec.Workload.UID != a.deployment.UID {
		t.Errorf("the profile is still for %v", profile.Spec.Workload)
	}
}

// noHistory has the ReplicaSet go first, as it can with a revisionHistoryLimit of 0.
func noHistory(t *testing.T, plane *controlplane.Plane, process *observer.Process) {
	a := newApp(t, plane, "dereg-delay=30")
	pod := a.run(withoutHook)
	a.awaitMetric(process, "unprotected_pods", "", 1)
	expect.NoError(t, a.client.Delete(t.Context(), a.replicaSet))
	expect.NoError(t, a.kubelet.Terminate(t.Context(), pod))
	expect.NoError(t, a.kubelet.Exit(t.Context(), pod, 4*time.Second, 0))
	a.awaitStatus("learning: 1 drained, 0 killed, 0 hook-failed, 0 invalid, p99 5")
}

func follow(t *testing.T, plane *controlplane.Plane, _ *observer.Process) {
	a := newApp(t, plane)
	followed, gone := a.run(), a.run()
	expect.NoError(t, a.client.Delete(t.Context(), gone, client.GracePeriodSeconds(0)))
	follower, err := termination.Follow(t.Context(), plane.Clientset, followed.Namespace, []corev1.Pod{*followed.DeepCopy(), *gone})
	expect.NoError(t, err)
	a.end(1, grace, 137)
	expect.NoError(t, a.kubelet.Terminate(t.Context(), followed))
	expect.NoError(t, a.kubelet.Exit(t.Context(), followed, hold+4*time.Second, 0))
	<-follower.Done()
	events, err := follower.Events(t.Context())
	expect.NoError(t, err)
	pods := follower.Pods()
	if got := pods[0].Classify(nil, events); got.Drains()["app"] != 5*time.Second || pods[0].SeenTerminating.IsZero() {
		t.Errorf("the followed pod ended as %+v", got)
	}
	if got := pods[1].Classify(nil, events); got.Reason != termination.StartNotSeen {
		t.Errorf("the pod that was already gone ended as %+v", got)
	}
}

// handover has two replicas see the same pods, more than the window holds, and some that outlast both.
func handover(t *testing.T, plane *controlplane.Plane, leader *observer.Process) {
	const burst = 110
	standby := observer.Start(t, plane)
	a := newApp(t, plane, "dereg-delay=30")
	a.end(2, hold, 0, func(pod *corev1.Pod) { pod.Finalizers = []string{"example.com/keep"} })
	a.end(burst-2, hold, 0)
	var profile *v1alpha1.DrainProfile
	wantDrained := func(drained int) {
		t.Helper()
		profile = a.awaitStatus(fmt.Sprintf("ok: %d drained, 0 killed, 0 hook-failed, 0 invalid, p99 1", drained))
	}
	wantDrained(burst)
	if writes := len(profile.Status.Counted); profile.Status.Samples != 100 || writes > burst/4 {
		t.Errorf("%d pods left %d samples in %d writes", burst, profile.Status.Samples, writes)
	}
	if got := a.metric(standby, terminations, ""); got != 0 {
		t.Errorf("the standby counted %g pods", got)
	}

	// These end while nobody leads.
	expect.NoError(t, leader.Stop())
	a.end(3, hold, 0)
	wantDrained(burst + 3)
	a.awaitMetric(standby, terminations, "", 3)

	// One ends just before a restart, and one spans it.
	spanning := a.terminating()
	a.end(1, hold, 0)
	expect.NoError(t, standby.Stop())
	restarted := observer.Start(t, plane)
	expect.NoError(t, a.kubelet.Exit(t.Context(), spanning, hold, 0))
	wantDrained(burst + 5)
	a.awaitMetric(restarted, terminations, "", 1)
	a.awaitMetric(restarted, "drain_p99_seconds", "", 1)
}
