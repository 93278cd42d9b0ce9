//go:build e2e && runtimes

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"graceguard.io/graceguard/internal/command/verify/report"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
	"graceguard.io/graceguard/test/internal/repo"
)

// TestVerifyRuntimes runs the Spring Boot and Fastify examples as pods, shutting down well and badly.
// Requests outlast the hold, so the app must drain them. Run it with make verify-runtimes.
func TestVerifyRuntimes(t *testing.T) {
	spring, fastify := springImage(t), fastifyImage(t)
	for _, test := range []struct {
		name, image, env string
		segments         string
		cause            report.Cause
	}{
		{"Spring Boot with the recipe", spring, "SHUTDOWN=drain", allSegmentsPass, ""},
		{"Spring Boot immediate", spring, "SERVER_SHUTDOWN=immediate", "pass pass pass pass fail", report.DrainCut},
		{"Fastify with a handler", fastify, "SHUTDOWN=drain", allSegmentsPass, ""},
		{"Fastify without a handler", fastify, "SHUTDOWN=none", "pass pass fail fail pass", report.IgnoresSignal},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			app := verifyApp(t, 7)
			app.Annotations["graceguard.io/drain-p99"] = "10s"
			app.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(23))
			name, value, _ := strings.Cut(test.env, "=")
			container := &app.Spec.Template.Spec.Containers[0]
			container.Image, container.Env = test.image, []corev1.EnvVar{{Name: name, Value: value}}
			container.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}
			run := verifyDeployment(t, app, "/slow?ms=10000", "--rate=5", "--timeout=10m")
			if test.cause == "" {
				wantSegments(t, run.report(t, 0), test.segments)
				return
			}
			result := run.report(t, 1)
			wantSegments(t, result, test.segments)
			wantDiagnosis(t, result, test.cause)
		})
	}
}

func springImage(t *testing.T) string {
	root := buildExample(t, "spring")
	jre := filepath.Join(root, "jre")
	mustRun(t, exec.Command("jlink", "--output", jre, "--no-header-files", "--no-man-pages", "--add-modules",
		"java.desktop,java.instrument,java.logging,java.management,java.naming,java.security.jgss,java.sql,jdk.unsupported"))
	mustRun(t, exec.Command("rm", "-r", filepath.Join(jre, "legal")))
	mustRun(t, exec.Command("cp", repo.Path("test", "services", "spring", "target", "app.jar"), root))
	copyLibraries(t, root, jre+"/bin/java", jre+"/lib/server/libjvm.so")
	image := node.Image{Name: "localhost/spring:1", Dir: root, Entrypoint: []string{"/jre/bin/java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx128m", "-jar", "/app.jar"}}
	node.LoadImage(t, image)
	return image.Name
}

func fastifyImage(t *testing.T) string {
	root := buildExample(t, "fastify")
	program := mustRun(t, exec.Command("node", "--print", "process.execPath"))
	mustRun(t, exec.Command("cp", "-L", program, filepath.Join(root, "nodejs")))
	mustRun(t, exec.Command("cp", "-rL", repo.Path("test", "services", "fastify"), repo.Path("test", "services", "node"), root))
	copyLibraries(t, root, program)
	image := node.Image{Name: "localhost/fastify:1", Dir: root, Entrypoint: []string{"/nodejs", "/fastify/server.js"}}
	node.LoadImage(t, image)
	return image.Name
}

// buildExample returns an empty root for the example's image.
func buildExample(t *testing.T, name string) string {
	mustRun(t, node.Outside("make", "-C", repo.Path("test", "services"), name))
	root := t.TempDir()
	expect.NoError(t, os.Mkdir(filepath.Join(root, "tmp"), 0o777))
	return root
}

// copyLibraries copies the machine's shared libraries that the programs load.
func copyLibraries(t *testing.T, root string, programs ...string) {
	for _, match := range regexp.MustCompile(`(/\S+) \(0x`).FindAllStringSubmatch(mustRun(t, exec.Command("ldd", programs...)), -1) {
		if library := match[1]; !strings.HasPrefix(library, root) {
			mustRun(t, exec.Command("cp", "-L", "--parents", library, root))
		}
	}
}

func mustRun(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	output, err := repo.Output(cmd)
	expect.NoError(t, err)
	return output
}

// TestVerifyRuntimesKeptAlive sends kept-alive requests through kube-proxy. The usual shutdown loses one only when it
// wins a race, so those rows check the diagnosis of whatever was lost, and the recipes must lose nothing.
func TestVerifyRuntimesKeptAlive(t *testing.T) {
	for runtime, image := range map[string]string{"Fastify": fastifyImage(t), "Go": node.AppImage} {
		for _, shutdown := range []string{"close", "drain"} {
			t.Run(runtime+"/"+shutdown, func(t *testing.T) {
				t.Parallel()
				app := verifyApp(t, 10)
				container := &app.Spec.Template.Spec.Containers[0]
				container.Image, container.Env = image, []corev1.EnvVar{{Name: "SHUTDOWN", Value: shutdown}}
				container.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("50m")}
				node.Deploy(t, app)
				run := verifyThrough(t, serviceURL(t, app), app, "deployment", "/slow?ms=200", "--keep-alive", "--rate=60")
				_ = run.Run() // The exit code depends on that race.
				var result report.Report
				expect.NoError(t, json.Unmarshal([]byte(run.stdout.String()), &result))
				expect.NoError(t, result.WriteText(t.Output()))
				switch {
				case shutdown == "drain":
					wantSegments(t, &result, allSegmentsPass)
				case result.Load.Failed > 0:
					wantDiagnosis(t, &result, report.Pinned)
				}
			})
		}
	}
}
