package main

import (
	"archive/tar"
	"bytes"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// programs writes a folder for each architecture, whose one file holds the architecture's name.
func programs(t *testing.T) string {
	dir := t.TempDir()
	for _, arch := range []string{"amd64", "arm64"} {
		check(t, os.Mkdir(filepath.Join(dir, arch), 0o700))
		check(t, os.WriteFile(filepath.Join(dir, arch, "app"), []byte(arch), 0o700))
	}
	return dir
}

func checkImage(t *testing.T, image v1.Image, arch string) {
	t.Helper()
	check(t, validate.Image(image))
	file, err := image.ConfigFile()
	check(t, err)
	if file.Architecture != arch || file.Config.User != "65532:65532" || !slices.Equal(file.Config.Entrypoint, []string{"/app"}) {
		t.Errorf("config for %s: %+v", arch, file)
	}
	layer := mutate.Extract(image)
	defer layer.Close()
	files := tar.NewReader(layer)
	header, err := files.Next()
	check(t, err)
	content, err := io.ReadAll(files)
	check(t, err)
	if header.Name != "app" || header.Mode != 0o755 || string(content) != arch {
		t.Errorf("%s has mode %o and holds %q; want app, 755 and %q", header.Name, header.Mode, content, arch)
	}
}

func TestArchiveIsReproducible(t *testing.T) {
	dir := programs(t)
	write := func(file string) []byte {
		check(t, run([]string{"-o", file, "-arch", "arm64", "-user", "65532:65532", "localhost/app:dev", dir + "/{arch}", "/app"}))
		content, err := os.ReadFile(file)
		check(t, err)
		return content
	}
	first := write(dir + "/first.tar")
	check(t, os.Chtimes(dir+"/arm64/app", time.Time{}, time.Unix(1e9, 0)))
	if !bytes.Equal(first, write(dir+"/second.tar")) {
		t.Error("a file's time changed the archive")
	}
	image, err := tarball.ImageFromPath(dir+"/first.tar", nil)
	check(t, err)
	checkImage(t, image, "arm64")
}

func TestPushServesEachArchitecture(t *testing.T) {
	t.Setenv("HOME", t.TempDir()) // No real credentials.
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	tag, err := name.NewTag(server.Listener.Addr().String() + "/team/app:1")
	check(t, err)

	check(t, run([]string{"-push", "-arch", "amd64,arm64", "-user", "65532:65532", tag.String(), programs(t) + "/{arch}", "/app"}))

	for _, arch := range []string{"amd64", "arm64"} {
		image, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
		check(t, err)
		checkImage(t, image, arch)
	}
}

func TestNameNeedsRegistryAndTag(t *testing.T) {
	for _, image := range []string{"app:1", "team/app:1", "localhost:5000/app"} {
		err := run([]string{"-o", t.TempDir() + "/image.tar", image, t.TempDir(), "/app"})
		if err == nil || !strings.Contains(err.Error(), "REGISTRY/REPOSITORY:TAG") {
			t.Errorf("%s: got %v", image, err)
		}
	}
}
