//go:build faults

package witness

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestProgramCountsLosses(t *testing.T) {
	const shortHold, early = 1500 * time.Millisecond, 300 * time.Millisecond
	program := buildProgram(t)
	plain, secured, http2 := clientOptions{}, clientOptions{tls: true}, clientOptions{tls: true, http2: true}
	tickets := clientOptions{tls: true, tickets: true}
	// Each of these adds load to a pod.
	fresh := func(options clientOptions, takes string, until time.Duration) func(*fakePod) {
		return func(p *fakePod) {
			p.repeat(15, until, func() { p.clients.Go(func() { p.ask(p.connect(options), takes) }) })
		}
	}
	kept := func(options clientOptions, takes string, until time.Duration) func(*fakePod) {
		return func(p *fakePod) {
			for range 6 {
				p.keepAsking(options, takes, until)
			}
		}
	}
	// Each of these stops the app.
	exit := (*fakePod).exit
	drain := func(p *fakePod) { _ = p.app.Shutdown(context.Background()) }
	hangUp := func(p *fakePod) { p.app.Close() } // Under TLS this says goodbye, even to a client that waits.
	sendAway := func(p *fakePod) {
		p.leaving.Store(true)
		time.Sleep(time.Second)
		drain(p)
	}
	clean, notLost, lost, flagged := []Outcome{Clean}, []Outcome{Clean, AtRisk}, []Outcome{Lost}, []Outcome{Lost, AtRisk}

	// The cases mostly wait, but all at once they would hold up each other's clients.
	running := make(chan struct{}, 13)
	var cases sync.WaitGroup
	defer cases.Wait()
	for name, test := range map[string]struct {
		load  func(*fakePod)
		stop  func(*fakePod)
		want  []Outcome
		cause Cause
	}{
		"only probes":                            {func(*fakePod) {}, exit, clean, ""},
		"slow requests are drained":              {fresh(plain, "2s", early), drain, clean, ""},
		"slow TLS requests are drained":          {fresh(secured, "2s", early), drain, clean, ""},
		"idle TLS says goodbye":                  {kept(secured, "0s", early), drain, clean, ""},
		"idle connections are dropped":           {kept(plain, "0s", early), exit, clean, ""},
		"idle TLS is dropped":                    {kept(tickets, "0s", early), exit, clean, ""},
		"slow requests with tickets are drained": {fresh(tickets, "2s", early), drain, clean, ""},
		"a request came in two parts":            {func(p *fakePod) { p.splitFirstRequest(early) }, exit, clean, ""},
		"a load balancer checks the port":        {(*fakePod).checkPort, drain, notLost, ""},
		"idle HTTP/2 says goodbye":               {kept(http2, "0s", early), drain, clean, ""},
		"busy HTTP/2 is drained":                 {kept(http2, "300ms", forever), drain, notLost, ""},
		"busy clients are sent away":             {kept(plain, "0s", forever), sendAway, clean, ""},
		"busy TLS clients are sent away":         {kept(secured, "0s", forever), sendAway, clean, ""},
		"idle WebSockets say goodbye":            {func(p *fakePod) { p.chat(early) }, sendAway, clean, ""},
		"busy WebSockets say goodbye":            {func(p *fakePod) { p.chat(forever) }, func(p *fakePod) { p.leaving.Store(true); drain(p) }, notLost, ""},
		"the app drops its downloads":            {(*fakePod).dropDownloads, drain, notLost, ""},
		"clients give up": {func(p *fakePod) {
			p.dropDownloads()
			p.giveUp(shortHold - early)
		}, drain, notLost, ""},
		"only the PROXY header came": {func(p *fakePod) {
			for range 10 {
				fmt.Fprint(p.dial(":8081"), "PROXY TCP4 192.0.2.10 192.0.2.20 56324 8081")
			}
		}, exit, notLost, ""},
		"a slow probe and scrape are cut": {func(p *fakePod) {
			p.send(podV4+":8080", clientOptions{path: "/probe?900ms"}, 1, forever)
			p.send(podV4+":8080", clientOptions{path: "/metrics?1900ms", keepAlive: true}, 0.5, forever)
		}, exit, notLost, ""},
		"a proxy in the pod is refused": {func(p *fakePod) { p.send(podV4+":15006", plain, 15, forever) }, drain, flagged, Refused},

		"the hold is too short":          {fresh(plain, "0s", forever), drain, lost, Refused},
		"the hold is too short for TLS":  {fresh(secured, "0s", forever), drain, lost, Refused},
		"new connections are cut":        {fresh(plain, "2s", early), exit, lost, Cut},
		"kept-alive connections are cut": {kept(plain, "700ms", forever), exit, lost, Cut},
		"the port closes long after the cut": {fresh(plain, "2s", early), func(p *fakePod) {
			p.dropConnections()
			time.Sleep(2500 * time.Millisecond)
			p.exit()
		}, lost, Cut},
		"TLS is cut":                      {fresh(secured, "2s", early), exit, flagged, Cut},
		"HTTP/2 is cut":                   {kept(http2, "700ms", forever), exit, flagged, Cut},
		"TLS is cut after its tickets":    {fresh(tickets, "2s", early), exit, flagged, Cut},
		"TLS is cut with a goodbye":       {fresh(secured, "2s", early), hangUp, flagged, Cut},
		"long requests are cut":           {kept(plain, "2300ms", forever), exit, flagged, Cut},
		"long TLS requests are cut":       {kept(secured, "2300ms", forever), exit, flagged, Cut},
		"long TLS requests get a goodbye": {kept(secured, "2300ms", forever), hangUp, flagged, Cut},
		"long HTTP/2 requests are cut":    {kept(http2, "2300ms", forever), exit, flagged, Cut},
		"new HTTP/2 is cut":               {fresh(http2, "2s", early), exit, flagged, Cut},
		"requests are refused among checks": {func(p *fakePod) {
			p.checkPort()
			fresh(plain, "0s", forever)(p)
		}, drain, lost, Refused},
		"requests meet a closing socket":    {func(p *fakePod) { p.writeBlindly(6, 50) }, drain, lost, Reset},
		"requests meet long closed sockets": {func(p *fakePod) { p.writeBlindly(25, 1) }, drain, lost, Reset},
	} {
		cases.Go(func() {
			running <- struct{}{}
			defer func() { <-running }()
			tryOnPod(t, name, func(p *fakePod) error {
				test.load(p)
				reading, _ := p.terminate(program, 2200*time.Millisecond, shortHold, func() { test.stop(p) })
				got, truth := reading.Losses, int(p.failed.Load())
				p.t.Logf("%d requests failed, and the outcome is %s", truth, got.Outcome)
				if got.Count() > truth || got.Outcome == Clean && truth > 0 { // A busy machine is no excuse for these.
					p.t.Errorf("got %+v, but %d requests failed", got, truth)
				}
				if strings.Contains(name, "proxy") && got.Refused.Count > 0 {
					p.t.Errorf("got %+v, but a proxy's attempts may be retries", got)
				}
				want := test.want
				if test.cause == "" && truth > 0 { // On a busy machine the clients can be so late that they do lose requests.
					want = flagged
				}
				loss := got.Of(test.cause)
				if !slices.Contains(want, got.Outcome) || test.cause != "" && (!loss.Seen || loss.Last < shortHold-early) {
					return fmt.Errorf("got %+v, want %s %s; %d requests failed", got, want, test.cause, truth)
				}
				return nil
			})
		})
	}
}

