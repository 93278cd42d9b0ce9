package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"sync/atomic"
	"time"
)

func routes(stop context.Context, readyAt time.Time, logRequests bool) http.Handler {
	hostname, _ := os.Hostname() // It only labels the answers.
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, hostname) })
	mux.HandleFunc("/slow", slow)
	addSwitch(mux, "/live")
	addSwitch(mux, "/ready")
	mux.HandleFunc("/events", func(w http.ResponseWriter, r *http.Request) { events(stop, w, r) })

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if time.Now().Before(readyAt) {
			http.Error(w, "starting", http.StatusServiceUnavailable)
			return
		}
		if logRequests && r.URL.Path == "/slow" {
			slog.Info("request")
		}
		mux.ServeHTTP(w, r)
	})
}

// addSwitch serves a path for a probe. It fails once PATH/off?for=0s has been asked, which answers like /slow.
func addSwitch(mux *http.ServeMux, path string) {
	var off atomic.Bool
	mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
		if off.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	mux.HandleFunc(path+"/off", func(w http.ResponseWriter, r *http.Request) {
		off.Store(true)
		slow(w, r)
	})
}

// slow answers /slow?for=2s or /slow?ms=2000 after that long.
func slow(w http.ResponseWriter, r *http.Request) {
	duration, err := time.ParseDuration(cmp.Or(r.URL.Query().Get("for"), r.URL.Query().Get("ms")+"ms"))
	if err != nil {
		http.Error(w, "ask for /slow?for=2s", http.StatusBadRequest)
		return
	}
	select {
	case <-time.After(duration):
		fmt.Fprintln(w, "done")
	case <-r.Context().Done():
	}
}

// events streams server-sent events, and ends the stream at shutdown so that its client reconnects elsewhere.
func events(stop context.Context, w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	for {
		fmt.Fprint(w, "data: tick\n\n")
		if http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-time.After(time.Second):
		case <-r.Context().Done():
			return
		case <-stop.Done():
			return
		}
	}
}
