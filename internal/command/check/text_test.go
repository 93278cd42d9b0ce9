package check

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/text"
	"graceguard.io/graceguard/policy"
)

// fleet has a web app with no hook, one that is denied, one that is in order and a worker, over and over.
func fleet(count int) string {
	var manifests strings.Builder
	for i := range count {
		container := []string{
			"ports: [{containerPort: 80}], command: [npm, start]",
			"ports: [{containerPort: 80}], lifecycle: {preStop: {sleep: {seconds: 2}}}",
			"ports: [{containerPort: 80}], lifecycle: {preStop: {sleep: {seconds: 10}}}",
			"image: worker",
		}[i%4]
		fmt.Fprintf(&manifests, `{apiVersion: apps/v1, kind: Deployment,
  metadata: {name: app-%d, namespace: team-%d, annotations: {graceguard.io/margin: 10s, graceguard.io/drain-p99: 5s%s}},
  spec: {replicas: %d, template: {spec: {containers: [{name: app, %s}]}}}}
---
`, i, i%5, map[bool]string{true: ", graceguard.io/traffic: none"}[i%4 == 3], 1+i%12, container)
	}
	return manifests.String()
}

func subjectsOf(t *testing.T, manifests string, mode policy.Mode) []*Subject {
	t.Helper()
	file := manifest.Parse("f", []byte(manifests))
	subjects, err := Join(file.Objects, Options{Mode: mode})
	if err != nil || file.Problems != nil {
		t.Fatal(err, file.Problems)
	}
	return subjects
}

func textOf(t *testing.T, count, width int, colour bool) string {
	var out strings.Builder
	writer := text.NewWriter(&out)
	writer.Width, writer.Colour = width, colour
	if err := Judge(subjectsOf(t, fleet(count), "")).WriteText(writer); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestColourMarksVerdictsRisksAndSeverities(t *testing.T) {
	for _, count := range []int{2, 8} {
		got := textOf(t, count, 120, true)
		for _, want := range []string{"\x1b[1;31mdenied\x1b[0m", "\x1b[33mwarning:\x1b[0m", "\x1b[31mhigh\x1b[0m"} {
			if !strings.Contains(got, want) {
				t.Errorf("%q lacks %q", got, want)
			}
		}
	}
}

func TestNoLineIsWiderThanTheTerminal(t *testing.T) {
	for _, count := range []int{1, 3, 40} {
		for _, width := range []int{80, 100, 160} {
			for line := range strings.Lines(textOf(t, count, width, false)) {
				if utf8.RuneCountInString(line) > width+1 {
					t.Errorf("with %d workloads, this is wider than %d: %s", count, width, line)
				}
			}
		}
	}
}
