//go:build e2e && bench && neighbours

package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
	"graceguard.io/graceguard/test/internal/repo"
)

const prometheusAddress = "127.0.0.1:9090"

// prometheusConfig finds the pods as the chart's ServiceMonitor asks, and scrapes the API server too.
const prometheusConfig = `
global: {scrape_interval: %[1]s, evaluation_interval: %[1]s}
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: graceguard
    honor_labels: true
    kubernetes_sd_configs: [{role: endpointslice, kubeconfig_file: %[2]q}]
    relabel_configs:
      - {action: keep, source_labels: [__meta_kubernetes_service_label_app_kubernetes_io_component, __meta_kubernetes_endpointslice_port_name], regex: metrics;metrics}
      - {source_labels: [__meta_kubernetes_namespace], target_label: namespace}
      - {source_labels: [__meta_kubernetes_pod_name], target_label: pod}
  - job_name: apiserver
    scheme: https
    tls_config: {ca_file: %[3]q}
    authorization: {credentials: %[4]q}
    static_configs: [{targets: ["127.0.0.1:6443"]}]
    metric_relabel_configs: [{action: keep, source_labels: [__name__], regex: apiserver_admission_webhook_.*}]
`

// startPrometheus loads the shipped alerts, with every duration in them divided by speed.
func startPrometheus(t *testing.T, speed time.Duration) {
	program := node.Neighbour("prometheus").Build(t, "github.com/prometheus/prometheus/cmd/prometheus", "-tags=remove_all_sd,enable_kubernetes_sd")
	alerts, err := os.ReadFile(repo.Path("deploy", "chart", "monitoring", "alerts.yaml"))
	expect.NoError(t, err)
	alerts = regexp.MustCompile(`\b\d+[mh]\b`).ReplaceAllFunc(alerts, func(written []byte) []byte {
		duration, err := time.ParseDuration(string(written))
		expect.NoError(t, err)
		return fmt.Appendf(nil, "%ds", duration/speed/time.Second)
	})
	dir := t.TempDir()
	config := fmt.Appendf(nil, prometheusConfig, max(30*time.Second/speed, 3*time.Second), os.Getenv("KUBECONFIG"), node.Config.CAFile, node.Config.BearerToken)
	expect.NoError(t, errors.Join(os.WriteFile(filepath.Join(dir, "alerts.yaml"), alerts, 0o600), os.WriteFile(filepath.Join(dir, "prometheus.yml"), config, 0o600)))
	cmd := exec.Command(program, "--web.listen-address="+prometheusAddress)
	cmd.Dir = dir
	node.Start(t, cmd)
}

// prometheusSeries returns the labels of each series that the query finds.
func prometheusSeries(query string) (found []map[string]string, err error) {
	response, err := http.PostForm("http://"+prometheusAddress+"/api/v1/query", map[string][]string{"query": {query}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct {
			Result []struct{ Metric map[string]string }
		}
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || answer.Error != "" {
		return nil, errors.Join(err, errors.New(answer.Error))
	}
	for _, series := range answer.Data.Result {
		found = append(found, series.Metric)
	}
	return found, nil
}

// ALERT_SPEED=1 runs the alerts as they are shipped, which takes an hour and a quarter.
func TestBesidePrometheus(t *testing.T) {
	factor, err := strconv.Atoi(cmp.Or(os.Getenv("ALERT_SPEED"), "20"))
	expect.NoError(t, err)
	speed := time.Duration(factor)
	moveToHelm(t)
	helmUpgrade(t, "--set", "observe.witness.enabled=true")
	startPrometheus(t, speed)

	// await waits until the query finds that many series. The longest alert lasts an hour.
	await := func(t *testing.T, count int, query string) {
		t.Helper()
		start := time.Now()
		var found []map[string]string
		var last error
		if wait.PollUntilContextTimeout(t.Context(), time.Second, time.Hour/speed+3*time.Minute, true, func(context.Context) (bool, error) {
			found, last = prometheusSeries(query)
			return last == nil && len(found) == count, nil
		}) != nil {
			t.Fatalf("want %d of %s; got %v, error: %v", count, query, found, last)
		}
		t.Logf("%d of %s after %s", count, query, time.Since(start).Round(time.Second))
	}
	firing := func(name string, matchers ...string) string {
		return fmt.Sprintf(`ALERTS{alertstate="firing", alertname=~"Graceguard%s", %s}`, name, strings.Join(matchers, ", "))
	}
	await(t, 3, `up{job="graceguard"} == 1`)
	await(t, 1, `up{job="apiserver"} == 1`)
	await(t, 0, "ALERTS")

	app := node.App(node.Namespace(t, nil), "api", 2)
	lost := firing("RequestsLost", `namespace="`+app.Namespace+`"`, `workload="api"`, `cause="refused"`)
	t.Run("a rollout loses requests", func(t *testing.T) {
		app.Annotations = map[string]string{"graceguard.io/witness": "always", "graceguard.io/mode": "audit"}
		node.Deploy(t, app)
		awaitWitnesses(t, app)
		url := node.Balancer(t, app.Namespace, app.Name, 4*time.Second)
		go wait.UntilWithContext(t.Context(), func(context.Context) {
			if response, err := http.Get(url); err == nil {
				response.Body.Close()
			}
		}, 25*time.Millisecond)
		node.Kubectl(t, "rollout", "restart", "-n", app.Namespace, "deployment/api")
		node.AwaitRollout(t, app)
		await(t, 1, lost)
	})
	t.Run("the webhook is down, and comes back", func(t *testing.T) {
		node.Kubectl(t, "scale", "-n", helmNamespace, "deployment/graceguard", "--replicas=0")
		// Each try fails open in the mutating webhook, and closed in the validating one.
		tries, stop := context.WithCancel(t.Context())
		defer stop()
		go wait.UntilWithContext(tries, func(context.Context) {
			_, _ = node.TryKubectl("", "run", "canary", "--image=none", "--dry-run=server", "--annotations=graceguard.io/dereg-delay=30s")
		}, 2*time.Second)
		for _, name := range []string{"WebhookDown", "WebhookFailingOpen", "WebhookFailingClosed"} {
			await(t, 1, firing(name))
		}
		stop()
		node.Kubectl(t, "scale", "-n", helmNamespace, "deployment/graceguard", "--replicas=2")
		await(t, 0, firing("WebhookDown"))
		await(t, 0, firing("Webhook.*"))
	})
	t.Run("all clears, and nothing else fired", func(t *testing.T) {
		await(t, 0, lost)
		await(t, 0, "ALERTS")
		ever, err := prometheusSeries(`count by (alertname) (last_over_time(` + firing(".*") + `[3h]))`)
		expect.NoError(t, err)
		for _, alert := range ever {
			if !slices.Contains([]string{"RequestsLost", "WebhookDown", "WebhookFailingOpen", "WebhookFailingClosed"}, strings.TrimPrefix(alert["alertname"], "Graceguard")) {
				t.Errorf("%s fired", alert["alertname"])
			}
		}
	})
}
