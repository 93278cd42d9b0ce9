//go:build faults

package witness

import (
	"fmt"
	"os/exec"
	"sync"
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
		"short connections to another port": {func(p *fakePod) {
			p.repeat(20, forever, func() {
				if connection, err := p.outside.dial(p.t.Context(), "tcp", podV4+":9090"); err == nil {
					connection.Close()
				}
			})
		}, Nothing, TooLittleTraffic},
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
		tryOnPod(t, name, func(p *fakePod) error {
			p.send(podV4+":8080", clientOptions{path: "/metrics", keepAlive: true}, 0.2, forever)
			test.clients(p)
			got, truth := p.terminate(program, 5*time.Second, hold, p.exit)
			if got.Kind != test.kind || got.Reason != test.reason || (got.Losses.Refused.Count > 0) != (got.Kind == LowerBound) {
				return fmt.Errorf("got %+v, want %s %s", got, test.kind, test.reason)
			}
			// The allowance is wide because the machine may be busy. The simulation in the program's own tests is exact.
			if got.Kind == Sample && (got.Delay-truth).Abs() > time.Second || got.Kind == LowerBound && got.Delay < hold {
				return fmt.Errorf("got %+v, and the app's last request came at %s", got, truth)
			}
			return nil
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
		t.Fatalf("cannot set a seccomp filter: %v", errno)
	}
	for ports, want := range map[string]Reason{"ports=0": BadArguments, "ports=80": NoSockDiag} {
		command := exec.Command(program, ports, "probes=")
		command.Dir = messageDir(t)
		var output []byte
		var err error
		sandbox.do(func() { output, err = command.CombinedOutput() })
		if got := readMessageIn(t, command.Dir, hold); err == nil || got.Reason != want || len(output) == 0 {
			t.Errorf("got %+v, %v and %q, want %s", got, err, output, want)
		}
	}
}
