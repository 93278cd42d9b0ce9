//go:build bench

package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/observer"
)

// perDeployment is the number of ReplicaSets of each Deployment, and of pods.
const perDeployment = 10

// BenchmarkKubernetesLimit starts serve on 150,000 pods of 15,000 Deployments, and compares a call with one
// in a cluster of 100 Deployments. The lists of those objects are simulated, since a real API server would not fit.
func BenchmarkKubernetesLimit(b *testing.B) {
	var subjects []*subject
	for _, count := range []int{100, 15_000} {
		plane, cluster := observer.NewPlane(b), newFleet(b, count)
		webhook := startLimited(b, plane, simulateLists(b, plane, "graceguard", cluster.lists()))
		if strings.Contains(webhook.Logs(), "going on without") {
			b.Error("the webhook became ready before it had listed everything")
		}
		subjects = append(subjects, withOthers(b, webhook, direct(b, webhook, fmt.Sprint(count, " Deployments"), `"patch":`, cluster.reviews(b)...))...)
		defer func() { b.Logf("%d Deployments: %.0f API calls (target: 0)", count, liveReads(b, webhook)) }()
	}
	interleave(b, concurrency, 30, subjects...)
	logCosts(b, subjects)
	b.Logf("the ratio is %.2f (target: at most 1.2, and 512 MiB)", subjects[len(subjects)/2].cpuMicros()/subjects[0].cpuMicros())
}

// fleet makes each object of a cluster from its number.
type fleet struct {
	deployments int
	template    corev1.PodTemplateSpec
}

func newFleet(b *testing.B, deployments int) fleet {
	text, err := os.ReadFile("testdata/observed-pod.yaml")
	expect.NoError(b, err)
	f := fleet{deployments: deployments}
	expect.NoError(b, yaml.UnmarshalStrict(text, &f.template))
	return f
}

func fleetMeta(name string, owner client.Object, ownerKind string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Namespace: "default", Name: name, UID: types.UID(fmt.Sprintf("%036s", name)), ResourceVersion: "1"}
	if owner != nil {
		meta.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(ownerKind))}
	}
	return meta
}

func (f fleet) deployment(i int) *appsv1.Deployment {
	d := &appsv1.Deployment{ObjectMeta: fleetMeta(fmt.Sprintf("app-%05d", i), nil, "")}
	d.Annotations = map[string]string{"graceguard.io/dereg-delay": "30s", "graceguard.io/drain-p99": "12s"}
	d.Spec.Replicas, d.Spec.Template = new(int32(perDeployment)), *f.template.DeepCopy()
	d.Spec.Template.Labels["app.kubernetes.io/name"] = d.Name
	return d
}

func (f fleet) replicaSet(i int) *appsv1.ReplicaSet {
	d := f.deployment(i / perDeployment)
	set := &appsv1.ReplicaSet{ObjectMeta: fleetMeta(fmt.Sprintf("%s-7d9f8b6c5%d", d.Name, i%perDeployment), d, "Deployment")}
	set.Labels, set.Annotations, set.Spec.Template = d.Spec.Template.Labels, d.Annotations, d.Spec.Template
	return set
}

func (f fleet) pod(i int) client.Object {
	set := f.replicaSet(i - i%perDeployment)
	pod := &corev1.Pod{ObjectMeta: fleetMeta(fmt.Sprintf("%s-x2k8%d", set.Name, i%perDeployment), set, "ReplicaSet"), Spec: set.Spec.Template.Spec}
	pod.Labels, pod.Annotations, pod.Status.Phase = set.Labels, set.Spec.Template.Annotations, corev1.PodRunning
	pod.Spec.NodeName = fmt.Sprint("node-", i%5000)
	return pod
}

func (f fleet) service(i int) client.Object {
	name := fmt.Sprintf("app-%05d", i)
	return &corev1.Service{
		ObjectMeta: fleetMeta(name, nil, ""),
		Spec:       corev1.ServiceSpec{Selector: map[string]string{"app.kubernetes.io/name": name}, Ports: []corev1.ServicePort{{Name: "http", Port: 8080}}},
	}
}

func (f fleet) profile(i int) client.Object {
	d := f.deployment(i)
	profile := &v1alpha1.DrainProfile{ObjectMeta: fleetMeta("deployment-"+d.Name, d, "Deployment")}
	profile.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("DrainProfile"))
	profile.Spec.Workload, profile.Status = v1alpha1.WorkloadReference{Kind: "Deployment", Name: d.Name, UID: d.UID}, fullProfile()
	return profile
}

func (f fleet) lists() map[string]simulatedList {
	return map[string]simulatedList{
		"/api/v1/pods":                               {&corev1.PodList{}, f.deployments * perDeployment, f.pod},
		"/api/v1/services":                           {&corev1.ServiceList{}, f.deployments, f.service},
		"/apis/apps/v1/deployments":                  {&appsv1.DeploymentList{}, f.deployments, func(i int) client.Object { return f.deployment(i) }},
		"/apis/apps/v1/replicasets":                  {&appsv1.ReplicaSetList{}, f.deployments * perDeployment, func(i int) client.Object { return f.replicaSet(i) }},
		"/apis/graceguard.io/v1alpha1/drainprofiles": {&v1alpha1.DrainProfileList{}, f.deployments, f.profile},
	}
}

// reviews has one for a pod of each Deployment.
func (f fleet) reviews(b *testing.B) (reviews [][]byte) {
	captured := capturedReview(b)
	for i := range f.deployments {
		reviews = append(reviews, app{name: f.deployment(i).Name, set: f.replicaSet(i * perDeployment)}.own(captured))
	}
	return reviews
}
