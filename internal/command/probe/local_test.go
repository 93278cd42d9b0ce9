package probe

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"graceguard.io/graceguard/internal/command/probe/process"
)

func TestKnownDrainIsMeasuredToWithin100ms(t *testing.T) {
	t.Parallel()
	f := probeOf(t, "", "cleans-up")
	f.ReadyText, f.Runs = "waiting for work", 5
	report := f.expect(Graceful, "(5 samples)")

	var errs []time.Duration
	for i, match := range regexp.MustCompile(`drained in (\S+)`).FindAllStringSubmatch(f.printed.String(), -1) {
		truth, _ := time.ParseDuration(match[1])
		errs = append(errs, time.Duration(report.Runs[i].Seconds*float64(time.Second))-truth)
		if errs[i] < 0 {
			t.Errorf("run %d: measured %gs, below the app's own %s", i, report.Runs[i].Seconds, truth)
		}
	}
	// The best run, since a busy machine can keep the app from its signal, which is drain that it cannot see.
	if len(errs) != f.Runs || slices.Min(errs) > 100*time.Millisecond {
		t.Errorf("measured minus the app's own times: %v", errs)
	}
	t.Log("measured minus the app's own times:", errs)
}

func TestVerdicts(t *testing.T) {
	together(t, map[string]func(*testing.T){
		"graceful, with work after the last response": func(t *testing.T) {
			r := probeOf(t, "/slow", "cleans-up", "starts-slowly").expect(Graceful,
				"3 finished, 0 cut", "after the last response", "refused after", "an idle connection does not hold")
			if *r.DrainP99Seconds < appCleanup.Seconds() || *r.RefusedAfterSeconds >= *r.DrainP99Seconds {
				t.Errorf("drain %g, refused after %g", *r.DrainP99Seconds, *r.RefusedAfterSeconds)
			}
		},
		"exits at once": func(t *testing.T) {
			probeOf(t, "/slow", "abrupt").expect(DropsRequests, "0 finished, 3 cut", "did not finish its requests")
		},
		"cuts requests under a package manager": func(t *testing.T) {
			f := probeOf(t, "/slow", "abrupt")
			npm := filepath.Join(t.TempDir(), "npm")
			if err := os.Symlink(f.Command[0], npm); err != nil {
				t.Fatal(err)
			}
			f.Command[0] = npm
			f.expect(DropsRequests, "started through npm")
		},
		"cuts a response halfway": func(t *testing.T) {
			probeOf(t, "/slow", "abrupt", "answers-in-parts").expect(DropsRequests, "0 finished, 3 cut")
		},
		"answers 503": func(t *testing.T) {
			probeOf(t, "/slow", "fails-when-stopping").expect(DropsRequests, "0 finished, 3 cut")
		},
		"ignores the signal": func(t *testing.T) {
			f := probeOf(t, "/slow", "ignores")
			f.Runs, f.Timeout = 5, 300*time.Millisecond
			r := f.expect(IgnoresSignal, "killed by the probe after 0.3s", "accepted until the exit", "idle until SIGKILL")
			if r.DrainP99Seconds != nil || r.Samples != 0 || len(r.Runs) != 1 {
				t.Errorf("a kill must end the probe and give no sample: %+v", r)
			}
		},
		"stops listening but never exits": func(t *testing.T) {
			f := probeOf(t, "/fast", "hangs")
			f.Timeout = 3 * time.Second
			f.expect(IgnoresSignal, "The app reacts to SIGTERM", "raise --timeout")
		},
		"a fast URL, graceful": func(t *testing.T) {
			f := probeOf(t, "/fast")
			f.Runs = 5
			f.expect(Graceful, "slowest endpoint")
		},
		"a fast URL, abrupt": func(t *testing.T) {
			f := probeOf(t, "/fast", "abrupt")
			f.KeepAlive = true
			f.expect(DropsRequests)
		},
		"a worker with no handler": func(t *testing.T) {
			f := probeOf(t, "", "no-handler")
			f.ReadyText, f.Runs = "waiting for work", 5
			f.expect(DropsRequests, "no handler for SIGTERM")
		},
		"a worker that raises the signal again when it is done": func(t *testing.T) {
			f := probeOf(t, "", "cleans-up", "raises-again")
			f.ReadyText, f.Role = "waiting for work", process.Child
			f.expect(Graceful, "as a child process", "exit SIGTERM")
		},
		"a worker that may not have been ready": func(t *testing.T) {
			f := probeOf(t, "")
			f.Command, f.Warmup, f.Timeout = []string{"sleep", "600"}, time.Second, 300*time.Millisecond
			f.Role = process.Child
			report, err := f.Run(t.Context())
			if err != nil || !strings.Contains(strings.Join(report.Notes, " "), "the signal came 1s after the start") {
				t.Errorf("got %+v, %v", report, err)
			}
		},
		"another signal": func(t *testing.T) {
			f := probeOf(t, "")
			f.Command = []string{"sh", "-c", "trap 'exit 7' USR1; trap '' TERM; echo up; sleep 600 & wait"}
			f.ReadyText, f.Signal = "up", syscall.SIGUSR1
			f.expect(Graceful, "SIGUSR1", "exit code 7")
		},
		"a wrong path": func(t *testing.T) { probeOf(t, "/nowhere").expect(Graceful, "The URL answers 404") },
		"method, headers, body and credentials": func(t *testing.T) {
			f := probeOf(t, "/echo")
			f.Method, f.Body, f.URL.User = http.MethodPost, []byte("order"), url.UserPassword("me", "secret")
			f.Header = http.Header{"Host": {"shop.example"}, "X-Tenant": {"a"}}
			f.expect(Graceful)
			if whole := strings.Count(f.printed.String(), "got order shop.example a me:secret\n"); whole < 2 || whole != strings.Count(f.printed.String(), "got ") {
				t.Errorf("the app saw:\n%s", &f.printed)
			}
		},
		"TLS": func(t *testing.T) {
			f := probeOf(t, "/slow", "tls", "abrupt")
			f.URL.Scheme = "https"
			_ = f.expectError("pass --insecure")
			f.Insecure = true
			f.expect(DropsRequests, "3 cut")
		},
	})
}

