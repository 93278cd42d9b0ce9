package admission

import (
	"errors"
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/scrape"
)

func TestTheFirstPodOfANewDeployment(t *testing.T) {
	namespace := newNamespace(t, "")
	for _, frozen := range [][]string{nil, {"deployments"}, {"deployments", "replicasets"}} {
		func() {
			defer watches.hold(frozen...)()
			for i := range 100 {
				set := deploy(t, deployment(namespace, fmt.Sprint("api-", len(frozen), "-", i), declared(10+i), 30))
				expect.NoError(t, gets(t, podOf(t, set), int64(15+i), int64(33+i)))
			}
		}()
	}
}

func TestAFailedReadAdmitsThePodAndIsCounted(t *testing.T) {
	namespace := newNamespace(t, "")
	defer watches.hold("deployments", "replicasets")()
	set := deploy(t, deployment(namespace, "api", declared(30), 30))
	counted := func() float64 {
		return metric(t, "admission_errors_total", scrape.Labels{"webhook": "mutate", "reason": "stale"})
	}
	before := counted()
	watches.failing.Store(true)
	defer watches.failing.Store(false)
	expect.NoError(t, gets(t, podOf(t, set), 0, 30))
	if got := counted() - before; got != 1 {
		t.Errorf("counted %v", got)
	}
}

// cachedSet returns once the webhook answers for the set's pods from its caches.
func cachedSet(t *testing.T, d *appsv1.Deployment, sleep, grace int64) *appsv1.ReplicaSet {
	set := deploy(t, d)
	awaitNoReads(t, func() error { return gets(t, podOf(t, set), sleep, grace) })
	return set
}

func awaitNoReads(t *testing.T, admit func() error) {
	t.Helper()
	expect.Eventually(t, func() error {
		before := watches.requests.Load()
		if err := admit(); err != nil || watches.requests.Load() == before {
			return err
		}
		return errors.New("the webhook still reads from the API server")
	})
}

// changes end with the removal of the annotations, which leaves no trace on a new ReplicaSet or pod.
var changes = []struct {
	annotations  []string
	sleep, grace int64
}{
	{[]string{"graceguard.io/dereg-delay=30", "graceguard.io/drain-p99=12s"}, 35, 53},
	{[]string{"graceguard.io/dereg-delay=40"}, 45, 63},
	{[]string{"graceguard.io/dereg-delay-", "graceguard.io/drain-p99-"}, 0, 30},
}

// The test plays the controllers. Each change is made while the webhook's watch of that kind hears nothing.
func TestAnnotateAndRestartGivesTheNewValues(t *testing.T) {
	d := deployment(newNamespace(t, ""), "api", nil, 30)
	set := &appsv1.StatefulSet{ObjectMeta: d.ObjectMeta, Spec: appsv1.StatefulSetSpec{Replicas: new(int32(2)), Selector: d.Spec.Selector, Template: d.Spec.Template}}
	daemons := &appsv1.DaemonSet{ObjectMeta: d.ObjectMeta, Spec: appsv1.DaemonSetSpec{Selector: d.Spec.Selector, Template: d.Spec.Template}}
	member := func(owner client.Object, label, value string) *corev1.Pod {
		pod := &corev1.Pod{ObjectMeta: childOf(t, owner), Spec: podSpec(30)}
		pod.Labels = map[string]string{label: value}
		return pod
	}
	for resource, c := range map[string]struct {
		owner client.Object
		// rollOut does what the controller does for a new template, and returns a pod of it.
		rollOut func() *corev1.Pod
	}{
		"deployments": {d, func() *corev1.Pod { return podOf(t, newReplicaSet(t, d)) }},
		"statefulsets": {set, func() *corev1.Pod {
			set.Status.UpdateRevision = fmt.Sprint("api-", set.Generation)
			expect.NoError(t, plane.Client.Status().Update(t.Context(), set))
			return member(set, appsv1.ControllerRevisionHashLabelKey, set.Status.UpdateRevision)
		}},
		"daemonsets": {daemons, func() *corev1.Pod {
			return member(daemons, "pod-template-generation", daemons.Annotations[appsv1.DeprecatedTemplateGeneration])
		}},
	} {
		expect.NoError(t, plane.Client.Create(t.Context(), c.owner))
		pod := c.rollOut()
		awaitNoReads(t, func() error { return gets(t, pod.DeepCopy(), 0, 30) })
		for i, change := range changes {
			admit := func() error { return gets(t, pod.DeepCopy(), change.sleep, change.grace) }
			func() {
				defer watches.hold(resource)()
				kubectl(t, "", append([]string{"annotate", "--overwrite", "-n", d.Namespace, resource, "api"}, change.annotations...)...)
				// This is kubectl rollout restart's patch. The command itself refuses to run twice in a second.
				restart := fmt.Appendf(nil, `{"spec": {"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "%d"}}}}}`, i)
				c.owner.SetAnnotations(nil)
				expect.NoError(t, plane.Client.Patch(t.Context(), c.owner, client.RawPatch(types.MergePatchType, restart)))
				pod = c.rollOut()
				// The first tries may come before the ReplicaSet is cached, which would cause a read by itself.
				for range 10 {
					if err := admit(); err != nil {
						t.Errorf("%s, %v: %v", resource, change.annotations, err)
					}
				}
			}()
			awaitNoReads(t, admit)
		}
	}
}

func TestARemovedAnnotationThatStaysOnTheReplicaSet(t *testing.T) {
	d := deployment(newNamespace(t, ""), "api", declared(30), 30)
	set := cachedSet(t, d, 35, 53)
	d.Annotations = nil
	expect.NoError(t, plane.Client.Update(t.Context(), d))
	awaitNoReads(t, func() error { return gets(t, podOf(t, set), 0, 30) })
}

func TestAControllersPodCostsOneCallAndNoRead(t *testing.T) {
	for _, c := range []struct {
		mode         string
		annotations  map[string]string
		sleep, grace int64
		calls        float64
	}{{"", nil, 0, 30, 1}, {"", declared(30), 35, 53, 1}, {"enforce", declared(30), 35, 53, 1}, {"strict", declared(30), 35, 53, 2}} {
		set := cachedSet(t, deployment(newNamespace(t, c.mode), "api", c.annotations, 30), c.sleep, c.grace)
		callsSoFar := func() float64 { return metric(t, "admission_decisions_total", scrape.Labels{"kind": "Pod"}) }
		reads, calls := watches.requests.Load(), callsSoFar()
		for range 10 {
			expect.NoError(t, gets(t, podOf(t, set), c.sleep, c.grace))
		}
		if reads, calls = watches.requests.Load()-reads, callsSoFar()-calls; reads != 0 || calls != 10*c.calls {
			t.Errorf("%+v: 10 pods cost %v calls and %d reads", c, calls, reads)
		}
	}
}
