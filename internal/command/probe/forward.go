package probe

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"

	"graceguard.io/graceguard/internal/command/verify/load"
)

// forward reaches localhost inside a pod, through the API server. client-go's own port forwarder drops every
// connection as soon as one is refused, and the probe has to keep watching its requests at just that moment.
type forward struct {
	tunnel   httpstream.Connection
	requests atomic.Int64
}

func isLocalhost(u *url.URL) bool {
	return u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
}

func openForward(ctx context.Context, config *rest.Config, cluster kubernetes.Interface, pod *corev1.Pod) (*forward, error) {
	endpoint := cluster.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("portforward").URL()
	overWebSocket, err := portforward.NewSPDYOverWebsocketDialerForStreaming(endpoint, config)
	if err != nil {
		return nil, err
	}
	transport, upgrader, err := spdy.RoundTripperFor(config)
	if err != nil {
		return nil, err
	}
	overSPDY := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, endpoint)
	tunnel, _, err := portforward.NewFallbackDialerForStreaming(overWebSocket, overSPDY, httpstream.IsUpgradeFailure).Dial(portforward.PortForwardProtocolV1Name)
	if err != nil {
		return nil, fmt.Errorf("port-forward: %w", err)
	}
	context.AfterFunc(ctx, func() { tunnel.Close() })
	return &forward{tunnel: tunnel}, nil
}

func (f *forward) dial(u *url.URL) (net.Conn, error) {
	id := strconv.FormatInt(f.requests.Add(1), 10)
	create := func(kind string) (httpstream.Stream, error) {
		header := http.Header{}
		header.Set(corev1.StreamType, kind)
		header.Set(corev1.PortHeader, load.Port(u))
		header.Set(corev1.PortForwardRequestIDHeader, id)
		return f.tunnel.CreateStream(header)
	}
	complaints, err := create(corev1.StreamTypeError)
	if err != nil {
		return nil, err
	}
	complaints.Close() // This closes only the sending half of the error stream.
	data, err := create(corev1.StreamTypeData)
	if err != nil {
		return nil, err
	}

	// The copies' errors are dropped, since the caller sees any of them as the end of its connection.
	near, far := net.Pipe()
	go func() { _, _ = io.Copy(io.Discard, complaints) }()
	go func() {
		_, _ = io.Copy(data, far)
		data.Close()
	}()
	go func() {
		_, _ = io.Copy(far, data)
		far.Close()
		_, _ = io.Copy(io.Discard, data) // Unread data would stall the other streams.
	}()
	return near, nil
}
