package witness

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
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
	"unsafe"

	"golang.org/x/sys/unix"
)

// These tests run the real program, as an unprivileged user, in a network namespace that stands for a pod.
// Clients are in a second namespace. The pod's termination begins at 0, and its app stops at hold.
const (
	lag, hold = 2 * time.Second, 5 * time.Second
	forever   = time.Minute
	podV4     = "10.9.0.2"
	podV6     = "[fd09::2]"
)

func TestProgram(t *testing.T) {
	if _, err := exec.LookPath("ip"); err != nil || os.Geteuid() != 0 {
		t.Skip("network namespaces need root and the ip command")
	}
	program := buildProgram(t)
	fresh, keptAlive := clientOptions{}, clientOptions{keepAlive: true}
	const crowded = "thousands of connections"
	cases := map[string]struct {
		clients func(*fakePod)
		kind    Kind
		reason  Reason
	}{
		"new connections": {func(p *fakePod) { p.send(podV4+":8080", fresh, 25, lag) }, Sample, ""},
		"keep-alive over IPv6 on a second port": {func(p *fakePod) {
			p.send(podV4+":8080", fresh, 25, 0)
			p.send(podV6+":8081", keptAlive, 25, lag)
		}, Sample, ""},
		"HTTP/2": {func(p *fakePod) { p.send(podV4+":8080", clientOptions{keepAlive: true, http2: true}, 25, lag) }, Sample, ""},
		"busy metrics port": {func(p *fakePod) {
			p.send(podV4+":8080", keptAlive, 25, lag)
			p.send(podV4+":9090", keptAlive, 10, forever)
			p.repeat(5, forever, p.scrapeOnce)
		}, Sample, ""},
		crowded:                     {func(p *fakePod) { p.takeTurns(5000, lag) }, Sample, ""},
		"through a proxy":           {func(p *fakePod) { p.send(podV4+":15006", fresh, 25, lag) }, Sample, ""},
		"through a proxy, too long": {func(p *fakePod) { p.send(podV4+":15006", keptAlive, 25, forever) }, Nothing, BehindProxy},
		"unseen connections to another port": {func(p *fakePod) {
			p.repeat(20, forever, func() {
				if connection, err := p.outside.dial(p.t.Context(), "tcp", podV4+":9090"); err == nil {
					connection.Close()
				}
			})
		}, Nothing, OtherPorts},
		"killed with the app": {func(p *fakePod) {
			p.send(podV4+":8080", fresh, 25, lag)
			p.killed = true
		}, Sample, ""},
		"only probes":          {func(*fakePod) {}, Nothing, TooLittleTraffic},
		"hold too short":       {func(p *fakePod) { p.send(podV4+":8080", fresh, 25, forever) }, LowerBound, ""},
		"hold too short, IPv6": {func(p *fakePod) { p.send(podV6+":8080", keptAlive, 25, forever) }, LowerBound, ""},
		// These clients learn that their connection is closed only when they next write to it.
		"pinned": {func(p *fakePod) { p.takeTurns(200, forever) }, Pinned, ""},
	}
	run := func(name string) {
		test := cases[name]
		t.Run(name, func(t *testing.T) {
			p := newFakePod(t)
			p.send(podV4+":8080", clientOptions{path: "/probe"}, 1, forever)
			p.send(podV4+":8080", clientOptions{path: "/metrics", keepAlive: true}, 0.2, forever)
			test.clients(p)
			got, truth := p.terminate(program)
			if pause := time.Duration(p.longestPause.Load()); pause > 200*time.Millisecond {
				t.Skipf("the machine is too busy to send steady traffic: the clients paused for %s", pause)
			}
			if got.Kind != test.kind || got.Reason != test.reason || (got.Refused > 0) != (got.Kind == LowerBound) {
				t.Errorf("got %+v, want %s %s", got, test.kind, test.reason)
			}
			// The allowance is wide because the machine may be busy. The simulation in the program's own tests is exact.
			if got.Kind == Sample && (got.Delay-truth).Abs() > time.Second || got.Kind == LowerBound && got.Delay < hold {
				t.Errorf("got %+v, and the app's last request came at %s", got, truth)
			}
		})
	}
	// The cases mostly wait, so they run at once, whatever -parallel says. The crowded one would hold up the others' clients.
	var others sync.WaitGroup
	for name := range cases {
		if name != crowded {
			others.Go(func() { run(name) })
		}
	}
	others.Wait()
	run(crowded)
}

