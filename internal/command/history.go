package command

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/dynamic"

	"graceguard.io/graceguard/internal/command/history"
	"graceguard.io/graceguard/internal/command/rollout"
	"graceguard.io/graceguard/internal/spec/workload"
)

type historyCommand struct {
	streams        genericiooptions.IOStreams
	kube           *genericclioptions.ConfigFlags
	output         *choice
	since, timeout time.Duration
	wait           bool
}

func newHistory(streams genericiooptions.IOStreams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history [KIND/NAME]",
		Short: "List what past rollouts lost",
		Long: `List the rollouts that graceguard observe has recorded, the worst first, each with its cause and cure.
Kills and failed hooks always show. Lost requests are counted where graceguard.io/witness is always.
Without a workload or -n, it lists all namespaces.

Exit codes: 0 no rollout is lost or killed, 1 one is, 2 could not tell.
With --wait, only the rollout that it waited for counts, and any that overtakes it.`,
		Example: `  graceguard history --since 12h
  kubectl apply -f api.yaml && graceguard history deployment/api -n shop --wait
  graceguard history -n shop -o html >history.html`,
		Args: cobra.MaximumNArgs(2),
	}
	c := &historyCommand{streams: streams, kube: addKubeFlags(cmd), output: addOutput(cmd, "html")}
	cmd.Flags().DurationVar(&c.since, "since", 24*time.Hour, "how far to look back")
	cmd.Flags().BoolVar(&c.wait, "wait", false, "first wait until the workload's old pods are gone and recorded")
	cmd.Flags().DurationVar(&c.timeout, "timeout", 30*time.Minute, "how long --wait may take")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) }
	return cmd
}

func (c *historyCommand) run(ctx context.Context, args []string) error {
	report, err := c.read(ctx, strings.Join(args, "/"))
	if err != nil {
		return err
	}
	switch c.output.value {
	case formatText:
		err = report.WriteText(c.streams.Out)
	case formatJSON:
		err = writeJSON(c.streams.Out, report)
	default:
		err = report.WriteHTML(c.streams.Out)
	}
	if err == nil && report.Failed(c.wait) {
		return errFailed
	}
	return err
}

func (c *historyCommand) read(ctx context.Context, target string) (*history.Report, error) {
	spelling, name, _ := strings.Cut(target, "/")
	kind, known := workload.Named(spelling, workload.Kinds...)
	switch {
	case c.since <= 0 || c.timeout <= 0:
		return nil, errors.New("--since and --timeout must be above 0, such as 24h")
	case target != "" && (!known || name == ""):
		return nil, fmt.Errorf("name a workload as KIND/NAME, such as deployment/api, not %q", target)
	case c.wait && kind.History == "":
		return nil, errors.New("--wait needs a deployment, statefulset, daemonset or rollout, as in: graceguard history deployment/api --wait")
	}
	cluster, client, namespace, err := dialCluster(c.kube)
	if err != nil {
		return nil, err
	}
	api, err := dynamic.NewForConfig(cluster)
	if err != nil {
		return nil, err
	}
	since := time.Now().Add(-c.since)
	if target == "" {
		return history.List(ctx, api, *c.kube.Namespace, since)
	}
	ref := rollout.Ref{Kind: kind, Namespace: namespace, Name: name}
	var awaited []string
	if c.wait {
		waiter := history.Waiter{Client: client, API: api, Workload: ref, Progress: func(step string) { fmt.Fprintln(c.streams.ErrOut, step) }}
		if awaited, err = waiter.Wait(ctx, c.timeout); err != nil {
			return nil, err
		}
	}
	return history.Get(ctx, api, ref, since, awaited)
}
