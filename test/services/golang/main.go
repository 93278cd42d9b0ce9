// Command golang is an HTTP service with a choice of ways to shut down. SHUTDOWN=drain is the recipe, in serve.go.
// With TLS_CERT and TLS_KEY, the paths of PEM files, it serves TLS and HTTP/2.
//
// Routes: / answers at once, /slow?for=2s or /slow?ms=2000 after that long, and /events streams.
// It logs JSON lines with exact times: "listening", "signal" and "exit".
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stdout, nil)))
	if err := run(); err != nil {
		slog.Error("failed", "error", err)
		os.Exit(1)
	}
	slog.Info("exit")
}

func run() error {
	address := flag.String("listen", ":"+cmp.Or(os.Getenv("PORT"), "8080"), "the address to serve")
	reaction := flag.String("on-signal", cmp.Or(os.Getenv("SHUTDOWN"), "close"),
		"what SIGTERM does: drain (the recipe), close (Shutdown alone), exit, ignore, or die (no handler)")
	drain := flag.Duration("drain", 0, "exit no sooner than this after the signal, as if finishing background work")
	warmUp := flag.Duration("ready-after", 0, "answer 503 for this long after the start")
	logRequests := flag.Bool("log-requests", false, `log "request" for each request to /slow`)
	flag.Parse()

	signals := make(chan os.Signal, 1)
	switch *reaction {
	case "drain", "close", "exit", "ignore":
		signal.Notify(signals, syscall.SIGTERM, os.Interrupt)
	case "die":
	default:
		return fmt.Errorf("-on-signal is %q; use drain, close, exit, ignore or die", *reaction)
	}
	stop, cancel := context.WithCancel(context.Background())
	defer cancel()
	workDone := make(chan struct{})
	go func() {
		slog.Info("signal", "name", (<-signals).String())
		switch *reaction {
		case "exit":
			os.Exit(0)
		case "drain", "close":
			cancel()
			time.Sleep(*drain)
			close(workDone)
		}
	}()

	listener, err := net.Listen("tcp", *address)
	if err != nil {
		return err
	}
	handler, closing := routes(stop, time.Now().Add(*warmUp), *logRequests), stop.Done()
	if *reaction == "drain" {
		handler, closing = retireConnections(stop, handler)
	}
	if err := serve(listener, handler, closing); err != nil {
		return err
	}
	<-workDone
	return nil
}
