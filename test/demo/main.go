// Command demo shows graceguard injecting and denying, on a throwaway API server. Run it with make demo.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"

	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/repo"
)

// scene is a kubectl command, and what it must print for the demo to be true.
type scene struct{ comment, kubectl, want string }

var scenes = []scene{
	{
		comment: "This pod has two annotations, dereg-delay: 30s and drain-p99: 12s. It has no hook and no grace period.",
		kubectl: "apply -f examples/pod.yaml",
		want:    `pod/api created`,
	},
	{
		comment: "graceguard has injected both.",
		kubectl: "get pod api -o custom-columns='PRESTOP:..preStop.sleep.seconds,GRACE:.spec.terminationGracePeriodSeconds'",
		want:    `35 +53`,
	},
	{
		comment: "This Deployment has the same annotations, and a grace period of 45 s.",
		kubectl: "apply -f examples/denied.yaml",
		want:    `(?s)denied the request.*set 53 or more`,
	},
	{
		comment: "One that leaves the numbers to graceguard is accepted.",
		kubectl: "apply -f examples/deployment.yaml",
		want:    `deployment.apps/api created`,
	},
}

func main() {
	stay := flag.Bool("stay", false, "print a kubeconfig and stay up until Ctrl-C")
	flag.Parse()
	if err := run(*stay); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(stay bool) (err error) {
	// The API server and etcd would outlive a process that any of these ended.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()

	if _, err := repo.Graceguard(); err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Starting etcd, kube-apiserver and graceguard serve")
	plane, err := controlplane.Start(controlplane.Options{})
	if err != nil {
		return err
	}
	defer func() {
		fmt.Fprintln(os.Stderr, "\nCleaning up")
		if ctx.Err() != nil {
			err = nil // What failed after an interruption failed because of it.
		}
		err = errors.Join(err, plane.Stop())
	}()
	if ctx.Err() != nil {
		return nil
	}
	if _, err := plane.StartWebhook(controlplane.WebhookOptions{}); err != nil {
		return err
	}
	for _, scene := range scenes {
		if err := errors.Join(ctx.Err(), scene.play(plane)); err != nil {
			return err
		}
	}
	if stay {
		fmt.Printf("\n# Up until Ctrl-C. It has no node and no controllers, so nothing runs. In another terminal:\n")
		fmt.Printf("export KUBECONFIG=%q\nalias kubectl=%q\n", plane.Kubeconfig, plane.KubectlCommand().Path)
		<-ctx.Done()
	}
	return nil
}

func (s scene) play(plane *controlplane.Plane) error {
	cmd := plane.KubectlCommand(strings.Fields(strings.ReplaceAll(s.kubectl, "'", ""))...)
	cmd.Dir = repo.Path()
	output, err := cmd.CombinedOutput()
	fmt.Printf("\n# %s\n$ kubectl %s\n%s", s.comment, s.kubectl, output)
	if !regexp.MustCompile(s.want).Match(output) {
		return errors.Join(fmt.Errorf("the output should have matched %s", s.want), err)
	}
	return nil
}
