package observe

import (
	"bufio"
	"encoding/json"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/dynamic"

	"graceguard.io/graceguard/internal/spec/workload"
	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/observer"
	"graceguard.io/graceguard/test/internal/repo"
	"graceguard.io/graceguard/test/internal/scrape"
)

func (a *app) historyCommand(plane *controlplane.Plane, args string) *exec.Cmd {
	binary, err := repo.Graceguard()
	expect.NoError(a.t, err)
	return exec.CommandContext(a.t.Context(), binary, append([]string{"history", "--kubeconfig", plane.Kubeconfig, "-n", a.deployment.Namespace}, strings.Fields(args)...)...)
}

// history runs the command in the app's namespace, checks its exit code and some phrases, and returns its output.
func (a *app) history(plane *controlplane.Plane, args string, wantCode int, phrases ...string) string {
	a.t.Helper()
	cmd := a.historyCommand(plane, args)
	output, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		expect.NoError(a.t, err)
	}
	words := strings.Join(strings.Fields(string(output)), " ")
	if cmd.ProcessState.ExitCode() != wantCode || slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(words, phrase) }) {
		a.t.Errorf("history %s: want exit code %d and %q, got %v and\n%s", args, wantCode, phrases, err, output)
	}
	return string(output)
}

func historyOfKills(t *testing.T, plane *controlplane.Plane, _ *observer.Process) {
	a := newApp(t, plane, "dereg-delay=30")
	a.history(plane, "", 0, "No rollout is recorded")
	a.history(plane, "deploy/nope", 2, "not found")
	a.history(plane, "api", 2, "KIND/NAME")
	a.history(plane, "--wait", 2, "--wait needs a deployment")

	old := a.run()
	a.nextRevision()
	next := a.run()
	expect.NoError(t, a.kubelet.Terminate(t.Context(), old))
	a.history(plane, "deploy/api --wait --timeout 1s", 2, "still waiting for")
	expect.NoError(t, a.kubelet.Exit(t.Context(), old, grace, 137))
	a.history(plane, "deploy/api --wait", 1, "2 killed - 0 of 1 1 pod killed at the deadline", "Handle SIGTERM", "This rollout, to revision 2: killed.")

	a.nextRevision()
	expect.NoError(t, a.kubelet.Terminate(t.Context(), next))
	expect.NoError(t, a.kubelet.Exit(t.Context(), next, hold, 0))
	a.history(plane, "deploy/api --wait", 0, "1 killed, 1 unknown", "This rollout, to revision 3: unknown.", "graceguard.io/witness=always")
	a.history(plane, "", 1, "2 rollouts")
	a.history(plane, "--since 1s -o html", 0, "<!doctype html>")
}

// overtaken has a second rollout begin while the command still waits for the first, which has finished before or never does.
func overtaken(finished bool) func(*testing.T, *controlplane.Plane, *observer.Process) {
	return func(t *testing.T, plane *controlplane.Plane, _ *observer.Process) {
		a := newApp(t, plane, "dereg-delay=30")
		a.nextRevision()
		old := a.run()
		a.nextRevision()
		next := a.run()
		expect.NoError(t, a.kubelet.Terminate(t.Context(), old))
		kill := func() {
			expect.NoError(t, a.kubelet.Exit(t.Context(), old, grace, 137))
			expect.Eventually(t, func() error {
				if output, _ := a.historyCommand(plane, "deploy/api").Output(); !strings.Contains(string(output), "1 killed") {
					return errors.New("the kill is not recorded yet")
				}
				return nil
			})
		}
		if finished {
			kill()
		} else {
			a.deployment.Status.UpdatedReplicas = 0
			expect.NoError(t, a.client.Status().Update(t.Context(), a.deployment))
		}
		var report strings.Builder
		cmd := a.historyCommand(plane, "deploy/api --wait")
		cmd.Stdout = &report
		progress, err := cmd.StderrPipe()
		expect.NoError(t, err)
		expect.NoError(t, cmd.Start())
		lines := bufio.NewScanner(progress)
		await := func(step string) {
			for lines.Scan() && !strings.Contains(lines.Text(), step) {
				t.Log(lines.Text())
			}
		}
		await("Waiting for")
		if !finished {
			kill()
			await("the rollout to finish")
		}
		a.nextRevision()
		expect.NoError(t, a.kubelet.Terminate(t.Context(), next))
		await("1 old pod to end")
		expect.NoError(t, a.kubelet.Exit(t.Context(), next, hold, 0))
		const want = "to revision 3: killed; to revision 4: unknown."
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(strings.Join(strings.Fields(report.String()), " "), want) {
			t.Errorf("got %v and\n%s", err, &report)
		}
	}
}

