//go:build bench

package bench

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/gather/drainprofile"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/observer"
)

var observedPods = flag.Int("observed-pods", 20000, "pods in BenchmarkObserve's cluster, at least 500")

const (
	observedReplicas = 10
	observedBurst    = 500
)

// BenchmarkObserve starts observe on a full cluster, ends 500 pods together, and reports its peak memory.
// The API server is real and the kubelet is simulated.
func BenchmarkObserve(b *testing.B) {
	plane := observer.NewPlane(b)
	kubelet := observer.Kubelet{Client: plane.Client}
	text, err := os.ReadFile("testdata/observed-pod.yaml")
	expect.NoError(b, err)
	var template corev1.PodTemplateSpec
	expect.NoError(b, yaml.UnmarshalStrict(text, &template))

	pods := make([]*corev1.Pod, *observedPods/observedReplicas*observedReplicas)
	together(b, 4, len(pods)/observedReplicas, func(i int) error {
		return deployObserved(b, kubelet, fmt.Sprintf("checkout-%d", i), *template.DeepCopy(), pods[i*observedReplicas:][:observedReplicas])
	})
	process := observer.Start(b, plane)
	expect.Eventually(b, func() error {
		if got := len(process.Metrics(b)["graceguard_unprotected_pods"].GetMetric()); got != len(pods)/observedReplicas {
			return fmt.Errorf("it has judged %d workloads", got)
		}
		return nil
	})
	b.ReportMetric(peakMiB(b, process.PID()), "start-up-MiB")

	// Half are whole workloads, and half are spread over as many as there are, as on a drained node.
	burst, rest := slices.Clone(pods[:observedBurst/2]), pods[observedBurst/2:]
	for i := range observedBurst / 2 {
		burst = append(burst, rest[i*(len(rest)/(observedBurst/2))])
	}
	together(b, 50, len(burst), func(i int) error { return kubelet.Terminate(b.Context(), burst[i]) })
	together(b, len(burst), len(burst), func(i int) error { return kubelet.Exit(b.Context(), burst[i], 39*time.Second, 0) })
	expect.Eventually(b, func() error {
		if got := process.Metrics(b).Sum("graceguard_terminations_total", nil); got < observedBurst {
			return fmt.Errorf("it has counted %g pods", got)
		}
		return nil
	})

	var profiles v1alpha1.DrainProfileList
	expect.NoError(b, plane.Client.List(b.Context(), &profiles))
	lost := observedBurst
	for _, profile := range profiles.Items {
		lost -= profile.Status.Drained - profileHistory
	}
	if lost != 0 {
		b.Errorf("%d of %d samples were lost", lost, observedBurst)
	}
	b.ReportMetric(float64(lost), "lost-samples")
	b.ReportMetric(peakMiB(b, process.PID()), "peak-MiB")
	b.ReportMetric(0, "ns/op")
}

// profileHistory fills each profile's window beforehand.
const profileHistory = 100

func deployObserved(b *testing.B, kubelet observer.Kubelet, name string, template corev1.PodTemplateSpec, pods []*corev1.Pod) error {
	ctx, meta := b.Context(), metav1.ObjectMeta{Namespace: "default", Name: name}
	selector := map[string]string{"app.kubernetes.io/name": name}
	template.Labels["app.kubernetes.io/name"] = name
	deployment := &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: selector}, Template: template}}
	replicaSet, err := kubelet.Deploy(ctx, deployment)
	if err != nil {
		return err
	}
	for i := range pods {
		if pods[i], err = kubelet.Run(ctx, replicaSet); err != nil {
			return err
		}
	}

	workload := v1alpha1.WorkloadReference{Kind: "Deployment", Name: name, UID: deployment.UID}
	profile := &v1alpha1.DrainProfile{Spec: v1alpha1.DrainProfileSpec{Workload: workload}}
	profile.Namespace, profile.Name, profile.OwnerReferences = meta.Namespace, drainprofile.Name(workload), replicaSet.OwnerReferences
	// Headless, since the API server's range has too few addresses.
	service := &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{ClusterIP: "None", Selector: selector, Ports: []corev1.ServicePort{{Port: 8080}}}}
	for _, object := range []client.Object{profile, service} {
		if err := kubelet.Client.Create(ctx, object); err != nil {
			return err
		}
	}
	profile.Status = fullProfile()
	return kubelet.Client.Status().Update(ctx, profile)
}

// fullProfile has every list at its limit, and a loss in each pod of each rollout.
func fullProfile() v1alpha1.DrainProfileStatus {
	then := metav1.NewTime(time.Now().Add(-time.Hour))
	status := v1alpha1.DrainProfileStatus{
		Drained: profileHistory, Samples: profileHistory, DrainP99Seconds: new(5.0), DeclaredDrainSeconds: new(12.0), Verdict: "ok",
		Drains: slices.Repeat([]map[string]v1alpha1.Seconds{{"app": 5}}, profileHistory),
		Delays: slices.Repeat([]v1alpha1.Delay{{Seconds: 3.1, ThinSeconds: 14.2}}, 20), Rates: slices.Repeat([]float64{42.5}, 20),
		Recent: slices.Repeat([]v1alpha1.Termination{{Pod: "checkout-7d9f8b6c54-x2k8p", Time: then, Outcome: "drained", GraceSeconds: 53, Containers: []v1alpha1.ContainerTermination{
			{Name: "app", Outcome: "drained", HoldSeconds: 35, DrainSeconds: 5}, {Name: "proxy", Outcome: "drained", HoldSeconds: 47, DrainSeconds: 1},
		}}}, 10),
	}
	timeline := v1alpha1.Timeline{
		Pod: "checkout-7d9f8b6c54-x2k8p", Start: then, Outcome: v1alpha1.Lost, HoldSeconds: 35, ExitSeconds: 48,
		Losses: []v1alpha1.Loss{{Cause: "reset", Requests: 2, FirstSeconds: 35.1, LastSeconds: 35.2}},
	}
	for i, timelines := range []int{5, 5, 5, 5, 5, 5, 5, 5, 5, observedReplicas} {
		status.Rollouts = append(status.Rollouts, v1alpha1.Rollout{
			Revision: fmt.Sprint(i + 1), Start: then, End: then, Outcome: v1alpha1.Lost, Pods: observedReplicas, Witnessed: observedReplicas,
			LostRequests: 20, Causes: map[string]int{"reset": 20}, Timelines: slices.Repeat([]v1alpha1.Timeline{timeline}, timelines),
		})
	}
	return status
}

func together(b *testing.B, workers, pieces int, do func(int) error) {
	var failure atomic.Pointer[error]
	workqueue.ParallelizeUntil(b.Context(), workers, pieces, func(i int) {
		if failure.Load() != nil {
			return
		}
		if err := do(i); err != nil {
			failure.Store(&err)
		}
	})
	if err := failure.Load(); err != nil {
		b.Fatal(*err)
	}
}

func peakMiB(b *testing.B, pid int) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	expect.NoError(b, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kiB float64
	_, err = fmt.Sscan(rest, &kiB)
	expect.NoError(b, err)
	return kiB / 1024
}
