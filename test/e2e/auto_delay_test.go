//go:build e2e && bench

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/termination/witness"
	"graceguard.io/graceguard/test/internal/node"
)

// A rollout makes its new pods before the old ones have ended, so those new pods do not yet have the hold that
// it measures. The test replaces them, and puts the hold of their successors through the next rollout.
func TestAutoDelayFollowsTheBalancer(t *testing.T) {
	const replicas, margin = 5, 5
	enableWitnesses(t)
	namespace := node.Namespace(t, map[string]string{"pod-security.kubernetes.io/enforce": "baseline"})
	node.Kubectl(t, "annotate", "namespace", namespace, "graceguard.io/dereg-delay=30")
	app := node.App(namespace, "api", replicas, "-drain=1s")
	app.Annotations = map[string]string{"graceguard.io/dereg-delay": "auto", "graceguard.io/drain-p99": "3s"}
	app.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(replicas)), MaxUnavailable: new(intstr.FromInt32(0))}
	node.Deploy(t, app)

	// rollout returns the hold of the pods that it ended, the requests that failed, and the profile after it.
	ended := 0
	rollout := func(lag time.Duration) (hold int64, failed int, status v1alpha1.DrainProfileStatus) {
		hold = awaitWitnesses(t, app)[0].Spec.Containers[0].Lifecycle.PreStop.Sleep.Seconds
		t.Run(fmt.Sprintf("lag %s, hold %ds", lag, hold), func(t *testing.T) {
			failed = failuresDuring(t, app, lag, func() {
				time.Sleep(5 * time.Second) // A witness gives a sample only if it saw steady traffic before the delete.
				rollOut(t, app)
			})
		})
		ended += replicas
		node.Eventually(t, "the profile", func() error {
			var profile v1alpha1.DrainProfile
			err := node.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "deployment-api"}, &profile)
			if status = profile.Status; err == nil && status.Drained != ended {
				return fmt.Errorf("it has %+v", status)
			}
			return err
		})
		t.Logf("delays: %v", status.Delays)
		return hold, failed, status
	}

	hold, failed, status := rollout(3 * time.Second)
	if hold != 30+margin || failed != 0 || status.DelaySamples != replicas || *status.DelaySeconds < 2.5 || *status.DelaySeconds > 4 {
		t.Fatalf("with the inherited hold of %ds, %d requests failed and the profile has %+v", hold, failed, status)
	}
	replacePods(t, app)
	if hold, failed, _ = rollout(3 * time.Second); hold != 15+margin || failed != 0 {
		t.Fatalf("with the halved hold of %ds, %d requests failed", hold, failed)
	}
	replacePods(t, app)

	const raised = 20 * time.Second
	if hold, failed, status = rollout(raised); failed == 0 || status.DelayFloorSeconds == nil {
		t.Fatalf("with a lag above the hold of %ds, %d requests failed and the profile has %+v", hold, failed, status)
	}
	awaitWorkloadEvent(t, app, "HoldTooShort", "new pods hold for longer")
	replacePods(t, app)
	if hold, failed, status = rollout(raised); failed != 0 || status.DelayFloorSeconds != nil || *status.DelaySeconds < 19.5 || *status.DelaySeconds > 21 {
		t.Errorf("with the raised hold of %ds, %d requests failed and the profile has %+v", hold, failed, status)
	}
	// A busy node can be slow to reap one pod, but a witness that counted would lengthen every drain.
	var drains []v1alpha1.Seconds
	for _, pod := range status.Drains {
		drains = append(drains, pod["app"])
	}
	if slices.Sort(drains); drains[0] < 1 || drains[len(drains)/2] > 3 {
		t.Errorf("beside a witness, a drain of 1s was measured as %v", drains)
	}
}

// replacePods deletes the pods by force, which is quick and gives no sample.
func replacePods(t *testing.T, app *appsv1.Deployment) {
	node.Kubectl(t, "delete", "pods", "--all", "--force", "-n", app.Namespace)
}

func awaitWitnesses(t *testing.T, app *appsv1.Deployment) (pods []corev1.Pod) {
	node.Eventually(t, "a witness in each pod", func() error {
		pods = node.AwaitRollout(t, app)
		var missing []string
		for _, pod := range pods {
			if _, state, failure := witness.Status(&pod); state != witness.Running {
				missing = append(missing, fmt.Sprint(pod.Name, " ", failure))
			}
		}
		if missing != nil {
			return fmt.Errorf("none runs in %s", strings.Join(missing, ", "))
		}
		return nil
	})
	return pods
}
