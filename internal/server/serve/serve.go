// Package serve runs the webhook's process.
package serve

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"

	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"

	"graceguard.io/graceguard/internal/server"
	"graceguard.io/graceguard/internal/server/certs"
	"graceguard.io/graceguard/webhook"
)

// gcPercent is a little below Go's default. Less would save more memory, but make each call dearer in a large cluster.
const gcPercent = 80

// Run serves until ctx ends. With no certDir the webhook makes its own certificate.
func Run(ctx context.Context, options server.Options, address, certDir string) error {
	server.CollectAt(gcPercent, server.NoBudget)
	listen, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return fmt.Errorf("--address: %w", err)
	}
	if err := requireNativeSleep(ctx, options); err != nil {
		return err
	}
	certificate, err := certificateSource(options, certDir)
	if err != nil {
		return err
	}
	secure := func(c *tls.Config) {
		// The API server calls a Service over HTTP/1.1, so HTTP/2 would add risk and no benefit.
		c.NextProtos, c.MinVersion, c.GetCertificate = []string{"http/1.1"}, tls.VersionTLS12, certificate.GetCertificate
	}
	host, _, _ := net.SplitHostPort(address) // The address was resolved above, so this cannot fail.
	duck := &lameDuck{mux: http.NewServeMux()}
	// graceguard version asks on this port, since it is the one that the API server surely reaches.
	duck.mux.HandleFunc("GET /version", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, options.Version) })
	duck.Server = ctrlwebhook.NewServer(ctrlwebhook.Options{Host: host, Port: listen.Port, WebhookMux: duck.mux, TLSOpts: []func(*tls.Config){secure}})
	mgr, err := options.NewManager(manager.Options{WebhookServer: duck})
	if err != nil {
		return err
	}
	err = errors.Join(
		webhook.Setup(mgr, options.Config, options.Namespace),
		mgr.Add(certificate),
		metrics.Registry.Register(certificate),
		mgr.AddReadyzCheck("certificate", certificate.Ready),
		mgr.AddReadyzCheck("server", duck.StartedChecker()),
	)
	if err != nil {
		return err
	}
	return mgr.Start(duck.outlasting(ctx))
}

func certificateSource(options server.Options, certDir string) (certs.Source, error) {
	if certDir != "" {
		return certs.Mounted(certDir)
	}
	return certs.SelfManaged(options.Cluster, options.Namespace, options.Log.WithName("certs"))
}
