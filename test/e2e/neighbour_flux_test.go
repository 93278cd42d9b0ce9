//go:build e2e && neighbours

package e2e

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
	"graceguard.io/graceguard/test/internal/repo"
)

// flux is the path of the program in test/neighbours/flux.
type flux string

// try returns the objects that Flux found to differ from the manifests.
func (f flux) try(verb, manifests string) (string, error) {
	cmd := exec.Command(string(f), verb)
	cmd.Stdin = strings.NewReader(manifests)
	return repo.Output(cmd)
}

func (f flux) want(t *testing.T, drift bool, verb, manifests string) {
	t.Helper()
	found, err := f.try(verb, manifests)
	if err != nil || (found != "") != drift {
		t.Errorf("want a difference: %t; flux %s found %q, error: %v", drift, verb, found, err)
	}
}

func TestBesideFlux(t *testing.T) {
	f := flux(node.Neighbour("flux").Build(t, "."))
	// Each half ends with a real change, which shows that Flux would have seen one.
	noDriftAfterRotation := func(t *testing.T, namespace string, replicas []corev1.Pod, verb, manifests string) {
		f.want(t, false, verb, manifests)
		underStream(t, func() {
			old, err := trustedCAs(t, namespace)
			expect.NoError(t, err)
			node.Kubectl(t, "patch", "secret", "graceguard-ca", "-n", namespace, "-p", `{"data": null}`)
			f.want(t, false, verb, manifests)
			awaitNewCA(t, replicas, old[0])
			f.want(t, false, verb, manifests)
		}).wantUnnoticed(t)
		node.Kubectl(t, "patch", "mutatingwebhookconfiguration", "graceguard", "--type=json", "-p", `[{"op": "replace", "path": "/webhooks/0/timeoutSeconds", "value": 9}]`)
		f.want(t, true, verb, manifests)
	}

	t.Run("the plain manifests", func(t *testing.T) {
		removeInstall(t)
		node.Kubectl(t, "delete", "namespace", node.SystemNamespace, "--ignore-not-found", "--timeout=3m")
		manifests := node.Kubectl(t, "kustomize", repo.Path("deploy"))
		f.want(t, true, "apply", manifests)
		wantHold(t, "35") // What depends on this Kustomization is applied now.
		noDriftAfterRotation(t, node.SystemNamespace, node.AwaitRollout(t, webhookDeployment()), "apply", manifests)
	})
	t.Run("the chart", func(t *testing.T) {
		moveToHelm(t)
		helmUpgrade(t, "--set", "observe.witness.enabled=true")
		noDriftAfterRotation(t, helmNamespace, helmReplicas(t), "drift", helm(t, "get", "manifest", "graceguard"))
	})
	t.Run("a workload", func(t *testing.T) { fluxWorkload(t, f) })
}

func fluxWorkload(t *testing.T, f flux) {
	app := enforcedApp(node.Namespace(t, nil), "api")
	app.APIVersion, app.Kind, app.Spec.Replicas = "apps/v1", "Deployment", new(int32(2))
	manifest := func(app *appsv1.Deployment) string {
		text, err := yaml.Marshal(app)
		expect.NoError(t, err)
		return string(text)
	}
	noDrift := func(t *testing.T) {
		t.Helper()
		f.want(t, false, "drift", manifest(app))
		f.want(t, false, "apply", manifest(app))
	}
	f.want(t, true, "apply", manifest(app))

	t.Run("does not drift, though its pods have the hook", func(t *testing.T) {
		if pod := node.AwaitRollout(t, app)[0]; pod.Spec.Containers[0].Lifecycle == nil {
			t.Error("the pod has no hook")
		}
		noDrift(t)
	})
	t.Run("does not drift after graceguard restart", func(t *testing.T) {
		node.Kubectl(t, "expose", "-n", app.Namespace, "deployment/api", "--selector=app=api")
		app.Annotations["graceguard.io/dereg-delay"] = "6s"
		f.want(t, true, "apply", manifest(app))
		_, err := repo.Output(exec.Command(node.Graceguard(t), "restart", "-n", app.Namespace, "deployment/api", "--yes"))
		expect.NoError(t, err)
		noDrift(t)
	})
	t.Run("is not rolled out again after graceguard verify", func(t *testing.T) {
		node.AwaitRollout(t, app)
		verifyThrough(t, node.Balancer(t, app.Namespace, app.Name, time.Second), app, "deployment", "/", "--rate=10").end(t, 0)
		noDrift(t)
	})
	t.Run("is denied with the whole message, and not deleted", func(t *testing.T) {
		uid := func() string {
			return node.Kubectl(t, "get", "-n", app.Namespace, "deployment/api", "-o", "jsonpath={.metadata.uid}")
		}
		before, broken := uid(), app.DeepCopy()
		broken.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(2))
		broken.Spec.Template.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 1}}}
		direct := node.Client.Update(t.Context(), broken.DeepCopy())
		_, err := f.try("apply", manifest(broken))
		t.Log(err)
		if direct == nil || strings.Count(direct.Error(), "\n") < 2 || err == nil || !strings.Contains(err.Error(), direct.Error()) {
			t.Errorf("want the denial's three lines:\n%v", direct)
		}
		if uid() != before {
			t.Error("Flux replaced the Deployment")
		}
	})
	t.Run("is reconciled while the webhook is down", func(t *testing.T) {
		t.Cleanup(func() { node.Install(t) })
		system(t, "scale deployment/graceguard --replicas=0")
		node.AwaitRollout(t, webhookDeployment())
		noDrift(t)
	})
}
