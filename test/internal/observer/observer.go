// Package observer runs graceguard observe against a control plane, and simulates the kubelet that it lacks.
package observer

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/repo"
	"graceguard.io/graceguard/test/internal/scrape"
)

// NewPlane starts a control plane with deploy/ installed. Its client knows DrainProfiles.
func NewPlane(t testing.TB) *controlplane.Plane {
	t.Helper()
	types := runtime.NewScheme()
	expect.NoError(t, scheme.AddToScheme(types))
	expect.NoError(t, v1alpha1.AddToScheme(types))
	plane := controlplane.New(t, controlplane.Options{Scheme: types})
	expect.NoError(t, plane.Install())
	return plane
}

// Process is a running graceguard observe.
type Process struct {
	cmd                 *exec.Cmd
	metricsURL, logPath string
}

// Start runs observe with its ServiceAccount's rights, and returns when it is ready. It ends with the test.
func Start(t testing.TB, plane *controlplane.Plane, flags ...string) *Process {
	t.Helper()
	binary, err := repo.Graceguard()
	expect.NoError(t, err)
	kubeconfig, err := plane.ServiceAccountKubeconfig("graceguard-observe")
	expect.NoError(t, err)
	logs, err := os.Create(filepath.Join(t.TempDir(), "observe.log"))
	expect.NoError(t, err)
	defer logs.Close()

	addresses, err := controlplane.FreeAddresses(2)
	expect.NoError(t, err)
	metrics, health := addresses[0].String(), addresses[1].String()
	cmd := exec.Command(binary, "observe", "--kubeconfig", kubeconfig, "--metrics-address", metrics, "--health-address", health)
	cmd.Args = append(cmd.Args, flags...)
	cmd.Stdout, cmd.Stderr = logs, logs
	expect.NoError(t, cmd.Start())
	process := &Process{cmd: cmd, metricsURL: "http://" + metrics + "/metrics", logPath: logs.Name()}
	t.Cleanup(func() {
		process.Kill()
		if text, _ := os.ReadFile(logs.Name()); t.Failed() {
			t.Logf("observe's log ends:\n%s", text[max(len(text)-8000, 0):])
		}
	})
	expect.Eventually(t, func() error {
		response, err := http.Get("http://" + health + "/readyz")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("/readyz: %s", response.Status)
		}
		return nil
	})
	return process
}

// Stop sends SIGTERM and waits. The error is a failing exit status.
func (p *Process) Stop() error {
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return p.cmd.Wait()
}

// Kill sends SIGKILL and waits.
func (p *Process) Kill() {
	if p.cmd.ProcessState == nil {
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait()
	}
}

// Pause keeps the process stopped while meanwhile runs.
func (p *Process) Pause(t testing.TB, meanwhile func()) {
	t.Helper()
	expect.NoError(t, p.cmd.Process.Signal(syscall.SIGSTOP))
	meanwhile()
	expect.NoError(t, p.cmd.Process.Signal(syscall.SIGCONT))
}

// Log is what the process has logged so far.
func (p *Process) Log(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile(p.logPath)
	expect.NoError(t, err)
	return string(text)
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Metrics scrapes it.
func (p *Process) Metrics(t testing.TB) scrape.Metrics {
	t.Helper()
	metrics, err := scrape.Get(p.metricsURL)
	expect.NoError(t, err)
	return metrics
}
