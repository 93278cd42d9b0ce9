//go:build e2e && bench

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
	"graceguard.io/graceguard/test/internal/repo"
)

const (
	// releaseRegistry is on the loopback of the cluster's own network, where containerd pulls from it.
	releaseRegistry = "localhost:5000"
	// No real release has these versions, whose folders the test would take.
	releaseVersion, releaseNextVersion = "v0.1.0-try.1", "v0.2.0-try.1"
)

// released is what a user has: the files, which are in the working directory, and the registry.
type released struct {
	repository, digest, chart, graceguard string
}

func (r released) image() string {
	return releaseRegistry + "/" + r.repository + ":" + releaseVersion + "@" + r.digest
}

// releaseSays runs a command, and returns the groups of a pattern that its output and then its exit code must match.
func releaseSays(t *testing.T, pattern, program string, args ...string) []string {
	t.Helper()
	cmd := exec.Command(program, args...)
	output, err := cmd.CombinedOutput()
	got := fmt.Sprintf("%sexit %d", output, cmd.ProcessState.ExitCode())
	match := regexp.MustCompile("(?s)" + pattern).FindStringSubmatch(got)
	if match == nil {
		t.Fatalf("%v (%v) fails %q:\n%s", cmd.Args, err, pattern, got)
	}
	return match[1:]
}

// TestRelease runs make release in a network with no route out, so it also shows that nothing else is published or asked.
func TestRelease(t *testing.T) {
	download := node.Outside("go", "mod", "download")
	download.Dir = repo.Path()
	_, err := repo.Output(download)
	expect.NoError(t, err)
	for _, tool := range []string{"goreleaser", "syft", "helm"} {
		node.Tool(t, tool)
	}
	for _, variable := range []string{"DOCKER_CONFIG", "HELM_CONFIG_HOME", "HELM_CACHE_HOME", "KREW_ROOT"} {
		t.Setenv(variable, t.TempDir())
	}
	startReleaseRegistry(t)

	// With a new name, a kept cluster has to pull too.
	team := fmt.Sprint("team-", time.Now().Unix())
	r := released{repository: team + "/graceguard", chart: "oci://" + releaseRegistry + "/" + team + "/charts/graceguard"}
	image := releaseRegistry + "/" + r.repository
	release := []string{"-C", repo.Path(), "release", "VERSION=" + releaseVersion, "IMAGE=" + image, "DOWNLOAD_URL=http://localhost:5001/files"}
	r.digest = releaseSays(t, `Image: \S+@(sha256:\w+)\n.*exit 0$`, "make", release...)[0]
	releaseSays(t, "is already released.*exit 2$", "make", release...)
	releaseSays(t, "exit 0$", "make", "-C", repo.Path(), "push", "VERSION="+releaseNextVersion, "IMAGE="+image+":custom", "ARCHES="+runtime.GOARCH)

	files := filepath.Join(t.TempDir(), "files")
	releaseSays(t, "exit 0", "mv", repo.Path("dist", releaseVersion), files)
	t.Chdir(files)
	r.graceguard = filepath.Join(unpackRelease(t, runtime.GOOS+"_"+runtime.GOARCH), "graceguard")
	node.LoadImage(t, node.Image{Name: "registry.example.com/api:1", Dir: repo.Path("bin", "test", "app"), Entrypoint: []string{"/app"}})
	node.Kubectl(t, "delete", "-f", "install.yaml", "--ignore-not-found")

	t.Run("files", r.checkFiles)
	t.Run("image", r.checkImage)
	t.Run("krew", r.installByKrew)
	t.Run("kubectl", r.installByKubectl)
	t.Run("Helm", r.installByHelm)
}

func startReleaseRegistry(t *testing.T) {
	dir := t.TempDir()
	config := filepath.Join(dir, "config.yaml")
	expect.NoError(t, os.WriteFile(config, fmt.Appendf(nil,
		`{version: 0.1, log: {level: error}, http: {addr: "127.0.0.1:5000"}, storage: {filesystem: {rootdirectory: %q}}}`, dir), 0o600))
	node.Start(t, exec.Command(node.Tool(t, "docker-registry"), "serve", config))
	node.Eventually(t, "the registry", func() error {
		_, err := get(http.DefaultClient, "http://"+releaseRegistry+"/v2/")
		return err
	})
}

