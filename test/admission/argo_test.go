package admission

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/test/internal/expect"
)

// These tests play Argo's controller. make argo-rollouts runs the real one.

const byReference = `"workloadRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "api"}`

func newRollout(t *testing.T, namespace string, annotations map[string]string, spec string) *unstructured.Unstructured {
	rollout := &unstructured.Unstructured{}
	expect.NoError(t, rollout.UnmarshalJSON([]byte(`{"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "metadata": {"name": "api"},
		"spec": {"selector": {"matchLabels": {"app": "api"}}, `+spec+`}}`)))
	rollout.SetNamespace(namespace)
	rollout.SetAnnotations(annotations)
	expect.NoError(t, plane.Client.Create(t.Context(), rollout))
	return rollout
}

// argoSet has a label that Argo adds to the template alone, as it does for stableMetadata.
func argoSet(t *testing.T, rollout client.Object, spec corev1.PodSpec) *appsv1.ReplicaSet {
	d := deployment(rollout.GetNamespace(), "api", nil, 0)
	set := &appsv1.ReplicaSet{ObjectMeta: childOf(t, rollout), Spec: appsv1.ReplicaSetSpec{Selector: d.Spec.Selector, Template: d.Spec.Template}}
	set.Labels, set.Annotations = map[string]string{"app": "api", "rollouts-pod-template-hash": "5d8f"}, rollout.GetAnnotations()
	set.Spec.Template.Labels, set.Spec.Template.Spec = labels.Merge(set.Labels, labels.Set{"added": "by-argo"}), spec
	expect.NoError(t, plane.Client.Create(t.Context(), set))
	return set
}

func TestARolloutInheritsFromItsDeployment(t *testing.T) {
	d := deployment(newNamespace(t, ""), "api", declared(30), 30)
	expect.NoError(t, plane.Client.Create(t.Context(), d))
	rollout := newRollout(t, d.Namespace, map[string]string{"graceguard.io/drain-p99": "22s"}, byReference)
	set := argoSet(t, rollout, podSpec(30))
	awaitNoReads(t, func() error { return gets(t, podOf(t, set), 35, 63) })

	// An update of the Rollout costs one read, that of its template.
	expect.Eventually(t, func() error {
		before := watches.requests.Load()
		kubectl(t, "", "annotate", "rollout/api", "graceguard.io/margin=6s", "-n", d.Namespace, "--dry-run=server")
		if reads := watches.requests.Load() - before; reads != 1 {
			return fmt.Errorf("it took %d reads", reads)
		}
		return nil
	})

	defer watches.hold("deployments", "replicasets", "rollouts")()
	d.Annotations = declared(40)
	expect.NoError(t, plane.Client.Update(t.Context(), d))
	kubectl(t, "", "annotate", "rollout/api", "-n", d.Namespace, fmt.Sprint("rollout.argoproj.io/workload-generation=", d.Generation))
	expect.NoError(t, plane.Client.Get(t.Context(), client.ObjectKeyFromObject(rollout), rollout))
	expect.NoError(t, gets(t, podOf(t, argoSet(t, rollout, podSpec(30))), 45, 73))
}

func TestADeploymentIsJudgedForItsRollout(t *testing.T) {
	d := deployment(newNamespace(t, "strict"), "api", nil, 60)
	expect.NoError(t, plane.Client.Create(t.Context(), d))
	earlier := argoSet(t, newRollout(t, d.Namespace, declared(30), byReference), podSpec(45))
	d.Spec.Template.Spec = podSpec(44)
	var denial error
	expect.Eventually(t, func() error {
		if denial = plane.Client.Update(t.Context(), d.DeepCopy(), client.DryRunAll); denial == nil {
			return errors.New("a grace period that is too short for the Rollout is admitted")
		}
		return nil
	})
	wantDenial(t, denial, "Rollout api")

	// Argo's undo, and then its scaleDown.
	d.Spec.Template = earlier.Spec.Template
	delete(d.Spec.Template.Labels, "rollouts-pod-template-hash")
	expect.NoError(t, plane.Client.Update(t.Context(), d))
	d.Spec.Replicas = new(int32(0))
	expect.NoError(t, plane.Client.Update(t.Context(), d))
}