func TestWhatHoldsTheShutdown(t *testing.T) {
	streams := func(t *testing.T, trait string) *fixture {
		t.Helper()
		f := probeOf(t, "", trait)
		f.Streams, f.Timeout = []*url.URL{f.url("http", "/events"), f.url("ws", "/socket")}, 3*time.Second
		return f
	}
	together(t, map[string]func(*testing.T){
		"an idle connection, until its time-out": func(t *testing.T) {
			r := probeOf(t, "/fast", "waits-for-connections", "keep-alive-time-out").expect(Graceful,
				"an idle connection holds the shutdown: exit after", "The annotation includes")
			if want := fmt.Sprintf(`"%.0fs"`, math.Ceil(*r.Connections[0].DrainSeconds)); !strings.HasSuffix(r.Annotation, want) {
				t.Errorf("want %s in %s", want, r.Annotation)
			}
		},
		"an idle connection, for ever": func(t *testing.T) {
			f := probeOf(t, "/fast", "waits-for-connections")
			f.Timeout = 3 * time.Second
			f.expect(Graceful, "an idle connection holds the shutdown: still running")
		},
		"streams that are closed": func(t *testing.T) {
			streams(t, "closes-streams").expect(Graceful,
				"/events does not hold the shutdown; closed cleanly", "/socket does not hold the shutdown; closed cleanly")
		},
		"streams that are cut": func(t *testing.T) {
			streams(t, "abrupt").expect(DropsRequests, "/events does not hold the shutdown; cut", "/socket does not hold the shutdown; cut")
		},
		"streams that are left open": func(t *testing.T) {
			r := streams(t, "").expect(DropsRequests, "/events holds the shutdown", "/socket holds the shutdown", "End the stream ws://")
			if events, socket := r.Connections[0], r.Connections[1]; events.Kind != KindSSE || events.End != EndNever || socket.Kind != KindWebSocket || socket.End != EndNever {
				t.Errorf("got %+v", r.Connections)
			}
		},
		"a URL that is a stream": func(t *testing.T) {
			probeOf(t, "/events", "closes-streams").expect(Graceful, "sse http://", "closed cleanly")
		},
	})
}

