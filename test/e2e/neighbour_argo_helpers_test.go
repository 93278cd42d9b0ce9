//go:build e2e && neighbours

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/internal/command/history"
	"graceguard.io/graceguard/internal/termination/witness"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
)

const (
	argoModule      = "github.com/argoproj/argo-rollouts"
	argoHashLabel   = "rollouts-pod-template-hash"
	argoRevisionKey = "rollout.argoproj.io/revision"
)

// startArgo installs Argo's manifests, and runs its controller with the rights that they give it. Without traffic
// routers, analyses and notifications, the controller talks only to the API server.
func startArgo(t *testing.T) {
	argo := node.Neighbour("argo-rollouts")
	controller := argo.Build(t, argoModule+"/cmd/rollouts-controller")
	install, err := os.ReadFile(filepath.Join(argo.Source(t, argoModule), "manifests", "install.yaml"))
	expect.NoError(t, err)
	documents := slices.DeleteFunc(strings.Split(string(install), "\n---\n"), func(document string) bool {
		return strings.Contains(document, "\nkind: Deployment\n")
	})
	manifests := strings.Join(append([]string{"{apiVersion: v1, kind: Namespace, metadata: {name: argo-rollouts}}"}, documents...), "\n---\n")
	_, err = node.TryKubectl("---\n"+manifests, "apply", "--server-side", "-n", "argo-rollouts", "-f", "-")
	expect.NoError(t, err)
	t.Cleanup(func() {
		_, err := node.TryKubectl("---\n"+manifests, "delete", "-n", "argo-rollouts", "-f", "-")
		expect.NoError(t, err)
	})
	node.Kubectl(t, "wait", "crd", "--all", "--for=condition=Established", "--timeout=3m")

	cmd := exec.Command(controller, "--kubeconfig", os.Getenv("KUBECONFIG"), "--as=system:serviceaccount:argo-rollouts:argo-rollouts", "--leader-elect=false")
	cmd.Env = []string{"POD_NAMESPACE=argo-rollouts"}
	node.Start(t, cmd)
	t.Cleanup(func() {
		log, err := os.ReadFile(cmd.Stdout.(*os.File).Name())
		expect.NoError(t, err)
		for line := range strings.Lines(string(log)) {
			if strings.Contains(line, "denied the request") || strings.Contains(line, "failed calling webhook") {
				t.Fatalf("Argo's controller was blocked: %s", line)
			}
		}
	})
}

// argoApp is a Rollout called api, with two pods. Its methods send the patches that Argo's kubectl plugin sends.
type argoApp struct {
	*testing.T
	// Deployment holds the template and the selector. It exists in the cluster only if the Rollout refers to it.
	*appsv1.Deployment
	// holder is the object that has the template.
	holder string
}

func newArgoApp(t *testing.T, mode string) *argoApp {
	labels := map[string]string{}
	if mode != "" {
		labels["graceguard.io/mode"] = mode
	}
	a := &argoApp{T: t, Deployment: node.App(node.Namespace(t, labels), "api", 2), holder: "rollout/api"}
	a.Spec.Template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "VERSION", Value: "1"}}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(a.kubectl("get", "rollouts,replicasets", "-o", "wide"), a.kubectl("get", "rollouts", "-o", "jsonpath={..status}"))
		}
	})
	return a
}

func (a *argoApp) json(value any) string {
	encoded, err := json.Marshal(value)
	expect.NoError(a.T, err)
	return string(encoded)
}

func (a *argoApp) kubectl(args ...string) string {
	a.Helper()
	output, err := a.try("", args...)
	expect.NoError(a.T, err)
	return output
}

func (a *argoApp) try(stdin string, args ...string) (string, error) {
	return node.TryKubectl(stdin, append(args, "-n", a.Namespace)...)
}

func (a *argoApp) apply(manifest string) error {
	_, err := a.try("---\n"+manifest, "apply", "-f", "-")
	return err
}

func (a *argoApp) addService(name, selector string) {
	expect.NoError(a.T, a.apply(fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: %s},
  spec: {selector: {%s}, ports: [{port: 80, targetPort: http}]}}`, name, selector)))
}

// lend creates the Deployment, for the Rollout to refer to.
func (a *argoApp) lend() {
	a.holder = "deployment/api"
	node.Deploy(a.T, a.Deployment)
}

// create applies the Rollout. scaleDown counts only after lend.
func (a *argoApp) create(annotations map[string]string, strategy, scaleDown string) error {
	source := "template: " + a.json(a.Spec.Template)
	if a.holder == "deployment/api" {
		source = "workloadRef: {apiVersion: apps/v1, kind: Deployment, name: api, scaleDown: " + scaleDown + "}"
	}
	return a.apply(fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: api, annotations: %s},
  spec: {replicas: 2, selector: %s, %s, strategy: {%s}}}`, a.json(annotations), a.json(a.Spec.Selector), source, strategy))
}

func (a *argoApp) setInTemplate(path, value string, flags ...string) error {
	patch := `[{"op": "add", "path": "/spec/template` + path + `", "value": ` + value + `}]`
	_, err := a.try("", append([]string{"patch", a.holder, "--type=json", "-p", patch}, flags...)...)
	return err
}

func (a *argoApp) release(version string) {
	expect.NoError(a.T, a.setInTemplate("/spec/containers/0/env/0/value", a.json(version)))
}

func (a *argoApp) setStatus(status string) {
	a.kubectl("patch", "rollout/api", "--subresource=status", "--type=merge", "-p", `{"status": {`+status+`}}`)
}

