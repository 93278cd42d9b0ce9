package load

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

// maxInFlight limits how many sockets and goroutines pile up if the server never answers.
const maxInFlight = 10_000

// Run is load that is being sent.
type Run struct {
	attacker *vegeta.Attacker
	finished chan struct{}
	*recorder
}

// Start sends the load until Stop, or until ctx ends.
func (p Plan) Start(ctx context.Context) *Run {
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		TLSClientConfig:     &tls.Config{InsecureSkipVerify: p.Insecure},
		DisableKeepAlives:   !p.KeepAlive,
		MaxIdleConnsPerHost: maxInFlight,
	}
	client := &http.Client{Transport: transport, Timeout: p.Timeout}
	recorder := newRecorder(time.Now())
	if p.KeepAlive {
		client.Transport = keptAlive{transport, p.ServiceIPs, &recorder.kept}
	}
	run := &Run{
		attacker: vegeta.NewAttacker(vegeta.Client(client), vegeta.Redirects(vegeta.NoFollow), vegeta.MaxBody(0), vegeta.MaxWorkers(maxInFlight)),
		finished: make(chan struct{}),
		recorder: recorder,
	}
	if !p.Sends() {
		close(run.finished)
		return run
	}
	target := vegeta.Target{Method: p.Method, URL: p.URL, Header: p.Header, Body: p.Body}
	results := run.attacker.Attack(vegeta.NewStaticTargeter(target), vegeta.Rate{Freq: p.Rate, Per: time.Second}, 0, "")
	context.AfterFunc(ctx, func() { run.attacker.Stop() })
	go func() {
		defer close(run.finished)
		defer transport.CloseIdleConnections()
		for result := range results {
			run.add(result)
		}
	}()
	return run
}

// Stop ends the load and waits for the requests in flight. It reports whether all of them ended before ctx did.
func (r *Run) Stop(ctx context.Context) bool {
	r.attacker.Stop()
	select {
	case <-r.finished:
		return true
	case <-ctx.Done():
		return false
	}
}

// keptAlive notes which requests reuse a connection, and stops net/http from quietly repeating one that was cut,
// which would hide the failure that verify looks for.
type keptAlive struct {
	next       http.RoundTripper
	serviceIPs []string
	kept       *sync.Map
}

func (k keptAlive) RoundTrip(request *http.Request) (*http.Response, error) {
	once := request.WithContext(httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		if peer, _, _ := net.SplitHostPort(got.Conn.RemoteAddr().String()); got.Reused {
			k.kept.Store(request.Header.Get("X-Vegeta-Seq"), slices.Contains(k.serviceIPs, peer))
		}
	}}))
	// net/http never repeats a request whose body it cannot rewind.
	once.GetBody = nil
	if once.Body == nil && (once.Method == http.MethodGet || once.Method == http.MethodHead || once.Method == http.MethodOptions) {
		once.Body = io.NopCloser(strings.NewReader(""))
	}
	return k.next.RoundTrip(once)
}
