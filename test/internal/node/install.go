//go:build e2e

package node

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/repo"
)

const (
	// SystemNamespace is where deploy/ installs.
	SystemNamespace = "graceguard-system"
	// AppImage holds test/services/golang and nothing else: no shell, no sleep.
	AppImage = "localhost/app:1"
	// BusyboxImage has a shell, which is its entrypoint.
	BusyboxImage = "localhost/busybox:1"
)

// Image is a folder to be loaded as an image.
type Image struct {
	// Name is such as localhost/fastify:1.
	Name, Dir  string
	Entrypoint []string
	// User is UID:GID. The default is root.
	User string
}

// LoadImage makes an image known to the node.
func LoadImage(t testing.TB, image Image) {
	t.Helper()
	expect.NoError(t, image.load())
}

func (i Image) load() error {
	_, err := cluster(append([]string{"image", "-user", i.User, i.Name, i.Dir}, i.Entrypoint...)...)
	return err
}

func loadApp() error {
	program, err := repo.Build("./test/services/golang", "app")
	if err != nil {
		return err
	}
	return Image{Name: AppImage, Dir: filepath.Dir(program), Entrypoint: []string{"/app"}}.load()
}

func loadGraceguard() error {
	if _, err := repo.Output(exec.Command("make", "-C", repo.Path(), "image")); err != nil {
		return err
	}
	_, err := cluster("load", repo.Path("dist", "image.tar"))
	return err
}

// reinstall also moves the pods of a kept cluster to the image that was just loaded.
func reinstall() error {
	if _, err := TryKubectl("", "delete", "deployments", "--all", "-n", SystemNamespace, "--cascade=foreground"); err != nil {
		return err
	}
	return install()
}

// Install applies deploy/, and returns when its Deployments are ready and the API server calls the
// webhook. A test that has scaled or removed graceguard puts it back with this.
func Install(t testing.TB) {
	t.Helper()
	expect.NoError(t, install())
}

func install() error {
	if _, err := TryKubectl("", "apply", "-k", repo.Path("deploy")); err != nil {
		return err
	}
	if _, err := TryKubectl("", "rollout", "status", "deployments", "-n", SystemNamespace, "--timeout", patience.String()); err != nil {
		return fmt.Errorf("%w\n%s", err, describe(SystemNamespace))
	}
	return await("the webhook", webhookAnswers)
}

// AwaitWebhook returns when the API server gets answers from both of the webhook's routes.
func AwaitWebhook(t testing.TB) {
	t.Helper()
	Eventually(t, "the webhook", webhookAnswers)
}

func webhookAnswers() error {
	dryRun := func(delay string) (string, error) {
		return TryKubectl("", "run", "canary", "-n", "default", "--image", AppImage, "--dry-run=server",
			"--annotations", "graceguard.io/dereg-delay="+delay, "-o", "jsonpath={.spec.containers[0].lifecycle}")
	}
	if hook, err := dryRun("30"); err != nil || hook == "" {
		return errors.Join(errors.New("an annotated pod got no hook"), err)
	}
	if _, err := dryRun("bad"); err == nil || !strings.Contains(err.Error(), "denied the request") {
		return errors.Join(errors.New("a bad value was not denied"), err)
	}
	return nil
}
