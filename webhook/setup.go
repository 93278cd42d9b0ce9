package webhook

import (
	"errors"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"graceguard.io/graceguard/config"
	"graceguard.io/graceguard/internal/gather"
)

// Setup serves /mutate and /validate on the manager's webhook server, and adds the caches behind them
// with their readiness check. Nothing in namespace, the webhook's own, is ever touched.
func Setup(mgr manager.Manager, defaults config.Config, namespace string) error {
	log := mgr.GetLogger().WithName("admission")
	cluster, err := gather.New(mgr.GetConfig(), defaults, log)
	if err != nil {
		return err
	}
	cluster.ReadPastStaleCaches = true
	// This client's lists are rare, so the API server's own fairness is limit enough.
	unthrottled := rest.CopyConfig(mgr.GetConfig())
	unthrottled.QPS = -1
	client, err := kubernetes.NewForConfig(unthrottled)
	if err != nil {
		return err
	}
	server, bodies := mgr.GetWebhookServer(), newBodyReader()
	for _, name := range []string{mutating, validating} {
		startAtZero(name)
		server.Register("/"+name, &handler{
			name: name, ownNamespace: namespace, cluster: cluster, bodies: bodies, log: log,
			configurations: client.AdmissionregistrationV1().MutatingWebhookConfigurations(),
		})
	}
	return errors.Join(mgr.Add(cluster), mgr.AddReadyzCheck("caches", cluster.Ready))
}