// connect opens one connection, which never retries a request. It counts a failure if it returns nil.
func (p *fakePod) connect(options clientOptions) *http.ClientConn {
	options.keepAlive = true
	transport, scheme := p.transport(options)
	connection, err := transport.NewClientConn(context.Background(), scheme, map[string]string{"http": podV4 + ":8080", "https": podV4 + ":8443"}[scheme])
	if err != nil {
		p.failed.Add(1)
	}
	return connection
}

// ask sends one request and closes the connection.
func (p *fakePod) ask(connection *http.ClientConn, takes string) {
	if connection != nil {
		p.roundTrip(connection, takes)
		connection.Close()
	}
}

// roundTrip counts no failure if the client knew that the connection had ended, and sent nothing.
// Nor does it for a request that crosses a GOAWAY, which HTTP/2 hands back to be sent elsewhere.
func (p *fakePod) roundTrip(connection *http.ClientConn, takes string) {
	var written atomic.Bool
	ctx := httptrace.WithClientTrace(context.Background(), &httptrace.ClientTrace{WroteHeaders: func() { written.Store(true) }})
	get, _ := http.NewRequestWithContext(ctx, http.MethodGet, "https://pod/?"+takes, nil) // The URL is valid.
	if response, err := connection.RoundTrip(get); err == nil {
		response.Body.Close()
	} else if written.Load() && !strings.Contains(err.Error(), "graceful shutdown GOAWAY") {
		p.failed.Add(1)
	}
}

// keepAsking uses one connection for as long as it is open, like a client behind kube-proxy.
func (p *fakePod) keepAsking(options clientOptions, takes string, until time.Duration) {
	connection := p.connect(options)
	p.t.Cleanup(func() { connection.Close() })
	p.repeat(15, until, func() {
		if connection.Reserve() == nil {
			p.roundTrip(connection, takes)
		}
	})
}

