// Package command holds the commands: their flags, help texts and exit codes.
package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

const (
	exitFine      = 0
	exitFailed    = 1
	exitCannotRun = 2
)

// errFailed ends a command that has already printed a denial or a failed check.
var errFailed = errors.New("failed")

// Main runs the command that the process's arguments name and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	root := newRoot(genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr})
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl graceguard"}
	}
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return exitFine
	case errors.Is(err, errFailed):
		return exitFailed
	default:
		fmt.Fprintln(os.Stderr, "graceguard:", err)
		return exitCannotRun
	}
}

func newRoot(streams genericiooptions.IOStreams) *cobra.Command {
	root := &cobra.Command{
		Use:           "graceguard",
		Short:         "Derive, inject and verify preStop and grace, so that rollouts lose no request",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	root.AddCommand(
		newServe(), newObserve(), newCheck(streams), newFix(streams), newProbe(streams), newVerify(streams), newRestart(streams), newHistory(streams), newVersion(streams),
	)
	return root
}
