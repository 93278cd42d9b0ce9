//go:build bench

package bench

import (
	"bytes"
	"cmp"
	"encoding/json"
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

	"sigs.k8s.io/yaml"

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

// BenchmarkCheckScaling compares check on 10,000 workloads with check on 1,000.
func BenchmarkCheckScaling(b *testing.B) {
	const few, many = 1_000, 10_000
	binary := built(b, repo.Graceguard)
	compareChecks(b, "at most 12", checkRun{"1,000", binary, writeCheckedApps(b, few), few}, checkRun{"10,000", binary, writeCheckedApps(b, many), many})
}

// BenchmarkCheckFolders grows the number of folders that each define one Namespace in a way of their own.
func BenchmarkCheckFolders(b *testing.B) {
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {owner: a%[1]d}, annotations: {graceguard.io/sidecars: proxy-%[1]d}}}\n"
	folders := func(count int) checkRun {
		root := b.TempDir()
		for i := range count {
			folder := filepath.Join(root, fmt.Sprint(i))
			if err := errors.Join(os.Mkdir(folder, 0o700), os.WriteFile(filepath.Join(folder, "app.yaml"), fmt.Appendf(nil, checkedApp+namespace, i), 0o600)); err != nil {
				b.Fatal(err)
			}
		}
		return checkRun{fmt.Sprint(count), built(b, repo.Graceguard), root, count}
	}
	compareChecks(b, "at most 12", folders(300), folders(3_000))
}

// BenchmarkCheckAgainstBaseline compares the checkout with the binary at GRACEGUARD_BASELINE, on 10,000 workloads.
func BenchmarkCheckAgainstBaseline(b *testing.B) {
	const count = 10_000
	baseline := os.Getenv("GRACEGUARD_BASELINE")
	if baseline == "" {
		b.Skip("set GRACEGUARD_BASELINE to the path of another graceguard")
	}
	path := writeCheckedApps(b, count)
	compareChecks(b, "at most 1.05", checkRun{"baseline", baseline, path, count}, checkRun{"checkout", built(b, repo.Graceguard), path, count})
}

// listedDeployment is a Deployment as kubectl get prints it. The verbs are its number, and its managedFields if they are shown.
const listedDeployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  annotations: {deployment.kubernetes.io/revision: "4", graceguard.io/dereg-delay: 30s, graceguard.io/drain-p99: 17s}
  creationTimestamp: "2026-01-02T03:04:05Z"
  generation: 4
  labels: {app: app-%[1]d}
  name: app-%[1]d
  namespace: shop
  resourceVersion: "1%[1]d"
  uid: 5f1c1d0e-7b5a-4c1e-9a55-%012[1]d
%[2]s
spec:
  progressDeadlineSeconds: 600
  replicas: 3
  revisionHistoryLimit: 10
  selector: {matchLabels: {app: app-%[1]d}}
  strategy: {rollingUpdate: {maxSurge: 25%%, maxUnavailable: 25%%}, type: RollingUpdate}
  template:
    metadata: {labels: {app: app-%[1]d}}
    spec:
      containers:
      - env: [{name: PORT, value: "8080"}, {name: LOG_LEVEL, value: info}]
        image: registry.example.com/app:%[1]d
        imagePullPolicy: IfNotPresent
        name: app
        ports: [{containerPort: 8080, name: http, protocol: TCP}]
        readinessProbe: {failureThreshold: 3, httpGet: {path: /ready, port: http, scheme: HTTP}, periodSeconds: 10, successThreshold: 1, timeoutSeconds: 1}
        resources: {limits: {memory: 256Mi}, requests: {cpu: 100m, memory: 128Mi}}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
status:
  availableReplicas: 3
  conditions:
  - {lastTransitionTime: "2026-01-02T03:04:15Z", message: Deployment has minimum availability., reason: MinimumReplicasAvailable, status: "True", type: Available}
  observedGeneration: 4
  readyReplicas: 3
  replicas: 3
  updatedReplicas: 3
