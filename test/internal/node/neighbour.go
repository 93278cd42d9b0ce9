//go:build e2e

package node

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/repo"
)

// Neighbour names a folder of test/neighbours: a module that pins a program which runs beside graceguard in users' clusters.
type Neighbour string

// Build builds a main package with the neighbour's versions, and returns the program's path.
func (n Neighbour) Build(t testing.TB, pkg string, flags ...string) string {
	t.Helper()
	program := repo.Path("bin", "test", "neighbours", string(n), path.Base(path.Join(string(n), pkg)))
	n.goCommand(t, append(append([]string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", program}, flags...), pkg)...)
	return program
}

// Source returns the folder of a module that the neighbour pins, where its manifests are.
func (n Neighbour) Source(t testing.TB, module string) string {
	t.Helper()
	n.goCommand(t, "mod", "download", module)
	return n.goCommand(t, "list", "-m", "-f", "{{.Dir}}", module)
}

func (n Neighbour) goCommand(t testing.TB, args ...string) string {
	t.Helper()
	cmd := Outside("go", args...)
	cmd.Dir = repo.Path("test", "neighbours", string(n))
	output, err := repo.Output(cmd)
	expect.NoError(t, err)
	return output
}

// Start runs a program in the cluster's network, which has no route out, until the test ends.
// A failed test logs the end of its output.
func Start(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	log, err := os.Create(filepath.Join(os.Getenv("CLUSTER_DIR"), "log", filepath.Base(cmd.Path)))
	expect.NoError(t, err)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	expect.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // It may have ended by itself.
		_ = cmd.Wait()
		expect.NoError(t, log.Close())
		if output, err := os.ReadFile(log.Name()); err == nil && t.Failed() {
			lines := strings.Split(string(output), "\n")
			t.Logf("%s ended with:\n%s", cmd.Path, strings.Join(lines[max(0, len(lines)-20):], "\n"))
		}
	})
}
