package command

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"graceguard.io/graceguard/internal/command/check"
	"graceguard.io/graceguard/internal/command/fix"
	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/gather/shutdownpolicy"
	"graceguard.io/graceguard/internal/text"
)

func newFix(streams genericiooptions.IOStreams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fix (FILE | FOLDER | -)...",
		Short: "Write the derived preStop and grace into manifests",
		Long: `Write the preStop sleeps and grace periods that the repair mode would give, and keep every other byte.
It prints a diff, unless --write is given. With -, it copies standard input to standard output with
the changes made, and reads any other inputs only for their Namespaces, Services and Ingresses.
Kustomizations are built with the changes first, and a change that would leave one worse off is refused.

Exit codes: 0 fine, 1 a workload is still denied or could not be edited, 2 bad input.`,
		Example: `  graceguard fix k8s/
  graceguard fix --write k8s/
  helm template ./chart | graceguard fix - | kubectl apply -f -`,
	}
	judge, output := addJudgeFlags(cmd), addOutput(cmd)
	judge.edits = true
	namespace := cmd.Flags().StringP("namespace", "n", "", "the namespace of objects that name none")
	write := cmd.Flags().BoolP("write", "w", false, "change the files instead of printing a diff")

	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		filter := slices.Contains(paths, manifest.StdinArgument)
		switch {
		case len(paths) == 0:
			return errors.New("name files, folders, or - for standard input")
		case filter && *write:
			return errors.New("--write needs files; the fixed standard input goes to standard output without it")
		}
		options, err := judge.options(*namespace)
		if err != nil {
			return err
		}
		input, joined, err := judge.read(cmd, streams, paths, options)
		if err != nil {
			return err
		}
		if err := refuseBrokenSettings(joined.LeftOut); err != nil {
			return err
		}
		// As a Helm post-renderer, fix must pass on a chart that has no workload.
		if len(joined.Subjects()) == 0 && !filter {
			return errNoWorkload
		}
		result, err := fix.Fix(input, joined, options, func(name string) bool { return !filter || name == manifest.StdinName }, judge.exclude...)
		// Main catches Ctrl-C, and building the kustomizations again may have taken a while.
		if cmd.Context().Err() != nil {
			return errors.New("interrupted; no file was changed")
		}
		if err == nil && *write {
			err = fix.Write(result.Files)
		} else {
			result.UseInputLines()
		}
		if err != nil {
			return err
		}

		switch {
		case output.value == formatJSON:
			err = writeJSON(streams.Out, result)
		case filter:
			_, err = streams.Out.Write(fixedStdin(input, result))
		case !*write:
			err = writeDiffs(streams, result.Files)
		}
		tellOutcome(streams.ErrOut, result, filter, *write)
		if err == nil && result.Fails() {
			return errFailed
		}
		return err
	}
	return cmd
}

// refuseBrokenSettings keeps fix from writing numbers that would be denied as soon as the broken object is corrected.
func refuseBrokenSettings(leftOut []manifest.LeftOut) error {
	for _, left := range leftOut {
		for kind := range strings.FieldsSeq(left.Kinds) {
			if left.Reason == manifest.Broken && (check.Resembles(kind, "Namespace") || check.Resembles(kind, shutdownpolicy.Kind.Kind)) {
				return fmt.Errorf("the %s at %s:%d is broken, and the numbers to write may depend on it; correct it, or leave it out with --exclude",
					kind, text.Line(left.File), left.Line)
			}
		}
	}
	return nil
}

func fixedStdin(input *manifest.Input, result fix.Result) []byte {
	if len(result.Files) > 0 {
		return result.Files[0].Bytes()
	}
	return input.Files[slices.IndexFunc(input.Files, func(file *manifest.File) bool { return file.Name == manifest.StdinName })].Raw
}

func writeDiffs(streams genericiooptions.IOStreams, files []fix.File) error {
	folder, err := fix.WriteDiffs(streams.Out, files)
	if err == nil && folder != "." {
		fmt.Fprintf(streams.ErrOut, "The paths in this diff lead from %s, so apply it with: git -C %[1]s apply\n", folder)
	}
	return err
}

func tellOutcome(out io.Writer, result fix.Result, filter, written bool) {
	for _, left := range result.Unfixed {
		fmt.Fprintln(out, text.Line(fmt.Sprintf("%s:%d: %s %s: not fixed: %s", left.File, left.Line, left.Kind, left.Name, left.Message)))
	}
	for _, file := range result.Files {
		if file.WasUTF16() && (filter || written) {
			fmt.Fprintln(out, text.Line(file.Name), "was saved as UTF-16, and is written as UTF-8.")
		} else if file.WasUTF16() {
			fmt.Fprintln(out, text.Line(file.Name), "would change, and be written as UTF-8. It has no diff, because git apply cannot patch UTF-16.")
		}
	}
	switch {
	case filter:
	case len(result.Files) == 0 && result.Fails():
		fmt.Fprintln(out, "No file was changed.")
	case len(result.Files) == 0 && result.Unmanaged:
		fmt.Fprintln(out, "Nothing to change. Workloads that have not opted in are skipped; --all takes them too.")
	case len(result.Files) == 0:
		fmt.Fprintln(out, "Nothing to change.")
	case written:
		for _, file := range result.Files {
			fmt.Fprintln(out, "Wrote", text.Line(file.Name))
		}
	default:
		fmt.Fprintln(out, "No file was changed; --write makes these changes.")
	}
}
