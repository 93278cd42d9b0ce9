//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
	"graceguard.io/graceguard/test/internal/repo"
)

func TestWithTheWebhookDown(t *testing.T) {
	namespace, strict := node.Namespace(t, nil), node.Namespace(t, map[string]string{"graceguard.io/mode": "strict"})
	app, strictApp := enforcedApp(namespace, "api"), enforcedApp(strict, "api")
	expect.NoError(t, node.Client.Create(t.Context(), strictApp))
	if pod := node.Deploy(t, app)[0]; pod.Spec.Containers[0].Lifecycle == nil {
		t.Fatal("with the webhook up, the pod got no hook")
	}
	node.AwaitRollout(t, strictApp)
	kubectl := func(line string) error {
		_, err := node.TryKubectl("", append(strings.Fields(line), "-n", namespace)...)
		return err
	}

	t.Cleanup(func() { node.Install(t) })
	node.Kubectl(t, "scale", "-n", node.SystemNamespace, "deployment/graceguard", "--replicas=0")
	node.AwaitRollout(t, webhookDeployment())

	t.Run("a person's new enforced object is refused", func(t *testing.T) {
		wantRefusedWhileDown(t, node.Client.Create(t.Context(), enforcedApp(namespace, "new")))
		wantRefusedWhileDown(t, kubectl("run new --image="+node.AppImage+" --annotations=graceguard.io/dereg-delay=1s"))
	})
	for name, line := range map[string]string{
		"grace":         `patch deployment/api -p {"spec":{"template":{"spec":{"terminationGracePeriodSeconds":2}}}}`,
		"a hook":        `patch deployment/api -p {"spec":{"template":{"spec":{"containers":[{"name":"app","lifecycle":{"preStop":{"sleep":{"seconds":1}}}}]}}}}`,
		"an annotation": `annotate deployment/api --overwrite graceguard.io/dereg-delay=9s`,
	} {
		t.Run("a change to "+name+" is refused", func(t *testing.T) { wantRefusedWhileDown(t, kubectl(line)) })
	}
	t.Run("pods in a strict namespace are refused", func(t *testing.T) {
		node.Kubectl(t, "scale", "-n", strict, "deployment/api", "--replicas=2")
		node.Eventually(t, "the ReplicaSet's failure", func() error {
			failure := node.Kubectl(t, "get", "-n", strict, "deployment/api", "-o", `jsonpath={.status.conditions[?(@.type=="ReplicaFailure")].message}`)
			if !strings.Contains(failure, webhookUnreachable) {
				return fmt.Errorf("it is %q", failure)
			}
			return nil
		})
	})
	t.Run("what is not annotated and enforced is accepted", func(t *testing.T) {
		audited := enforcedApp(namespace, "audited")
		audited.Annotations["graceguard.io/mode"] = "audit"
		expect.NoError(t, node.Client.Create(t.Context(), audited, client.DryRunAll))
		expect.NoError(t, node.Client.Create(t.Context(), node.App(namespace, "plain", 1), client.DryRunAll))
	})

	for _, step := range []struct{ name, line string }{
		{"scaling", "scale deployment/api --replicas=3"},
		{"scaling by an edit", `patch deployment/api -p {"spec":{"replicas":2}}`},
		{"a restart", "rollout restart deployment/api"},
	} {
		t.Run(step.name+" works", func(t *testing.T) { expect.NoError(t, kubectl(step.line)) })
	}
	t.Run("controllers create pods, without a hook, and check finds them", func(t *testing.T) {
		pods := node.AwaitRollout(t, app)
		report, _ := exec.Command(node.Graceguard(t), "check", "--cluster", "-n", namespace).CombinedOutput() // The exit code is check's own tests' concern.
		for _, pod := range pods {
			if pod.Spec.Containers[0].Lifecycle != nil {
				t.Errorf("%s has a hook", pod.Name)
			}
			if !strings.Contains(string(report), pod.Name) {
				t.Errorf("check --cluster does not name %s:\n%s", pod.Name, report)
			}
		}
	})
	for _, step := range []struct{ name, line string }{
		{"an image change", "set image deployment/api app=" + node.BusyboxImage},
		{"deleting pods", "delete pods --all --wait=false"},
		{"deleting the Deployment", "delete deployment/api --dry-run=server"},
		{"loosening the mode", "annotate deployment/api graceguard.io/mode=audit"},
	} {
		t.Run(step.name+" works", func(t *testing.T) { expect.NoError(t, kubectl(step.line)) })
	}
	t.Run("loosening a strict namespace lets its pods start", func(t *testing.T) {
		node.Kubectl(t, "label", "namespace", strict, "--overwrite", "graceguard.io/mode=enforce")
		node.Kubectl(t, "rollout", "restart", "-n", strict, "deployment/api") // Else it waits out the ReplicaSet's back-off.
		node.AwaitRollout(t, strictApp)
	})
	t.Run("deleting an enforced Deployment with its pods works", func(t *testing.T) {
		// In the foreground, the garbage collector has to update the Deployment too.
		node.Kubectl(t, "delete", "-n", strict, "deployment/api", "--cascade=foreground", "--timeout=3m")
	})
}

