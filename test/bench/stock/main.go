// Command stock does the bare formula as a kubebuilder project would: a manager, and a typed defaulter
// and validator at /mutate--v1-pod and /validate--v1-pod, with no tuning.
package main

import (
	"crypto/tls"
	"flag"
	"log"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

func main() {
	port := flag.Int("port", 9441, "loopback port")
	certs := flag.String("cert-dir", ".", "folder with tls.crt and tls.key")
	flag.Parse()
	ctrl.SetLogger(zap.New())

	onlyHTTP1 := func(c *tls.Config) { c.NextProtos = []string{"http/1.1"} }
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		WebhookServer: webhook.NewServer(webhook.Options{Host: "127.0.0.1", Port: *port, CertDir: *certs, TLSOpts: []func(*tls.Config){onlyHTTP1}}),
		Metrics:       metricsserver.Options{BindAddress: "0"},
	})
	if err != nil {
		log.Fatal(err)
	}
	err = ctrl.NewWebhookManagedBy(mgr, &corev1.Pod{}).WithDefaulter(podWebhook{}).WithValidator(podWebhook{}).Complete()
	if err != nil {
		log.Fatal(err)
	}
	if err := mgr.Start(ctrl.SetupSignalHandler()); err != nil {
		log.Fatal(err)
	}
}
