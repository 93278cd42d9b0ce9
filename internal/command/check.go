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
	"k8s.io/client-go/kubernetes"

	"graceguard.io/graceguard/internal/command/check"
	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/text"
	"graceguard.io/graceguard/policy"
)

const formatSARIF, formatHTML = "sarif", "html"

type checkCommand struct {
	streams              genericiooptions.IOStreams
	judge                *judgeFlags
	kube                 *genericclioptions.ConfigFlags
	output, failOn, mode *choice

	cluster, explain        bool
	baselineIn, baselineOut string
	// notes say what could not be read of the cluster, or what is wrong with the webhook.
	notes bytes.Buffer
}

func newCheck(streams genericiooptions.IOStreams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check (FILE | FOLDER | -)... | --cluster [KIND/NAME]...",
		Short: "Rank workloads by what they lose at a rollout, and give the webhook's verdicts",
		Long: `Say how much each workload risks at a rollout today, and give the webhook's verdict on it:
skipped, ok, injected or denied. Namespaces, Services and Ingresses are joined across all inputs.
Nothing has to be installed. With --cluster, the installed webhook's config is used.

Exit codes: 0 everything that opted in was judged and passes, 1 a denial (or a warning, with
--fail-on warning), 2 something that may have opted in was not judged, bad input, or no workload.`,
		Example: `  graceguard check --all k8s/
  helm template ./chart | graceguard check - --explain

  # A page for the teams, and one workload in detail
  graceguard check --cluster --all -o html >risk.html
  graceguard check --cluster deployment/api -n shop

  # What would enforcing this namespace inject, deny and cost?
  graceguard check --cluster -n shop --mode enforce

  # In CI, fail only on what is new or worse
  graceguard check k8s/ --write-baseline graceguard-baseline.json
  graceguard check k8s/ --baseline graceguard-baseline.json`,
	}
	c := &checkCommand{streams: streams, judge: addJudgeFlags(cmd), kube: addKubeFlags(cmd), output: addOutput(cmd, formatSARIF, formatHTML)}
	flags := cmd.Flags()
	cmd.Flag("namespace").Usage = "the namespace of objects that name none; with --cluster, the only one to read"
	c.failOn = addChoice(cmd, "fail-on", "", "the least severity that gives exit code 1", string(policy.Error), string(policy.Warning))
	c.mode = addChoice(cmd, "mode", "", "judge as if every namespace had this mode as its label, and show the cost",
		string(policy.Enforce), string(policy.Strict), string(policy.Repair), string(policy.Audit), string(policy.Disabled))
	c.mode.value, cmd.Flag("mode").DefValue = "", ""
	flags.BoolVar(&c.cluster, "cluster", false, "read the cluster instead of files, and find running pods that lack their hook")
	flags.BoolVar(&c.explain, "explain", false, "list each workload's findings, and draw its timeline with each number's source")
	flags.StringVar(&c.baselineIn, "baseline", "", "fail only on findings that this file lacks, or that have got worse")
	flags.StringVar(&c.baselineOut, "write-baseline", "", "record today's errors, warnings and unjudged files in this file, and exit with 0")
	cmd.MarkFlagsMutuallyExclusive("baseline", "write-baseline")
	cmd.RunE = c.run
	return cmd
}

func (c *checkCommand) run(cmd *cobra.Command, args []string) error {
	report, err := c.report(cmd, args)
	if err != nil {
		fmt.Fprint(c.streams.ErrOut, &c.notes)
		if c.output.value == formatJSON {
			err = errors.Join(err, writeJSON(c.streams.Out, check.Report{Workloads: []check.Workload{}, LeftOut: report.LeftOut, Error: err.Error()}))
		}
		return err
	}
	if c.explain || c.cluster && len(args) > 0 {
		report.Explain()
	}
	switch err := c.print(report); {
	case err != nil:
		return err
	case c.baselineOut != "":
		return c.writeBaseline(report.Baseline())
	case len(report.Unjudged()) > 0:
		return unjudgedError(report.Unjudged())
	case report.Fails(policy.Severity(c.failOn.value)):
		return errFailed
	}
	return nil
}

