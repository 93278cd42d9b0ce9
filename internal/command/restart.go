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
	"mvdan.cc/sh/v3/syntax"

	"graceguard.io/graceguard/internal/command/restart"
	"graceguard.io/graceguard/internal/command/rollout"
	"graceguard.io/graceguard/internal/spec/workload"
	"graceguard.io/graceguard/internal/text"
)

type restartCommand struct {
	streams          genericiooptions.IOStreams
	kube             *genericclioptions.ConfigFlags
	output           *choice
	timeout          writtenDuration
	configFile       string
	all, yes, dryRun bool
	options          restart.Options
}

func newRestart(streams genericiooptions.IOStreams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restart (deployment/NAME | --all)",
		Short: "Replace the pods that lack their hook, without losing a request",
		Long: `Replace each pod of a Deployment that lacks its preStop hook, one at a time: take the pod from its
ReplicaSet, wait until its replacement is ready, take it out of its Services, wait for the hold,
and delete it. If a run is interrupted, a second one finishes the job.

Exit codes: 0 done or nothing to do, 2 some pods were refused or not finished.`,
		Example: `  graceguard restart deployment/api -n shop --dry-run
  graceguard restart -n shop --all`,
	}
	c := &restartCommand{streams: streams, kube: addKubeFlags(cmd), output: addOutput(cmd), timeout: writtenDuration{10 * time.Minute}}
	cmd.Flags().BoolVar(&c.all, "all", false, "replace every unprotected pod of the namespace that can be replaced safely, and list the others")
	cmd.Flags().BoolVar(&c.options.AcceptUnchecked, "accept-unchecked", false, "go on even if a policy or a load balancer could not be checked")
	cmd.Flags().Var(&c.timeout, "timeout", "how long each replacement may take to become ready")
	cmd.Flags().StringVar(&c.configFile, "config", "", "a config file to use instead of the installed webhook's")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "make every check and name the pods, but change nothing")
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "restart without asking")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c.options.Flags = quotedFlags(cmd, "kubeconfig", "context", "config", "accept-unchecked")
		return c.run(cmd.Context(), args)
	}
	return cmd
}

// quotedFlags repeats those of the named flags that were given, for a shell.
func quotedFlags(cmd *cobra.Command, names ...string) (words []string) {
	for _, name := range names {
		if flag := cmd.Flag(name); flag.Changed {
			// Quote fails only for a NUL, which no argument can hold.
			value, _ := syntax.Quote(flag.Value.String(), syntax.LangBash)
			words = append(words, "--"+name+"="+value)
		}
	}
	return words
}

func (c *restartCommand) run(ctx context.Context, args []string) error {
	reports, err := c.plan(ctx, args)
	if err != nil {
		return err
	}
	var question []string
	for _, r := range reports {
		if r.Problem == "" && len(r.Pods) > 0 {
			question = append(question, fmt.Sprintf("This replaces %s of %s, with a hold of %gs for each.", text.Count(len(r.Pods), "pod"), r.Title(), r.HoldSeconds))
			for _, unchecked := range r.Unchecked {
				c.options.Progress(fmt.Sprintf("Accepted for %s: %s.", r.Title(), unchecked))
			}
		}
	}
	if len(question) > 0 && !c.dryRun {
		if !c.yes {
			if err := confirm(ctx, c.streams, strings.Join(question, "\n")+"\nGo ahead?"); err != nil {
				return err
			}
		}
		restart.Run(ctx, c.options, reports)
	}
	problems := []error{c.print(reports)}
	for _, r := range reports {
		if r.Problem != "" {
			left := text.Count(len(r.Pods)-r.Count(restart.Replaced), "pod")
			problems = append(problems, errors.New(text.Lines(fmt.Sprintf("%s has %s left: %s", r.Title(), left, r.Problem))))
		}
	}
	return errors.Join(problems...)
}

func (c *restartCommand) plan(ctx context.Context, args []string) (reports []restart.Report, err error) {
	named, err := rollout.ParseRef("", args)
	spelling, _, _ := strings.Cut(strings.Join(args, "/"), "/")
	_, isArgo := workload.Named(spelling, workload.Rollout)
	switch {
	case isArgo:
		return nil, errors.New("only a Deployment can be restarted this way: " + restart.ArgoAdvice)
	case c.all && len(args) > 0, !c.all && err != nil:
		return nil, errors.New("name one Deployment, as in deployment/api, or pass --all")
	case !c.all && named.Kind.Kind != workload.Deployment.Kind:
		return nil, fmt.Errorf("only a Deployment can be restarted this way, because a %s can't run a pod and its replacement side by side", named.Kind.Kind)
	}
	survey, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	if c.all {
		reports, err = survey.PlanAll(ctx)
	} else if report, refusal := survey.Plan(ctx, named.Name); refusal != nil && len(report.Pods) == 0 {
		err = fmt.Errorf("%s: %w", report.Title(), refusal)
	} else {
		reports = []restart.Report{report}
	}
	for _, note := range survey.Notes() {
		c.options.Progress(note)
	}
	return reports, err
}

func (c *restartCommand) connect(ctx context.Context) (*restart.Survey, error) {
	cluster, client, namespace, err := dialCluster(c.kube)
	if err != nil {
		return nil, err
	}
	installed, err := findInstallation(ctx, client, c.configFile, c.streams.ErrOut)
	if err != nil {
		return nil, err
	}
	options := &c.options
	options.Cluster, options.Client, options.Config, options.Namespace = cluster, client, installed.Config, namespace
	options.Timeout, options.Progress = c.timeout.Duration, func(step string) { fmt.Fprintln(c.streams.ErrOut, text.Line(step)) }
	return restart.NewSurvey(*options)
}

func (c *restartCommand) print(reports []restart.Report) (err error) {
	switch {
	case c.output.value == formatJSON && c.all:
		return writeJSON(c.streams.Out, map[string][]restart.Report{"workloads": reports})
	case c.output.value == formatJSON:
		return writeJSON(c.streams.Out, reports[0])
	case len(reports) == 0:
		_, err = fmt.Fprintf(c.streams.Out, "No pod that graceguard manages in the namespace %s lacks its hook, so there is nothing to do.\n", text.Line(c.options.Namespace))
	}
	for _, r := range reports {
		switch replaced := r.Count(restart.Replaced); {
		case r.Problem != "" && replaced == 0:
		case len(r.Pods) == 0:
			_, err = fmt.Fprintf(c.streams.Out, "No pod of %s lacks a hook that graceguard would give it, so there is nothing to do.\n", r.Title())
		case c.dryRun:
			for _, pod := range r.Pods {
				_, err = fmt.Fprintf(c.streams.Out, "Would replace pod %s, with a hold of %gs.\n", pod.Name, r.HoldSeconds)
			}
		default:
			_, err = fmt.Fprintf(c.streams.Out, "Replaced %d of %s of %s.\n", replaced, text.Count(len(r.Pods), "pod"), r.Title())
		}
	}
	return err
}
