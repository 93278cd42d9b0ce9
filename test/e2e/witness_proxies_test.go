//go:build e2e && bench

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"graceguard.io/graceguard/internal/command/verify/report"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
	"graceguard.io/graceguard/test/internal/repo"
)

// gatewayAPI is the release whose CRDs hack/tool's Traefik supports.
const gatewayAPI = "sigs.k8s.io/gateway-api@v1.5.1"

// TestDelays prints the table of docs/witness.md.
func TestDelays(t *testing.T) {
	type row struct {
		name  string
		hold  int64
		proxy func(*testing.T, *appsv1.Deployment) (url string)
		args  []string
	}
	var rows []row
	for _, lag := range []time.Duration{time.Second, 3 * time.Second, 8 * time.Second} {
		haproxy := func(t *testing.T, app *appsv1.Deployment) string {
			return node.Balancer(t, app.Namespace, app.Name, lag)
		}
		rows = append(rows,
			row{fmt.Sprintf("HAProxy-%s-new", lag), int64(lag.Seconds()) + 4, haproxy, nil},
			row{fmt.Sprintf("HAProxy-%s-kept-alive", lag), int64(lag.Seconds()) + 4, haproxy, []string{"--keep-alive"}})
	}
	const throttled = "--providers.providersThrottleDuration=15s"
	rows = append(rows,
		row{"kube-proxy", 5, serviceURL, nil},
		row{"Traefik-Ingress", 8, traefik(ingress), nil},
		row{"Traefik-Gateway", 8, traefik(gateway), nil},
		row{"Traefik-Ingress-throttled", 35, traefik(ingress, throttled), nil},
		row{"Traefik-Gateway-throttled", 35, traefik(gateway, throttled), nil})

	table := make([]string, len(rows))
	t.Cleanup(func() {
		t.Log("\n| Proxy | Measured | Furthest from the app's log |\n|---|---|---|\n" + strings.Join(table, ""))
	})
	for i, row := range rows {
		t.Run(row.name, func(t *testing.T) {
			t.Parallel()
			app := witnessedApp(t, row.hold)
			app.Spec.Replicas, app.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int32(3)), new(row.hold+10)
			pods := node.Deploy(t, app)
			samples, deviations := measure(t, app, pods, row.proxy(t, app), row.args...)
			table[i] = fmt.Sprintf("| %s | %.1f to %.1f s | %.2f s |\n", row.name, slices.Min(samples).Seconds(), slices.Max(samples).Seconds(),
				max(slices.Max(deviations), -slices.Min(deviations)).Seconds())
		})
	}
}

// Requests to a pod that is gone hang until the dial fails, and so span the exits of other pods.
func TestDelaysOfAThrottledProxyAreNotBlamedOnTheDrain(t *testing.T) {
	for _, withWitness := range []string{"--witness=true", "--witness=false"} {
		t.Run(withWitness, func(t *testing.T) {
			t.Parallel()
			app := witnessedApp(t, 3)
			app.Spec.Replicas = new(int32(3))
			pods := node.Deploy(t, app)
			url := traefik(ingress, "--providers.providersThrottleDuration=15s")(t, app)
			awaitEveryPod(t, url, pods)
			result := witnessRun(t, app, withWitness, "--url", url+"/slow?for=200ms", "--response-timeout=5s").report(t, 1)
			wantDiagnosis(t, result, report.HoldTooShort)
			if slices.ContainsFunc(result.Diagnoses, func(d report.Diagnosis) bool { return d.Cause == report.DrainCut }) {
				t.Error("the drain was blamed")
			}
		})
	}
}

// routing creates the objects that send a port of Traefik to the app, and returns Traefik's flags for reading them.
type routing func(t *testing.T, app *appsv1.Deployment, port int) []string

// traefik runs a real Traefik on the node, where it watches the API server by itself.
func traefik(route routing, flags ...string) func(*testing.T, *appsv1.Deployment) string {
	return func(t *testing.T, app *appsv1.Deployment) string {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		expect.NoError(t, err)
		address := listener.Addr().(*net.TCPAddr)
		expect.NoError(t, listener.Close())

		var output strings.Builder
		common := []string{"--global.checkNewVersion=false", "--global.sendAnonymousUsage=false", "--entryPoints.web.address=" + address.String()}
		proxy := exec.Command(node.Tool(t, "traefik"), slices.Concat(common, route(t, app, address.Port), flags)...)
		proxy.Stdout, proxy.Stderr, proxy.SysProcAttr = &output, &output, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		expect.NoError(t, proxy.Start())
		t.Cleanup(func() {
			_ = proxy.Process.Kill()
			_ = proxy.Wait()
			if t.Failed() {
				t.Log("Traefik:\n" + output.String())
			}
		})
		return "http://" + address.String()
	}
}

func ingress(t *testing.T, app *appsv1.Deployment, _ int) []string {
	node.Kubectl(t, "create", "ingress", app.Name, "-n", app.Namespace, fmt.Sprintf("--rule=/*=%s:%d", app.Name, node.AppPort))
	return []string{"--providers.kubernetesIngress.namespaces=" + app.Namespace}
}

func gateway(t *testing.T, app *appsv1.Deployment, port int) []string {
	download, err := repo.Output(node.Outside("go", "mod", "download", "-json", gatewayAPI))
	expect.NoError(t, err)
	var module struct{ Dir string }
	expect.NoError(t, json.Unmarshal([]byte(download), &module))
	node.Kubectl(t, "apply", "--server-side", "-f", filepath.Join(module.Dir, "config", "crd", "standard"))
	node.Kubectl(t, "wait", "--for=condition=Established", "crd", "--all")
	_, err = node.TryKubectl(fmt.Sprintf(`
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: traefik}
spec: {controllerName: traefik.io/gateway-controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: web}
spec: {gatewayClassName: traefik, listeners: [{name: web, protocol: HTTP, port: %d}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec: {parentRefs: [{name: web}], rules: [{backendRefs: [{name: %s, port: %d}]}]}
`, port, app.Name, node.AppPort), "apply", "--server-side", "-n", app.Namespace, "-f", "-")
	expect.NoError(t, err)
	return []string{"--providers.kubernetesGateway.namespaces=" + app.Namespace}
}
