//go:build e2e

package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
)

// adoptedApp runs without hooks behind a Service, and is annotated only then.
func adoptedApp(t *testing.T, name string, replicas int32, edits ...func(*appsv1.Deployment)) *appsv1.Deployment {
	app := node.App(node.Namespace(t, nil), name, replicas)
	for _, edit := range edits {
		edit(app)
	}
	node.Deploy(t, app)
	node.Kubectl(t, "expose", "-n", app.Namespace, "deployment/"+name)
	node.Kubectl(t, "annotate", "-n", app.Namespace, "deployment/"+name, "graceguard.io/dereg-delay=3s", "graceguard.io/margin=3s", "graceguard.io/drain-p99=1s")
	node.AwaitRollout(t, app)
	return app
}

func restartCommand(t *testing.T, app *appsv1.Deployment, flags ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), node.Graceguard(t), append([]string{"restart", "-n", app.Namespace, "deployment/" + app.Name}, flags...)...)
}

func wantRestart(t *testing.T, app *appsv1.Deployment, exitCode int, words string, flags ...string) {
	t.Helper()
	wantOutcome(t, restartCommand(t, app, flags...), exitCode, words)
}

func wantOutcome(t *testing.T, cmd *exec.Cmd, exitCode int, phrases ...string) string {
	t.Helper()
	output, _ := cmd.CombinedOutput()
	for _, words := range phrases {
		if cmd.ProcessState.ExitCode() != exitCode || !strings.Contains(string(output), words) {
			t.Fatalf("want exit code %d and %q, got %d:\n%s", exitCode, words, cmd.ProcessState.ExitCode(), output)
		}
	}
	return string(output)
}

// editorConfig writes a kubeconfig for a user who has only the edit role of one namespace.
func editorConfig(t *testing.T, namespace string) string {
	node.Kubectl(t, "create", "rolebinding", "editor", "-n", namespace, "--clusterrole=edit", "--user=editor")
	config, err := clientcmd.LoadFromFile(os.Getenv("KUBECONFIG"))
	expect.NoError(t, err)
	for _, user := range config.AuthInfos {
		user.Impersonate = "editor"
	}
	path := filepath.Join(t.TempDir(), "the editor's config")
	expect.NoError(t, clientcmd.WriteToFile(*config, path))
	return path
}

func signalRestartAt(t *testing.T, app *appsv1.Deployment, step string, signal os.Signal, flags ...string) (output string) {
	return disturbRestartAt(t, app, step, func(run *os.Process) { expect.NoError(t, run.Signal(signal)) }, flags...)
}

// disturbRestartAt returns all that the command printed, which must fail.
func disturbRestartAt(t *testing.T, app *appsv1.Deployment, step string, disturb func(*os.Process), flags ...string) (output string) {
	cmd := restartCommand(t, app, append(flags, "--yes")...)
	progress, err := cmd.StderrPipe()
	expect.NoError(t, err)
	expect.NoError(t, cmd.Start())
	for lines := bufio.NewScanner(progress); lines.Scan(); {
		if output += lines.Text() + "\n"; strings.Contains(lines.Text(), step) {
			disturb(cmd.Process)
		}
	}
	if cmd.Wait() == nil {
		t.Fatalf("the run was not cut short:\n%s", output)
	}
	return output
}

// watchReadyPods returns a function that gives the fewest ready pods that the app's Service had.
func watchReadyPods(t *testing.T, app *appsv1.Deployment) func() int {
	changes, err := node.Clientset.DiscoveryV1().EndpointSlices(app.Namespace).Watch(t.Context(), metav1.ListOptions{})
	expect.NoError(t, err)
	fewest := make(chan int)
	go func() {
		least := 1000
		for event := range changes.ResultChan() {
			if slice, ok := event.Object.(*discoveryv1.EndpointSlice); ok {
				unready := func(endpoint discoveryv1.Endpoint) bool { return !*endpoint.Conditions.Ready }
				least = min(least, len(slices.DeleteFunc(slice.Endpoints, unready)))
			}
		}
		fewest <- least
	}()
	return func() int {
		changes.Stop()
		return <-fewest
	}
}

