package restart

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"graceguard.io/graceguard/policy"
)

func runningPod(name, drain string, containers ...string) corev1.Pod {
	pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{
		"graceguard.io/dereg-delay": "10s", "graceguard.io/drain-p99": drain,
	}}}
	pod.Spec.TerminationGracePeriodSeconds = new(int64(30))
	for _, name := range containers {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: name})
	}
	return pod
}

func judgeRunning(pod *corev1.Pod) policy.Result {
	return policy.Preview(policy.Input{Pod: &corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}, Origin: policy.Owned | policy.RunningPod})
}

func TestAnOldPodGetsTheTimeThatItsHooksWouldHaveGivenIt(t *testing.T) {
	for _, c := range []struct {
		pod  corev1.Pod
		want stop
	}{
		{runningPod("quick", "1s", "app"), stop{15 * time.Second, 30}},
		{runningPod("drains for longer than its grace period", "60s", "app"), stop{15 * time.Second, 81}},
		{runningPod("has a classic sidecar", "8s", "app", "istio-proxy"), stop{23 * time.Second, 30}},
	} {
		if got := stopOf(&c.pod, judgeRunning(&c.pod).Plan, 15*time.Second); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.pod.Name, got, c.want)
		}
	}
}

func TestAReplacementWithoutAHookEndsTheRun(t *testing.T) {
	report := Report{Pods: []Pod{{Name: "old"}}}
	pods := []corev1.Pod{runningPod("old", "1s", "app"), runningPod("new", "1s", "app")}
	if err := report.refuseNewUnprotected(pods, judgeRunning); err == nil || !strings.Contains(err.Error(), "the new pod new lacks") {
		t.Errorf("a replacement without a hook gave %v", err)
	}
	pods[1].Spec.Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 15}}}
	if err := report.refuseNewUnprotected(pods, judgeRunning); err != nil {
		t.Errorf("a replacement with its hook gave %v", err)
	}
}
