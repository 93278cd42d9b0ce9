// Package admission tests the real webhook behind a real API server, with deploy/'s webhook configurations.
// There are no controllers, so the tests create what those would.
package admission

import (
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/scrape"
)

var (
	plane   *controlplane.Plane
	webhook *controlplane.Webhook
	watches *watchGate
)

const helpURL = "https://wiki.example.com/shutdown"

func TestMain(m *testing.M) {
	var err error
	if plane, err = controlplane.Start(controlplane.Options{}); err != nil {
		log.Fatal(err)
	}
	code := 1
	if err = start(); err == nil {
		code = m.Run()
	}
	if err = errors.Join(err, plane.Stop()); err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

func start() error {
	if err := errors.Join(plane.Install(), plane.InstallSchemaless("argoproj.io", "v1alpha1", "Rollout")); err != nil {
		return err
	}
	kubeconfig, err := startWatchGate()
	if err != nil {
		return err
	}
	webhook, err = plane.StartWebhook(controlplane.WebhookOptions{Kubeconfig: kubeconfig, Config: "helpURL: " + helpURL})
	return errors.Join(err, plane.RelaxTimeouts())
}

var namespaces int

func newNamespace(t *testing.T, mode string) string {
	namespaces++
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("shop-", namespaces)}}
	if mode != "" {
		namespace.Labels = map[string]string{"graceguard.io/mode": mode}
	}
	expect.NoError(t, plane.Client.Create(t.Context(), namespace))
	return namespace.Name
}

// declared gives a preStop of dereg + 5 and a grace of dereg + 23.
func declared(dereg int) map[string]string {
	return map[string]string{"graceguard.io/dereg-delay": fmt.Sprint(dereg), "graceguard.io/drain-p99": "12s"}
}

func podSpec(grace int64) corev1.PodSpec {
	return corev1.PodSpec{TerminationGracePeriodSeconds: &grace, Containers: []corev1.Container{{Name: "app", Image: "app:1"}}}
}

func deployment(namespace, name string, annotations map[string]string, grace int64) *appsv1.Deployment {
	labels := map[string]string{"app": name}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Annotations: annotations},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: podSpec(grace)},
		},
	}
}

func childOf(t *testing.T, owner client.Object) metav1.ObjectMeta {
	kind, err := apiutil.GVKForObject(owner, plane.Client.Scheme())
	expect.NoError(t, err)
	return metav1.ObjectMeta{
		Namespace: owner.GetNamespace(), GenerateName: owner.GetName() + "-",
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, kind)},
	}
}

func newReplicaSet(t *testing.T, owner *appsv1.Deployment) *appsv1.ReplicaSet {
	set := &appsv1.ReplicaSet{ObjectMeta: childOf(t, owner), Spec: appsv1.ReplicaSetSpec{Selector: owner.Spec.Selector, Template: *owner.Spec.Template.DeepCopy()}}
	set.Spec.Template.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = "5d8f"
	set.Labels, set.Annotations = set.Spec.Template.Labels, owner.DeepCopy().Annotations
	expect.NoError(t, plane.Client.Create(t.Context(), set))
	return set
}

func podOf(t *testing.T, set *appsv1.ReplicaSet) *corev1.Pod {
	template := set.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: childOf(t, set), Spec: template.Spec}
	pod.Labels, pod.Annotations = template.Labels, template.Annotations
	return pod
}

func deploy(t *testing.T, d *appsv1.Deployment) *appsv1.ReplicaSet {
	t.Helper()
	expect.NoError(t, plane.Client.Create(t.Context(), d))
	return newReplicaSet(t, d)
}

// gets is nil if the pod would be admitted with these numbers. A sleep of 0 is no hook.
func gets(t *testing.T, pod *corev1.Pod, sleep, grace int64) error {
	if err := plane.Client.Create(t.Context(), pod, client.DryRunAll); err != nil {
		return err
	}
	var got int64
	if lifecycle := pod.Spec.Containers[0].Lifecycle; lifecycle != nil {
		got = lifecycle.PreStop.Sleep.Seconds
	}
	if got != sleep || *pod.Spec.TerminationGracePeriodSeconds != grace {
		return fmt.Errorf("got a sleep of %d and a grace of %d, want %d and %d", got, *pod.Spec.TerminationGracePeriodSeconds, sleep, grace)
	}
	return nil
}

func wantDenial(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), "denied the request") || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want a denial with %q", err, words)
	}
}

func metric(t *testing.T, name string, labels scrape.Labels) float64 {
	metrics, err := webhook.Metrics()
	expect.NoError(t, err)
	return metrics.Sum("graceguard_"+name, labels)
}