// writeBlindly has clients that learn of a closed connection only from their next request.
func (p *fakePod) writeBlindly(clients int, rate float64) {
	for range clients {
		connection := p.dial(":8080")
		answers, failed := bufio.NewReader(connection), false
		p.repeat(rate, forever, func() {
			if failed {
				return
			}
			_, _ = io.WriteString(connection, request) // A failure shows when the answer is read.
			response, err := http.ReadResponse(answers, nil)
			if failed = err != nil || response.Close; err != nil {
				p.failed.Add(1)
				return
			}
			response.Body.Close()
		})
		time.Sleep(time.Duration(float64(time.Second) / rate / float64(clients)))
	}
}

// splitFirstRequest has clients that get quick answers, and whose segments stay one ahead of the app's as if they were waiting.
func (p *fakePod) splitFirstRequest(until time.Duration) {
	for range 6 {
		connection := p.dial(":8080")
		answers, rest := bufio.NewReader(connection), request[1:]
		fmt.Fprint(connection, request[:1])
		p.repeat(3, until, func() {
			fmt.Fprint(connection, rest)
			rest = request
			if response, err := http.ReadResponse(answers, nil); err != nil {
				p.failed.Add(1)
			} else {
				response.Body.Close()
			}
		})
	}
}

// checkPort stands for a load balancer's TCP health checks, which the pod does not declare.
func (p *fakePod) checkPort() {
	const rate = 8
	due := time.Now()
	p.repeat(rate, forever, func() {
		for ; time.Now().After(due); due = due.Add(time.Second / rate) { // A load balancer keeps its rate when this machine is busy.
			if connection, err := p.outside.dial(p.t.Context(), "tcp", podV4+":8080"); err == nil {
				connection.Close()
			}
		}
	})
}

func (p *fakePod) dial(port string) net.Conn {
	connection, err := p.outside.dial(p.t.Context(), "tcp", podV4+port)
	must(p.t, err)
	p.t.Cleanup(func() { connection.Close() })
	return connection
}

// giveUp has clients that get one answer, and then abandon a slow request with a FIN or with a reset.
func (p *fakePod) giveUp(until time.Duration) {
	linger := 0
	p.repeat(8, until, func() {
		connection, err := p.outside.dial(p.t.Context(), "tcp", podV4+":8080")
		if err != nil {
			return
		}
		defer connection.Close()
		linger = -1 - linger
		_ = connection.(*net.TCPConn).SetLinger(linger)
		fmt.Fprint(connection, request)
		time.Sleep(100 * time.Millisecond)
		_, _ = connection.Read(make([]byte, 1000)) // The answer is one short segment.
		fmt.Fprint(connection, strings.Replace(request, "/", "/?1s", 1))
		time.Sleep(100 * time.Millisecond)
	})
}

// These stand for a WebSocket's frames, of which the witness can see only the sizes.
const messageFrame, closeFrame = "%0200d\n", "close\n"

// serveWebSocket echoes messages. When the app leaves, it sends a close frame, and does not wait for the client's.
func (p *fakePod) serveWebSocket(w http.ResponseWriter) {
	connection, buffered, _ := http.NewResponseController(w).Hijack() // HTTP/1 can always be hijacked.
	defer connection.Close()
	fmt.Fprint(connection, "HTTP/1.1 101 Switching Protocols\n")
	for !p.leaving.Load() && p.t.Context().Err() == nil {
		_ = connection.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
		if message, err := buffered.ReadString('\n'); err == nil {
			fmt.Fprint(connection, message)
		}
	}
	fmt.Fprint(connection, closeFrame)
}

func (p *fakePod) chat(until time.Duration) {
	for range 8 {
		connection := p.dial(":8080")
		fmt.Fprint(connection, "GET /socket HTTP/1.1\r\nHost: pod\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		frames := bufio.NewReader(connection)
		_, err := frames.ReadString('\n')
		must(p.t, err)
		p.repeat(8, until, func() { fmt.Fprintf(connection, messageFrame, 0) })
		go func() {
			defer connection.Close()
			for frame := ""; err == nil && frame != closeFrame; {
				frame, err = frames.ReadString('\n')
			}
			fmt.Fprint(connection, closeFrame)
		}()
	}
}

// dropDownloads makes the app abandon outgoing connections on which data is coming, and fail to open others.
func (p *fakePod) dropDownloads() {
	var listener net.Listener
	var err error
	p.outside.do(func() { listener, err = net.Listen("tcp", ":5432") })
	must(p.t, err)
	p.t.Cleanup(func() { listener.Close() })
	p.repeat(10, forever, func() {
		_, _ = p.inside.dial(p.t.Context(), "tcp", "10.9.0.1:1")
		download, err := p.inside.dial(p.t.Context(), "tcp", "10.9.0.1:5432")
		if err != nil {
			return
		}
		download.Close()
		if source, err := listener.Accept(); err == nil {
			_, _ = source.Write(make([]byte, 20_000))
			source.Close()
		}
	})
}
