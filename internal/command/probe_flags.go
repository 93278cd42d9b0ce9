package command

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"graceguard.io/graceguard/internal/command/probe"
	"graceguard.io/graceguard/internal/command/probe/process"
	"graceguard.io/graceguard/internal/command/verify/load"
)

const (
	maxProbeRuns        = 10_000
	maxProbeConcurrency = 200
)

type probeFlags struct {
	// local takes the flags that need no parsing. Its options are also a pod's.
	local                         probe.Local
	url, signal, pod              string
	streams                       []string
	timeout, readyTimeout, warmup writtenDuration
	showOutput, yes               bool
	request                       func() (load.Request, error)
	role                          *choice
	kube                          *genericclioptions.ConfigFlags
}

func addProbeFlags(cmd *cobra.Command) *probeFlags {
	f := &probeFlags{timeout: writtenDuration{30 * time.Second}, readyTimeout: writtenDuration{2 * time.Minute}}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // Flags after the command's name belong to that command, even without "--".
	flags.SortFlags = false
	flags.StringVar(&f.url, "url", "", "the URL of the request to keep in flight at the signal, ideally the app's slowest; leave it out for a worker")
	flags.StringArrayVar(&f.streams, "stream", nil, "an SSE stream (URL or path) or a WebSocket (ws:// URL) to hold open; repeatable")
	f.request = addRequestFlags(cmd)
	flags.IntVar(&f.local.Concurrency, "concurrency", 4, "how many requests to hold in flight")
	flags.BoolVar(&f.local.KeepAlive, "keep-alive", true, "also try busy clients that keep their connections alive and never retry")
	flags.BoolVar(&f.local.Insecure, "insecure", false, "accept any TLS certificate from the app")
	flags.IntVar(&f.local.Runs, "runs", 5, "how many shutdowns to measure")
	flags.Var(&f.timeout, "timeout", "how long to wait for the exit after the signal, or after a pod's grace period")
	flags.StringVar(&f.signal, "signal", "SIGTERM", "the image's STOPSIGNAL")
	f.role = addChoice(cmd, "run-as", "", "run the command as PID 1 or as a child; auto is PID 1 where namespaces allow",
		string(process.Auto), string(process.PID1), string(process.Child))
	flags.StringVar(&f.local.ReadyText, "ready-text", "", "text that the command prints when it is ready")
	flags.Var(&f.readyTimeout, "ready-timeout", "how long the app may take to be ready and answer once")
	flags.Var(&f.warmup, "warmup", "how long to wait after the app is ready (default 2s if nothing shows readiness)")
	flags.BoolVar(&f.showOutput, "show-output", false, "copy the command's output to stderr")
	flags.StringVar(&f.pod, "pod", "", "evict this pod instead of running a command")
	flags.BoolVarP(&f.yes, "yes", "y", false, "evict without asking")
	f.kube = addKubeFlags(cmd)
	return f
}

func (f *probeFlags) check(cmd *cobra.Command, command []string) error {
	var withoutURL error
	switch {
	case f.pod == "" && len(command) == 0:
		return errors.New("name a command after --, or a pod with --pod; for example: graceguard probe --url http://localhost:8080/slow -- node server.js")
	case f.pod != "" && len(command) > 0:
		return fmt.Errorf("give either --pod or a command (%q), not both", command[0])
	case f.local.Runs < 1 || f.local.Runs > maxProbeRuns:
		return fmt.Errorf("--runs is %d but must be from 1 to %d", f.local.Runs, maxProbeRuns)
	case f.local.Concurrency < 1 || f.local.Concurrency > maxProbeConcurrency:
		return fmt.Errorf("--concurrency is %d but must be from 1 to %d", f.local.Concurrency, maxProbeConcurrency)
	case f.timeout.Duration == 0 || f.readyTimeout.Duration == 0:
		return errors.New("--timeout and --ready-timeout must be above 0")
	case f.url == "" && cmd.Flags().Changed("url"):
		return errors.New("--url is empty; leave it out to probe a worker")
	case f.url == "":
		withoutURL = needless(cmd, "--url", "method", "body", "concurrency", "keep-alive")
	}
	if f.pod != "" {
		return cmp.Or(withoutURL, needless(cmd, "a command; a pod is stopped once, by its kubelet", "runs", "signal", "run-as", "ready-text", "warmup", "show-output"))
	}
	return cmp.Or(withoutURL, needless(cmd, "--pod", "namespace", "context", "kubeconfig"))
}

func (f *probeFlags) readTraffic() (err error) {
	if f.url != "" {
		if f.local.URL, err = load.ParseURL(f.url, nil); err != nil {
			return fmt.Errorf("--url: %w", err)
		}
	}
	for _, text := range f.streams {
		stream, err := load.ParseURL(text, f.local.URL)
		if err != nil {
			return fmt.Errorf("--stream: %w", err)
		}
		f.local.Streams = append(f.local.Streams, stream)
	}
	f.local.Request, err = f.request()
	return err
}
