package parity

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/internal/command/check"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/hook"
	"graceguard.io/graceguard/policy"
	"graceguard.io/graceguard/test/internal/controlplane"
)

const separator = "---\n"

func TestAgainstTheAPIServer(t *testing.T) {
	plane := controlplane.New(t, controlplane.Options{})
	t.Run("cluster with nothing installed", func(t *testing.T) { leaveUnprotectedPod(t, plane) })

	// All of this is there before the webhook starts, so no verdict depends on how its caches lag.
	must(plane.Kubectl(rolloutCRD, "create", "-f", "-"))(t)
	if err := plane.Install(); err != nil {
		t.Fatal(err)
	}
	for _, mode := range modes {
		must(plane.Kubectl(surroundings(mode), "create", "-f", "-"))(t)
		measure(t, plane, mode, "deployment-measured")
	}
	must(plane.StartWebhook(controlplane.WebhookOptions{Config: webhookConfig}))(t)
	if err := plane.RelaxTimeouts(); err != nil {
		t.Fatal(err)
	}
	config := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(config, []byte(webhookConfig), 0o600); err != nil {
		t.Fatal(err)
	}

	seen := map[policy.Verdict]int{}
	for _, mode := range modes {
		texts := manifests(mode)
		input := surroundings(mode) + strings.Join(texts, separator)
		checked := graceguard(t, input, "check", "-", "--config", config, "-o", "json").workloads(t)
		if len(checked) != len(texts) {
			t.Fatalf("check reports %d of %d workloads", len(checked), len(texts))
		}
		for i, w := range checked {
			seen[w.Verdict]++
			t.Run(mode+"/"+w.Kind+"/"+w.Name, func(t *testing.T) {
				pod, refusal := admit(t, plane, parse(t, texts[i]))
				compare(t, w, pod, refusal)
			})
		}
	}
	if t.Log(seen); len(seen) != 4 {
		t.Errorf("the objects do not reach every verdict: %v", seen)
	}

	t.Run("fixed manifests are admitted unchanged", func(t *testing.T) { admitFixed(t, plane, config) })
	t.Run("cluster", func(t *testing.T) { checkCluster(t, plane, config) })
	t.Run("cluster with a team's rights", func(t *testing.T) { checkWithFewRights(t, plane) })
}

func compare(t *testing.T, w check.Workload, pod *corev1.Pod, refusal error) {
	// The API server's own check of a sleep answers first, in its own words, and also where graceguard is disabled.
	if strings.Contains(fmt.Sprint(refusal), "less than terminationGracePeriodSeconds") {
		foreseen := slices.ContainsFunc(w.Findings, func(f check.Finding) bool { return f.Rule == "sleep-exceeds-grace" })
		if foreseen && w.Verdict == policy.Denied || w.Mode == "disabled" {
			return
		}
	}
	if (w.Verdict == policy.Denied) != (refusal != nil) {
		t.Fatalf("check says %s, with %+v; the API server says %v", w.Verdict, w.Findings, refusal)
	}
	if refusal != nil {
		for _, finding := range w.Findings {
			if finding.Severity == policy.Error && !strings.Contains(refusal.Error(), finding.Message) {
				t.Errorf("check says %q; the API server says %v", finding.Message, refusal)
			}
		}
		return
	}

	if _, changed := pod.Annotations[annotation.Applied]; changed != (w.Verdict == policy.Injected) {
		t.Errorf("check says %s, and the pod's annotations are %v", w.Verdict, pod.Annotations)
	}
	var said, admitted []string
	for _, c := range w.Containers {
		total := "unknown"
		if c.TotalSeconds != nil {
			total = fmt.Sprint(*c.TotalSeconds)
		}
		said = append(said, c.Name+"="+total)
	}
	for _, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		total := "unknown"
		if timing := hook.Time(&c); timing.TotalKnown {
			total = fmt.Sprint(timing.Total.Seconds())
		}
		admitted = append(admitted, c.Name+"="+total)
	}
	if grace := *pod.Spec.TerminationGracePeriodSeconds; grace != *w.GraceSeconds || !slices.Equal(said, admitted) {
		t.Errorf("check says %v and grace %d; the pod has %v and grace %d", said, *w.GraceSeconds, admitted, grace)
	}
}

func admitFixed(t *testing.T, plane *controlplane.Plane, config string) {
	for _, s := range shapes {
		if s.name == "bad-value" || s.name == "measured" {
			continue // One cannot be fixed, and the other's profile is not a bare pod's.
		}
		fixed := graceguard(t, surroundings("strict")+s.manifest("Pod", "strict"), "fix", "-", "--config", config)
		pod := parse(t, strings.TrimPrefix(fixed.stdout, surroundings("strict")))
		pod.SetName("fixed")
		err := plane.Client.Create(t.Context(), pod, client.DryRunAll)
		if applied := pod.GetAnnotations()[annotation.Applied]; fixed.code != 0 || err != nil || applied != "" {
			t.Errorf("%s: fix ends with %d; the API server says %v and applies %s", s.name, fixed.code, err, applied)
		}
	}
}
