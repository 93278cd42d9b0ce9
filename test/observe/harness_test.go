// Package observe tests graceguard observe on a real API server, with a simulated kubelet.
package observe

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/observer"
	"graceguard.io/graceguard/test/internal/scrape"
)

const (
	hold  = 35 * time.Second
	grace = 60 * time.Second
)

// app is a Deployment called api, in a namespace of its own, with a sleep of 35s and a grace of 60s.
type app struct {
	t          *testing.T
	client     client.Client
	kubelet    observer.Kubelet
	deployment *appsv1.Deployment
	replicaSet *appsv1.ReplicaSet
}

// annotated spells out graceguard's annotations from key=value pairs.
func annotated(pairs ...string) map[string]string {
	annotations := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		annotations["graceguard.io/"+key] = value
	}
	return annotations
}

func newApp(t *testing.T, plane *controlplane.Plane, annotations ...string) *app {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	expect.NoError(t, plane.Client.Create(t.Context(), namespace))
	a := &app{t: t, client: plane.Client, kubelet: observer.Kubelet{Client: plane.Client}}
	a.deploy(namespace.Name, annotated(annotations...))
	return a
}

func (a *app) deploy(namespace string, annotations map[string]string) {
	labels := map[string]string{"app": "api"}
	a.deployment = &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "api", Annotations: annotations},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
				TerminationGracePeriodSeconds: new(int64(grace.Seconds())),
				Containers: []corev1.Container{{Name: "app", Image: "app", Lifecycle: &corev1.Lifecycle{
					PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: int64(hold.Seconds())}},
				}}},
			}},
		},
	}
	var err error
	a.replicaSet, err = a.kubelet.Deploy(a.t.Context(), a.deployment)
	expect.NoError(a.t, err)
}

func (a *app) annotate(annotations ...string) {
	a.deployment.Annotations = annotated(annotations...)
	expect.NoError(a.t, a.client.Update(a.t.Context(), a.deployment))
}

// nextRevision does what the Deployment's controller does at the start of a rollout, and reports the new pods as available.
func (a *app) nextRevision() {
	a.t.Helper()
	const key = "deployment.kubernetes.io/revision"
	ctx := a.t.Context()
	revision, _ := strconv.Atoi(a.deployment.Annotations[key])
	next := strconv.Itoa(max(revision, 1) + 1)
	a.replicaSet = &appsv1.ReplicaSet{Spec: a.replicaSet.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: a.deployment.Namespace, Name: "api-" + next, OwnerReferences: a.replicaSet.OwnerReferences, Annotations: map[string]string{key: next},
	}}
	a.replicaSet.Spec.Template.Labels = map[string]string{"app": "api", appsv1.DefaultDeploymentUniqueLabelKey: next}
	expect.NoError(a.t, a.client.Create(ctx, a.replicaSet))
	metav1.SetMetaDataAnnotation(&a.deployment.ObjectMeta, key, next)
	expect.NoError(a.t, a.client.Update(ctx, a.deployment))
	a.deployment.Status = appsv1.DeploymentStatus{ObservedGeneration: a.deployment.Generation, Replicas: 1, UpdatedReplicas: 1}
	expect.NoError(a.t, a.client.Status().Update(ctx, a.deployment))
}

func (a *app) run(edits ...func(*corev1.Pod)) *corev1.Pod {
	a.t.Helper()
	pod, err := a.kubelet.Run(a.t.Context(), a.replicaSet, edits...)
	expect.NoError(a.t, err)
	return pod
}

func (a *app) terminating(edits ...func(*corev1.Pod)) *corev1.Pod {
	a.t.Helper()
	pod := a.run(edits...)
	expect.NoError(a.t, a.kubelet.Terminate(a.t.Context(), pod))
	return pod
}

// end takes pods through their whole lives.
func (a *app) end(pods int, after time.Duration, exitCode int32, edits ...func(*corev1.Pod)) {
	a.t.Helper()
	for range pods {
		expect.NoError(a.t, a.kubelet.Exit(a.t.Context(), a.terminating(edits...), after, exitCode))
	}
}

func (a *app) profile() (*v1alpha1.DrainProfile, error) {
	profile := &v1alpha1.DrainProfile{}
	return profile, a.client.Get(a.t.Context(), client.ObjectKey{Namespace: a.deployment.Namespace, Name: "deployment-api"}, profile)
}

// awaitStatus waits for the profile's main figures to read as want.
func (a *app) awaitStatus(want string) (profile *v1alpha1.DrainProfile) {
	a.t.Helper()
	expect.Eventually(a.t, func() (err error) {
		if profile, err = a.profile(); err != nil {
			return err
		}
		s := profile.Status
		got := fmt.Sprintf("%s: %d drained, %d killed, %d hook-failed, %d invalid", s.Verdict, s.Drained, s.Killed, s.HookFailed, s.Invalid)
		if s.DrainP99Seconds != nil {
			got += fmt.Sprintf(", p99 %g", *s.DrainP99Seconds)
		}
		if got != want {
			return fmt.Errorf("the profile has %q, want %q", got, want)
		}
		return nil
	})
	return profile
}

func (a *app) events(reason string) []corev1.Event {
	var events corev1.EventList
	expect.NoError(a.t, a.client.List(a.t.Context(), &events, client.InNamespace(a.deployment.Namespace),
		client.MatchingFields{"reason": reason, "involvedObject.uid": string(a.deployment.UID)}))
	return events.Items
}

func (a *app) awaitEvent(reason string, phrases ...string) {
	a.t.Helper()
	expect.Eventually(a.t, func() error {
		events := a.events(reason)
		if !slices.ContainsFunc(events, func(event corev1.Event) bool {
			return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(event.Message, phrase) })
		}) {
			return fmt.Errorf("no %s event says %q among %v", reason, phrases, events)
		}
		return nil
	})
}

func (a *app) metric(process *observer.Process, name, outcome string) float64 {
	labels := scrape.Labels{"namespace": a.deployment.Namespace, "kind": "Deployment", "workload": "api"}
	if outcome != "" {
		labels["outcome"] = outcome
	}
	return process.Metrics(a.t).Sum("graceguard_"+name, labels)
}

func (a *app) awaitMetric(process *observer.Process, name, outcome string, want float64) {
	a.t.Helper()
	expect.Eventually(a.t, func() error {
		if got := a.metric(process, name, outcome); got != want {
			return fmt.Errorf("%s %s is %g, want %g", name, outcome, got, want)
		}
		return nil
	})
}
