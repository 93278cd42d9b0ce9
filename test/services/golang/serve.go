package main

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// serve answers until stop is done, then lets the requests in flight finish. This is the recipe:
//
//	stop, cancel := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
//
// It needs no sleep, since the preStop hook has waited for the load balancer before the signal comes,
// and no deadline, since the grace period is one.
func serve(stop context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	slog.Info("listening", "address", listener.Addr().String())

	select {
	case err := <-failed:
		return err
	case <-stop.Done():
	}
	// Shutdown closes the listener and idle connections, then waits for the active ones. It cancels no
	// request, so a handler that streams must watch stop itself. Serve returns at once: don't exit on that.
	return server.Shutdown(context.WithoutCancel(stop))
}
