package command

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"graceguard.io/graceguard/config"
	"graceguard.io/graceguard/internal/server"
)

// addDaemonFlags adds the flags of a command that runs in the cluster. The result reads them.
func addDaemonFlags(cmd *cobra.Command) func() (server.Options, error) {
	options := server.Options{Version: version()}
	var configFile string
	kubeconfig := clientcmd.NewDefaultClientConfigLoadingRules()
	flags := cmd.Flags()
	flags.StringVar(&configFile, "config", "", "file with the cluster's defaults")
	flags.StringVar(&kubeconfig.ExplicitPath, "kubeconfig", "", "kubeconfig file, when outside a cluster")
	flags.StringVar(&options.Namespace, "namespace", cmp.Or(os.Getenv("POD_NAMESPACE"), "graceguard-system"), "namespace that graceguard is installed in")
	flags.StringVar(&options.MetricsAddress, "metrics-address", ":8080", "address of /metrics")
	flags.StringVar(&options.HealthAddress, "health-address", ":8081", "address of /healthz and /readyz")

	return func() (_ server.Options, err error) {
		if options.Config, err = config.Load(configFile); err != nil {
			return options, err
		}
		if options.Cluster, err = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(kubeconfig, nil).ClientConfig(); err != nil {
			return options, fmt.Errorf("no cluster to talk to; run in a pod, or pass --kubeconfig: %w", err)
		}
		options.Log, err = server.NewLogger()
		return options, err
	}
}
