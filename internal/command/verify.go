package command

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"graceguard.io/graceguard/internal/command/rollout"
	"graceguard.io/graceguard/internal/command/verify"
	"graceguard.io/graceguard/internal/command/verify/load"
	"graceguard.io/graceguard/internal/command/verify/report"
	"graceguard.io/graceguard/internal/text"
)

type verifyCommand struct {
	streams      genericiooptions.IOStreams
	kube         *genericclioptions.ConfigFlags
	output       *choice
	options      verify.Options
	request      func() (load.Request, error)
	yes, witness bool

	configFile, reportFile                     string
	responseTimeout, warmup, cooldown, timeout writtenDuration
}

func newVerify(streams genericiooptions.IOStreams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify KIND/NAME [--url URL] [--witness]",
		Short: "Restart a workload under load, and prove that no request fails",
		Long: `Send steady load to a URL, restart a Deployment, StatefulSet or DaemonSet, and follow each old pod
until it is gone. Judge the preStop hook, deregistration, the drain, the grace period and the
requests, and name the likely cause of each failed request. The webhook need not be installed.

With --witness, also measure how long requests go on reaching a pod after its deletion, and print
the dereg-delay annotation to write. This adds a small ephemeral container to each old pod. Then
--url is optional: without it, the workload's real traffic is the load.

Exit 0 if no segment failed, 1 if one did, and 2 if the run could not start or finish.`,
		Example: `  graceguard verify deployment/api -n shop --url https://shop.example.com/api/orders

  # Measure the deregistration delay on the real traffic
  graceguard verify deployment/api -n shop --witness

  # In a pipeline, behind an AWS load balancer
  graceguard verify deployment/api --yes --url "$URL" -H "Authorization: Bearer $TOKEN" \
    --target-group-arn "$ARN" --report rollout.html -o json`,
	}
	c := &verifyCommand{
		streams: streams, kube: addKubeFlags(cmd), output: addOutput(cmd),
		responseTimeout: writtenDuration{30 * time.Second}, warmup: writtenDuration{3 * time.Second},
		cooldown: writtenDuration{5 * time.Second}, timeout: writtenDuration{15 * time.Minute},
	}
	flags := cmd.Flags()
	flags.StringVar(&c.options.Load.URL, "url", "", "where to send the requests: the address that clients use (required, unless --witness is given)")
	flags.IntVar(&c.options.Load.Rate, "rate", 50, "requests a second")
	c.request = addRequestFlags(cmd)
	flags.Var(&c.responseTimeout, "response-timeout", "how long a request may take before it counts as failed")
	flags.BoolVar(&c.options.Load.KeepAlive, "keep-alive", false, "reuse connections, instead of opening one for each request")
	flags.BoolVar(&c.options.Load.Insecure, "insecure", false, "don't check the URL's TLS certificate")
	flags.Var(&c.warmup, "warmup", "load before the restart, in which no request may fail")
	flags.Var(&c.cooldown, "cooldown", "load after the rollout, counted from the last failed request")
	flags.Var(&c.timeout, "timeout", "limit for the whole run")
	flags.StringVar(&c.options.TargetGroupARN, "target-group-arn", "", "AWS target group to follow, read-only")
	flags.StringVar(&c.configFile, "config", "", "a config file to use in place of the installed webhook's")
	flags.StringVar(&c.reportFile, "report", "", "also write the report to this HTML file")
	flags.BoolVarP(&c.yes, "yes", "y", false, "restart without asking")
	flags.BoolVar(&c.witness, "witness", false, "measure the deregistration delay with an ephemeral container in each old pod")
	flags.StringVar(&c.options.WitnessImage, "witness-image", "", "graceguard's image, for the witness (default: the installed webhook's image)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := c.readFlags(cmd); err != nil {
			return err
		}
		return c.run(cmd.Context(), args)
	}
	return cmd
}