// Flux tries each object of a commit against what is stored, so a denial here would keep the Rollout's own change out for good.
func TestADeploymentOnlyWarnsForARolloutWhosePodsAreRepaired(t *testing.T) {
	d := deployment(newNamespace(t, "enforce"), "api", nil, 60)
	expect.NoError(t, plane.Client.Create(t.Context(), d))
	set := argoSet(t, newRollout(t, d.Namespace, declared(30), byReference), podSpec(44))
	expect.Eventually(t, func() error {
		_, err := plane.Kubectl("", "patch", "deployment/api", "-n", d.Namespace, "--dry-run=server", "--warnings-as-errors",
			"-p", `{"spec": {"template": {"spec": {"terminationGracePeriodSeconds": 44}}}}`)
		if !strings.Contains(fmt.Sprint(err), "Rollout api, so its pods are raised to a hold of 35s and terminationGracePeriodSeconds 53") {
			return errors.Join(errors.New("there is no word of the Rollout's grace period"), err)
		}
		return nil
	})
	d.Spec.Template.Spec = podSpec(44)
	expect.NoError(t, plane.Client.Update(t.Context(), d))
	expect.NoError(t, gets(t, podOf(t, set), 35, 53))

	withHook := func(hook corev1.LifecycleHandler) error {
		d.Spec.Template.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: &hook}
		return plane.Client.Update(t.Context(), d.DeepCopy(), client.DryRunAll)
	}
	expect.NoError(t, withHook(corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 10}}))
	wantDenial(t, withHook(corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"sh", "-c", "sleep 10; kill 1"}}}), "Rollout api")

	// The Deployment's own mode would let a bad value pass.
	kubectl(t, "", "annotate", "rollout/api", "graceguard.io/mode=enforce", "-n", d.Namespace)
	d.Annotations = map[string]string{"graceguard.io/mode": "audit", "graceguard.io/margin": "soon"}
	expect.Eventually(t, func() error {
		if err := withHook(corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 10}}); !strings.Contains(fmt.Sprint(err), "soon") {
			return errors.Join(errors.New("a bad value that the Rollout inherits is admitted"), err)
		}
		return nil
	})
}

func TestARolloutsUndoPasses(t *testing.T) {
	written := func(image string, grace int64) corev1.PodTemplateSpec {
		template := deployment("", "api", nil, grace).Spec.Template
		c := &template.Spec.Containers[0]
		c.Image, c.Ports = image, []corev1.ContainerPort{{ContainerPort: 80}}
		return template
	}
	field := func(template corev1.PodTemplateSpec) string {
		encoded, err := json.Marshal(template)
		expect.NoError(t, err)
		return fmt.Sprintf(`"template": %s`, encoded)
	}
	rollout := newRollout(t, newNamespace(t, ""), declared(30), field(written("app:2", 60)))
	undone := argoSet(t, rollout, written("app:1", 45).Spec).Spec.Template
	delete(undone.Labels, "rollouts-pod-template-hash")
	update := func(template corev1.PodTemplateSpec) error {
		_, err := plane.Kubectl("", "patch", "rollout/api", "-n", rollout.GetNamespace(), "--dry-run=server", "--type=merge", "-p", `{"spec": {`+field(template)+`}}`)
		return err
	}
	expect.NoError(t, update(undone))
	// A revert in Git has neither the API server's defaults nor Argo's label.
	expect.NoError(t, update(written("app:1", 45)))
	wantDenial(t, update(written("app:3", 45)), graceSum)
	wantDenial(t, update(written("app:1", 44)), graceSum)
}

func TestARolloutsPodHoldsForTheRoutesOfItsPromotion(t *testing.T) {
	for _, strategy := range []string{`"canary": {"stableMetadata"`, `"blueGreen": {"activeMetadata"`} {
		namespace := newNamespace(t, "enforce")
		kubectl(t, `---
{apiVersion: v1, kind: Service, metadata: {name: live}, spec: {selector: {role: live}, ports: [{port: 80}]}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {ingressClassName: alb, defaultBackend: {service: {name: live, port: {number: 80}}}},
 metadata: {name: live, annotations: {alb.ingress.kubernetes.io/target-type: ip, alb.ingress.kubernetes.io/target-group-attributes: deregistration_delay.timeout_seconds=30}}}`,
			"create", "-n", namespace, "-f", "-")
		set := argoSet(t, newRollout(t, namespace, nil, `"strategy": {`+strategy+`: {"labels": {"role": "live"}}}}`), podSpec(30))
		expect.Eventually(t, func() error { return gets(t, podOf(t, set), 35, 65) })
	}
}
