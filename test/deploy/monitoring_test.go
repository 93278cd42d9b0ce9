package deploy_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"graceguard.io/graceguard/test/internal/chart"
	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/repo"
	"graceguard.io/graceguard/test/internal/scrape"
)

func promtool(t *testing.T, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("promtool"); err != nil {
		if _, err := exec.LookPath("apt-get"); err != nil {
			t.Skip("promtool is not on PATH, and there is no apt-get to fetch it with")
		}
	}
	program, err := repo.Tool("promtool")
	expect.NoError(t, err)
	if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestAlertsFire(t *testing.T) {
	promtool(t, "test", "rules", repo.Path("test", "deploy", "testdata", "alerts.yaml"))
}

func TestServiceMonitorFindsEveryPod(t *testing.T) {
	objects := chart.Render(t, everyOption)
	monitor := chart.Get[struct {
		metav1.ObjectMeta `json:"metadata"`
		Spec              struct {
			Selector  metav1.LabelSelector
			Endpoints []struct{ Port string }
		}
	}](t, objects, "ServiceMonitor/graceguard")
	equal(t, "the label for Prometheus", monitor.Labels["release"], "prometheus")
	service := chart.Get[corev1.Service](t, objects, "Service/graceguard-metrics")
	equal(t, "the selector", monitor.Spec.Selector.MatchLabels, service.Labels)
	equal(t, "the port", monitor.Spec.Endpoints[0].Port, service.Spec.Ports[0].Name)
	for _, name := range []string{"graceguard", "graceguard-observe"} {
		pod := podOf(t, objects, name)
		equal(t, name+" is selected", labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels)), true)
		equal(t, name+" has the port", slices.ContainsFunc(pod.Spec.Containers[0].Ports, func(port corev1.ContainerPort) bool {
			return port.Name == service.Spec.Ports[0].TargetPort.StrVal
		}), true)
	}
}

// query is an expression, and the text that shows its labels.
type query struct{ Expr, LegendFormat string }

// shippedQueries reads the alerts and the dashboard as the chart installs them.
func shippedQueries(t *testing.T) (queries []query) {
	objects := chart.Render(t, everyOption)
	type rule struct {
		Expr        string
		Annotations map[string]string
	}
	type group struct{ Rules []rule }
	alerts := chart.Get[struct{ Spec struct{ Groups []group } }](t, objects, "PrometheusRule/graceguard")
	for _, rule := range alerts.Spec.Groups[0].Rules {
		queries = append(queries, query{rule.Expr, rule.Annotations["summary"]})
	}
	var dashboard struct{ Panels []struct{ Targets []query } }
	expect.NoError(t, json.Unmarshal([]byte(field(t, objects, "ConfigMap/graceguard-dashboard", "data", "graceguard.json")), &dashboard))
	for _, panel := range dashboard.Panels {
		queries = append(queries, panel.Targets...)
	}
	return queries
}

func TestQueriesParse(t *testing.T) {
	grafanaVariables := strings.NewReplacer("$__rate_interval", "1m", "$__range", "1h")
	rules := "groups:\n- name: all\n  rules:\n"
	for i, query := range shippedQueries(t) {
		rules += fmt.Sprintf("  - {record: query%d, expr: %q}\n", i, grafanaVariables.Replace(query.Expr))
	}
	path := filepath.Join(t.TempDir(), "rules.yaml")
	expect.NoError(t, os.WriteFile(path, []byte(rules), 0o600))
	promtool(t, "check", "rules", path)
}

var (
	selectorForm = regexp.MustCompile(`\b((?:graceguard|apiserver)_\w+)(\{[^}]*\})?`)
	matcherForm  = regexp.MustCompile(`(\w+)=(~?)"([^"]*)"`)
	labelsForm   = regexp.MustCompile(`by \(([^)]*)\)|\{\{ ?(?:\$labels\.)?(\w+) ?\}\}`)
)

