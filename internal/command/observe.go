package command

import (
	"github.com/spf13/cobra"

	"graceguard.io/graceguard/internal/server/observe"
)

func newObserve() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "observe",
		Short: "Run the controller that measures real terminations",
		Long: `Watch the terminations of managed pods, and keep each workload's drains and kills in a
DrainProfile, for drain-p99: auto and graceguard history. With --witness-image, also measure
the delay and count lost requests. The manifests in deploy/ run this command.`,
		Example: `  graceguard observe --config /etc/graceguard/config/config.yaml
  kubectl get drainprofiles -A`,
		Args: cobra.NoArgs,
	}
	readFlags := addDaemonFlags(cmd)
	var own observe.Options
	cmd.Flags().StringSliceVar(&own.ExcludedNamespaces, "exclude-namespace", nil, "namespace that the webhook is never called for, and whose pods are not watched; may be repeated")
	cmd.Flags().StringVar(&own.WitnessImage, "witness-image", "", "graceguard's image, from which to attach witnesses to pods whose dereg-delay is auto or whose witness is always; without it, none is attached")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options, err := readFlags()
		if err != nil {
			return err
		}
		return observe.Run(cmd.Context(), options, own)
	}
	return cmd
}