func (r released) installByKubectl(t *testing.T) {
	t.Cleanup(func() { node.Kubectl(t, "delete", "-f", "install.yaml", "--ignore-not-found") })
	node.Kubectl(t, "apply", "-f", "install.yaml")
	system(t, "rollout status deployment/graceguard --timeout=5m")
	r.wantInstalled(t, node.SystemNamespace)
	releaseSays(t, "exit 0", "grep", "-E", "GET /v2/"+r.repository+"/manifests/"+r.digest+" .* 200 .*containerd", filepath.Join(os.Getenv("CLUSTER_DIR"), "log", "docker-registry"))

	// The long wait holds the upgrade at one new replica beside the old ones.
	node.Kubectl(t, "patch", "deployment/graceguard", "-n", node.SystemNamespace, "-p", fmt.Sprintf(
		`{"spec": {"minReadySeconds": 500, "template": {"spec": {"containers": [{"name": "graceguard", "image": "%s/%s:custom"}]}}}}`, releaseRegistry, r.repository))
	wantWebhookVersion(t, r.graceguard, releaseVersion+" and "+releaseNextVersion)

	_, err := node.TryKubectl("{apiVersion: graceguard.io/v1alpha1, kind: ShutdownPolicy, metadata: {name: kept}, spec: {values: {margin: 6s}}}", "create", "-f", "-")
	expect.NoError(t, err)
	uninstall := releaseSays(t, "# +(kubectl delete [^\n]*)", "head", "install.yaml")[0]
	releaseSays(t, "exit 0$", "sh", "-c", uninstall)
	releaseSays(t, "The webhook is not installed.*exit 0", r.graceguard, "version")
	node.Kubectl(t, "get", "shutdownpolicy", "kept")
}

func (r released) installByHelm(t *testing.T) {
	t.Cleanup(func() {
		helm(t, "uninstall", "graceguard", "--wait", "--ignore-not-found")
		node.Kubectl(t, "delete", "namespace", helmNamespace, "--ignore-not-found")
		node.Kubectl(t, "delete", "crd", "-l", "app.kubernetes.io/name=graceguard")
	})
	upgrade := func(setting string) {
		helm(t, "upgrade", "--install", "graceguard", r.chart, "--version", releaseVersion[1:], "--plain-http", "--create-namespace", "--wait", "--set", setting)
	}
	upgrade("observe.witness.enabled=true")
	apps := r.wantInstalled(t, helmNamespace)

	witnessed := node.App(apps, "witnessed", 1)
	witnessed.Annotations = map[string]string{"graceguard.io/dereg-delay": "1s", "graceguard.io/witness": "always"}
	node.Deploy(t, witnessed)
	if image := awaitWitnesses(t, witnessed)[0].Spec.EphemeralContainers[0].Image; image != r.image() {
		t.Errorf("the witness's image is %s, want %s", image, r.image())
	}

	// The chart still has the released version, but another tag leaves the digest behind.
	upgrade("image.tag=custom")
	wantWebhookVersion(t, r.graceguard, releaseNextVersion)
	releaseSays(t, "The webhook runs "+releaseNextVersion+", but this command is "+releaseVersion+".*exit 0", r.graceguard, "check", "--cluster", "-n", apps)
}

// wantInstalled runs the README's example in a new namespace, which it returns.
func (r released) wantInstalled(t *testing.T, namespace string) string {
	apps := node.Namespace(t, nil)
	node.Kubectl(t, "apply", "-n", apps, "-f", repo.Path("examples", "deployment.yaml"))
	releaseSays(t, `terminationGracePeriodSeconds is 45 but must exceed preStop 35s \+ drain 12s \+ buffer 5s = 52s; set 53 or more.*exit 1`,
		"kubectl", "apply", "-n", apps, "-f", repo.Path("examples", "denied.yaml"))
	node.AwaitRollout(t, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: apps, Name: "api"}})
	releaseSays(t, `^(35 +53\n){3}exit 0`,
		"kubectl", "get", "pods", "-n", apps, "--no-headers", "-o", "custom-columns=SLEEP:..preStop.sleep.seconds,GRACE:.spec.terminationGracePeriodSeconds")

	node.Kubectl(t, "rollout", "status", "deployments", "-n", namespace, "--timeout=5m")
	releaseSays(t, "^("+regexp.QuoteMeta(r.image())+" ?){3}exit 0", "kubectl", "get", "pods", "-n", namespace, "-o", "jsonpath={..spec.containers[*].image}")
	wantWebhookVersion(t, r.graceguard, releaseVersion)
	if report := releaseSays(t, "(.*)exit 0", r.graceguard, "check", "--cluster", "-n", apps)[0]; strings.Contains(report, "The webhook runs") {
		t.Errorf("check finds a difference between two copies of one release:\n%s", report)
	}
	return apps
}

func (r released) installByKrew(t *testing.T) {
	t.Setenv("KREW_NO_UPGRADE_CHECK", "1")
	t.Setenv("PATH", filepath.Join(os.Getenv("KREW_ROOT"), "bin")+":"+os.Getenv("PATH"))
	server := &http.Server{Addr: "127.0.0.1:5001", Handler: http.StripPrefix("/files", http.FileServer(http.Dir(".")))}
	listener, err := net.Listen("tcp", server.Addr)
	expect.NoError(t, err)
	go server.Serve(listener) //nolint:errcheck // It returns only that it was closed.
	defer server.Close()

	releaseSays(t, "Installed plugin: graceguard.*exit 0", node.Tool(t, "krew"), "install", "--manifest", "graceguard.yaml")
	releaseSays(t, "^graceguard "+releaseVersion+" .*exit 0", "kubectl", "graceguard", "version", "--client")
}