func historyOfLosses(t *testing.T, plane *controlplane.Plane, process *observer.Process) {
	a := newApp(t, plane, "witness=always", "mode=audit")
	for range 22 {
		a.run(withPort, withoutHook)
	}
	pods := a.awaitWitnessed(20)
	a.nextRevision()
	a.endWitnessed(pods[:1], cleanMessage)
	a.endWitnessed(pods[1:3], refusedMessage)
	a.awaitEvent("RequestsLost", "Requests were refused in the rollout of revision 2", "a longer hold")
	awaitTotal(t, process, "lost_requests_total", scrape.Labels{"namespace": a.deployment.Namespace, "cause": "refused"}, 80)

	var report struct {
		Workloads []struct {
			Kind, Namespace, Name, Outcome string
			LostRequests                   int
			Rollouts                       []struct{ Witnessed int }
		}
	}
	expect.NoError(t, json.Unmarshal([]byte(a.history(plane, "-o json", 1)), &report))
	if w := report.Workloads[0]; w.Kind+"/"+w.Name+" "+w.Outcome != "Deployment/api lost" || w.LostRequests != 80 || w.Rollouts[0].Witnessed != 3 {
		t.Errorf("got %+v", report)
	}
}

// recreate has the state in which the controller leaves such a Deployment until its old pods are gone.
func recreate(t *testing.T, plane *controlplane.Plane, _ *observer.Process) {
	a := newApp(t, plane)
	a.deployment.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	a.nextRevision()
	pod := a.run()
	expectReplacing := func(pod *corev1.Pod, want string) {
		t.Helper()
		revisions, err := termination.ReadRevisions(t.Context(), dynamic.NewForConfigOrDie(plane.Config), workload.Deployment, pod.Namespace, "api")
		expect.NoError(t, err)
		if got, err := revisions.Replacing(t.Context(), &pod.ObjectMeta); got != want || err != nil {
			t.Errorf("got revision %q and %v, want %q", got, err, want)
		}
	}
	expectReplacing(pod, "")
	a.replicaSet.Spec.Replicas = new(int32(0))
	expect.NoError(t, a.client.Update(t.Context(), a.replicaSet))
	expectReplacing(pod, "3")

	set := &appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{Selector: a.deployment.Spec.Selector, Template: a.deployment.Spec.Template}}
	set.Namespace, set.Name = pod.Namespace, "api"
	expect.NoError(t, a.client.Create(t.Context(), set))
	set.Status.ObservedGeneration = set.Generation
	expect.NoError(t, a.client.Status().Update(t.Context(), set))
	for _, want := range []bool{false, true} {
		revisions, err := termination.ReadRevisions(t.Context(), dynamic.NewForConfigOrDie(plane.Config), workload.StatefulSet, set.Namespace, set.Name)
		if err != nil || revisions.Behind != want {
			t.Errorf("want a StatefulSet's revision to be behind: %t; got %+v and %v", want, revisions, err)
		}
		set.Spec.Template.Spec.Containers[0].Image += "-next"
		expect.NoError(t, a.client.Update(t.Context(), set))
	}
}