func TestRestartLosesNoRequestEvenIfItIsInterrupted(t *testing.T) {
	t.Parallel()
	app := adoptedApp(t, "api", 3)
	node.Kubectl(t, "create", "pdb", "api", "-n", app.Namespace, "--min-available=3", "--selector", metav1.FormatLabelSelector(app.Spec.Selector))
	wantRestart(t, app, 0, "Would replace pod", "--dry-run")
	wantRestart(t, app, 2, "not confirmed")
	editor := []string{"--kubeconfig", editorConfig(t, app.Namespace), "--accept-unchecked"}
	wantRestart(t, app, 2, "you cannot read", editor[0], editor[1], "--yes")
	fewestReady := watchReadyPods(t, app)
	failed := failuresDuring(t, app, balancerLag, func() {
		if output := signalRestartAt(t, app, "Waiting for the replacement", os.Kill, editor...); !strings.Contains(output, "run it again") {
			t.Errorf("a crash must not come before the warning:\n%s", output)
		}
		if output := signalRestartAt(t, app, "is out of its Services", os.Interrupt, editor...); !strings.Contains(output, `'s config" --accept-unchecked`) {
			t.Errorf("Ctrl-C must give the command that finishes with the orphaned pod:\n%s", output)
		}
		wantRestart(t, app, 0, "Replaced 3 of 3 pods", append(editor, "--yes")...)
	})
	if fewest := fewestReady(); failed > 0 || fewest != 3 {
		t.Errorf("%d requests failed, and the Service had as few as %d ready pods", failed, fewest)
	}
	var pods corev1.PodList
	expect.NoError(t, node.Client.List(t.Context(), &pods, client.InNamespace(app.Namespace)))
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil && pod.Spec.Containers[0].Lifecycle == nil {
			t.Errorf("pod %s is left without a hook", pod.Name)
		}
	}
	wantRestart(t, app, 0, "nothing to do", "--yes")
	node.Kubectl(t, "wait", "-n", app.Namespace, "pdb/api", "--for=jsonpath={.status.currentHealthy}=3")
}

func TestRestartGoesByWhatTheWebhookInjects(t *testing.T) {
	t.Parallel()
	app := adoptedApp(t, "api", 1)
	node.Kubectl(t, "annotate", "-n", app.Namespace, "deployment/api", "graceguard.io/margin-")
	node.AwaitRollout(t, app)
	// With this config the command itself derives 4 s, as it would if it could not read the webhook's.
	config := filepath.Join(t.TempDir(), "config.yaml")
	expect.NoError(t, os.WriteFile(config, []byte("defaults: {margin: 1s}"), 0o600))
	node.Eventually(t, "the webhook to notice the change", func() error {
		if output, err := restartCommand(t, app, "--dry-run", "--config", config).CombinedOutput(); err != nil || !strings.Contains(string(output), "with a hold of 8s") {
			return errors.Join(err, fmt.Errorf("the plan is:\n%s", output))
		}
		return nil
	})
	signalRestartAt(t, app, "is out of its Services", os.Interrupt)
	wantRestart(t, app, 0, "serves on for 8s", "--yes", "--config", config)
}

func applyManifest(t *testing.T, namespace, manifest string) {
	t.Helper()
	_, err := node.TryKubectl("---\n"+manifest, "apply", "-n", namespace, "-f", "-")
	expect.NoError(t, err)
}

