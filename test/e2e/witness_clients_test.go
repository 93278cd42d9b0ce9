//go:build e2e && bench

package e2e

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

type protocol string

const (
	plain   protocol = "HTTP"
	secured protocol = "TLS"
	http2   protocol = "HTTP2"
	grpc    protocol = "gRPC"
)

// clients says how connections are used. No client ever retries a request.
type clients string

const (
	// fresh clients open a connection for each request.
	fresh clients = "new"
	// kept clients use a connection until it closes. Through a proxy that balances requests, they then open another.
	kept clients = "kept-alive"
	// racing clients are kept ones that hardly pause once the pod is deleted.
	racing clients = "racing"
	// leaving clients are kept ones that fall silent when the pod is deleted, and leave their connections open.
	leaving clients = "leaving"
	// blind clients are kept ones that learn of a closed connection only from their next request, as Python's http.client does.
	blind clients = "blind"
)

// destination is where clients connect, and the Host header that they send.
type destination struct{ address, host string }

type lossLoad struct {
	ending
	destination
	// deleted is closed when the pod is deleted.
	deleted          chan struct{}
	answered, failed atomic.Int64
	firstError       atomic.Pointer[error]
	running          sync.WaitGroup
}

func startLoad(ctx context.Context, e ending, to destination) *lossLoad {
	l := &lossLoad{ending: e, destination: to, deleted: make(chan struct{})}
	if e.clients == fresh {
		l.running.Go(func() {
			for ; ctx.Err() == nil; l.pause() {
				l.running.Go(func() { l.use(func() bool { return false }) })
			}
		})
		return l
	}
	again := func() bool {
		l.pause()
		if l.clients == leaving && l.isDeleted() {
			<-ctx.Done()
		}
		return ctx.Err() == nil
	}
	for range 6 {
		l.running.Go(func() {
			for l.use(again); l.proxy != kubeProxy && again(); {
				l.use(again)
			}
		})
	}
	return l
}

func (l *lossLoad) isDeleted() bool {
	select {
	case <-l.deleted:
		return true
	default:
		return false
	}
}

func (l *lossLoad) pause() {
	longest := 200 * time.Millisecond
	switch {
	case l.clients == racing && l.isDeleted():
		longest = 4 * time.Millisecond
	case l.clients == fresh && l.takes < time.Second:
		longest = 80 * time.Millisecond
	}
	time.Sleep(rand.N(longest))
}

// wait returns the number of failed requests, once the clients have stopped.
func (l *lossLoad) wait(t *testing.T) int {
	l.running.Wait()
	if err := l.firstError.Load(); err != nil {
		t.Log("the first failure:", *err)
	}
	if l.answered.Load()+l.failed.Load() == 0 {
		t.Error("the clients sent nothing")
	}
	return int(l.failed.Load())
}

func (l *lossLoad) count(err error) (ok bool) {
	if err == nil {
		l.answered.Add(1)
	} else {
		l.failed.Add(1)
		l.firstError.CompareAndSwap(nil, &err)
	}
	return err == nil
}

// use opens one connection, and sends requests on it for as long as it is open and again says so.
func (l *lossLoad) use(again func() bool) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	dialer := &net.Dialer{Timeout: 10 * time.Second}
	transport := &http.Transport{DialContext: dialer.DialContext, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, Protocols: &http.Protocols{}}
	transport.Protocols.SetHTTP1(l.protocol == plain || l.protocol == secured)
	transport.Protocols.SetHTTP2(l.protocol == http2)
	transport.Protocols.SetUnencryptedHTTP2(l.protocol == grpc)
	if l.clients == blind {
		l.useBlindly(ctx, dialer, transport.TLSClientConfig, again)
		return
	}
	connection, err := transport.NewClientConn(ctx, l.request(ctx).URL.Scheme, l.address)
	if err != nil {
		l.count(err)
		return
	}
	defer connection.Close()
	for first := true; first || again(); first = false {
		var written atomic.Bool
		response, err := connection.RoundTrip(l.request(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { written.Store(true) }})))
		if err != nil && !first && !written.Load() {
			return // The client knew that the connection had ended, and sent nothing.
		}
		if !l.count(l.read(response, err)) || response.Close {
			return
		}
	}
}

func (l *lossLoad) useBlindly(ctx context.Context, dialer *net.Dialer, config *tls.Config, again func() bool) {
	connection, err := dialer.DialContext(ctx, "tcp", l.address)
	if err != nil {
		l.count(err)
		return
	}
	if l.protocol == secured {
		connection = tls.Client(connection, config)
	}
	defer connection.Close()
	_ = connection.SetDeadline(time.Now().Add(time.Minute))
	for answers := bufio.NewReader(connection); again(); {
		_ = l.request(ctx).Write(connection) // A failure shows when the answer is read.
		response, err := http.ReadResponse(answers, nil)
		if !l.count(l.read(response, err)) || response.Close {
			return
		}
	}
}

func (l *lossLoad) request(ctx context.Context) *http.Request {
	scheme, path := "http", "/healthz"
	if l.protocol == secured || l.protocol == http2 {
		scheme = "https"
	}
	if l.takes > 0 {
		path = fmt.Sprintf("/slow?ms=%d", l.takes.Milliseconds())
	}
	// These URLs are valid.
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, scheme+"://"+l.host+path, nil)
	if l.proxy == traefikProxy { // Traefik repeats a request that has no body, which would hide failures from the client.
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader([]byte{0})), 1
	}
	if l.protocol == grpc {
		request, _ = http.NewRequestWithContext(ctx, http.MethodPost, "http://"+l.host+"/grpc.health.v1.Health/Check", bytes.NewReader(make([]byte, 5)))
		request.Header = http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}, "Ms": {fmt.Sprint(l.takes.Milliseconds())}}
	}
	return request
}

func (l *lossLoad) read(response *http.Response, err error) error {
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	if status := response.Trailer.Get("Grpc-Status"); err == nil && (response.StatusCode != http.StatusOK || l.protocol == grpc && status != "0") {
		return fmt.Errorf("HTTP %d, gRPC status %q", response.StatusCode, status)
	}
	return err
}
