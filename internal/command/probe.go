package command

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"graceguard.io/graceguard/internal/command/probe"
	"graceguard.io/graceguard/internal/command/probe/process"
)

// A worker gives no sign of being ready, and needs time to install its handler.
const workerWarmup = 2 * time.Second

func newProbe(streams genericiooptions.IOStreams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "probe [flags] (-- COMMAND... | --pod NAME)",
		Short: "Measure how a command or a pod reacts to its stop signal, and how long it drains",
		Long: `Start COMMAND, wait until it is ready, hold requests in flight, send the signal, and repeat.
With --pod, do that once to a real pod, by eviction.

The verdict is graceful (exit code 0), drops-requests or ignores-signal (1).`,
		Example: `  # A server: point --url at its slowest endpoint
  graceguard probe --url http://localhost:8080/slow -- java -jar app.jar

  # Do an SSE stream and a WebSocket hold the shutdown?
  graceguard probe --url http://localhost:8080/slow --stream /events --stream ws://localhost:8080/chat -- node server.js

  # A worker, in an image with another STOPSIGNAL
  graceguard probe --signal SIGINT --ready-text "waiting for jobs" -- python -u worker.py

  # A real pod; localhost is inside it
  graceguard probe --pod api-7d9c5b6f4-x2k8p -n shop --url http://localhost:8080/slow`,
	}
	flags := addProbeFlags(cmd)
	output := addOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, command []string) error {
		err := cmp.Or(flags.check(cmd, command), flags.readTraffic())
		if err != nil {
			return err
		}
		progress := &spinner{out: streams.ErrOut, shown: isTerminal(streams.ErrOut) && !flags.showOutput}
		flags.local.Timeout, flags.local.ReadyTimeout, flags.local.Progress = flags.timeout.Duration, flags.readyTimeout.Duration, progress.show
		var report *probe.Report
		if flags.pod != "" {
			report, err = probePod(cmd.Context(), flags, streams)
		} else {
			report, err = probeLocal(cmd, flags, command)
		}
		progress.clear()
		switch {
		case report == nil:
			return err
		case output.value == formatJSON:
			err = errors.Join(err, writeJSON(streams.Out, report))
		default:
			err = errors.Join(err, report.WriteText(streams.Out))
		}
		if err == nil && report.Verdict != probe.Graceful {
			return errFailed
		}
		return err
	}
	return cmd
}

func probeLocal(cmd *cobra.Command, flags *probeFlags, command []string) (_ *probe.Report, err error) {
	local := flags.local
	if local.Signal, err = process.ParseSignal(flags.signal); err != nil {
		return nil, err
	}
	local.Command, local.Role, local.Output = command, process.Role(flags.role.value), io.Discard
	local.Warmup = flags.warmup.Duration
	if local.URL == nil && len(local.Streams) == 0 && local.ReadyText == "" && !cmd.Flags().Changed("warmup") {
		local.Warmup = workerWarmup
	}
	if flags.showOutput {
		local.Output = cmd.ErrOrStderr()
	}
	return local.Run(cmd.Context())
}

func probePod(ctx context.Context, flags *probeFlags, streams genericiooptions.IOStreams) (*probe.Report, error) {
	config, client, namespace, err := dialCluster(flags.kube)
	if err != nil {
		return nil, err
	}
	installed, err := findInstallation(ctx, client, "", streams.ErrOut)
	if err != nil {
		return nil, err
	}
	return probe.Pod{
		Options: flags.local.Options, Config: config, Cluster: client, Defaults: installed.Config,
		Namespace: namespace, Name: strings.TrimPrefix(strings.TrimSpace(flags.pod), "pod/"),
		Confirm: func(question string) error {
			if flags.yes {
				return nil
			}
			return confirm(ctx, streams, question)
		},
	}.Run(ctx)
}