func TestProgramSaysWhyItCannotWatch(t *testing.T) {
	program, sandbox := buildProgram(t), newNamespace(t)
	// This filter makes socket() fail, as a node without sock_diag does. The program inherits it from the thread.
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_SOCKET, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPROTONOSUPPORT)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	var errno unix.Errno
	sandbox.do(func() {
		_, _, errno = unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})))
	})
	if errno != 0 {
		t.Skipf("cannot set a seccomp filter: %v", errno)
	}
	for ports, want := range map[string]Reason{"ports=0": BadArguments, "ports=80": NoSockDiag} {
		command := exec.Command(program, ports, "probes=")
		command.Dir = messageDir(t)
		var output []byte
		var err error
		sandbox.do(func() { output, err = command.CombinedOutput() })
		if got := readMessageIn(t, command.Dir); err == nil || got.Reason != want || len(output) == 0 {
			t.Errorf("got %+v, %v and %q, want %s", got, err, output, want)
		}
	}
}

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

func readMessageIn(t *testing.T, dir string) Reading {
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

// fakePod has an app on ports 8080 and 8081. An exporter on 9090 and a proxy on 15006 outlive it.
type fakePod struct {
	t               *testing.T
	inside, outside *namespace
	app             *http.Server
	// These are in nanoseconds, the first two since the Unix epoch.
	signalled, lastRequest, longestPause atomic.Int64
	clients                              sync.WaitGroup
	// killed says that the grace period ends with the hold, so the witness gets SIGKILL.
	killed bool
}

func newFakePod(t *testing.T) *fakePod {
	p := &fakePod{t: t, inside: newNamespace(t), outside: newNamespace(t)}
	p.outside.configure(t, fmt.Sprintf("link add node type veth peer name pod netns %d\n", p.inside.thread)+
		"address add 10.9.0.1/24 dev node\naddress add fd09::1/64 dev node nodad\nlink set node up\n")
	p.inside.configure(t, "address add 10.9.0.2/24 dev pod\naddress add fd09::2/64 dev pod nodad\nlink set pod up\nlink set lo up\n")

	p.app = &http.Server{Protocols: &http.Protocols{}, Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			now := time.Now().UnixNano()
			if before := p.lastRequest.Swap(now); before != 0 && p.signalled.Load() != 0 {
				p.longestPause.Store(max(p.longestPause.Load(), now-before))
			}
		}
	})}
	p.app.Protocols.SetHTTP1(true)
	p.app.Protocols.SetUnencryptedHTTP2(true)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "127.0.0.1:8080"})
	forward.Transport = &http.Transport{DialContext: p.inside.dial}
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy := &http.Server{Handler: forward}
	exporter := &http.Server{Handler: http.NotFoundHandler()}
	for address, server := range map[string]*http.Server{":8080": p.app, ":8081": p.app, ":9090": exporter, ":15006": proxy} {
		var listener net.Listener
		var err error
		p.inside.do(func() { listener, err = net.Listen("tcp", address) })
		must(t, err)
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

// repeat calls request at a rate, until a time after the termination began.
func (p *fakePod) repeat(rate float64, until time.Duration, request func()) {
	p.clients.Go(func() {
		for ticks := time.Tick(time.Duration(float64(time.Second) / rate)); ; {
			if began := p.signalled.Load(); began != 0 && time.Since(time.Unix(0, began)) > until {
				return
			}
			request()
			select {
			case <-ticks:
			case <-p.t.Context().Done():
				return
			}
		}
	})
}

type clientOptions struct {
	path             string
	keepAlive, http2 bool
}

func (p *fakePod) send(address string, options clientOptions, rate float64, until time.Duration) {
	transport := &http.Transport{DialContext: p.outside.dial, DisableKeepAlives: !options.keepAlive, Protocols: &http.Protocols{}}
	transport.Protocols.SetUnencryptedHTTP2(options.http2)
	client := &http.Client{Transport: transport, Timeout: 5 * time.Second}
	p.repeat(rate, until, func() {
		if response, err := client.Get("http://" + address + options.path); err == nil {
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
		_, _ = io.WriteString(connections[turn%count], "GET / HTTP/1.1\r\nHost: pod\r\n\r\n") // It fails once the app has stopped.
		turn++
	})
}

// terminate runs the witness through a termination. It returns the reading, and when the app got its last request.
func (p *fakePod) terminate(program string) (Reading, time.Duration) {
	t := p.t
	witness := exec.CommandContext(t.Context(), program, "ports=8080,8081,8443", "probes=1")
	witness.Dir, witness.Stderr = messageDir(t), t.Output()
	witness.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: User, Gid: User}}
	greeting, err := witness.StdoutPipe()
	must(t, err)
	p.inside.do(func() { err = witness.Start() })
	must(t, err)
	_, err = bufio.NewReader(greeting).ReadString('\n')
	must(t, err)
	startCost := cpuTime(t, witness.Process.Pid)
	time.Sleep(5 * time.Second)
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
	must(t, p.app.Close())
	stopped := time.Now()
	if err := witness.Wait(); !p.killed {
		must(t, err)
	}
	t.Logf("%d KiB resident at most; CPU %s in 5s before SIGTERM and %s in 5s after; gone %.1fs after the app", peak, idleCost, busyCost, time.Since(stopped).Seconds())
	return readMessageIn(t, witness.Dir), time.Unix(0, p.lastRequest.Load()).Sub(signalled)
}