// A webhook that is gone refuses the connection at once. One that hangs costs its whole timeout at each call.
func TestHungWebhookCostsAPodOneTimeout(t *testing.T) {
	app := enforcedApp(node.Namespace(t, nil), "api")
	running := node.Deploy(t, app)[0]
	timeouts := node.Kubectl(t, "get", "mutatingwebhookconfiguration", "graceguard", "-o", "jsonpath={.webhooks[*].timeoutSeconds}")
	if timeouts != "2" {
		t.Errorf("the timeouts are %q, want one of 2 seconds", timeouts)
	}
	failedCalls := func() (calls float64) {
		for line := range strings.Lines(node.Kubectl(t, "get", "--raw", "/metrics")) {
			if series, value, _ := strings.Cut(line, " "); strings.HasPrefix(series, "apiserver_admission_webhook_fail_open_count{") {
				count, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
				expect.NoError(t, err)
				calls += count
			}
		}
		return calls
	}
	t.Run("while it hangs", func(t *testing.T) {
		for _, replica := range node.AwaitRollout(t, webhookDeployment()) {
			node.Freeze(t, &replica)
		}
		before := failedCalls()
		expect.NoError(t, node.Client.Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace, GenerateName: "api-", OwnerReferences: running.OwnerReferences},
			Spec:       app.Spec.Template.Spec,
		}, client.DryRunAll))
		if calls := failedCalls() - before; calls != 1 {
			t.Errorf("the API server gave up on %g calls, want 1", calls)
		}
	})
	node.AwaitWebhook(t)
}

func TestUninstallLeavesTheClusterWorking(t *testing.T) {
	strict := node.Namespace(t, map[string]string{"graceguard.io/mode": "strict"})
	before := enforcedApp(strict, "before")
	survivor := node.Deploy(t, before)[0]

	t.Cleanup(func() { node.Install(t) })
	node.Kubectl(t, "delete", "-k", repo.Path("deploy"), "-l", "app.kubernetes.io/component!=crd", "--timeout=3m")
	node.Kubectl(t, "get", "shutdownpolicies,drainprofiles")
	node.Kubectl(t, "delete", "crd", "-l", "app.kubernetes.io/name=graceguard")

	kinds := "mutatingwebhookconfigurations,validatingwebhookconfigurations,crds,clusterroles,clusterrolebindings,priorityclasses,namespaces"
	for name := range strings.Lines(node.Kubectl(t, "get", kinds, "-o", "name")) {
		if strings.Contains(name, "graceguard") {
			t.Errorf("left behind: %s", name)
		}
	}
	if node.AwaitRollout(t, before)[0].UID != survivor.UID {
		t.Error("a running pod was replaced")
	}
	if pod := node.Deploy(t, enforcedApp(strict, "after"))[0]; pod.Spec.Containers[0].Lifecycle != nil {
		t.Error("a new pod still got a hook")
	}
}

const webhookUnreachable = "failed calling webhook"

func wantRefusedWhileDown(t *testing.T, err error) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), webhookUnreachable) {
		t.Error(errors.Join(errors.New("it was not refused for want of the webhook"), err))
	}
}

// enforcedApp has a short hold, so that its pods end quickly.
func enforcedApp(namespace, name string) *appsv1.Deployment {
	app := node.App(namespace, name, 1)
	app.Annotations["graceguard.io/dereg-delay"] = "1s"
	app.Annotations["graceguard.io/margin"] = "0s"
	app.Annotations["graceguard.io/drain-p99"] = "1s"
	return app
}

func webhookDeployment() *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: node.SystemNamespace, Name: "graceguard"}}
}
