package command

import (
	"errors"
	"fmt"
	"strings"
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
	url, method, body, signal, readyText, pod string
	streams, headers                          []string
	runs, concurrency                         int
	timeout, readyTimeout, warmup             writtenDuration
	insecure, keepAlive, showOutput, yes      bool
	role                                      *choice
	kube                                      *genericclioptions.ConfigFlags
}

func addProbeFlags(cmd *cobra.Command) *probeFlags {
	f := &probeFlags{timeout: writtenDuration{30 * time.Second}, readyTimeout: writtenDuration{2 * time.Minute}}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // Flags after the command's name belong to that command, even without "--".
	flags.SortFlags = false
	flags.StringVar(&f.url, "url", "", "the URL of the request to keep in flight at the signal, ideally the app's slowest; leave it out for a worker")
	flags.StringArrayVar(&f.streams, "stream", nil, "an SSE stream (URL or path) or a WebSocket (ws:// URL) to hold open; repeatable")
	flags.StringVarP(&f.method, "method", "X", "", "the request's method (default GET, or POST with --body)")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, `a header, as "Name: value"; repeatable`)
	flags.StringVar(&f.body, "body", "", "request body, or @FILE")
	flags.IntVar(&f.concurrency, "concurrency", 4, "how many requests to hold in flight")
	flags.BoolVar(&f.keepAlive, "keep-alive", true, "also try busy clients that keep their connections alive and never retry")
	flags.BoolVar(&f.insecure, "insecure", false, "accept any TLS certificate from the app")
	flags.IntVar(&f.runs, "runs", 5, "how many shutdowns to measure")
	flags.Var(&f.timeout, "timeout", "how long to wait for the exit after the signal, or after a pod's grace period")
	flags.StringVar(&f.signal, "signal", "SIGTERM", "the image's STOPSIGNAL")
	f.role = addChoice(cmd, "run-as", "", "run the command as PID 1 or as a child; auto is PID 1 where namespaces allow",
		string(process.Auto), string(process.PID1), string(process.Child))
	flags.StringVar(&f.readyText, "ready-text", "", "text that the command prints when it is ready")
	flags.Var(&f.readyTimeout, "ready-timeout", "how long the app may take to be ready and answer once")
	flags.Var(&f.warmup, "warmup", "how long to wait after the app is ready (default 2s if nothing shows readiness)")
	flags.BoolVar(&f.showOutput, "show-output", false, "copy the command's output to stderr")
	flags.StringVar(&f.pod, "pod", "", "evict this pod instead of running a command")
	flags.BoolVarP(&f.yes, "yes", "y", false, "evict without asking")
	f.kube = addKubeFlags(cmd)
	return f
}

func (f *probeFlags) podName() string {
	return strings.TrimPrefix(strings.TrimSpace(f.pod), "pod/")
}

func (f *probeFlags) check(cmd *cobra.Command, command []string) error {
	needs := func(what string, names ...string) error {
		for _, name := range names {
			if cmd.Flags().Changed(name) {
				return fmt.Errorf("--%s needs %s", name, what)
			}
		}
		return nil
	}
	switch {
	case f.pod == "" && len(command) == 0:
		return errors.New("name a command after --, or a pod with --pod; for example: graceguard probe --url http://localhost:8080/slow -- node server.js")
	case f.pod != "" && len(command) > 0:
		return fmt.Errorf("give either --pod or a command (%q), not both", command[0])
	case f.runs < 1 || f.runs > maxProbeRuns:
		return fmt.Errorf("--runs is %d but must be from 1 to %d", f.runs, maxProbeRuns)
	case f.concurrency < 1 || f.concurrency > maxProbeConcurrency:
		return fmt.Errorf("--concurrency is %d but must be from 1 to %d", f.concurrency, maxProbeConcurrency)
	case f.timeout.Duration == 0 || f.readyTimeout.Duration == 0:
		return errors.New("--timeout and --ready-timeout must be above 0")
	case f.url == "" && cmd.Flags().Changed("url"):
		return errors.New("--url is empty; leave it out to probe a worker")
	}
	if f.url == "" {
		if err := needs("--url", "method", "body", "concurrency", "keep-alive"); err != nil {
			return err
		}
	}
	if f.pod != "" {
		return needs("a command; a pod is stopped once, by its kubelet", "runs", "signal", "run-as", "ready-text", "warmup", "show-output")
	}
	return needs("--pod", "namespace", "context", "kubeconfig")
}

func (f *probeFlags) traffic() (traffic probe.Traffic, err error) {
	traffic = probe.Traffic{Concurrency: f.concurrency, Insecure: f.insecure, KeepAlive: f.keepAlive}
	if traffic.Body, err = readBody(f.body); err != nil {
		return traffic, fmt.Errorf("--body: %w", err)
	}
	if traffic.Method, err = load.ParseMethod(f.method, traffic.Body); err != nil {
		return traffic, err
	}
	if f.url != "" {
		if traffic.URL, err = probe.ParseURL(f.url, nil); err != nil {
			return traffic, fmt.Errorf("--url: %w", err)
		}
	}
	for _, text := range f.streams {
		stream, err := probe.ParseURL(text, traffic.URL)
		if err != nil {
			return traffic, fmt.Errorf("--stream: %w", err)
		}
		traffic.Streams = append(traffic.Streams, stream)
	}
	traffic.Header, err = load.ParseHeaders(f.headers)
	return traffic, err
}
