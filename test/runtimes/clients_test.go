//go:build runtimes

package runtimes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/repo"
)

const clientCount = 16

// TestRealClients checks the recipes without the probe, against Go's own HTTP client with its retries off. As behind
// kube-proxy, open connections stay with the service after the hold, and new ones go to another server.
func TestRealClients(t *testing.T) {
	t.Parallel()
	goApp, err := repo.Build("./test/services/golang", "app")
	expect.NoError(t, err)
	grpc := []string{service("grpc/target/server")}
	for i, test := range []struct {
		name, env string
		command   []string
		signal    syscall.Signal
		loses     bool
	}{
		{"Spring Boot", drains, spring(), syscall.SIGTERM, false},
		{"Express", drains, []string{"node", service("express/server.js")}, syscall.SIGTERM, false},
		{"Fastify", drains, []string{"node", service("fastify/server.js")}, syscall.SIGTERM, false},
		{"Go", drains, []string{goApp}, syscall.SIGTERM, false},
		{"nginx", drains, []string{service("nginx/run")}, syscall.SIGQUIT, false},
		{"uvicorn", drains, []string{"python3", service("python/server.py")}, syscall.SIGTERM, false},
		{"gunicorn", "GUNICORN_CMD_ARGS=--threads=16", gunicorn(), syscall.SIGTERM, false},
		{"gRPC GracefulStop", drains, grpc, syscall.SIGTERM, false},
		// These two show that the clients notice a loss.
		{"gRPC Stop", closes, grpc, syscall.SIGTERM, true},
		{"Go exits", "SHUTDOWN=exit", []string{goApp}, syscall.SIGTERM, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			port := firstPort + 50 + i
			address := fmt.Sprint("127.0.0.1:", port)
			command := withAddress(test.command, address)
			cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
			cmd.Env = append(os.Environ(), fmt.Sprint("PORT=", port), "TMPDIR="+t.TempDir(), test.env)
			cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
			expect.NoError(t, cmd.Start())
			c := newClients(t, address, strings.HasPrefix(test.name, "gRPC"))
			if test.loses {
				c.ms = "3000" // These are surely in flight at the signal.
			}
			sent, failures := c.during(t, func() {
				expect.NoError(t, cmd.Process.Signal(test.signal))
				_ = cmd.Wait() // A JVM exits with 143.
			})
			if t.Logf("%d of %d requests failed", len(failures), sent); (len(failures) > 0) != test.loses {
				t.Errorf("want losses: %t; got %v", test.loses, errors.Join(failures...))
			}
		})
	}
}

type clients struct {
	service, other string
	// ms is how long a request takes.
	ms        string
	grpc      bool
	protocols http.Protocols
	// held sends new connections to the other server.
	held atomic.Bool
}

func newClients(t *testing.T, address string, grpc bool) *clients {
	c := &clients{service: address, ms: "20", grpc: grpc}
	c.protocols.SetHTTP1(!grpc)
	c.protocols.SetUnencryptedHTTP2(grpc)
	other := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(200 * time.Millisecond) // Keeps the clients that have moved from taking the processor.
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
	}))
	other.Config.Protocols = &c.protocols
	other.Start()
	t.Cleanup(other.Close)
	c.other = other.Listener.Addr().String()
	return c
}

func (c *clients) transport() *http.Transport {
	return &http.Transport{Protocols: &c.protocols, DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		if c.held.Load() {
			return new(net.Dialer).DialContext(ctx, network, c.other)
		}
		return new(net.Dialer).DialContext(ctx, network, c.service)
	}}
}

// during keeps every client's connection busy from before the shutdown until after it.
func (c *clients) during(t *testing.T, shutDown func()) (sent int, failures []error) {
	var connected, running sync.WaitGroup
	var over atomic.Bool
	var mutex sync.Mutex
	connected.Add(clientCount)
	for range clientCount {
		running.Go(func() {
			transport := c.transport()
			defer transport.CloseIdleConnections()
			for limit := time.Now().Add(3 * time.Minute); c.call(transport) != nil; time.Sleep(100 * time.Millisecond) {
				if time.Now().After(limit) {
					t.Error("the service never answered")
					over.Store(true)
					break
				}
			}
			for connected.Done(); !over.Load(); {
				err := c.call(transport)
				mutex.Lock()
				if sent++; err != nil {
					failures = append(failures, err)
				}
				mutex.Unlock()
			}
		})
	}
	connected.Wait()
	c.held.Store(true)
	time.Sleep(time.Second) // The hold, in which a connection that was being opened gets its first answer.
	shutDown()
	over.Store(true)
	running.Wait()
	return sent, failures
}

// call sends a body that cannot be read twice, so net/http never repeats the request.
func (c *clients) call(transport *http.Transport) error {
	method, path, body := http.MethodGet, "/slow?ms="+c.ms, ""
	if c.grpc {
		method, path, body = http.MethodPost, "/grpc.health.v1.Health/Check", "\x00\x00\x00\x00\x00"
	}
	request, err := http.NewRequest(method, "http://service"+path, io.NopCloser(strings.NewReader(body)))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/grpc"}, "Ms": {c.ms}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK || c.grpc && response.Trailer.Get("Grpc-Status") != "0" {
		return fmt.Errorf("HTTP %d, trailers %v", response.StatusCode, response.Trailer)
	}
	return nil
}
