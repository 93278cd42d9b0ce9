//go:build bench

// Package bench measures graceguard beside its baselines, in one run. Linux only.
package bench

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"graceguard.io/graceguard/test/internal/expect"
)

// subject is an endpoint under a closed loop of requests.
type subject struct {
	name, url string
	// bodies are sent at random, and every response must hold want.
	bodies [][]byte
	want   string
	// pid is the process whose CPU time counts.
	pid    int
	client *http.Client

	latencies []time.Duration
	cpu       time.Duration
}

// http1 calls as the API server calls a Service.
func http1(config *tls.Config) *http.Client {
	return &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{TLSClientConfig: config, MaxIdleConnsPerHost: 64, DisableCompression: true}}
}

func (s *subject) post(body []byte, reply *bytes.Buffer) error {
	response, err := s.client.Post(s.url, "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply.Reset()
	if _, err := io.Copy(reply, response.Body); err != nil {
		return err
	}
	if response.StatusCode/100 != 2 || !bytes.Contains(reply.Bytes(), []byte(s.want)) {
		return fmt.Errorf("%s: %s, want %q: %.300s", s.name, response.Status, s.want, reply)
	}
	return nil
}

// await returns once the subject gives the wanted answer.
func (s *subject) await(b *testing.B) {
	deadline := time.Now().Add(time.Minute)
	for err := s.post(s.bodies[0], new(bytes.Buffer)); err != nil; err = s.post(s.bodies[0], new(bytes.Buffer)) {
		if time.Now().After(deadline) {
			b.Fatal(err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

const slice = 250 * time.Millisecond

func (s *subject) runSlice(b *testing.B, concurrency int) {
	var workers sync.WaitGroup
	latencies := make([][]time.Duration, concurrency)
	cpu, start := cpuTime(s.pid), time.Now()
	for worker := range concurrency {
		workers.Go(func() {
			var reply bytes.Buffer
			for sent := time.Now(); sent.Sub(start) < slice; sent = time.Now() {
				if err := s.post(s.bodies[rand.IntN(len(s.bodies))], &reply); err != nil {
					b.Error(err)
					return
				}
				latencies[worker] = append(latencies[worker], time.Since(sent))
			}
		})
	}
	workers.Wait()
	s.cpu += cpuTime(s.pid) - cpu
	s.latencies = append(s.latencies, slices.Concat(latencies...)...)
}

// interleave gives the subjects turns in short slices, shuffled each round, so that the machine's noise falls on all alike.
func interleave(b *testing.B, concurrency, rounds int, subjects ...*subject) {
	for _, s := range subjects {
		s.await(b)
		for range 4 {
			s.runSlice(b, concurrency)
		}
		s.cpu, s.latencies = 0, nil
	}
	for range rounds {
		for _, i := range rand.Perm(len(subjects)) {
			subjects[i].runSlice(b, concurrency)
		}
	}
	if b.Failed() {
		b.FailNow()
	}
	b.ReportMetric(0, "ns/op")
}

// alternate sends one request to each subject, in an order shuffled each round. It resolves smaller differences
// in latency than slices do, since a slow spell of the machine outlasts a round.
func alternate(b *testing.B, rounds int, subjects ...*subject) {
	const warmUp = 100
	var reply bytes.Buffer
	for _, s := range subjects {
		s.await(b)
	}
	for round := -warmUp; round < rounds; round++ {
		for _, i := range rand.Perm(len(subjects)) {
			s := subjects[i]
			if round == 0 {
				s.cpu, s.latencies = -cpuTime(s.pid), nil
			}
			sent := time.Now()
			expect.NoError(b, s.post(s.bodies[0], &reply))
			s.latencies = append(s.latencies, time.Since(sent))
		}
	}
	for _, s := range subjects {
		s.cpu += cpuTime(s.pid)
	}
	b.ReportMetric(0, "ns/op")
}

func (s *subject) cpuMicros() float64 { return s.cpu.Seconds() * 1e6 / float64(len(s.latencies)) }

func (s *subject) millis(quantile float64) float64 {
	return slices.Sorted(slices.Values(s.latencies))[int(quantile*float64(len(s.latencies)-1))].Seconds() * 1e3
}

// cpuTime is the time that a process's threads have run. schedstat counts nanoseconds, where stat counts 10 ms ticks.
func cpuTime(pid int) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, path := range threads {
		var nanoseconds time.Duration
		text, _ := os.ReadFile(path) // A thread may have ended.
		_, _ = fmt.Sscan(string(text), &nanoseconds)
		total += nanoseconds
	}
	return total
}