func (c *verifyCommand) run(ctx context.Context, args []string) (err error) {
	if c.options.Workload, err = rollout.ParseRef("", args); err != nil {
		return err
	}
	if c.options.Cluster, c.options.Client, c.options.Workload.Namespace, err = dialCluster(c.kube); err != nil {
		return err
	}
	installed, err := findInstallation(ctx, c.options.Client, c.configFile, c.streams.ErrOut)
	if err != nil {
		return err
	}
	c.options.Config = installed.Config
	if c.witness {
		if c.options.WitnessImage = cmp.Or(strings.TrimSpace(c.options.WitnessImage), installed.Image); c.options.WitnessImage == "" {
			return errors.New("the installed webhook's image could not be read; name graceguard's image with --witness-image")
		}
	}
	progress := &spinner{out: c.streams.ErrOut, shown: isTerminal(c.streams.ErrOut)}
	c.options.Progress = progress.log
	verification, err := verify.Prepare(ctx, c.options)
	if err != nil {
		return err
	}
	what := c.describe(verification.Pods)
	if c.yes {
		fmt.Fprintln(c.streams.ErrOut, "Restarting", what)
	} else if err := confirm(ctx, c.streams, "This restarts "+what+"\nGo ahead?"); err != nil {
		return err
	}
	result, err := verification.Run(ctx)
	progress.clear()
	fmt.Fprintln(c.streams.ErrOut)
	if err != nil {
		return err
	}
	if err := c.write(result); err != nil {
		return err
	}
	switch result.Verdict {
	case report.Pass:
		return nil
	case report.Fail:
		return errFailed
	default:
		return errors.New("not finished: " + text.Line(result.Unfinished))
	}
}

// describe says what the run is about to do, for the question before it.
func (c *verifyCommand) describe(pods int) string {
	traffic := "its real traffic"
	if plan := c.options.Load; plan.Sends() {
		traffic = fmt.Sprintf("%d requests a second of %s %s", plan.Rate, plan.Method, text.Line(plan.URL))
	}
	what := fmt.Sprintf("%s (%s) under %s", c.options.Workload, text.Count(pods, "pod"), traffic)
	if c.witness {
		what += ",\nafter adding a witness from the image " + text.Line(c.options.WitnessImage) + " to each pod"
	}
	return what
}

func (c *verifyCommand) readFlags(cmd *cobra.Command) (err error) {
	c.options.Timeout, c.options.Warmup, c.options.Cooldown = c.timeout.Duration, c.warmup.Duration, c.cooldown.Duration
	switch plan := &c.options.Load; {
	case cmd.Flags().Changed("witness-image") && !c.witness:
		err = errors.New("--witness-image needs --witness")
	case c.timeout.Duration <= c.warmup.Duration+c.cooldown.Duration:
		err = fmt.Errorf("--timeout is %s but must be above --warmup plus --cooldown", c.timeout)
	case cmd.Flags().Changed("url"):
		plan.Timeout = c.responseTimeout.Duration
		plan.Request, err = c.request()
		err = cmp.Or(err, plan.Check())
	case c.witness:
		*plan = load.Plan{}
		err = needless(cmd, "--url, since no load is sent without it", "rate", "method", "header", "body", "response-timeout", "keep-alive", "insecure", "warmup", "cooldown")
	default:
		err = errors.New("give --url to send load, or --witness to watch the real traffic, or both")
	}
	if err != nil {
		return err
	}
	if err := checkWritable(c.reportFile); err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	return nil
}

func (c *verifyCommand) write(result *report.Report) (err error) {
	if c.reportFile != "" {
		var page bytes.Buffer
		err = cmp.Or(result.WriteHTML(&page), os.WriteFile(c.reportFile, page.Bytes(), 0o666))
	}
	if c.output.value == formatJSON {
		return errors.Join(err, writeJSON(c.streams.Out, result))
	}
	return errors.Join(err, result.WriteText(c.streams.Out))
}

// checkWritable finds a bad path before the restart instead of after it, and leaves the path as it was.
func checkWritable(path string) error {
	if path == "" {
		return nil
	}
	_, missing := os.Lstat(path)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	if missing != nil {
		defer os.Remove(path)
	}
	return file.Close()
}
