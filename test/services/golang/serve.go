package main

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"
)

// retireConnections is the recipe. Once stop is done, each answer tells its client to hang up. The channel
// closes when every busy client has heard that, and it is safe to call Shutdown. An app gets stop from
//
//	signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
//
// SetKeepAlivesEnabled(false) would not do: like Shutdown, it closes idle connections unannounced.
func retireConnections(stop context.Context, next http.Handler) (http.Handler, <-chan struct{}) {
	var earlier atomic.Int64
	retired := make(chan struct{})
	context.AfterFunc(stop, func() {
		// The answers to earlier requests promise keep-alive, so the 2 s count from the last of them.
		for earlier.Load() > 0 {
			time.Sleep(50 * time.Millisecond)
		}
		time.Sleep(2 * time.Second)
		close(retired)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if stop.Err() != nil {
			w.Header().Set("Connection", "close")
		} else {
			earlier.Add(1)
			defer earlier.Add(-1)
		}
		next.ServeHTTP(w, r)
	}), retired
}

// serve answers until closing is closed, then lets the requests in flight finish.
// It needs no deadline, since the grace period is one.
func serve(listener net.Listener, handler http.Handler, closing <-chan struct{}) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() {
		if certificate := os.Getenv("TLS_CERT"); certificate != "" {
			failed <- server.ServeTLS(listener, certificate, os.Getenv("TLS_KEY"))
		} else {
			failed <- server.Serve(listener)
		}
	}()
	slog.Info("listening", "address", listener.Addr().String())

	select {
	case err := <-failed:
		return err
	case <-closing:
	}
	// Shutdown closes the listener and idle connections, then waits for the active ones. It cancels no
	// request, so a handler that streams must watch for the signal itself. Serve returns at once: don't exit on that.
	return server.Shutdown(context.Background())
}
