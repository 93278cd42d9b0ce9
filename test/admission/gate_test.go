package admission

import (
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// watchGate stands between the webhook and the API server, and can hold back what its watches of workloads hear.
type watchGate struct {
	// held is keyed by resource.
	held map[string]*sync.RWMutex
	// requests counts reads in the namespaces of the tests.
	requests atomic.Int64
	// failing makes those reads fail.
	failing atomic.Bool
}

func startWatchGate() (kubeconfig string, err error) {
	watches = &watchGate{held: map[string]*sync.RWMutex{"deployments": {}, "replicasets": {}, "statefulsets": {}, "daemonsets": {}, "rollouts": {}, "namespaces": {}}}
	target, err := url.Parse(plane.Config.Host)
	if err != nil {
		return "", err
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	if proxy.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(plane.Config)); err != nil {
		return "", err
	}
	proxy.FlushInterval, proxy.ErrorLog = -1, log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(response *http.Response) error {
		path := strings.Split(response.Request.URL.Path, "/")
		if !response.Request.URL.Query().Has("watch") {
			if strings.Contains(response.Request.URL.Path, "/namespaces/shop-") {
				watches.requests.Add(1)
				if watches.failing.Load() {
					return errors.New("out of order")
				}
			}
		} else if gate := watches.held[path[len(path)-1]]; gate != nil {
			response.Body = gatedBody{response.Body, gate}
		}
		return nil
	}
	server := httptest.NewTLSServer(proxy)
	return plane.ServiceAccountKubeconfig("graceguard", func(cluster *clientcmdapi.Cluster) {
		cluster.Server = server.URL
		cluster.CertificateAuthorityData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	})
}

// hold freezes the webhook's caches of these resources until release is called.
func (g *watchGate) hold(resources ...string) (release func()) {
	for _, resource := range resources {
		g.held[resource].Lock()
	}
	return func() {
		for _, resource := range resources {
			g.held[resource].Unlock()
		}
	}
}

type gatedBody struct {
	io.ReadCloser
	gate *sync.RWMutex
}

func (b gatedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.gate.RLock()
	defer b.gate.RUnlock()
	return n, err
}