func (a *argoApp) promote(revision string) {
	a.await(revision, "Paused")
	a.setStatus(`"pauseConditions": null`)
}

func (a *argoApp) undo(toRevision string) {
	a.Helper()
	var sets appsv1.ReplicaSetList
	expect.NoError(a.T, node.Client.List(a.Context(), &sets, client.InNamespace(a.Namespace), client.HasLabels{argoHashLabel}))
	template := sets.Items[slices.IndexFunc(sets.Items, func(set appsv1.ReplicaSet) bool { return set.Annotations[argoRevisionKey] == toRevision })].Spec.Template
	delete(template.Labels, argoHashLabel)
	expect.NoError(a.T, a.setInTemplate("", a.json(template)))
}

// restart names the next whole second, since Argo spares the pods that were created within the one that is named.
func (a *argoApp) restart() {
	a.kubectl("patch", "rollout/api", "--type=merge", "-p", `{"spec": {"restartAt": `+a.json(time.Now().UTC().Truncate(time.Second).Add(time.Second))+`}}`)
}

func (a *argoApp) awaitFields(object, path, want string) {
	a.Helper()
	a.kubectl("wait", object, "--for=jsonpath="+path+"="+want, "--timeout=6m")
}

func (a *argoApp) await(revision, phase string) {
	a.Helper()
	a.awaitFields("rollout/api", `{.metadata.annotations.rollout\.argoproj\.io/revision}`, revision)
	a.awaitFields("rollout/api", "{.status.phase}", phase)
}

// expectPods waits until the Rollout has only two pods, both of the given version, and checks their numbers.
func (a *argoApp) expectPods(version string, sleep, grace int64) {
	a.Helper()
	var pods corev1.PodList
	node.Eventually(a.T, "two pods of version "+version, func() error {
		err := node.Client.List(a.Context(), &pods, client.InNamespace(a.Namespace), client.HasLabels{argoHashLabel})
		if err != nil || len(pods.Items) != 2 || slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
			return pod.DeletionTimestamp != nil || pod.Spec.Containers[0].Env[0].Value != version
		}) {
			return errors.Join(err, fmt.Errorf("there are %d pods", len(pods.Items)))
		}
		return nil
	})
	for _, pod := range pods.Items {
		var got int64
		if hooks := pod.Spec.Containers[0].Lifecycle; hooks != nil {
			got = hooks.PreStop.Sleep.Seconds
		}
		if got != sleep || *pod.Spec.TerminationGracePeriodSeconds != grace {
			a.Errorf("version %s has a sleep of %d and a grace of %d, want %d and %d", version, got, *pod.Spec.TerminationGracePeriodSeconds, sleep, grace)
		}
	}
	if failed := a.kubectl("get", "events", "--field-selector=reason=FailedCreate", "-o", "jsonpath={..message}"); failed != "" {
		a.Errorf("a create failed: %s", failed)
	}
}

func (a *argoApp) awaitWitnesses() {
	node.Eventually(a.T, "a witness in each pod", func() error {
		var pods corev1.PodList
		err := node.Client.List(a.Context(), &pods, client.InNamespace(a.Namespace))
		for _, pod := range pods.Items {
			if _, state, failure := witness.Status(&pod); state != witness.Running {
				return errors.Join(failure, errors.New("none runs in "+pod.Name))
			}
		}
		return err
	})
}

// sendTraffic sends one request at a time until the test ends, through a load balancer that is 3s late.
// It returns once the witnesses have seen enough to tell those from probes.
func (a *argoApp) sendTraffic() {
	url := node.Balancer(a.T, a.Namespace, "api", 3*time.Second)
	var answered atomic.Int64
	go wait.UntilWithContext(a.Context(), func(context.Context) {
		if response, err := http.Get(url); err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			answered.Add(1)
		}
	}, 25*time.Millisecond)
	node.Eventually(a.T, "traffic", func() error {
		if count := answered.Load(); count < 300 {
			return fmt.Errorf("only %d requests were answered", count)
		}
		return nil
	})
}

// graceguard runs a command in the app's namespace, checks its exit code and some phrases, and returns its output.
func (a *argoApp) graceguard(args string, wantCode int, phrases ...string) string {
	a.Helper()
	cmd := exec.CommandContext(a.Context(), node.Graceguard(a.T), append(strings.Fields(args), "-n", a.Namespace)...)
	output, err := cmd.CombinedOutput()
	words := strings.Join(strings.Fields(string(output)), " ")
	if cmd.ProcessState.ExitCode() != wantCode || slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(words, phrase) }) {
		a.Errorf("%s: want exit code %d and %q, got %v and\n%s", args, wantCode, phrases, err, output)
	}
	return string(output)
}

// expectHistory takes each rollout as REVISION:PODS, oldest first, and without the time of a restart.
func (a *argoApp) expectHistory(want string) {
	a.Helper()
	node.Eventually(a.T, "the history "+want, func() error {
		var report history.Report
		if err := json.Unmarshal([]byte(a.graceguard("history rollout/api -o json", 0)), &report); err != nil {
			return err
		}
		rollouts, got := report.Workloads[0].Rollouts, []string{}
		slices.SortFunc(rollouts, func(a, b history.Rollout) int { return a.Start.Compare(b.Start.Time) })
		for _, r := range rollouts {
			revision, _, _ := strings.Cut(r.Revision, "-20")
			got = append(got, fmt.Sprint(revision, ":", r.Pods))
		}
		if strings.Join(got, " ") != want {
			return fmt.Errorf("it is %q", got)
		}
		return nil
	})
}
