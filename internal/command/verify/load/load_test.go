package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

// flags is a plan as the user gives it.
type flags struct {
	URL, Method string
	Headers     []string
	Body        []byte
	Rate        int
	Timeout     time.Duration
	KeepAlive   bool
	ServiceIPs  []string
}

func (f flags) plan() (Plan, error) {
	request, err := NewRequest(f.Method, f.Headers, f.Body)
	plan := Plan{Request: request, URL: f.URL, Rate: f.Rate, Timeout: f.Timeout, KeepAlive: f.KeepAlive, ServiceIPs: f.ServiceIPs}
	err = errors.Join(err, plan.Check())
	return plan, err
}

// send runs the load against a handler until it has some results.
func send(t *testing.T, spec flags, requests int, handler http.HandlerFunc) Record {
	t.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()
	spec.URL = strings.Replace(spec.URL, "HOST", server.Listener.Addr().String(), 1)
	plan, err := spec.plan()
	if err != nil {
		t.Fatal(err)
	}
	run := plan.Start(t.Context())
	for run.Snapshot().Requests < requests {
		time.Sleep(10 * time.Millisecond)
	}
	if !run.Stop(t.Context()) {
		t.Fatal("requests were left in flight")
	}
	return run.Snapshot()
}

func get() flags { return flags{URL: "http://HOST/", Method: "get", Rate: 50, Timeout: time.Minute} }

func hangUp(w http.ResponseWriter, lastWords string) {
	connection, _, _ := http.NewResponseController(w).Hijack()
	fmt.Fprint(connection, lastWords)
	connection.Close()
}

func TestSendsTheRequestAsDescribed(t *testing.T) {
	spec := get()
	spec.URL, spec.Method, spec.Body = " http://ann:pa%40ss@HOST/orders?a=1\n", "", []byte(`{"n":1}`)
	spec.Headers = []string{"host: shop.example.com", "X-Tags:a: b, c"}
	record := send(t, spec, 2, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		user, password, _ := r.BasicAuth()
		got := fmt.Sprint(r.Method, " ", r.Host, r.URL, " ", user, ":", password, " ", r.Header["X-Tags"], " ", string(body))
		if want := `POST shop.example.com/orders?a=1 ann:pa@ss [a: b, c] {"n":1}`; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
	if record.Failed != 0 || record.Answers[http.StatusOK] != record.Requests || record.P99 <= 0 {
		t.Errorf("got %+v", record)
	}
}

func TestNamesEachFailure(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"HTTP 502":           func(w http.ResponseWriter, _ *http.Request) { hangUp(w, "HTTP/1.1 502 echo of s3cret\r\n\r\n") },
		"malformed response": func(w http.ResponseWriter, _ *http.Request) { hangUp(w, "s3cret timeout\r\n\r\n") },
		"connection closed early": func(w http.ResponseWriter, _ *http.Request) {
			hangUp(w, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf")
		},
		"time-out": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		spec := get()
		spec.URL += "?timeout=EOF"
		if want == "time-out" {
			spec.Timeout = 50 * time.Millisecond
		}
		if record := send(t, spec, 1, handler); record.Failed != record.Requests || record.Failures[0].Error != want {
			t.Errorf("got %+v, want %s", record.Failures, want)
		}
	}
}

func TestRedirectsAndClientErrorsAreAnswers(t *testing.T) {
	for _, code := range []int{http.StatusMovedPermanently, http.StatusTooManyRequests} {
		record := send(t, get(), 1, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/elsewhere", code) })
		if record.Failed != 0 || record.Answers[code] != record.Requests {
			t.Errorf("%d: got %+v", code, record)
		}
	}
}

func TestAClientErrorThatBeginsAfterTheWarmUpFails(t *testing.T) {
	start := time.Now()
	recorder := newRecorder(start)
	for i, code := range []uint16{200, 429, 200, 429, 404, 404} {
		if i == 2 {
			recorder.EndWarmUp()
		}
		recorder.add(&vegeta.Result{Seq: uint64(i), Timestamp: start, Code: code})
	}
	if record := recorder.Snapshot(); record.Failed != 2 || record.Failures[0].Error != "HTTP 404" {
		t.Errorf("got %+v", record.Failures)
	}
}

func TestACutRequestIsNotQuietlyRepeated(t *testing.T) {
	spec := get()
	spec.KeepAlive = true
	var seen, cut atomic.Int64
	record := send(t, spec, 12, func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength != 0 {
			t.Error("a GET came with a body")
		}
		if seen.Add(1)%3 == 0 {
			cut.Add(1)
			hangUp(w, "")
		}
	})
	if record.Failed != int(cut.Load()) || record.Requests != int(seen.Load()) {
		t.Errorf("counted %d failures in %d requests, but the server cut %d of %d", record.Failed, record.Requests, cut.Load(), seen.Load())
	}
}

func TestAFailureIsPinnedIfItsConnectionLedToThePod(t *testing.T) {
	cut := func(w http.ResponseWriter) { hangUp(w, "") }
	unavailable := func(w http.ResponseWriter) { w.WriteHeader(http.StatusServiceUnavailable) }
	for name, test := range map[string]struct {
		fail       func(http.ResponseWriter)
		reused     bool
		serviceIPs []string
		want       bool
	}{
		"a reused connection breaks":  {cut, true, nil, true},
		"a new connection breaks":     {cut, false, nil, false},
		"a proxy answers 503":         {unavailable, true, nil, false},
		"a Service's pod answers 503": {unavailable, true, []string{"127.0.0.1"}, true},
	} {
		spec := get()
		spec.KeepAlive, spec.ServiceIPs = true, test.serviceIPs
		var peers sync.Map
		record := send(t, spec, 20, func(w http.ResponseWriter, r *http.Request) {
			if _, reused := peers.LoadOrStore(r.RemoteAddr, true); reused == test.reused {
				test.fail(w)
			}
		})
		// A spare connection that waited in the pool counts as reused, although the server has not heard from it.
		if !slices.ContainsFunc(record.Failures, func(f Failure) bool { return f.Pinned == test.want }) {
			t.Errorf("%s: got %+v", name, record.Failures)
		}
	}
}

func TestATimeOutAtAProxyIsNotPinned(t *testing.T) {
	recorder := newRecorder(time.Now())
	for i, direct := range []bool{false, true} {
		recorder.kept.Store(fmt.Sprint(i), direct)
		recorder.add(&vegeta.Result{Seq: uint64(i), Timestamp: time.Now(), URL: "http://shop/", Error: "context deadline exceeded"})
		if got := recorder.Failures[i]; got.Pinned != direct {
			t.Errorf("straight to a pod: %t; got %+v", direct, got)
		}
	}
}

func TestStopGivesUpWithItsContext(t *testing.T) {
	arrived, release := make(chan struct{}, maxInFlight), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrived <- struct{}{}
		<-release
	}))
	defer server.Close()
	defer close(release)
	spec := get()
	spec.URL = server.URL
	plan, _ := spec.plan()
	run := plan.Start(t.Context())
	<-arrived
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if run.Stop(ctx) || run.Snapshot().Requests != 0 {
		t.Error("a request in flight was counted as ended")
	}
}

