package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"graceguard.io/graceguard/internal/gather/installation"
	"graceguard.io/graceguard/internal/text"
)

// versionTimeout leaves time for a cloud's credential plugin, and little more.
const versionTimeout = 5 * time.Second

const unknownVersion = "The webhook's version is not known: %v."

// linkedVersion is set with -ldflags for a release. Any other build has the version that Go derives from the commit.
var linkedVersion string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(linkedVersion, info.Main.Version)
	}
	return linkedVersion
}

type versionReport struct {
	Platform        string   `json:"platform"`
	Version         string   `json:"version"`
	WebhookVersions []string `json:"webhookVersions,omitempty"`
}

func newVersion(streams genericiooptions.IOStreams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the version of this command, and that of the installed webhook",
		Args:  cobra.NoArgs,
	}
	output := addOutput(cmd)
	clientOnly := cmd.Flags().Bool("client", false, "don't ask the cluster")
	// kubectl's own flags would try localhost:8080 without a kubeconfig, and may prompt for a password.
	files, overrides := clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{}
	files.WarnIfAllMissing = false
	cmd.Flags().StringVar(&files.ExplicitPath, "kubeconfig", "", "the kubeconfig file to use")
	cmd.Flags().StringVar(&overrides.CurrentContext, "context", "", "the kubeconfig context to use")

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		report := versionReport{Version: version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
		if output.value == formatText {
			_, err = fmt.Fprintln(streams.Out, "graceguard", report.Version, report.Platform)
		}
		if !*clientOnly {
			answer := askInTime(cmd.Context(), clientcmd.NewNonInteractiveDeferredLoadingClientConfig(files, overrides))
			if report.WebhookVersions = answer.versions; answer.problem != "" {
				fmt.Fprintln(streams.ErrOut, text.Line(answer.problem))
			}
		}
		if output.value == formatJSON {
			return writeJSON(streams.Out, report)
		}
		if len(report.WebhookVersions) > 0 {
			_, err = fmt.Fprintln(streams.Out, "webhook", text.Line(strings.Join(report.WebhookVersions, " and ")))
		}
		return err
	}
	return cmd
}

// webhookAnswer has the webhook's versions, or a sentence that says why not. With no kubeconfig it has neither.
type webhookAnswer struct {
	versions []string
	problem  string
}

func noAnswer(err error) webhookAnswer {
	return webhookAnswer{problem: fmt.Sprintf(unknownVersion, err)}
}

// askInTime does not rely on a deadline in the context, since a credential plugin that waits for a login ignores that.
func askInTime(ctx context.Context, kubeconfig clientcmd.ClientConfig) webhookAnswer {
	answers := make(chan webhookAnswer, 1)
	go func() { answers <- askWebhook(ctx, kubeconfig) }()
	select {
	case answer := <-answers:
		return answer
	case <-time.After(versionTimeout):
		return noAnswer(errors.New("the cluster gave no answer in " + versionTimeout.String()))
	}
}

func askWebhook(ctx context.Context, kubeconfig clientcmd.ClientConfig) webhookAnswer {
	connection, err := kubeconfig.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return webhookAnswer{}
	} else if err != nil {
		return noAnswer(err)
	}
	connection.QPS, connection.WarningHandler = -1, rest.NoWarnings{}
	if plugin := connection.ExecProvider; plugin != nil {
		plugin.StdinUnavailable = true // A prompt would outlive this command.
	}
	client, err := kubernetes.NewForConfig(connection)
	if err != nil {
		return noAnswer(err)
	}
	installed := installation.Find(ctx, client)
	if installed.State != installation.Ready {
		return webhookAnswer{problem: installed.Problem}
	}
	versions, err := installed.Versions(ctx, client)
	if err != nil {
		return noAnswer(err)
	}
	return webhookAnswer{versions: versions}
}

// compareVersions returns a sentence if a ready webhook may judge by other rules than this command.
func compareVersions(ctx context.Context, client kubernetes.Interface, installed installation.Installation) string {
	if installed.State != installation.Ready {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	switch versions, err := installed.Versions(ctx, client); {
	case err != nil:
		return fmt.Sprintf(unknownVersion, err)
	case slices.Equal(versions, []string{version()}):
		return ""
	default:
		return fmt.Sprintf("The webhook runs %s, but this command is %s, so their verdicts may differ.", strings.Join(versions, " and "), version())
	}
}
