//go:build faults

package witness

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// cpuTime reads the clock that counts a process's CPU time. Linux derives the clock's id from the process id.
func cpuTime(t *testing.T, pid int) time.Duration {
	var used unix.Timespec
	must(t, unix.ClockGettime(int32(^pid<<3|2), &used))
	return time.Duration(used.Nano())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// publicDir is a temporary folder that the witness's user may enter.
func publicDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "witness-")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	must(t, os.Chmod(dir, 0o755))
	return dir
}

func buildProgram(t *testing.T) string {
	if _, err := exec.LookPath("ip"); err != nil || os.Geteuid() != 0 {
		t.Skip("network namespaces need root and the ip command")
	}
	program := filepath.Join(publicDir(t), "witness")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w -X main.messagePath=message", "-o", program, "graceguard.io/graceguard/cmd/witness").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return program
}

func messageDir(t *testing.T) string {
	dir := publicDir(t)
	must(t, os.WriteFile(filepath.Join(dir, "message"), nil, 0o600))
	must(t, os.Chmod(filepath.Join(dir, "message"), 0o666))
	return dir
}

func readMessageIn(t *testing.T, dir string, hold time.Duration) Reading {
	message, err := os.ReadFile(filepath.Join(dir, "message"))
	must(t, err)
	t.Logf("%s", strings.TrimSpace(string(message)))
	return Read(endedWith(string(message), hold))
}

// namespace runs functions on a thread that has a network namespace of its own.
type namespace struct {
	thread int
	calls  chan func()
}

func newNamespace(t *testing.T) *namespace {
	n := &namespace{calls: make(chan func())}
	go func() {
		runtime.LockOSThread() // The thread ends with the goroutine, so no other code ever runs in the namespace.
		for call := range n.calls {
			call()
		}
	}()
	var err error
	n.do(func() { n.thread, err = unix.Gettid(), unix.Unshare(unix.CLONE_NEWNET) })
	if err != nil {
		t.Skipf("cannot make a network namespace: %v", err)
	}
	return n
}

func (n *namespace) do(call func()) {
	done := make(chan struct{})
	n.calls <- func() {
		defer close(done)
		call()
	}
	<-done
}