func TestRecordIsBounded(t *testing.T) {
	start := time.Now()
	recorder := newRecorder(start)
	for i := range 3 * MaxFailures {
		recorder.add(&vegeta.Result{Seq: uint64(i), Timestamp: start.Add(time.Duration(i) * time.Microsecond), Code: http.StatusBadGateway})
	}
	if record := recorder.Snapshot(); record.Failed != 3*MaxFailures || len(record.Failures) != MaxFailures || len(record.Buckets) != 1 || len(recorder.overtakers) != 0 {
		t.Errorf("%d failed, %d kept, %d buckets", record.Failed, len(record.Failures), len(record.Buckets))
	}
}

func TestARequestThatHangsHoldsTheTallyBack(t *testing.T) {
	start := time.Now()
	recorder := newRecorder(start)
	for _, step := range []struct{ ends, endedUpTo time.Duration }{{0, 0}, {2, 0}, {3, 0}, {1, 3}} {
		recorder.add(&vegeta.Result{Seq: uint64(step.ends), Timestamp: start.Add(step.ends), Code: http.StatusOK})
		if got := recorder.EndedUpTo.Sub(start); got != step.endedUpTo {
			t.Errorf("after request %d: got %d, want %d", step.ends, got, step.endedUpTo)
		}
	}
}

func TestBadFlagsAreRefusedWithoutQuotingSecrets(t *testing.T) {
	for i, test := range []struct {
		spoil func(*flags)
		want  string
	}{
		{func(s *flags) { s.URL = "ann:s3cret@shop.example.com" }, "--url must be a whole"},
		{func(s *flags) { s.URL = "http://ann:s3cret@shop:port/" }, "--url must be a whole"},
		{func(s *flags) { s.URL = "ftp://shop/" }, "--url must be a whole"},
		{func(s *flags) { s.Method = "GET /" }, "not an HTTP method"},
		{func(s *flags) { s.Rate = 0 }, "from 1 to 5000"},
		{func(s *flags) { s.Rate = MaxRate + 1 }, "from 1 to 5000"},
		{func(s *flags) { s.Timeout = 0 }, "--response-timeout"},
		{func(s *flags) { s.Headers = []string{"A: b", "Bearer s3cret"} }, "--header number 2"},
		{func(s *flags) { s.Headers = []string{"Bearer s3cret: x"} }, "--header number 1"},
		{func(s *flags) { s.Headers = []string{"A: s3cret\r\nB: c"} }, "on one line"},
	} {
		spec := get()
		test.spoil(&spec)
		if _, err := spec.plan(); err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("case %d: got %v, want %q", i, err, test.want)
		}
	}
}

func TestParseURL(t *testing.T) {
	base, _ := ParseURL("localhost:8080/slow", nil)
	for text, want := range map[string]string{
		" HTTP://localhost:81/a\r\n": "http://localhost:81/a",
		"/events?topic=a b":          "http://localhost:8080/events?topic=a%20b",
		"ws://[::1]:9/socket":        "ws://[::1]:9/socket",
		"ftp://localhost/":           "is not an http, https, ws or wss URL",
		"http://:80/":                "is not an http, https, ws or wss URL",
		"localhost:99999":            "must be from 1 to 65535",
		"http://me:secret@host:x/":   "invalid port",
	} {
		parsed, err := ParseURL(text, base)
		if err == nil && parsed.String() != want || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret")) {
			t.Errorf("%q: got %v, %v; want %s", text, parsed, err, want)
		}
	}
}
