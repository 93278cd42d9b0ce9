package load

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

const (
	// MaxFailures is how many failed requests are kept one by one. Later ones are only counted.
	MaxFailures = 20_000
	// BucketWidth is the span of time that one Bucket covers.
	BucketWidth = time.Second

	timeOut = "time-out"
)

// Record is how the requests ended. Its size depends on the length of the run and not on the rate.
type Record struct {
	Requests, Failed int
	// LastFailure is when the latest failed request ended.
	LastFailure time.Time
	// EndedUpTo says that all requests which were sent until then have ended.
	EndedUpTo time.Time
	Start     time.Time
	// Buckets holds the requests by when they were sent.
	Buckets  []Bucket
	Failures []Failure
	// Answers counts the requests that did not fail, by status code. P50, P99 and Max are their latency.
	Answers       map[int]int
	P50, P99, Max time.Duration
}

// Bucket sums up the requests that were sent within one BucketWidth. Its latencies leave out the failed ones.
type Bucket struct {
	Requests, Failed       int
	LatencySum, LatencyMax time.Duration
}

// Failure is a request that ended in a 5xx, an unusual 4xx, a reset or a time-out.
type Failure struct {
	Sent, Ended time.Time
	Error       string
	// Pinned says that it reused a connection which then broke, or which led straight to a pod.
	// Any other peer may be a proxy, which chooses a pod for each request, and gives a 5xx or keeps silent if that pod is gone.
	Pinned bool
}

type recorder struct {
	mu sync.Mutex
	Record
	latencies vegeta.LatencyMetrics
	// oldest numbers the first request that has not ended. overtakers holds the sending times of later requests that have ended.
	oldest     uint64
	overtakers map[uint64]time.Time
	// kept has the number of each request in flight that reused a connection, and whether that leads straight to a pod.
	kept sync.Map
	warm bool
}

func newRecorder(start time.Time) *recorder {
	return &recorder{Record: Record{Start: start, Answers: map[int]int{}}, overtakers: map[uint64]time.Time{}}
}

func (r *recorder) add(result *vegeta.Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	index := int(result.Timestamp.Sub(r.Start) / BucketWidth)
	for len(r.Buckets) <= index {
		r.Buckets = append(r.Buckets, Bucket{})
	}
	bucket := &r.Buckets[index]
	direct, reused := r.kept.LoadAndDelete(fmt.Sprint(result.Seq))
	bucket.Requests++
	r.Requests++
	r.overtakers[result.Seq] = result.Timestamp
	for ; !r.overtakers[r.oldest].IsZero(); r.oldest++ {
		r.EndedUpTo = r.overtakers[r.oldest]
		delete(r.overtakers, r.oldest)
	}
	unusual := r.warm && result.Code >= http.StatusBadRequest && r.Answers[int(result.Code)] == 0
	if result.Code != 0 && result.Code < http.StatusInternalServerError && !unusual {
		r.Answers[int(result.Code)]++
		r.latencies.Add(result.Latency)
		bucket.LatencySum += result.Latency
		bucket.LatencyMax = max(bucket.LatencyMax, result.Latency)
		return
	}
	bucket.Failed++
	r.Failed++
	r.LastFailure = result.End()
	if len(r.Failures) < MaxFailures {
		name := describe(result)
		broke := result.Code == 0 && name != timeOut
		r.Failures = append(r.Failures, Failure{result.Timestamp, result.End(), name, reused && (broke || direct.(bool))})
	}
}

// EndWarmUp makes a failure of each 4xx that has not come so far, such as a proxy's 404 for a route without pods.
func (r *recorder) EndWarmUp() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warm = true
}

// Snapshot returns a copy of what is known so far.
func (r *recorder) Snapshot() Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	record := r.Record
	record.Buckets, record.Failures, record.Answers = slices.Clone(r.Buckets), slices.Clone(r.Failures), maps.Clone(r.Answers)
	if r.Requests > r.Failed {
		record.P50, record.P99, record.Max = r.latencies.Quantile(0.5), r.latencies.Quantile(0.99), r.latencies.Max
	}
	return record
}

// errorNames maps parts of the client's errors, which vegeta passes on as text, to fixed names.
// The text itself is never kept: it can quote what the server sent, and a server can echo a header.
var errorNames = []struct{ part, name string }{
	{"malformed HTTP", "malformed response"},
	{"lookup ", "host name not resolved"},
	{"x509:", "certificate not trusted (see --insecure)"},
	{"HTTP response to HTTPS client", "plain HTTP answer to https"},
	{"Timeout", timeOut},
	{"timeout", timeOut},
	{"deadline exceeded", timeOut},
	{"connection refused", "connection refused"},
	{"connection reset", "connection reset"},
	{"broken pipe", "connection reset"},
	{"EOF", "connection closed early"},
	{"server closed idle connection", "connection closed early"},
	{"no route to host", "host unreachable"},
	{"unreachable", "host unreachable"},
	{"tls:", "TLS error"},
	{"too many open files", "this machine is out of file descriptors"},
	{"cannot assign requested address", "this machine is out of local ports"},
}

func describe(result *vegeta.Result) string {
	if result.Code != 0 {
		return fmt.Sprintf("HTTP %d", result.Code)
	}
	text := strings.ReplaceAll(result.Error, result.URL, "")
	for _, known := range errorNames {
		if strings.Contains(text, known.part) {
			return known.name
		}
	}
	return "connection error"
}
