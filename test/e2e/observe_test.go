//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
)

var fullSizeKill = flag.Bool("full-size-kill", false, "run TestObserveKills with dereg 30, sleep 35 and grace 60")

var _ = v1alpha1.AddToScheme(scheme.Scheme)

func TestObserveLearnsTheDrain(t *testing.T) {
	t.Parallel()
	app := node.App(node.Namespace(t, nil), "api", 5, "-drain=4s")
	// With this buffer, the measured drain decides the grace. While it is unknown, the grace is 30 + the sleep.
	app.Annotations = map[string]string{"graceguard.io/drain-p99": "auto", "graceguard.io/margin": "2s", "graceguard.io/buffer": "28s"}
	if grace := *node.Deploy(t, app)[0].Spec.TerminationGracePeriodSeconds; grace != 32 {
		t.Fatalf("the first pods have a grace of %d, want 32", grace)
	}
	node.Kubectl(t, "scale", "deployment/api", "-n", app.Namespace, "--replicas=0")

	status := awaitProfile(t, app, 5)
	t.Logf("drains: %v", status.Drains)
	if status.Drained != 5 {
		t.Fatalf("the profile has %+v", status)
	}
	for _, drains := range status.Drains {
		if drains["app"] < 4 || drains["app"] > 6 {
			t.Errorf("a drain of 4s was measured as %gs", drains["app"])
		}
	}
	p99 := int64(*status.DrainP99Seconds)
	expectProfileRow(t, app, fmt.Sprintf(`5 +%d +0 +0 +ok +unknown`, p99))

	want := 2 + p99 + 28 + 1
	node.Eventually(t, "a pod with the learned grace", func() error {
		node.Kubectl(t, "scale", "deployment/api", "-n", app.Namespace, "--replicas=1")
		pod := node.AwaitRollout(t, app)[0]
		if grace := *pod.Spec.TerminationGracePeriodSeconds; grace != want {
			expect.NoError(t, node.Client.Delete(t.Context(), &pod, client.GracePeriodSeconds(0)))
			return fmt.Errorf("its grace is %d, want %d", grace, want)
		}
		return nil
	})
}

func TestObserveKills(t *testing.T) {
	t.Parallel()
	dereg, sleep, grace := int64(0), int64(5), int64(12)
	if *fullSizeKill {
		dereg, sleep, grace = 30, 35, 60
	}
	app := node.App(node.Namespace(t, nil), "api", 5, "-on-signal=ignore")
	app.Annotations = map[string]string{"graceguard.io/drain-p99": "auto", "graceguard.io/dereg-delay": fmt.Sprint(dereg)}
	app.Spec.Template.Spec.TerminationGracePeriodSeconds = &grace
	app.Spec.Template.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: sleep}}}
	node.Deploy(t, app)
	node.Kubectl(t, "scale", "deployment/api", "-n", app.Namespace, "--replicas=0")

	if status := awaitProfile(t, app, 5); status.Killed != 5 || status.Drained != 0 || status.DrainP99Seconds != nil {
		t.Errorf("the profile has %+v", status)
	}
	expectProfileRow(t, app, fmt.Sprintf(`0 +5 +%d +killed +killed`, grace-sleep))
	awaitWorkloadEvent(t, app, "KilledAtDeadline", fmt.Sprintf("killed at the %ds deadline, after a hold of %ds and %ds idle", grace, sleep, grace-sleep))

	node.Kubectl(t, "scale", "deployment/api", "-n", app.Namespace, "--replicas=1")
	if next := *node.AwaitRollout(t, app)[0].Spec.TerminationGracePeriodSeconds; next != grace {
		t.Errorf("five kills moved the grace from %d to %d", grace, next)
	}
}

func TestObserveFailedHookAndForcedDelete(t *testing.T) {
	t.Parallel()
	app := node.App(node.Namespace(t, nil), "api", 2)
	app.Annotations["graceguard.io/mode"] = "audit"
	app.Spec.Template.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"sleep", "20"}}}}
	pods := node.Deploy(t, app)
	expect.NoError(t, node.Client.Delete(t.Context(), &pods[0], client.GracePeriodSeconds(0)))
	expect.NoError(t, node.Client.Delete(t.Context(), &pods[1]))

	status := awaitProfile(t, app, 2)
	forced := slices.ContainsFunc(status.Recent, func(ended v1alpha1.Termination) bool { return ended.Reason == "forced-delete" })
	if !forced || status.Invalid != 1 || status.HookFailed != 1 {
		t.Errorf("the profile has %+v", status)
	}
	expectProfileRow(t, app, `0 +0 +0 +hook-failed +killed`)
	awaitWorkloadEvent(t, app, "PreStopHookFailed", "a shell that the image lacks")
}

func awaitProfile(t *testing.T, app *appsv1.Deployment, terminations int) v1alpha1.DrainProfileStatus {
	t.Helper()
	var profile v1alpha1.DrainProfile
	node.Eventually(t, "the profile", func() error {
		if err := node.Client.Get(t.Context(), client.ObjectKey{Namespace: app.Namespace, Name: "deployment-" + app.Name}, &profile); err != nil {
			return err
		}
		if len(profile.Status.Recent) < terminations {
			return fmt.Errorf("it has %+v", profile.Status)
		}
		return nil
	})
	return profile.Status
}

func expectProfileRow(t *testing.T, app *appsv1.Deployment, cells string) {
	t.Helper()
	table := node.Kubectl(t, "get", "drainprofiles", "-A")
	t.Log("\n" + table)
	pattern := `(?s)^NAMESPACE +NAME +SAMPLES +P99 +DECLARED +KILLS +IDLE +VERDICT +LAST-ROLLOUT +LOST .*` + app.Namespace + ` +deployment-api +` + cells
	if !regexp.MustCompile(pattern).MatchString(table) {
		t.Errorf("the table does not match %s", pattern)
	}
}

func awaitWorkloadEvent(t *testing.T, app *appsv1.Deployment, reason, phrase string) {
	t.Helper()
	node.Eventually(t, "the event "+reason, func() error {
		events := node.Kubectl(t, "events", "-n", app.Namespace, "--for", "deployment/"+app.Name, "--types", "Warning")
		if !strings.Contains(events, reason) || !strings.Contains(events, phrase) {
			return fmt.Errorf("none says %q:\n%s", phrase, events)
		}
		t.Log("\n" + events)
		return nil
	})
}