// ciliumCRD stands in for Cilium's own. No policy is enforced on the node.
const ciliumCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: ciliumnetworkpolicies.cilium.io}, spec: {
  group: cilium.io, scope: Namespaced, names: {kind: CiliumNetworkPolicy, plural: ciliumnetworkpolicies},
  versions: [{name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

func TestRestartRefusesWhatItCannotDoSafely(t *testing.T) {
	t.Parallel()
	// restart reads the policies of all namespaces, so one that named app=api would stop the other tests too.
	app := adoptedApp(t, "guarded", 1)
	kubectl := func(args ...string) { node.Kubectl(t, append([]string{"-n", app.Namespace}, args...)...) }
	patch := func(text string) {
		kubectl("patch", "deployment/guarded", "--type=merge", "-p", text)
		node.AwaitRollout(t, app)
	}
	// No flag accepts a known loss.
	wantRefusal := func(words string) {
		t.Helper()
		wantRestart(t, app, 2, words, "--yes", "--accept-unchecked")
	}
	before := node.AwaitRollout(t, app)[0]

	patch(`{"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}}}`)
	wantRefusal("its strategy is Recreate")
	patch(`{"metadata": {"annotations": {"graceguard.io/mode": "audit"}}, "spec": {"strategy": {"type": "RollingUpdate"}}}`)
	wantRefusal("a new pod would lack its hook too")
	patch(`{"metadata": {"annotations": {"graceguard.io/mode": null}}}`)

	applyManifest(t, app.Namespace, ciliumCRD)
	t.Cleanup(func() { kubectl("delete", "crd/ciliumnetworkpolicies.cilium.io") })
	kubectl("wait", "crd/ciliumnetworkpolicies.cilium.io", "--for=condition=Established")
	for words, obstacle := range map[string]string{
		"externalTrafficPolicy: Local": `{apiVersion: v1, kind: Service, metadata: {name: obstacle},
			spec: {type: LoadBalancer, externalTrafficPolicy: Local, selector: {app: guarded}, ports: [{port: 80}]}}`,
		"no readiness gate for the NLB": `{apiVersion: v1, kind: Service, metadata: {name: obstacle, annotations: {service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip}},
			spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: guarded}, ports: [{port: 80}]}}`,
		"which the CiliumNetworkPolicy": `{apiVersion: cilium.io/v2, kind: CiliumNetworkPolicy, metadata: {name: obstacle}, spec: {endpointSelector: {matchLabels: {app: guarded}}}}`,
	} {
		obstacle = "---\n" + obstacle
		node.Eventually(t, "the obstacle", func() error {
			_, err := node.TryKubectl(obstacle, "apply", "-n", app.Namespace, "-f", "-")
			return err
		})
		wantRefusal(words)
		_, err := node.TryKubectl(obstacle, "delete", "-n", app.Namespace, "-f", "-")
		expect.NoError(t, err)
	}

	kubectl("delete", "service/guarded")
	wantRefusal("no Service selects")
	if after := node.AwaitRollout(t, app)[0]; after.UID != before.UID {
		t.Fatalf("pod %s was replaced by %s", before.Name, after.Name)
	}
}

func TestRestartKeepsTheOnlyPodWhenItsReplacementCannotStart(t *testing.T) {
	t.Parallel()
	app := adoptedApp(t, "api", 1, func(app *appsv1.Deployment) { app.Spec.Template.Spec.Containers[0].Ports[0].HostPort = 18099 })
	before := node.AwaitRollout(t, app)[0]
	fewestReady := watchReadyPods(t, app)
	wantPodBack := func() {
		t.Helper()
		node.Eventually(t, "the pod's return", func() error {
			if after := node.AwaitRollout(t, app)[0]; after.UID != before.UID || len(after.OwnerReferences) != 1 {
				return fmt.Errorf("pod %s became %s, with the owners %v", before.Name, after.Name, after.OwnerReferences)
			}
			return nil
		})
	}
	wantRestart(t, app, 2, "back to its ReplicaSet", "--yes", "--timeout=2s")
	wantPodBack()

	disturbRestartAt(t, app, "Waiting for the replacement", func(first *os.Process) {
		wantRestart(t, app, 2, "another run of graceguard restart is working on it", "--yes", "--timeout=2s")
		expect.NoError(t, first.Signal(os.Interrupt))
	})
	wantRestart(t, app, 2, "back to its ReplicaSet", "--yes", "--timeout=2s")
	wantPodBack()

	// A run that is stopped for longer than its Lease lasts must not take the pod that another gave back for a replacement.
	output := disturbRestartAt(t, app, "Waiting for the replacement", func(first *os.Process) {
		expect.NoError(t, first.Signal(syscall.SIGSTOP))
		wantRestart(t, app, 2, "back to its ReplicaSet", "--yes", "--timeout=2s")
		wantPodBack()
		expect.NoError(t, first.Signal(syscall.SIGCONT))
	})
	if fewest := fewestReady(); fewest != 1 || !regexp.MustCompile("it is left as it is|has taken over").MatchString(output) {
		t.Errorf("the Service had as few as %d ready pods, and the stopped run printed:\n%s", fewest, output)
	}
}

func TestRestartDeletesNoPodOnceItHasLostItsLease(t *testing.T) {
	t.Parallel()
	app := adoptedApp(t, "api", 1)
	before := node.AwaitRollout(t, app)[0]
	output := disturbRestartAt(t, app, "is out of its Services", func(run *os.Process) {
		expect.NoError(t, run.Signal(syscall.SIGSTOP))
		node.Kubectl(t, "patch", "-n", app.Namespace, "lease/graceguard-restart-"+string(app.UID), "-p", `{"spec": {"holderIdentity": "another"}}`)
		expect.NoError(t, run.Signal(syscall.SIGCONT))
	})
	expect.NoError(t, node.Client.Get(t.Context(), client.ObjectKeyFromObject(&before), &before))
	if before.DeletionTimestamp != nil || !strings.Contains(output, "has taken over") {
		t.Errorf("the pod was deleted at %v, and the run printed:\n%s", before.DeletionTimestamp, output)
	}
}

func TestRestartAllReplacesWhatItCanAndListsTheRest(t *testing.T) {
	t.Parallel()
	app := adoptedApp(t, "api", 1)
	worker, unmanaged := node.App(app.Namespace, "worker", 1), node.App(app.Namespace, "unmanaged", 1)
	node.Deploy(t, worker)
	node.Deploy(t, unmanaged)
	agent := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace, Name: "agent"}}
	spec := node.App(app.Namespace, "agent", 1).Spec
	agent.Spec.Selector, agent.Spec.Template = spec.Selector, spec.Template
	expect.NoError(t, node.Client.Create(t.Context(), agent))
	node.Kubectl(t, "rollout", "status", "-n", app.Namespace, "daemonset/agent")
	node.Kubectl(t, "annotate", "-n", app.Namespace, "daemonset/agent", "graceguard.io/dereg-delay=3s")
	node.Kubectl(t, "annotate", "-n", app.Namespace, "deployment/worker", "graceguard.io/traffic=none", "graceguard.io/drain-p99=60s")
	node.AwaitRollout(t, worker)

	wantOutcome(t, exec.CommandContext(t.Context(), node.Graceguard(t), "restart", "-n", "misspelt", "--all"), 2, "not found")
	cmd := exec.CommandContext(t.Context(), node.Graceguard(t), "restart", "-n", app.Namespace, "--all")
	cmd.Stdin = strings.NewReader("y\n")
	output := wantOutcome(t, cmd, 2, "Replaced 1 of 1 pod of Deployment "+app.Namespace+"/api", "Replaced 1 of 1 pod of Deployment "+app.Namespace+"/worker",
		"DaemonSet "+app.Namespace+"/agent has 1 pod left", "kubectl rollout restart")
	if strings.Count(output, "Go ahead?") != 1 || strings.Contains(output, "unmanaged") {
		t.Errorf("want one question, and no word of the Deployment that has not opted in:\n%s", output)
	}
	if grace := *node.AwaitRollout(t, worker)[0].Spec.TerminationGracePeriodSeconds; grace <= 60 {
		t.Errorf("the worker's new pod has a grace period of %ds", grace)
	}
}
