//go:build e2e && bench

package e2e

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
	"graceguard.io/graceguard/test/internal/repo"
)

// The Service lags behind its pods, so an install command must not return as soon as they are ready.
func TestFirstApplyWorks(t *testing.T) {
	const installs = 20
	repeat := func(t *testing.T, namespace string, install, uninstall func()) {
		apps, worked := node.Namespace(t, nil), 0
		for range installs {
			uninstall()
			node.Kubectl(t, "delete", "pods", "--all", "-n", namespace, "--grace-period=1")
			install()
			if err := firstApply(t, apps); err != nil {
				t.Error(err)
			} else {
				worked++
			}
		}
		t.Logf("the first apply worked after %d of %d installs", worked, installs)
	}
	t.Run("kubectl", func(t *testing.T) {
		repeat(t, node.SystemNamespace, func() {
			node.Kubectl(t, "apply", "-k", repo.Path("deploy"))
			system(t, "rollout status deployment/graceguard --timeout=3m")
		}, func() {
			node.Kubectl(t, "delete", "-k", repo.Path("deploy"), "-l", "app.kubernetes.io/component,app.kubernetes.io/component!=crd")
		})
	})
	t.Run("Helm", func(t *testing.T) {
		moveToHelm(t)
		repeat(t, helmNamespace, func() { helmUpgrade(t) }, func() { helm(t, "uninstall", "graceguard", "--ignore-not-found") })
	})
}

// firstApply creates an annotated Deployment at once, sooner than kubectl could start, and wants a hook in its pod.
func firstApply(t *testing.T, namespace string) error {
	app := enforcedApp(namespace, "first")
	app.Spec.Template.Spec.SchedulerName = "none"
	if err := node.Client.Create(t.Context(), app); err != nil {
		return err
	}
	node.Kubectl(t, "wait", "-n", namespace, "--for=jsonpath={.status.replicas}=1", "--timeout=3m", "deployment/first")
	var pods corev1.PodList
	expect.NoError(t, node.Client.List(t.Context(), &pods, client.InNamespace(namespace)))
	node.Kubectl(t, "delete", "-n", namespace, "--cascade=foreground", "deployment/first")
	if pods.Items[0].Spec.Containers[0].Lifecycle == nil {
		return errors.New("the first pod got no hook")
	}
	return nil
}
