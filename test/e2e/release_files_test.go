//go:build e2e && bench

package e2e

import (
	"cmp"
	"crypto/sha256"
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"graceguard.io/graceguard/test/internal/expect"
)

func releaseFile(platform, extension string) string {
	return "graceguard_" + releaseVersion + "_" + platform + extension
}

func unpackRelease(t *testing.T, platform string) string {
	dir := t.TempDir()
	releaseSays(t, "exit 0", "tar", "-C", dir, "-xzf", releaseFile(platform, ".tar.gz"))
	return dir
}

// wantBuiltFor returns what Go recorded in a program.
func wantBuiltFor(t *testing.T, program, system, arch string) *buildinfo.BuildInfo {
	t.Helper()
	info, err := buildinfo.ReadFile(program)
	expect.NoError(t, err)
	for key, value := range map[string]string{"GOOS": system, "GOARCH": arch, "CGO_ENABLED": "0", "-trimpath": "true"} {
		if !slices.Contains(info.Settings, debug.BuildSetting{Key: key, Value: value}) {
			t.Errorf("%s was not built with %s=%s: %v", program, key, value, info.Settings)
		}
	}
	return info
}

func (r released) checkFiles(t *testing.T) {
	platforms := strings.Fields(cmp.Or(os.Getenv("PLATFORMS"), "linux_amd64 linux_arm64 darwin_amd64 darwin_arm64"))
	summed := 2*len(platforms) + 2 // The archives, their SBOMs, the chart and install.yaml.
	releaseSays(t, fmt.Sprintf(`^(\S+: OK\n){%d}exit 0`, summed), "sha256sum", "--check", "checksums.txt")
	releaseSays(t, fmt.Sprintf(`^(\S+\n){%d}exit 0`, summed+2), "ls") // Also the checksums and the krew manifest.
	releaseSays(t, "^exit 1", "grep", "localhost/graceguard", "install.yaml")
	for _, platform := range platforms {
		system, arch, _ := strings.Cut(platform, "_")
		dir := unpackRelease(t, platform)
		releaseSays(t, "^LICENSE\ngraceguard\nkubectl-graceguard\nexit 0", "env", "LC_ALL=C", "ls", dir)
		info := wantBuiltFor(t, filepath.Join(dir, "kubectl-graceguard"), system, arch)

		archive, err := os.ReadFile(releaseFile(platform, ".tar.gz"))
		expect.NoError(t, err)
		releaseSays(t, fmt.Sprintf(`/%s\s+sha256: %x\s+selector:\s+matchLabels:\s+os: %s\s+arch: %s`,
			releaseFile(platform, ".tar.gz"), sha256.Sum256(archive), system, arch), "cat", "graceguard.yaml")

		type module struct{ Name, VersionInfo string }
		var sbom struct{ Packages []module }
		releaseDecode(t, &sbom, "cat", releaseFile(platform, ".spdx.json"))
		for _, dependency := range info.Deps {
			if !slices.Contains(sbom.Packages, module{dependency.Path, dependency.Version}) {
				t.Errorf("the SBOM of %s lacks %s %s", platform, dependency.Path, dependency.Version)
			}
		}
	}
}

func releaseDecode[T any](t *testing.T, into *T, program string, args ...string) {
	t.Helper()
	expect.NoError(t, json.Unmarshal([]byte(releaseSays(t, "^(.*)exit 0$", program, args...)[0]), into))
}

// checkImage wants the archives' own programs in the image, since that makes their SBOMs the image's too.
func (r released) checkImage(t *testing.T) {
	address := "http://" + releaseRegistry + "/v2/" + r.repository
	type manifest struct {
		Manifests, Layers []struct {
			Digest   string
			Platform struct{ Architecture string }
		}
	}
	read := func(digest string) (m manifest) {
		releaseDecode(t, &m, "curl", "-fsS", "--noproxy", "*", address+"/manifests/"+digest)
		return m
	}
	var architectures []string
	for _, image := range read(r.digest).Manifests {
		arch, root := image.Platform.Architecture, t.TempDir()
		architectures = append(architectures, arch)
		layer := filepath.Join(t.TempDir(), "layer")
		releaseSays(t, "exit 0", "curl", "-fsS", "--noproxy", "*", "-o", layer, address+"/blobs/"+read(image.Digest).Layers[0].Digest)
		releaseSays(t, "^graceguard\nwitness\nexit 0", "tar", "-C", root, "-xvzf", layer)
		releaseSays(t, "^exit 0", "cmp", filepath.Join(root, "graceguard"), filepath.Join(unpackRelease(t, "linux_"+arch), "graceguard"))
		wantBuiltFor(t, filepath.Join(root, "witness"), "linux", arch)
	}
	if !slices.Equal(architectures, []string{"amd64", "arm64"}) {
		t.Errorf("the image is for %v", architectures)
	}
}
