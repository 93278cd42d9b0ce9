//go:build e2e

package node

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/repo"
)

// patience bounds each wait. It is long because many tests share one small node.
const patience = 3 * time.Minute

// Eventually retries check until it succeeds, and else ends the test with its last error.
func Eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	expect.NoError(t, await(what, check))
}

func await(what string, check func() error) error {
	deadline := time.Now().Add(patience)
	for {
		err := check()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
		time.Sleep(250 * time.Millisecond)
	}
}

// TryKubectl runs kubectl and returns its stdout. The error holds stderr.
func TryKubectl(stdin string, args ...string) (string, error) {
	cmd := exec.Command("kubectl", args...)
	cmd.Stdin = strings.NewReader(stdin)
	return repo.Output(cmd)
}

// Kubectl runs kubectl, which must succeed, and returns its stdout.
func Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	output, err := TryKubectl("", args...)
	expect.NoError(t, err)
	return output
}

// Namespace creates a namespace that ends with the test. A failed test logs its pods and warnings.
func Namespace(t testing.TB, labels map[string]string) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-", Labels: labels}}
	expect.NoError(t, Client.Create(t.Context(), namespace))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(describe(namespace.Name))
		}
		expect.NoError(t, client.IgnoreNotFound(Client.Delete(context.Background(), namespace)))
	})
	Eventually(t, "the default ServiceAccount", func() error {
		return Client.Get(t.Context(), client.ObjectKey{Namespace: namespace.Name, Name: "default"}, &corev1.ServiceAccount{})
	})
	return namespace.Name
}

func describe(namespace string) string {
	var report strings.Builder
	for _, args := range [][]string{
		{"get", "pods", "-n", namespace},
		{"get", "events", "-n", namespace, "--field-selector", "type=Warning,reason!=MissingClusterDNS"},
		{"logs", "-n", SystemNamespace, "-l", "app.kubernetes.io/name", "--prefix", "--tail", "5"},
	} {
		output, _ := exec.Command("kubectl", args...).CombinedOutput() // An error is part of the picture.
		for line := range strings.Lines(string(output)) {
			// The verdicts on other tests' pods would bury the failure.
			if !strings.Contains(line, `"msg":"verdict"`) || strings.Contains(line, namespace) {
				report.WriteString(line)
			}
		}
	}
	return "\n" + report.String()
}
