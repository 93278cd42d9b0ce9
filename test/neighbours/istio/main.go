// Command injector serves Istio's own sidecar injection webhook on a loopback port, without the rest of istiod.
//
//	injector CONFIG VALUES
//
// The files hold the two keys of the ConfigMap istio-sidecar-injector. As for istiod, ENABLE_NATIVE_SIDECARS chooses
// the kind of sidecar. It prints the clientConfig of a webhook entry that calls it, and runs until its input is closed.
package main

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"

	"istio.io/istio/pilot/pkg/model"
	"istio.io/istio/pkg/config/mesh"
	"istio.io/istio/pkg/config/mesh/meshwatcher"
	"istio.io/istio/pkg/kube/inject"
	"istio.io/istio/pkg/kube/multicluster"
	"istio.io/istio/pkg/log"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(files []string) error {
	if len(files) != 2 {
		return errors.New("usage: injector CONFIG VALUES")
	}
	logging := log.DefaultOptions()
	logging.OutputPaths = []string{"stderr"}
	if err := log.Configure(logging); err != nil {
		return err
	}
	watcher, err := inject.NewFileWatcher(files[0], files[1])
	if err != nil {
		return err
	}
	environment := &model.Environment{Watcher: meshwatcher.NewTestWatcher(mesh.DefaultMeshConfig())}
	environment.SetPushContext(&model.PushContext{})
	mux := http.NewServeMux()
	// The injector uses its clusters only to look at the nodes' versions, which ENABLE_NATIVE_SIDECARS overrides.
	_, err = inject.NewWebhook(inject.WebhookParameters{Watcher: watcher, Env: environment, Mux: mux, MultiCluster: multicluster.NewFakeController()})
	if err != nil {
		return err
	}

	server := httptest.NewTLSServer(mux)
	defer server.Close()
	err = json.NewEncoder(os.Stdout).Encode(admissionregistrationv1.WebhookClientConfig{
		URL:      new(server.URL + "/inject"),
		CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
	})
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}