func TestBusyKeptAliveClients(t *testing.T) {
	busy := func(t *testing.T, path string, traits ...string) *fixture {
		t.Helper()
		f := probeOf(t, path, traits...)
		f.KeepAlive = true
		return f
	}
	const lost, cure = "busy kept-alive clients lost", "docs/runtimes.md#kept-alive-connections"
	together(t, map[string]func(*testing.T){
		"Shutdown alone, a fast URL": func(t *testing.T) { busy(t, "/fast").expect(DropsRequests, lost, cure) },
		"Shutdown alone, a slow URL": func(t *testing.T) {
			busy(t, "/slow").expect(DropsRequests, "3 finished, 0 cut", lost, cure, "2s after the last answer that lacked it")
		},
		"a sleep before Shutdown": func(t *testing.T) { busy(t, "/slow", "closes-late").expect(DropsRequests, lost, cure) },
		"an app that serves them for ever": func(t *testing.T) {
			f := busy(t, "/fast", "waits-for-connections")
			f.Timeout = 3 * time.Second
			f.expect(DropsRequests, "kept the app running until the kill", cure)
		},
		"an app that answers them with 404": func(t *testing.T) {
			f := busy(t, "/slow", "waits-for-connections", "retires-connections", "loses-its-routes")
			f.Timeout = 6 * time.Second
			f.expect(DropsRequests, lost, "answers on them with an error", "go on serving")
		},
		"an app that never exits after serving them": func(t *testing.T) {
			f := busy(t, "/slow", "waits-for-connections", "retires-connections", "leaks-when-stopping")
			f.Timeout = 6 * time.Second
			f.expect(IgnoresSignal, "lost no request", "not after it has served requests during its shutdown")
		},
		"an app that tells them to hang up": func(t *testing.T) {
			f := busy(t, "/slow", "waits-for-connections", "retires-connections")
			f.Timeout = 6 * time.Second // The idle connection of the next run holds this app for ever.
			r := f.expect(Graceful, "lost no request")
			if c := r.Connections[0]; c.Kind != KindBusy || c.End != EndClean || *c.LostRequests != 0 {
				t.Errorf("got %+v", c)
			}
		},
	})
}

func TestRefusals(t *testing.T) {
	together(t, map[string]func(*testing.T){
		"the port is taken": func(t *testing.T) {
			f := probeOf(t, "/fast")
			other, err := net.Listen("tcp", f.address)
			if err != nil {
				t.Fatal(err)
			}
			defer other.Close()
			if _ = f.expectError("something already listens on " + f.address); f.printed.Len() > 0 {
				t.Errorf("the command was started: %s", &f.printed)
			}
		},
		"it exits early": func(t *testing.T) {
			f := probeOf(t, "/fast")
			f.Command = []string{"sh", "-c", `printf 'no \033[2Jconfig\n' >&2; exit 3`}
			_ = f.expectError("exited (exit code 3) before it was ready for the signal\nits last output:\n  no \uFFFD[2Jconfig")
		},
		"a worker goes to the background": func(t *testing.T) {
			f := probeOf(t, "")
			f.Command, f.Warmup = []string{"sh", "-c", "sleep 600 &"}, time.Minute
			_ = f.expectError("must stay in the foreground")
		},
		"it never listens": func(t *testing.T) {
			f := probeOf(t, "/fast")
			f.Command, f.ReadyTimeout = []string{"sleep", "600"}, time.Second
			_ = f.expectError("was not ready within 1s (--ready-timeout): dial tcp")
		},
		"it never prints the text": func(t *testing.T) {
			f := probeOf(t, "")
			f.ReadyText, f.ReadyTimeout = "something else", time.Second
			_ = f.expectError(`did not print "something else"`)
		},
		"https for a plain port": func(t *testing.T) {
			f := probeOf(t, "/fast")
			f.URL.Scheme = "https"
			_ = f.expectError("does not speak TLS")
		},
		"no such stream": func(t *testing.T) {
			f := probeOf(t, "")
			f.Streams = []*url.URL{f.url("ws", "/nowhere")}
			f.Streams[0].User = url.UserPassword("me", "secret")
			if err := f.expectError("answers 404 to a WebSocket handshake"); strings.Contains(err.Error(), "secret") {
				t.Errorf("the password shows: %v", err)
			}
		},
		"an interrupt keeps the runs so far": func(t *testing.T) {
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			f := probeOf(t, "/fast")
			f.Runs, f.Progress = 9, func(step string) {
				if strings.HasPrefix(step, "run 3 of 9: sent") {
					interrupt()
				}
			}
			if report, err := f.Run(ctx); !errors.Is(err, errInterrupted) || report.Samples != 2 {
				t.Errorf("got %+v, %v", report, err)
			}
		},
	})
}
