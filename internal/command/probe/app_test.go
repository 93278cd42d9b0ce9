package probe

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"golang.org/x/net/netutil"
)

const (
	appArgument = "test-app"
	// The app's own work after its last response.
	appCleanup = 700 * time.Millisecond
)

// TestMain doubles as the app under test: test-app ADDRESS TRAIT...
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == appArgument {
		if err := (&testApp{traits: os.Args[3:]}).run(os.Args[2]); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	os.Exit(m.Run())
}

type testApp struct {
	traits   []string
	stopping chan struct{}
	sockets  sync.WaitGroup
	open     sync.WaitGroup
}

func (a *testApp) is(trait string) bool { return slices.Contains(a.traits, trait) }

func (a *testApp) run(address string) error {
	signals := make(chan os.Signal, 1)
	if !a.is("no-handler") {
		signal.Notify(signals, syscall.SIGTERM)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	a.stopping = make(chan struct{})
	server := &http.Server{Handler: a.routes(), ConnState: a.count}
	if a.is("serial") {
		listener = netutil.LimitListener(listener, 1)
	}
	if a.is("tls") {
		lender := httptest.NewTLSServer(nil)
		listener = tls.NewListener(listener, lender.TLS)
	}
	go func() { _ = server.Serve(listener) }()
	fmt.Println("waiting for work")

	<-signals
	signalled := time.Now()
	close(a.stopping)
	switch {
	case a.is("ignores"):
		time.Sleep(time.Hour)
	case a.is("abrupt"):
		return nil
	case a.is("closes-late"):
		time.Sleep(appCleanup)
		return server.Shutdown(context.Background())
	case a.is("waits-for-connections"):
		listener.Close()
		a.open.Wait()
	default:
		if err := server.Shutdown(context.Background()); err != nil {
			return err
		}
		a.sockets.Wait()
	}
	if a.is("hangs") {
		time.Sleep(time.Hour)
	}
	if a.is("cleans-up") {
		time.Sleep(appCleanup)
	}
	fmt.Println("drained in", time.Since(signalled))
	if a.is("raises-again") {
		signal.Reset()
		defer time.Sleep(time.Hour)
		return syscall.Kill(os.Getpid(), syscall.SIGTERM)
	}
	return nil
}

// count makes the app behave like Node.js, whose keep-alive time-out ends the wait for an idle connection.
func (a *testApp) count(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		a.open.Add(1)
	case http.StateClosed:
		a.open.Done()
	case http.StateIdle:
		if a.is("keep-alive-time-out") {
			time.AfterFunc(4*time.Second, func() { conn.Close() })
		}
	}
}

func (a *testApp) routes() http.Handler {
	started := time.Now()
	mux := http.NewServeMux()
	mux.HandleFunc("/fast", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/slow", func(w http.ResponseWriter, _ *http.Request) {
		if a.is("starts-slowly") && time.Since(started) < 300*time.Millisecond {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		late := closed(a.stopping)
		if a.is("answers-in-parts") {
			fmt.Fprint(w, "first part")
			_ = http.NewResponseController(w).Flush()
		}
		time.Sleep(time.Second)
		if a.is("retires-connections") && closed(a.stopping) {
			w.Header().Set("Connection", "close")
		}
		if a.is("loses-its-routes") && late {
			w.WriteHeader(http.StatusNotFound)
		}
		if a.is("leaks-when-stopping") && late {
			a.open.Add(1)
		}
		if a.is("fails-when-stopping") && closed(a.stopping) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	mux.HandleFunc("POST /echo", func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		user, password, _ := r.BasicAuth()
		fmt.Printf("got %s %s %s %s:%s\n", body, r.Host, r.Header.Get("X-Tenant"), user, password)
	})
	mux.HandleFunc("/events", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_ = http.NewResponseController(w).Flush()
		a.holdStream(r.Context())
	})
	mux.HandleFunc("/socket", func(w http.ResponseWriter, r *http.Request) {
		a.sockets.Add(1)
		defer a.sockets.Done()
		if socket, err := (&websocket.Upgrader{}).Upgrade(w, r, nil); err == nil {
			a.holdStream(context.Background())
			_ = socket.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseGoingAway, ""))
		}
	})
	return mux
}

func (a *testApp) holdStream(ctx context.Context) {
	if a.is("closes-streams") {
		<-a.stopping
		return
	}
	<-ctx.Done()
}