func (n *namespace) configure(t *testing.T, commands string) {
	ip := exec.Command("ip", "-batch", "-")
	ip.Stdin = strings.NewReader(commands)
	var output []byte
	var err error
	if n.do(func() { output, err = ip.CombinedOutput() }); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func (n *namespace) dial(_ context.Context, network, address string) (connection net.Conn, err error) {
	n.do(func() { connection, err = net.DialTimeout(network, address, 5*time.Second) })
	return connection, err
}

// tryOnPod runs a case on a new pod. A busy machine can keep the clients from sending what
// the case describes, so a wrong result is tried again if the test itself was held up.
func tryOnPod(t *testing.T, name string, try func(*fakePod) error) {
	const attempts, heldUp = 5, 60 * time.Millisecond
	for attempt, again := 1, true; again; attempt++ {
		again = false
		t.Run(name, func(t *testing.T) {
			p := newFakePod(t)
			var longestPause atomic.Int64
			last := time.Now()
			p.repeat(50, forever, func() {
				longestPause.Store(max(longestPause.Load(), int64(time.Since(last))))
				last = time.Now()
			})
			err := try(p)
			pause := time.Duration(longestPause.Load())
			if again = err != nil && pause > heldUp && attempt < attempts; again {
				t.Logf("trying again after a pause of %s: %v", pause, err)
			} else {
				must(t, err)
			}
		})
	}
}

// fakePod has an app on ports 8080 and 8081, and with TLS on 8443. An exporter on 9090 and a proxy on 15006 outlive it.
type fakePod struct {
	t               *testing.T
	inside, outside *namespace
	app             *http.Server
	// These are in nanoseconds since the Unix epoch.
	signalled, lastRequest atomic.Int64
	// failed counts the requests that got no answer, apart from probes and scrapes.
	failed atomic.Int64
	// leaving makes the app answer with Connection: close.
	leaving atomic.Bool
	// sockets holds the app's connections.
	sockets sync.Map
	clients sync.WaitGroup
	// killed says that the grace period ends with the hold, so the witness gets SIGKILL.
	killed bool
}

func newFakePod(t *testing.T) *fakePod {
	p := &fakePod{t: t, inside: newNamespace(t), outside: newNamespace(t)}
	p.outside.configure(t, fmt.Sprintf("link add node type veth peer name pod netns %d\n", p.inside.thread)+
		"address add 10.9.0.1/24 dev node\naddress add fd09::1/64 dev node nodad\nlink set node up\n")
	p.inside.configure(t, "address add 10.9.0.2/24 dev pod\naddress add fd09::2/64 dev pod nodad\nlink set pod up\nlink set lo up\n")

	certified := httptest.NewTLSServer(nil)
	certified.Close()
	p.app = &http.Server{
		Protocols: &http.Protocols{}, Handler: p, ErrorLog: log.New(io.Discard, "", 0),
		TLSConfig: &tls.Config{Certificates: certified.TLS.Certificates, NextProtos: []string{"h2", "http/1.1"}},
		ConnState: func(connection net.Conn, _ http.ConnState) { p.sockets.Store(connection, nil) },
	}
	// Go sends its session ticket after the client's part of the handshake only if it has asked for a certificate.
	lateTickets := p.app.TLSConfig.Clone()
	lateTickets.ClientAuth = tls.RequestClientCert
	lateTickets.VerifyConnection = func(tls.ConnectionState) error {
		time.Sleep(10 * time.Millisecond) // The request arrives meanwhile.
		return nil
	}
	p.app.TLSConfig.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		return map[string]*tls.Config{"tickets": lateTickets}[hello.ServerName], nil
	}
	p.app.Protocols.SetHTTP1(true)
	p.app.Protocols.SetHTTP2(true)
	p.app.Protocols.SetUnencryptedHTTP2(true)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "127.0.0.1:8080"})
	forward.Transport = &http.Transport{DialContext: p.inside.dial}
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) {
		p.failed.Add(1)
		w.WriteHeader(http.StatusBadGateway)
	}
	proxy := &http.Server{Handler: forward}
	exporter := &http.Server{Handler: http.NotFoundHandler()}
	for address, server := range map[string]*http.Server{":8080": p.app, ":8081": p.app, ":8443": p.app, ":9090": exporter, ":15006": proxy} {
		var listener net.Listener
		var err error
		p.inside.do(func() { listener, err = net.Listen("tcp", address) })
		must(t, err)
		if address == ":8443" {
			listener = tls.NewListener(listener, p.app.TLSConfig.Clone())
		}
		go func() { _ = server.Serve(listener) }()
	}
	t.Cleanup(func() {
		p.clients.Wait()
		proxy.Close()
		exporter.Close()
		p.app.Close()
	})
	return p
}

// ServeHTTP answers after the time that the query gives, such as ?2s.
func (p *fakePod) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/":
		p.lastRequest.Store(time.Now().UnixNano())
	case "/socket":
		p.serveWebSocket(w)
		return
	}
	takes, _ := time.ParseDuration(r.URL.RawQuery)
	time.Sleep(takes)
	if p.leaving.Load() {
		w.Header().Set("Connection", "close")
	}
}

// exit closes the app's sockets with no goodbye, as the kernel does when a process ends.
func (p *fakePod) exit() {
	p.dropConnections()
	p.app.Close()
}

func (p *fakePod) dropConnections() {
	for connection := range p.sockets.Range {
		if secured, ok := connection.(*tls.Conn); ok {
			connection = secured.NetConn()
		}
		connection.(net.Conn).Close()
	}
}

// repeat makes a call at a rate, until a time after the termination began.
func (p *fakePod) repeat(rate float64, until time.Duration, call func()) {
	p.clients.Go(func() {
		for ticks := time.Tick(time.Duration(float64(time.Second) / rate)); ; {
			if began := p.signalled.Load(); began != 0 && time.Since(time.Unix(0, began)) > until {
				return
			}
			call()
			select {
			case <-ticks:
			case <-p.t.Context().Done():
				return
			}
		}
	})
}

type clientOptions struct {
	path                  string
	keepAlive, http2, tls bool
	// tickets makes the app send a session ticket after the first request has come, as servers with OpenSSL do.
	tickets bool
}