func (c *checkCommand) report(cmd *cobra.Command, args []string) (check.Report, error) {
	var baseline check.Baseline
	if c.baselineIn != "" {
		var err error
		if baseline, err = check.ReadBaseline(c.baselineIn); err != nil {
			return check.Report{}, fmt.Errorf("--baseline: %w", err)
		}
	}
	options, err := c.judge.options(*c.kube.Namespace)
	if err != nil {
		return check.Report{}, err
	}
	options.Mode = policy.Mode(c.mode.value)
	var subjects []*check.Subject
	var leftOut []manifest.LeftOut
	switch {
	case c.cluster && cmd.Flags().Changed("exclude"):
		err = errors.New("--exclude leaves out files, so it has no effect with --cluster")
	case c.cluster:
		subjects, leftOut, err = c.readCluster(cmd.Context(), args, options)
	case len(args) > 0:
		var joined *check.Joined
		if _, joined, err = c.judge.read(cmd, c.streams, args, options); err == nil {
			subjects, leftOut = joined.Subjects(), joined.LeftOut
		}
	default:
		err = errors.New("name either files, folders and - for standard input, or --cluster")
	}
	if err == nil && len(subjects) == 0 {
		err = fmt.Errorf("%w%s", errNoWorkload, check.Report{LeftOut: leftOut}.NotJudged())
	}
	if err != nil {
		return check.Report{LeftOut: leftOut}, err
	}
	report := check.Judge(subjects)
	report.LeftOut, report.LeftBehind = leftOut, check.FindLeftBehind(subjects, quotedFlags(cmd, "kubeconfig", "context"))
	if c.baselineIn != "" {
		report.Accept(baseline)
	}
	return report, nil
}

func (c *checkCommand) readCluster(ctx context.Context, names []string, options check.Options) (subjects []*check.Subject, leftOut []manifest.LeftOut, err error) {
	var namespaceErr error
	if len(names) > 0 {
		options.Namespace, _, namespaceErr = c.kube.ToRawKubeConfigLoader().Namespace()
	}
	if options.Targets, err = check.ParseTargets(options.Namespace, names); err != nil {
		return nil, nil, err
	}
	connection, err := c.kube.ToRESTConfig()
	if err = cmp.Or(err, namespaceErr); err != nil {
		return nil, nil, err
	}
	// The lists run one after the other, so they need no rate limit.
	connection.QPS, connection.Timeout = -1, time.Minute
	client, err := kubernetes.NewForConfig(connection)
	if err != nil {
		return nil, nil, err
	}

	progress := &spinner{out: c.streams.ErrOut, shown: isTerminal(c.streams.ErrOut)}
	defer progress.clear()
	listing, err := check.ReadCluster(ctx, connection, options, progress.show)
	if err != nil {
		return nil, nil, err
	}
	installed, err := findInstallation(ctx, client, c.judge.configPath, &c.notes)
	if err != nil {
		return nil, nil, err
	}
	if note := compareVersions(ctx, client, installed); note != "" {
		fmt.Fprintln(&c.notes, text.Line(note))
	}
	progress.show("judging")
	subjects = listing.Subjects(ctx, installed)
	if len(listing.Forbidden) > 0 {
		fmt.Fprintf(&c.notes, "Not allowed to read %s; the verdicts go without them.\n", strings.Join(listing.Forbidden, ", "))
	}
	for _, left := range listing.Unreadable {
		fmt.Fprintln(&c.notes, "Left out, because it could not be read:", text.Line(left.String()))
	}
	return subjects, listing.Unreadable, cmp.Or(ctx.Err(), check.RequireTargets(options.Targets, subjects))
}

// print puts the notes into a report for people, where they are read, and beside one for programs.
func (c *checkCommand) print(report check.Report) error {
	out := c.streams.Out
	report.Notes = strings.FieldsFunc(c.notes.String(), func(r rune) bool { return r == '\n' })
	if c.output.value == formatText {
		return report.WriteText(text.NewWriter(out))
	}
	fmt.Fprint(c.streams.ErrOut, &c.notes)
	switch c.output.value {
	case formatJSON:
		return writeJSON(out, report)
	case formatSARIF:
		return writeJSON(out, report.SARIF(version()))
	default:
		return report.WriteHTML(out)
	}
}

func (c *checkCommand) writeBaseline(baseline check.Baseline) error {
	// With its file name forgotten, the flag would take a manifest's.
	if old, err := os.Stat(c.baselineOut); err == nil && old.Mode().IsRegular() && old.Size() > 0 {
		if _, err := check.ReadBaseline(c.baselineOut); errors.Is(err, check.ErrNoBaseline) {
			return fmt.Errorf("--write-baseline: %w, so it is not overwritten; remove it, or name another file", err)
		}
	}
	var encoded bytes.Buffer
	if err := cmp.Or(writeJSON(&encoded, baseline), os.WriteFile(c.baselineOut, encoded.Bytes(), 0o666)); err != nil {
		return fmt.Errorf("--write-baseline: %w", err)
	}
	fmt.Fprintf(c.streams.ErrOut, "Wrote %s to %s.\n", text.Count(len(baseline.Findings)+len(baseline.LeftOut), "finding"), text.Line(c.baselineOut))
	return nil
}
