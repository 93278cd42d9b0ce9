package admission

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"graceguard.io/graceguard/test/internal/expect"
)

// inheritingNamespace gives its pods a preStop of 35 and a grace of 53.
func inheritingNamespace(t *testing.T, mode string) string {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "shop-", Labels: map[string]string{"graceguard.io/mode": mode}, Annotations: declared(30),
	}}
	expect.NoError(t, plane.Client.Create(t.Context(), namespace))
	return namespace.Name
}

func serving(d *appsv1.Deployment) *appsv1.Deployment {
	d.Spec.Template.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 8080}}
	return d
}

func TestTheOnlyReplicaGetsNoHoldUntilItIsScaledUp(t *testing.T) {
	d := serving(deployment(inheritingNamespace(t, "enforce"), "db", nil, 30))
	d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	set := deploy(t, d)
	expect.Eventually(t, func() error { return gets(t, podOf(t, set), 0, 30) })

	statefulSet := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: "db"}}
	statefulSet.Spec.Selector, statefulSet.Spec.Template = d.Spec.Selector, d.Spec.Template
	expect.NoError(t, plane.Client.Create(t.Context(), statefulSet))
	member := func() *corev1.Pod {
		pod := podOf(t, set)
		pod.ObjectMeta = childOf(t, statefulSet)
		return pod
	}
	// The one read is the confirmation, so the cache has the StatefulSet.
	expect.Eventually(t, func() error {
		before := watches.requests.Load()
		if err := gets(t, member(), 0, 30); err != nil || watches.requests.Load() == before+1 {
			return err
		}
		return fmt.Errorf("made %d reads", watches.requests.Load()-before)
	})

	t.Run("the API server does not confirm it", func(t *testing.T) {
		watches.failing.Store(true)
		defer watches.failing.Store(false)
		expect.NoError(t, gets(t, member(), 35, 53))
	})
	t.Run("the cache has not heard of the scale-up", func(t *testing.T) {
		defer watches.hold("deployments")()
		kubectl(t, "", "scale", "deployment/db", "-n", d.Namespace, "--replicas=2")
		expect.NoError(t, gets(t, podOf(t, set), 35, 53))
	})
}

func TestScalingUpTheOnlyReplicaIsNotDenied(t *testing.T) {
	d := serving(deployment(inheritingNamespace(t, "enforce"), "db", nil, 20))
	d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	expect.NoError(t, plane.Client.Create(t.Context(), d))
	if output := kubectl(t, "", "patch", "deployment/db", "-n", d.Namespace, "-p", `{"spec":{"replicas":2}}`); !strings.Contains(output, graceSum) {
		t.Errorf("no warning in %s", output)
	}
}

func jobSpec(grace int64) batchv1.JobSpec {
	spec := batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: podSpec(grace)}}
	spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	return spec
}

func TestADeploymentThatAJobInstalledIsManaged(t *testing.T) {
	for _, mode := range []string{"enforce", "strict"} {
		job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: inheritingNamespace(t, mode), Name: "installer"}, Spec: jobSpec(30)}
		expect.NoError(t, plane.Client.Create(t.Context(), job))
		d := serving(deployment(job.Namespace, "api", nil, 1))
		d.OwnerReferences = childOf(t, job).OwnerReferences
		if err := gets(t, podOf(t, deploy(t, d)), 35, 53); mode == "strict" {
			wantDenial(t, err, graceSum)
		} else {
			expect.NoError(t, err)
		}
	}
}

func TestAJobTemplatesAnnotationsCountAsDeclared(t *testing.T) {
	cron := &batchv1.CronJob{Spec: batchv1.CronJobSpec{Schedule: "@daily", JobTemplate: batchv1.JobTemplateSpec{Spec: jobSpec(20)}}}
	cron.ObjectMeta = metav1.ObjectMeta{Namespace: newNamespace(t, ""), Name: "report", Annotations: map[string]string{"graceguard.io/drain-p99": "10s"}}
	cron.Spec.JobTemplate.Annotations = map[string]string{"graceguard.io/drain-p99": "40s"}
	wantDenial(t, plane.Client.Create(t.Context(), cron), "drain 40s")
	// Nothing but the jobTemplate brings this one to the validator.
	alone := cron.DeepCopy()
	alone.Annotations = nil
	wantDenial(t, plane.Client.Create(t.Context(), alone), "drain 40s")
	cron.Spec.JobTemplate.Spec = jobSpec(30)
	expect.NoError(t, plane.Client.Create(t.Context(), cron))
	job := &batchv1.Job{ObjectMeta: childOf(t, cron), Spec: cron.Spec.JobTemplate.Spec}
	job.Annotations = cron.Spec.JobTemplate.Annotations
	expect.NoError(t, plane.Client.Create(t.Context(), job))
	expect.NoError(t, gets(t, &corev1.Pod{ObjectMeta: childOf(t, job), Spec: job.Spec.Template.Spec}, 0, 46))
}

func TestARolloutThatBorrowsFromAnotherKindIsJudged(t *testing.T) {
	namespace := newNamespace(t, "")
	spec := deployment(namespace, "api", nil, 45).Spec
	meta := metav1.ObjectMeta{Namespace: namespace, Name: "api"}
	expect.NoError(t, plane.Client.Create(t.Context(), &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Selector: spec.Selector, Template: spec.Template}}))
	expect.NoError(t, plane.Client.Create(t.Context(), &corev1.PodTemplate{ObjectMeta: meta, Template: spec.Template}))
	for reference, denied := range map[string]bool{"apps/v1, kind: ReplicaSet": true, "v1, kind: PodTemplate": true, "example.com/v1, kind: ReplicaSet": false} {
		_, err := plane.Kubectl(`{apiVersion: argoproj.io/v1alpha1, kind: Rollout, spec: {workloadRef: {apiVersion: `+reference+`, name: api}},`+
			`metadata: {name: api, annotations: {graceguard.io/dereg-delay: "30", graceguard.io/drain-p99: 12s}}}`, "create", "-n", namespace, "--dry-run=server", "-f", "-")
		if denied {
			wantDenial(t, err, graceSum)
		} else {
			expect.NoError(t, err)
		}
	}
}