func (p *fakePod) transport(options clientOptions) (*http.Transport, string) {
	transport := &http.Transport{
		DialContext: p.outside.dial, DisableKeepAlives: !options.keepAlive, Protocols: &http.Protocols{},
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
	}
	transport.Protocols.SetHTTP1(!options.http2)
	transport.Protocols.SetHTTP2(options.http2)
	transport.Protocols.SetUnencryptedHTTP2(options.http2)
	if options.tickets {
		transport.TLSClientConfig.ServerName, transport.TLSClientConfig.ClientSessionCache = "tickets", tls.NewLRUClientSessionCache(1)
	}
	if options.tls {
		return transport, "https"
	}
	return transport, "http"
}

func (p *fakePod) send(address string, options clientOptions, rate float64, until time.Duration) {
	transport, scheme := p.transport(options)
	client := &http.Client{Transport: transport, Timeout: 5 * time.Second}
	p.repeat(rate, until, func() {
		if response, err := client.Get(scheme + "://" + address + options.path); err == nil {
			_, _ = io.Copy(io.Discard, response.Body) // Otherwise the connection is not reused.
			response.Body.Close()
		}
	})
}

// scrapeOnce asks the exporter on a new connection, and waits for the exporter to close it.
func (p *fakePod) scrapeOnce() {
	if connection, err := p.outside.dial(p.t.Context(), "tcp", podV4+":9090"); err == nil {
		defer connection.Close()
		_, _ = io.WriteString(connection, "GET /metrics HTTP/1.0\r\n\r\n")
		_, _ = io.Copy(io.Discard, connection)
	}
}

const request = "GET / HTTP/1.1\r\nHost: pod\r\nUser-Agent: a client that writes by hand\r\n\r\n"

// takeTurns opens connections and sends 50 requests a second, on each connection in turn. It never opens another.
func (p *fakePod) takeTurns(count int, until time.Duration) {
	connections := make([]net.Conn, count)
	var err error
	p.outside.do(func() {
		for i := 0; i < count && err == nil; i++ {
			connections[i], err = net.Dial("tcp", podV4+":8080")
		}
	})
	must(p.t, err)
	for _, connection := range connections {
		p.t.Cleanup(func() { connection.Close() })
	}
	turn := 0
	p.repeat(50, until, func() {
		_, _ = io.WriteString(connections[turn%count], request) // It fails once the app has stopped.
		turn++
	})
}

// terminate runs the witness for a while, and then through a termination in which stop follows the hold.
// It returns the reading, and when the app got its last request.
func (p *fakePod) terminate(program string, before, hold time.Duration, stop func()) (Reading, time.Duration) {
	t := p.t
	witness := exec.CommandContext(t.Context(), program, "ports=8080,8081,8443", "probes=1", "plain=8080")
	witness.Dir, witness.Stderr = messageDir(t), t.Output()
	witness.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: User, Gid: User}}
	greeting, err := witness.StdoutPipe()
	must(t, err)
	p.inside.do(func() { err = witness.Start() })
	must(t, err)
	_, err = bufio.NewReader(greeting).ReadString('\n')
	must(t, err)
	startCost := cpuTime(t, witness.Process.Pid)
	// A probe comes each second, and none as the app stops, which would rightly be at-risk.
	firstProbe := (before + hold + time.Second/2) % time.Second
	time.Sleep(firstProbe)
	p.send(podV4+":8080", clientOptions{path: "/probe"}, 1, forever)
	time.Sleep(before - firstProbe)
	idleCost := cpuTime(t, witness.Process.Pid) - startCost

	signalled := time.Now()
	must(t, witness.Process.Signal(syscall.SIGTERM))
	p.signalled.Store(signalled.UnixNano())
	time.Sleep(hold)
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", witness.Process.Pid))
	must(t, err)
	peak, _ := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)[1]))
	if peak > 10<<10 {
		t.Errorf("the witness had %d KiB resident, want less than 10 MiB", peak)
	}
	busyCost := cpuTime(t, witness.Process.Pid) - idleCost - startCost
	if p.killed {
		must(t, witness.Process.Kill())
	}
	stop()
	stopped := time.Now()
	if err := witness.Wait(); !p.killed {
		must(t, err)
	}
	t.Logf("%d KiB resident at most; CPU %s in %s before SIGTERM and %s in %s after; gone %.1fs after the app",
		peak, idleCost, before, busyCost, hold, time.Since(stopped).Seconds())
	return readMessageIn(t, witness.Dir, hold), time.Unix(0, p.lastRequest.Load()).Sub(signalled)
}
