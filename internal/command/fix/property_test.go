package fix

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"regexp"
	"testing"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"graceguard.io/graceguard/internal/command/check"
	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/policy"
)

func oneOf(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }

func drawPod(t *rapid.T, mode string) string {
	containers := ""
	for _, name := range []string{"app", "istio-proxy", "worker"}[:rapid.IntRange(1, 3).Draw(t, "containers")] {
		containers += fmt.Sprintf("{name: %s, %s %s},", name,
			oneOf(t, "", "lifecycle: null,", "lifecycle: {},", "lifecycle: {postStart: {sleep: {seconds: 1}}},", "lifecycle: {preStop: {sleep: {seconds: 3}}},",
				"lifecycle: {preStop: {sleep: {seconds: 20}}},", `lifecycle: {preStop: {exec: {command: [sh, -c, "sleep 2\n"]}}},`),
			oneOf(t, "", `args: ["é # ]", "it's"]`, `args: ["a\n  b\n\n"]`, "resources: {}"))
	}
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: a, annotations: {graceguard.io/mode: %s, %s %s}}, spec: {%s containers: [%s]}}", mode,
		oneOf(t, "", "graceguard.io/dereg-delay: 30s,"), oneOf(t, "", "graceguard.io/drain-p99: 1500ms", "graceguard.io/drain-p99: 1m"),
		oneOf(t, "", "terminationGracePeriodSeconds: 25,", "terminationGracePeriodSeconds: 500,", "terminationGracePeriodSeconds: null,"), containers)
}

func restyle(t *rapid.T, node *yaml.Node) {
	if node.Style = 0; node.Kind != yaml.ScalarNode && rapid.IntRange(0, 5).Draw(t, "flow") == 5 {
		node.Style = yaml.FlowStyle
	} else if node.Tag == "!!str" {
		node.Style = rapid.SampledFrom([]yaml.Style{0, 0, 0, yaml.SingleQuotedStyle, yaml.DoubleQuotedStyle}).Draw(t, "style")
	}
	for _, child := range node.Content {
		restyle(t, child)
	}
}

func drawStyle(t *rapid.T, text string) string {
	var out bytes.Buffer
	var err error
	switch compact := manifest.Parse("f", []byte(text)).Objects[0].JSON; oneOf(t, "YAML", "YAML", "YAML", "JSON", "indented JSON") {
	case "JSON":
		out.Write(compact)
	case "indented JSON":
		err = json.Indent(&out, compact, "", oneOf(t, "\t", "    "))
	default:
		var node yaml.Node
		if err = yaml.Unmarshal([]byte(text), &node); err == nil {
			restyle(t, &node)
			encoder := yaml.NewEncoder(&out)
			encoder.SetIndent(rapid.IntRange(2, 4).Draw(t, "indent"))
			err = encoder.Encode(&node)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func judge(t *rapid.T, text string) check.Workload {
	subjects, err := check.Join(manifest.Parse("f", []byte(text)).Objects, check.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return check.Judge(subjects).Workloads[0]
}

// seedOnce makes every run draw the same cases, unless -rapid.seed chooses others.
func seedOnce() {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
	}
}

func TestFixWritesWhatRepairInjects(t *testing.T) {
	seedOnce()
	rapid.Check(t, func(t *rapid.T) {
		pod := drawPod(t, "%s")
		repaired := judge(t, fmt.Sprintf(pod, "repair"))
		fixed, result := run(t, drawStyle(t, fmt.Sprintf(pod, oneOf(t, "enforce", "audit"))), check.Options{})
		got := judge(t, fixed)
		numbers := func(w check.Workload) string {
			encoded, _ := json.Marshal(w.Containers)
			return fmt.Sprint(*w.GraceSeconds, string(encoded))
		}
		if result.Fails() || got.Verdict != policy.OK || numbers(got) != numbers(repaired) {
			t.Fatalf("%s\nis %s with %s, want %s; left %+v", fixed, got.Verdict, numbers(got), numbers(repaired), result.Unfixed)
		}
		if again, _ := run(t, fixed, check.Options{}); again != fixed {
			t.Fatalf("a second run turns\n%s\ninto\n%s", fixed, again)
		}
	})
}

// advisedNumber finds the seconds that a message about a sleep or a grace period tells the user to write.
var advisedNumber = regexp.MustCompile(`(?:; set|sets|gives its pods|seconds to|a sleep of|[;,] sleep) (\d+)`)

func TestMessagesAndTheTableNameWhatFixWrites(t *testing.T) {
	seedOnce()
	named := 0
	rapid.Check(t, func(t *rapid.T) {
		subjectOf := func(text string) *check.Subject {
			subjects, err := check.Join(manifest.Parse("f", []byte(text)).Objects, check.Options{})
			if err != nil {
				t.Fatal(err)
			}
			return subjects[0]
		}
		pod := drawPod(t, oneOf(t, "enforce", "audit", "repair"))
		text, _ := run(t, pod, check.Options{})
		result, fixed := subjectOf(pod).Evaluate(), subjectOf(text).Input.Pod
		written := map[string]int64{}
		for _, c := range fixed.Spec.Containers {
			written[c.Name] = sleepOf(c)
		}
		// check's table shows the plan.
		if result.Plan.GraceSeconds != writtenGrace(fixed) {
			t.Fatalf("the plan has a grace period of %d, and fix writes\n%s", result.Plan.GraceSeconds, text)
		}
		for _, finding := range result.Findings {
			want := written[finding.Container]
			if finding.Rule == "grace-too-short" || finding.Rule == "sleep-exceeds-grace" {
				want = writtenGrace(fixed)
			}
			for _, match := range advisedNumber.FindAllStringSubmatch(finding.Message, -1) {
				if named++; match[1] != fmt.Sprint(want) {
					t.Fatalf("%s\ngets the message %q, and fix writes\n%s", pod, finding.Message, text)
				}
			}
		}
	})
	if named == 0 {
		t.Error("no message named a number")
	}
}