// check fails unless each selector finds a series, and those have the labels that the query groups by and shows.
func (q query) check(scraped scrape.Metrics) error {
	known := map[string]bool{"pod": true} // Prometheus adds this label when it scrapes.
	for _, selector := range selectorForm.FindAllStringSubmatch(q.Expr, -1) {
		name, isBucket := strings.CutSuffix(selector[1], "_bucket")
		found := false
		for _, series := range scraped[name].GetMetric() {
			values := map[string]string{}
			for _, pair := range series.GetLabel() {
				values[pair.GetName()], known[pair.GetName()] = pair.GetValue(), true
			}
			known[model.BucketLabel] = isBucket && series.Histogram != nil
			found = found || !slices.ContainsFunc(matcherForm.FindAllStringSubmatch(selector[2], -1), func(matcher []string) bool {
				return !regexp.MustCompile("^" + strings.ReplaceAll(matcher[3], "$namespace", "default") + "$").MatchString(values[matcher[1]])
			})
		}
		if !found {
			return fmt.Errorf("no series is %s", selector[0])
		}
	}
	for _, used := range labelsForm.FindAllStringSubmatch(q.Expr+q.LegendFormat, -1) {
		for label := range strings.SplitSeq(used[1]+used[2], ", ") {
			if !known[label] {
				return fmt.Errorf("no label is %s in %s", label, q.Expr)
			}
		}
	}
	return nil
}

const measuredProfile = `
apiVersion: graceguard.io/v1alpha1
kind: DrainProfile
metadata: {name: measured, namespace: default, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: api, uid: "1"}]}
spec: {workload: {kind: Deployment, name: api}}
`

const witnessedPod = `
apiVersion: v1
kind: Pod
metadata:
  name: witnessed
  namespace: default
  labels: {pod-template-hash: "1"}
  annotations: {graceguard.io/dereg-delay: auto}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: witnessed, uid: "2", controller: true}]
spec: {containers: [{name: app, image: app, ports: [{containerPort: 8080}]}]}
`

// testQueriesUseRealMetrics scrapes the real serve, observe and API server, each with something to report.
func testQueriesUseRealMetrics(t *testing.T, plane *controlplane.Plane) {
	webhook, err := plane.StartWebhook(controlplane.WebhookOptions{})
	expect.NoError(t, err)
	scraped, err := webhook.Metrics()
	expect.NoError(t, err)

	webhook.Kill()
	kubectl(t, plane, "", "run", "failed-open", "--image=app", "--dry-run=server")
	if _, err := plane.Kubectl("", "run", "failed-closed", "--image=app", "--dry-run=server", "--annotations=graceguard.io/margin=5"); err == nil {
		t.Error("an annotated pod was admitted with the webhook down")
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	apiServer, err := parser.TextToMetricFamilies(strings.NewReader(kubectl(t, plane, "", "get", "--raw", "/metrics") + "\n"))
	expect.NoError(t, err)
	maps.Copy(scraped, apiServer)

	kubectl(t, plane, measuredProfile, "apply", "-f", "-")
	kubectl(t, plane, "", "patch", "drainprofile/measured", "--subresource=status", "--type=merge",
		`--patch={"status": {"drainP99Seconds": 4, "declaredDrainSeconds": 2}}`)
	kubectl(t, plane, witnessedPod, "create", "-f", "-")
	kubectl(t, plane, "", "patch", "pod/witnessed", "--subresource=status", `--patch={"status": {"phase": "Running"}}`)
	kubectl(t, plane, "", "debug", "witnessed", "--container=graceguard-witness", "--image=witness", "--profile=restricted")
	observeURL, queries := startObserve(t, plane), shippedQueries(t)
	expect.Eventually(t, func() (problems error) {
		observed, err := scrape.Get(observeURL)
		maps.Copy(scraped, observed)
		for _, query := range queries {
			problems = errors.Join(problems, query.check(scraped))
		}
		return errors.Join(err, problems)
	})

	for _, wrong := range []query{
		{Expr: "graceguard_kills_total"},
		{Expr: `graceguard_terminations_total{outcome="kill"}`},
		{Expr: "sum by (owner) (graceguard_unprotected_pods)"},
		{Expr: "graceguard_unprotected_pods", LegendFormat: "{{rule}}"},
	} {
		if wrong.check(scraped) == nil {
			t.Errorf("the check passes %v", wrong)
		}
	}
}

func startObserve(t *testing.T, plane *controlplane.Plane) (metricsURL string) {
	program, err := repo.Graceguard()
	expect.NoError(t, err)
	kubeconfig, err := plane.ServiceAccountKubeconfig("graceguard-observe")
	expect.NoError(t, err)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	expect.NoError(t, free.Close())
	observe := exec.CommandContext(t.Context(), program, "observe", "--kubeconfig", kubeconfig, "--namespace", controlplane.Namespace,
		"--metrics-address", free.Addr().String(), "--health-address", "127.0.0.1:0")
	expect.NoError(t, observe.Start())
	t.Cleanup(func() { _ = observe.Wait() }) // The test's end has killed it.
	return "http://" + free.Addr().String() + "/metrics"
}
