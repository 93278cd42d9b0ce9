//go:build e2e

// Package dist tries what users download, outside the checkout. Run it with make try-dist.
package dist

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/repo"
)

// says runs a command, and requires its output, followed by its exit code, to match a pattern.
func says(t *testing.T, cmd *exec.Cmd, pattern string) {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if got := fmt.Sprintf("%sexit %d", output, cmd.ProcessState.ExitCode()); !regexp.MustCompile("(?s)" + pattern).MatchString(got) {
		t.Fatalf("%v (%v) fails %q:\n%s", cmd.Args, err, pattern, got)
	}
}

func in(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	return cmd
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	expect.NoError(t, err)
	return string(content)
}

func write(t *testing.T, content string, path ...string) {
	t.Helper()
	file := filepath.Join(path...)
	expect.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
	expect.NoError(t, os.WriteFile(file, []byte(content), 0o644))
}

func TestGoInstall(t *testing.T) {
	t.Parallel()
	away := t.TempDir()
	install := in(repo.Path(), "go", "install", ".")
	install.Env = append(os.Environ(), "GOBIN="+away)
	says(t, install, "exit 0")
	wantWorks(t, away, "./graceguard", `\S+`)
}

func wantWorks(t *testing.T, dir, program, version string) {
	t.Helper()
	write(t, read(t, repo.Path("examples", "pod.yaml")), dir, "pod.yaml")
	says(t, in(dir, program, "version", "--client"), "^graceguard "+version+" .*exit 0")
	says(t, in(dir, program, "check", "pod.yaml"), "injected.*exit 0")
}

func TestArchive(t *testing.T) {
	t.Parallel()
	platform, dist := runtime.GOOS+"_"+runtime.GOARCH, repo.Path("dist")
	says(t, in(repo.Path(), "make", "dist", "VERSION=try/1", "PLATFORMS="+platform), "exit 0$")
	archive := "graceguard_try-1_" + platform + ".tar.gz"
	says(t, in(dist, "shasum", "-a", "256", "-c", "checksums.txt"), "^"+archive+": OK\nexit 0")

	away := t.TempDir()
	says(t, in(away, "tar", "-xzf", filepath.Join(dist, archive)), "exit 0")
	wantWorks(t, away, "./graceguard", "try/1")
	expect.NoError(t, os.Remove(filepath.Join(away, "graceguard"))) // Users move only the one that they want.
	wantWorks(t, away, "./kubectl-graceguard", "try/1")

	t.Run("in the action", func(t *testing.T) { tryAction(t, dist, archive) })
}

func TestReleaseRefusesBadInput(t *testing.T) {
	t.Parallel()
	const version, image = "VERSION=v0.1.0", "IMAGE=localhost:1/graceguard"
	// In each row, the last variable is the bad one.
	for _, variables := range [][]string{
		{image, "VERSION="},
		{image, "VERSION=0.1.0"},
		{image, "VERSION=v1"},
		{image, "VERSION=v0.01.0"},
		{image, "VERSION=v0.1.0+build"},
		{image, "VERSION=v0.1.0-rc.01"},
		{image, "VERSION=v0.1.0' x"},
		{image, "VERSION=v0.1.0-" + strings.Repeat("a", 128)},
		{version, "IMAGE="},
		{version, "IMAGE=graceguard"},
		{version, "IMAGE=team/graceguard"},
		{version, "IMAGE=localhost:1"},
		{version, "IMAGE=localhost:1/Team/graceguard"},
		{version, image + ":v0.2.0"},
		{version, image + "@sha256:00"},
		{version, "IMAGE=http://localhost:1/graceguard"},
		{version, image, "CHARTS=localhost:1/charts"},
		{version, image, "DOWNLOAD_URL=localhost:1/files"},
	} {
		name, _, _ := strings.Cut(variables[len(variables)-1], "=")
		says(t, in(repo.Path(), "make", append([]string{"--no-print-directory", "release"}, variables...)...), "^hack/release: "+name+" is .*exit 2")
	}
}
