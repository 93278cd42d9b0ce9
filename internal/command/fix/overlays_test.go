package fix

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"graceguard.io/graceguard/internal/command/check"
	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/policy"
)

func drawOverlays(t *rapid.T) map[string]string {
	deployment := func(annotations, spec, containers string) string {
		return fmt.Sprintf("{apiVersion: apps/v1, kind: Deployment, metadata: {name: api, annotations: {%s team: shop}}, "+
			"spec: {replicas: 2, template: {spec: {%s containers: [%s]}}}}\n", annotations, spec, containers)
	}
	annotations := func() string {
		return oneOf(t, "graceguard.io/dereg-delay: 30s,", "graceguard.io/dereg-delay: 1s,", "graceguard.io/dereg-delay: 90s,", "") +
			oneOf(t, "", "", "graceguard.io/drain-p99: 12s,")
	}
	grace := func() string {
		return oneOf(t, "", "", "terminationGracePeriodSeconds: 60,", "terminationGracePeriodSeconds: 120,")
	}
	const byVariable = `env: [{name: DRAIN, value: "5"}], lifecycle: {preStop: {exec: {command: [sh, -c, "sleep $DRAIN"]}}}`
	hook := oneOf(t, "", "", "lifecycle: {preStop: {sleep: {seconds: 10}}}", `lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}`, byVariable, byVariable)
	files := map[string]string{
		"base/kustomization.yaml": "resources: [app.yaml]\n",
		"base/app.yaml":           deployment(annotations(), grace(), "{name: app, ports: [{containerPort: 80}], "+hook+"},"+oneOf(t, "", "", "{name: cloud-sql-proxy}")),
	}
	for _, name := range []string{"dev", "prod"} {
		files[name+"/kustomization.yaml"] = "resources: [../base]\npatches:\n- path: patch.yaml\n" + oneOf(t, "", "", "", "", "",
			"- {target: {kind: Deployment}, patch: '- {op: add, path: /spec/template/spec/terminationGracePeriodSeconds, value: 60}'}\n")
		files[name+"/patch.yaml"] = deployment(
			annotations()+oneOf(t, "", "", "", "", "", "graceguard.io/skip-containers: app,", "graceguard.io/traffic: none,"), grace(),
			oneOf(t, "{name: app}", "{name: app}", "{name: app}", "{name: istio-proxy}",
				"{name: app, lifecycle: {preStop: {exec: null, sleep: {seconds: 25}}}}",
				`{name: app, lifecycle: {preStop: {sleep: null, exec: {command: [sleep, "100"]}}}}`,
				`{name: app, lifecycle: {preStop: {exec: {command: [sleep, "20"]}}}}`,
				`{name: app, env: [{name: DRAIN, value: "100"}]}`, `{name: app, env: [{name: DRAIN, value: "7"}]}`))
	}
	return files
}

// holdOf reads the hooks that drawOverlays writes, without the product's own reading of hooks.
func holdOf(c corev1.Container) int64 {
	if c.Lifecycle == nil || c.Lifecycle.PreStop == nil || c.Lifecycle.PreStop.Exec == nil {
		return sleepOf(c)
	}
	number := c.Lifecycle.PreStop.Exec.Command[1]
	if number == "-c" {
		number = c.Env[0].Value
	}
	seconds, _ := strconv.ParseInt(number, 10, 64)
	return seconds
}

// isValid has the API server's rules for the fields that fix writes.
func isValid(pod *corev1.PodTemplateSpec) bool {
	return !slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		return sleepOf(c) > writtenGrace(pod) || sleepOf(c) > 0 && c.Lifecycle.PreStop.Exec != nil
	})
}

func readFolder(t *rapid.T, folder string) (*manifest.Input, *check.Joined) {
	input, err := manifest.Read([]string{folder}, nil)
	if err != nil {
		t.Fatal(err)
	}
	joined, err := check.JoinInput(input, check.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return input, joined
}

func overlaysIn(t *rapid.T, folder string) []*check.Subject {
	_, joined := readFolder(t, folder)
	if len(joined.Scopes) != 3 {
		t.Fatal(joined.LeftOut)
	}
	return []*check.Subject{joined.Scopes[1].Subjects[0], joined.Scopes[2].Subjects[0]}
}

func fixFolder(t *rapid.T, folder string) Result {
	input, joined := readFolder(t, folder)
	result, err := Fix(input, joined, check.Options{}, func(string) bool { return true })
	if err == nil {
		err = Write(result.Files)
	}
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestNoOverlayIsWorseOff(t *testing.T) {
	seedOnce()
	folder, edited := t.TempDir(), 0
	if err := os.Mkdir(filepath.Join(folder, ".git"), 0o700); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		files := drawOverlays(t)
		for name, text := range files {
			path := filepath.Join(folder, name)
			if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
				t.Fatal("cannot write", path)
			}
		}
		t.Log(files)
		before, input := overlaysIn(t, folder), filepath.Join(folder, oneOf(t, ".", ".", "base"))
		edited += min(1, len(fixFolder(t, input).Files))
		after := overlaysIn(t, folder)
		if second := fixFolder(t, input); len(second.Files) > 0 {
			t.Fatalf("a second run changes %+v", second.Files[0].Changes)
		}
		for i, was := range before {
			own, old, now := was.Evaluate(), was.Input.Pod, after[i].Input.Pod
			if own.Verdict != policy.Denied && policy.Evaluate(after[i].Input).Verdict == policy.Denied {
				t.Fatalf("overlay %d is denied", i)
			}
			if isValid(old) && !isValid(now) {
				t.Fatalf("the API server would refuse overlay %d", i)
			}
			for j, c := range now.Spec.Containers {
				added, raised := holdOf(c)-holdOf(old.Spec.Containers[j]), writtenGrace(now)-writtenGrace(old)
				leftAlone := own.Verdict == policy.Skipped || own.Containers[j].Role == policy.Exempt || c.Name == "app" && own.Plan.Hold == 0
				if added < 0 || raised < 0 || added > 0 && leftAlone || c.Name == "app" && !own.Containers[j].Drain.Known && added > raised {
					t.Fatalf("in overlay %d, %s sleeps %d s longer, and the grace period is %d s longer", i, c.Name, added, raised)
				}
			}
		}
	})
	if t.Logf("fix edited %d of the trees", edited); edited == 0 {
		t.Error("nothing was edited, so nothing was shown")
	}
}
