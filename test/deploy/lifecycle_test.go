package deploy_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/repo"
)

// laxCRD accepts what the CRD of the release did, and more.
const laxCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: shutdownpolicies.graceguard.io}
spec:
  group: graceguard.io
  scope: Cluster
  names: {kind: ShutdownPolicy, plural: shutdownpolicies}
  versions:
    - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

// TestStoredDataOutlastsAnUpgradeAndAnUninstall runs the commands of docs/install.md. It creates no pod and no workload
// outside graceguard's namespace, so the API server never calls the webhook, which is not there.
func TestStoredDataOutlastsAnUpgradeAndAnUninstall(t *testing.T) {
	t.Parallel()
	plane := controlplane.New(t, controlplane.Options{})
	run := func(line string) string { return kubectl(t, plane, "", strings.Fields(line)...) }
	create := func(text string) {
		expect.Eventually(t, func() error { return plane.Client.Create(t.Context(), object(t, text)) })
	}

	older := filepath.Join(t.TempDir(), "chart")
	expect.NoError(t, os.CopyFS(older, os.DirFS(repo.Path("deploy", "chart"))))
	expect.NoError(t, os.WriteFile(filepath.Join(older, "templates", "crds", "graceguard.io_shutdownpolicies.yaml"), []byte(laxCRD), 0o600))
	helm(t, plane, "upgrade", "--install", "graceguard", older, "--create-namespace")
	create(policyWith("no-condition", "match: {}"))
	create(policyWith("no-label", "match: {namespaceSelector: {matchLabels: {}}}"))
	create("{apiVersion: graceguard.io/v1alpha1, kind: DrainProfile, metadata: {name: api, namespace: default}, spec: {workload: {kind: Deployment, name: api}}}")
	stored := func() string {
		return run("get shutdownpolicies,drainprofiles -o jsonpath={.items[*].metadata.uid}{.items[*].spec}")
	}
	want := stored()

	helm(t, plane, "upgrade", "--install", "graceguard", repo.Path("deploy", "chart"))
	expect.Eventually(t, func() error {
		if plane.Client.Create(t.Context(), object(t, policyWith("new", "match: {}")), client.DryRunAll) == nil {
			return errors.New("the new CRD does not count yet")
		}
		return nil
	})
	for _, name := range []string{"no-condition", "no-label"} {
		run("patch shutdownpolicy " + name + ` --subresource=status --type=merge -p {"status":{"state":"Active"}}`)
		run("label shutdownpolicy " + name + " owner=platform")
	}
	equal(t, "after the upgrade", stored(), want)

	uninstalled := func(way string) {
		equal(t, "the data after "+way, stored(), want)
		equal(t, "what is left after "+way, run("get mutatingwebhookconfigurations,validatingwebhookconfigurations,deployments,clusterroles,priorityclasses "+
			"-A -l app.kubernetes.io/name=graceguard -o name"), "")
	}
	helm(t, plane, "uninstall", "graceguard")
	uninstalled("helm uninstall")
	helm(t, plane, "upgrade", "--install", "graceguard", repo.Path("deploy", "chart"))
	equal(t, "after a reinstall", stored(), want)
	helm(t, plane, "uninstall", "graceguard")

	run("apply -k " + repo.Path("deploy"))
	run("delete -k " + repo.Path("deploy") + " -l app.kubernetes.io/component!=crd --wait=false")
	uninstalled("kubectl delete")
	finishDeletion(t, plane)
	run("apply -k " + repo.Path("deploy"))
	equal(t, "after a reinstall with kustomize", stored(), want)

	run("delete crd -l app.kubernetes.io/name=graceguard")
	equal(t, "the CRDs after the second command", run("get crd -o name"), "")
}

func helm(t *testing.T, plane *controlplane.Plane, args ...string) {
	t.Helper()
	program, err := repo.Tool("helm")
	expect.NoError(t, err)
	_, err = repo.Output(exec.Command(program, append(args, "--namespace", controlplane.Namespace, "--kubeconfig", plane.Kubeconfig)...))
	expect.NoError(t, err)
}

// finishDeletion removes graceguard's namespace, as the namespace controller would.
func finishDeletion(t *testing.T, plane *controlplane.Plane) {
	namespace, err := plane.Clientset.CoreV1().Namespaces().Get(t.Context(), controlplane.Namespace, metav1.GetOptions{})
	expect.NoError(t, err)
	namespace.Spec = corev1.NamespaceSpec{}
	_, err = plane.Clientset.CoreV1().Namespaces().Finalize(t.Context(), namespace, metav1.UpdateOptions{})
	expect.NoError(t, err)
}
