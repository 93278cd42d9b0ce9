package command

import (
	"cmp"
	"fmt"

	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// dialCluster returns the connection, a client and the namespace that kubectl's flags choose.
func dialCluster(flags *genericclioptions.ConfigFlags) (*rest.Config, kubernetes.Interface, string, error) {
	namespace, _, namespaceErr := flags.ToRawKubeConfigLoader().Namespace()
	config, err := flags.ToRESTConfig()
	if err = cmp.Or(err, namespaceErr); err != nil {
		return nil, nil, "", fmt.Errorf("no cluster to talk to; check --kubeconfig and --context: %w", err)
	}
	config.QPS, config.Burst = 50, 100 // The default would hold the first calls back.
	client, err := kubernetes.NewForConfig(config)
	return config, client, namespace, err
}
