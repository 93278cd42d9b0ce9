//go:build bench

package bench

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"graceguard.io/graceguard/test/internal/repo"
)

// checkedApp shares a namespace and a label with all the others, which is the hard case for joining them.
const checkedApp = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-%[1]d
  annotations: {graceguard.io/drain-p99: 12s}
spec:
  replicas: 3
  selector:
    matchLabels: {a-team: shop, app: app-%[1]d}
  template:
    metadata:
      labels: {a-team: shop, app: app-%[1]d}
    spec:
      containers:
        - name: app
          image: registry.example.com/app:%[1]d
          ports: [{containerPort: 8080}]
          env: [{name: PORT, value: "8080"}]
        - name: worker
          image: registry.example.com/worker:%[1]d
          lifecycle: {preStop: {exec: {command: [sh, -c, "sleep 40; kill 1"]}}}
---
apiVersion: v1
kind: Service
metadata: {name: app-%[1]d}
spec: {selector: {a-team: shop, app: app-%[1]d}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: app-%[1]d
  annotations:
    alb.ingress.kubernetes.io/target-type: ip
    alb.ingress.kubernetes.io/target-group-attributes: deregistration_delay.timeout_seconds=30
spec: {ingressClassName: alb, defaultBackend: {service: {name: app-%[1]d, port: {number: 80}}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: app-%[1]d}
spec: {maxUnavailable: 1, selector: {matchLabels: {a-team: shop, app: app-%[1]d}}}
---
`

// BenchmarkCheckScaling compares check on 10,000 workloads with check on 1,000, by the medians of alternating runs.
func BenchmarkCheckScaling(b *testing.B) {
	const few, many, runs, mostGrowth = 1_000, 10_000, 5, 12
	files := map[int]string{few: writeCheckedApps(b, few), many: writeCheckedApps(b, many)}
	wall, cpu, memory := map[int][]float64{}, map[int][]float64{}, map[int][]float64{}
	for range runs {
		for _, count := range []int{few, many} {
			elapsed, used, peakMiB := runCheck(b, files[count], count)
			wall[count] = append(wall[count], elapsed.Seconds())
			cpu[count] = append(cpu[count], used.Seconds())
			memory[count] = append(memory[count], peakMiB)
		}
	}
	b.ReportMetric(0, "ns/op")
	for _, measure := range []struct {
		name    string
		samples map[int][]float64
	}{{"wall-s", wall}, {"cpu-s", cpu}, {"rss-MiB", memory}} {
		small, large := slices.Sorted(slices.Values(measure.samples[few]))[runs/2], slices.Sorted(slices.Values(measure.samples[many]))[runs/2]
		b.Logf("check %-8s %d workloads: %7.2f   %d: %7.2f   ratio %.1f (target: at most %d)", measure.name, few, small, many, large, large/small, mostGrowth)
		b.ReportMetric(large/small, measure.name+"-ratio")
	}
}

func writeCheckedApps(b *testing.B, count int) string {
	var text bytes.Buffer
	for i := range count {
		fmt.Fprintf(&text, checkedApp, i)
	}
	path := filepath.Join(b.TempDir(), "apps.yaml")
	if err := os.WriteFile(path, text.Bytes(), 0o600); err != nil {
		b.Fatal(err)
	}
	return path
}

func runCheck(b *testing.B, path string, count int) (elapsed, cpu time.Duration, peakMiB float64) {
	binary, err := repo.Graceguard()
	if err != nil {
		b.Fatal(err)
	}
	cmd, start := exec.Command(binary, "check", path), time.Now()
	pipe, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		b.Fatal(err)
	}
	// A child's rusage starts from its parent's peak, so read its own, once it has judged everything and is printing.
	var report bytes.Buffer
	lines := bufio.NewReader(pipe)
	for range count {
		line, _ := lines.ReadBytes('\n')
		report.Write(line)
	}
	status, statusErr := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var peakKiB float64
	_, scanErr := fmt.Sscan(peak, &peakKiB)
	_, copyErr := io.Copy(&report, lines)
	err = errors.Join(statusErr, scanErr, copyErr, cmd.Wait())
	elapsed = time.Since(start)
	if got := strings.Count(report.String(), "injected (enforce), preStop app=35s worker=40s, grace 58s"); err != nil || got != count {
		b.Fatalf("%d of %d workloads have the right numbers: %v", got, count, err)
	}
	return elapsed, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), peakKiB / 1024
}