`

const managedFields = `  managedFields:
  - {apiVersion: apps/v1, fieldsType: FieldsV1, manager: helm, operation: Update, time: "2026-01-02T03:04:05Z", fieldsV1: {"f:spec": {
      "f:replicas": {}, "f:selector": {}, "f:strategy": {"f:type": {}}, "f:template": {"f:spec": {"f:containers": {'k:{"name":"app"}': {
        .: {}, "f:env": {.: {}, 'k:{"name":"PORT"}': {.: {}, "f:name": {}, "f:value": {}}}, "f:image": {}, "f:name": {}, "f:ports": {},
        "f:readinessProbe": {.: {}, "f:httpGet": {.: {}, "f:path": {}, "f:port": {}}}, "f:resources": {"f:limits": {}, "f:requests": {}}}}}}}}}`

// BenchmarkCheckList compares the peak memory of check with the size of the List that it reads.
func BenchmarkCheckList(b *testing.B) {
	const mostTimes = 10
	binary := built(b, repo.Graceguard)
	b.ReportMetric(0, "ns/op")
	for _, list := range []struct {
		name, extra string
		mib         int
	}{{"yaml", "", 30}, {"yaml", "", 60}, {"yaml-managed", managedFields, 30}, {"json", "", 30}, {"json", "", 60}} {
		path, count := writeList(b, list.name == "json", list.extra, list.mib<<20)
		got := checkRun{binary: binary, path: path, count: count}.measure(b)
		ratio := got[residentMiB] / float64(list.mib)
		b.Logf("%-12s %d MiB, %5d Deployments: %5.1f s, %5.1f s of CPU, peak %4.0f MiB, %.1f times the input (target: at most %d)",
			list.name, list.mib, count, got[wallSeconds], got[cpuSeconds], got[residentMiB], ratio, mostTimes)
		b.ReportMetric(ratio, fmt.Sprintf("%s-%d-ratio", list.name, list.mib))
	}
}

// writeList writes Deployments in the layout of kubectl get -o yaml or -o json, until the file has the size.
func writeList(b *testing.B, asJSON bool, extra string, size int) (path string, count int) {
	const placeholder = 987654321012
	compact, err := yaml.YAMLToJSON(fmt.Appendf(nil, listedDeployment, placeholder, extra))
	item, yamlErr := yaml.JSONToYAML(slices.Concat([]byte("["), compact, []byte("]")))
	head, between, tail := "apiVersion: v1\nitems:\n", "", "kind: List\n"
	if asJSON {
		indented := bytes.NewBufferString("        ")
		err = errors.Join(err, json.Indent(indented, compact, "        ", "    "))
		item, head, between, tail = indented.Bytes(), "{\n    \"apiVersion\": \"v1\",\n    \"items\": [\n", ",\n", "\n    ],\n    \"kind\": \"List\"\n}\n"
	}
	if err = errors.Join(err, yamlErr); err != nil {
		b.Fatal(err)
	}
	items := make([]string, size/len(item))
	for i := range items {
		items[i] = strings.ReplaceAll(string(item), fmt.Sprint(placeholder), fmt.Sprintf("%012d", i))
	}
	return writeInput(b, head+strings.Join(items, between)+tail), len(items)
}

func writeCheckedApps(b *testing.B, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, checkedApp, i)
	}
	return writeInput(b, text.String())
}

func writeInput(b *testing.B, text string) string {
	path := filepath.Join(b.TempDir(), "input")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		b.Fatal(err)
	}
	return path
}

func built(b *testing.B, build func() (string, error)) string {
	binary, err := build()
	if err != nil {
		b.Fatal(err)
	}
	return binary
}

// The measures of one run.
const wallSeconds, cpuSeconds, residentMiB = "wall-s", "cpu-s", "rss-MiB"

// compareChecks reports the second run as a ratio of the first, by the medians of alternating runs.
func compareChecks(b *testing.B, target string, first, second checkRun) {
	const runs = 5
	samples := map[checkRun][]map[string]float64{}
	for range runs {
		for _, run := range []checkRun{first, second} {
			samples[run] = append(samples[run], run.measure(b))
		}
	}
	b.ReportMetric(0, "ns/op")
	for _, measure := range []string{wallSeconds, cpuSeconds, residentMiB} {
		median := func(run checkRun) float64 {
			slices.SortFunc(samples[run], func(x, y map[string]float64) int { return cmp.Compare(x[measure], y[measure]) })
			return samples[run][runs/2][measure]
		}
		ratio := median(second) / median(first)
		b.Logf("check %-8s %s: %7.2f   %s: %7.2f   ratio %.2f (target: %s)", measure, first.name, median(first), second.name, median(second), ratio, target)
		b.ReportMetric(ratio, measure+"-ratio")
	}
}

// checkRun is a binary, and an input with count workloads that each get a grace period of 58 s.
type checkRun struct {
	name, binary, path string
	count              int
}

func (r checkRun) measure(b *testing.B) map[string]float64 {
	cmd, start := exec.Command(r.binary, "check", "-o", "json", r.path), time.Now()
	pipe, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		b.Fatal(err)
	}
	// A child's rusage starts from its parent's peak, so read its own, for as long as it is printing.
	var report bytes.Buffer
	var peakKiB float64
	for err == nil {
		_, err = io.CopyN(&report, pipe, 128<<10)
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
		if _, peak, found := strings.Cut(string(status), "VmHWM:"); found {
			_, _ = fmt.Sscan(peak, &peakKiB)
		}
	}
	err, elapsed := cmd.Wait(), time.Since(start)
	var judged struct{ Workloads []struct{ GraceSeconds int } }
	err = errors.Join(err, json.Unmarshal(report.Bytes(), &judged))
	right := slices.DeleteFunc(judged.Workloads, func(w struct{ GraceSeconds int }) bool { return w.GraceSeconds != 58 })
	if err != nil || len(right) != r.count || peakKiB == 0 {
		b.Fatalf("%d of %d workloads have the right grace period, at a peak of %.0f KiB: %v", len(right), r.count, peakKiB, err)
	}
	used := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return map[string]float64{wallSeconds: elapsed.Seconds(), cpuSeconds: used.Seconds(), residentMiB: peakKiB / 1024}
}
