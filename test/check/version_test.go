package check

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
)

func writeKubeconfig(t *testing.T, server string) string {
	file := filepath.Join(t.TempDir(), "kubeconfig")
	expect.NoError(t, os.WriteFile(file, fmt.Appendf(nil,
		`{current-context: a, contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {server: %q}}]}`, server), 0o600))
	return file
}

func (c cluster) versionSays(args, pattern string) {
	c.Helper()
	c.saysInTime("version "+args, pattern+`\nexit 0\z`)
}

// saysInTime retries, since a busy machine can outlast the time that a command waits for the webhook's version.
func (c cluster) saysInTime(args string, patterns ...string) {
	c.Helper()
	expect.Eventually(c, func() error { return c.mismatches(args, patterns) })
}

func TestVersionWithoutACluster(t *testing.T) {
	t.Parallel()
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer silent.Close()
	const own = `\Agraceguard \S+ \w+/\w+`
	c := cluster{t, &controlplane.Plane{Kubeconfig: filepath.Join(t.TempDir(), "absent")}}
	c.versionSays("", own)
	c.versionSays("-o json", `\A{\s+"platform": "\w+/\w+",\s+"version": "\S+"\s+}`)
	c.versionSays("--kubeconfig "+c.Kubeconfig, own+"\nThe webhook's version is not known: .*no such file.*")

	c.Kubeconfig = writeKubeconfig(t, silent.URL)
	c.versionSays("--client", own)
	c.versionSays("--context other", own+"\nThe webhook's version is not known: .*other.*")
	c.versionSays("", own+"\nThe webhook's version is not known: the cluster gave no answer in 5s.")
	silent.Close()
	c.versionSays("", own+"\nIt is not known whether the webhook is installed: .*connection refused.*")
}

// withReplicas returns a kubeconfig for a simulation of pods/proxy in front of the API server, which
// has no route to any pod. Each replica answers with the version under its name. test/e2e asks real ones.
func (c cluster) withReplicas(versions map[string]string) string {
	target, err := url.Parse(c.Config.Host)
	expect.NoError(c, err)
	apiServer := httputil.NewSingleHostReverseProxy(target)
	apiServer.Transport, err = rest.TransportFor(c.Config)
	expect.NoError(c, err)
	mux := http.NewServeMux()
	mux.Handle("/", apiServer)
	mux.HandleFunc("/api/v1/namespaces/graceguard-system/pods/{pod}/proxy/version", func(w http.ResponseWriter, r *http.Request) {
		if version, tells := versions[r.PathValue("pod")]; tells {
			fmt.Fprintln(w, version)
		} else {
			http.NotFound(w, r)
		}
	})
	server := httptest.NewServer(mux)
	c.Cleanup(server.Close)
	return "--kubeconfig " + writeKubeconfig(c.T, server.URL)
}

// versions needs a Deployment that counts as ready. Its pods' image names a version that none of them runs.
func (c cluster) versions(api string) {
	inSystem := func(stdin string, args ...string) string {
		return c.kubectl(stdin, append(args, "-n", controlplane.Namespace)...)
	}
	labels := inSystem("", "get", "deployment", "graceguard", "-o", "jsonpath={.spec.selector.matchLabels}")
	for name, ready := range map[string]string{"a": "True", "b": "True", "leaving": "True", "starting": "False"} {
		inSystem(`{apiVersion: v1, kind: Pod, metadata: {name: `+name+`, labels: `+labels+`}, spec: {nodeName: one, serviceAccountName: graceguard,
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}, containers: [{name: graceguard, image: "graceguard:v9",
    ports: [{name: webhook, containerPort: 10270}], securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}`, "create", "-f", "-")
		inSystem("", "patch", "pod", name, "--subresource=status", "-p", `{"status": {"conditions": [{"type": "Ready", "status": "`+ready+`"}]}}`)
	}
	inSystem("", "delete", "pod", "leaving", "--wait=false")
	defer inSystem("", "delete", "pods", "--all", "--force")

	check, own := "check --cluster "+api+" ", strings.Fields(c.run("version --client"))[1]
	same := c.withReplicas(map[string]string{"https:a:10270": own, "https:b:10270": own})
	c.versionSays(same, "\nwebhook "+regexp.QuoteMeta(own))
	c.saysInTime(check+same, "!The webhook", "exit 0")

	upgrading := c.withReplicas(map[string]string{"https:a:10270": "v0.2.0", "https:b:10270": "v0.1.0"})
	c.versionSays(upgrading, "\nwebhook v0.1.0 and v0.2.0")
	c.versionSays(upgrading+" -o json", `"webhookVersions": \[\s+"v0.1.0",\s+"v0.2.0"\s+]\s+}`)
	c.saysInTime(check+upgrading, "The webhook runs v0.1.0 and v0.2.0, but this command is "+regexp.QuoteMeta(own), "exit 0")

	fromOlder := c.withReplicas(map[string]string{"https:a:10270": own})
	c.saysInTime(check+fromOlder, "version is not known: its replica b is from an older release", "exit 0")

	inSystem("", "create", "serviceaccount", "reader")
	inSystem("", "create", "clusterrole", "reader", "--verb=get,list", "--resource=mutatingwebhookconfigurations,deployments,pods")
	inSystem("", "create", "clusterrolebinding", "reader", "--clusterrole=reader", "--serviceaccount", controlplane.Namespace+":reader")
	reader, err := c.ServiceAccountKubeconfig("reader")
	expect.NoError(c, err)
	c.versionSays("--kubeconfig "+reader, "version is not known: you are not allowed to read pods/proxy of graceguard-system/[ab].")
}
