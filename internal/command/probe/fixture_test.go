package probe

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"graceguard.io/graceguard/internal/command/probe/process"
	"graceguard.io/graceguard/internal/command/verify/load"
)

var portsTaken atomic.Int32

// freeAddress stays below the ports that the system hands out, which another test could get meanwhile.
func freeAddress() string {
	for {
		address := fmt.Sprintf("127.0.0.1:%d", 10_000+os.Getpid()%100*100+int(portsTaken.Add(1)))
		// Not by listening: a process that is being forked would keep the socket open for a moment.
		taken, err := net.Dial("tcp", address)
		if err != nil {
			return address
		}
		taken.Close()
	}
}

type fixture struct {
	Local
	t       *testing.T
	address string
	printed bytes.Buffer
}

// probeOf prepares one run of the test app. path is empty for none.
func probeOf(t *testing.T, path string, traits ...string) *fixture {
	t.Helper()
	f := &fixture{t: t, address: freeAddress()}
	f.Local = Local{
		Options: Options{Request: load.Request{Method: http.MethodGet}, Concurrency: 3, Timeout: time.Minute, ReadyTimeout: time.Minute, Progress: func(string) {}},
		Command: append([]string{os.Args[0], appArgument, f.address}, traits...),
		Role:    process.Auto, Signal: syscall.SIGTERM, Runs: 1,
		Output: &f.printed,
	}
	if path != "" {
		f.URL = f.url("http", path)
	}
	return f
}

func (f *fixture) url(scheme, path string) *url.URL {
	return &url.URL{Scheme: scheme, Host: f.address, Path: path}
}

func (f *fixture) expect(verdict Verdict, phrases ...string) *Report {
	f.t.Helper()
	report, err := f.Run(f.t.Context())
	if err != nil {
		f.t.Fatal(err)
	}
	var text strings.Builder
	if err := report.WriteText(&text); err != nil {
		f.t.Fatal(err)
	}
	if report.Verdict != verdict || (report.Annotation != "") != (verdict == Graceful) {
		f.t.Fatalf("want %s, and an annotation only if graceful; got:\n%s", verdict, &text)
	}
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(text.String()), " "), phrase) {
			f.t.Errorf("want %q in:\n%s", phrase, &text)
		}
	}
	return report
}

func (f *fixture) expectError(phrase string) error {
	f.t.Helper()
	_, err := f.Run(f.t.Context())
	if err == nil || !strings.Contains(err.Error(), phrase) {
		f.t.Fatalf("want an error with %q, got %v", phrase, err)
	}
	return err
}

// together runs cases at once, whatever the number of cores: they mostly wait.
func together(t *testing.T, cases map[string]func(*testing.T)) {
	t.Helper()
	t.Parallel()
	done := make(chan bool)
	for name, test := range cases {
		go func() { done <- t.Run(name, test) }()
	}
	for range cases {
		<-done
	}
}
