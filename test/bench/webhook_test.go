//go:build bench

package bench

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"graceguard.io/graceguard/test/internal/controlplane"
)

const concurrency = 16

// withApps starts a webhook in a cluster that already has the apps, and returns a review of a pod of each.
func withApps(b *testing.B, count int) (*controlplane.Plane, *controlplane.Webhook, [][]byte) {
	plane, reviews, captured := controlplane.New(b, controlplane.Options{}), make([][]byte, count), capturedReview(b)
	together(b, 8, count, func(i int) error {
		created, err := createApp(b, plane, "default", fmt.Sprintf("app-%04d", i))
		reviews[i] = created.own(captured)
		return err
	})
	return plane, startLimited(b, plane, ""), reviews
}

// BenchmarkMutatingCall measures the CPU time of a direct call for a Deployment's pod, with 200 ShutdownPolicies installed.
func BenchmarkMutatingCall(b *testing.B) {
	plane, webhook, reviews := withApps(b, 1)
	installPolicies(b, plane, webhook, reviews[0])
	floor := startBaseline(b, plane, "floor").subject("floor", "/", reviews[0])
	stock := startBaseline(b, plane, "stock").subject("stock", "/mutate--v1-pod", reviews[0])
	managed := direct(b, webhook, "graceguard", `"patch":`, reviews[0])
	untouched := direct(b, webhook, "graceguard, unmanaged", `"allowed":true}`, unmanaged(reviews[0]))
	subjects := append(withOthers(b, webhook, managed), untouched, floor, stock)
	reads := liveReads(b, webhook)
	interleave(b, concurrency, 30, subjects...)
	logCosts(b, subjects)
	b.Logf("graceguard is 1/%.1f of stock (target: at most 1/8) and %.2f times the floor (aim: 3)", stock.cpuMicros()/managed.cpuMicros(), managed.cpuMicros()/floor.cpuMicros())
	b.Logf("unmanaged is %.2f of managed (target: at most 1); API calls: %.0f (target: 0)", untouched.cpuMicros()/managed.cpuMicros(), liveReads(b, webhook)-reads)
}

// BenchmarkClusterSize compares a call in a cluster of 5,000 Deployments with one in a cluster of 500. All are in one namespace.
func BenchmarkClusterSize(b *testing.B) {
	var subjects []*subject
	for _, count := range []int{500, 5000} {
		_, webhook, reviews := withApps(b, count)
		subjects = append(subjects, withOthers(b, webhook, direct(b, webhook, fmt.Sprint(count, " Deployments"), `"patch":`, reviews...))...)
	}
	interleave(b, concurrency, 40, subjects...)
	logCosts(b, subjects)
	b.Logf("the ratio is %.2f (target: at most 1.2, and 100 MiB)", subjects[len(subjects)/2].cpuMicros()/subjects[0].cpuMicros())
}

// BenchmarkWorstReviews measures the time and the memory that the costliest bodies take, alone and 16 at once.
func BenchmarkWorstReviews(b *testing.B) {
	_, webhook, reviews := withApps(b, 1)
	with := func(after, item string, count int) []byte {
		var items strings.Builder
		for i := range count {
			items.WriteString(strings.ReplaceAll(item, "#", fmt.Sprint(i)) + ",")
		}
		return bytes.Replace(reviews[0], []byte(after), []byte(after+items.String()), 1)
	}
	bodies := map[string][]byte{
		"1,000 containers":      with(`"containers":[`, `{"name":"c#","image":"app"}`, 998),
		"1,000 shell hooks":     with(`"containers":[`, `{"name":"c#","lifecycle":{"preStop":{"exec":{"command":["bash","-c","for i in {1..900}; do sleep 1; done"]}}}}`, 998),
		"256 KB of annotations": with(`"annotations":{`, `"graceguard.io/k#":""`, 13_000),
		"190,000 env entries":   with(`"env":[`, `{}`, 190_000),
		"2,000,000 env entries": with(`"env":[`, `{}`, 2_000_000),
		"a value of 4 MiB":      with(`"annotations":{`, `"note#":"`+strings.Repeat("x", 4<<20)+`"`, 1),
		"truncated":             reviews[0][:6000],
		"oversized":             bytes.Repeat([]byte(" "), 8<<20),
	}
	for _, s := range withOthers(b, webhook, direct(b, webhook, "graceguard", "")) {
		b.Log(s.name)
		flood(b, s, bodies)
	}
	b.ReportMetric(0, "ns/op")
	if strings.Contains(webhook.Logs(), "panic") {
		b.Error(webhook.Logs())
	}
}

func flood(b *testing.B, s *subject, bodies map[string][]byte) {
	send := func(body []byte) (string, time.Duration) {
		start := time.Now()
		response, err := s.client.Post(s.url, "application/json", bytes.NewReader(body))
		if err != nil {
			// A refusal can close the connection while the body is still being sent.
			return "closed", time.Since(start)
		}
		defer response.Body.Close()
		_, _ = io.Copy(io.Discard, response.Body)
		return response.Status, time.Since(start)
	}
	for _, name := range slices.Sorted(maps.Keys(bodies)) {
		status, took := send(bodies[name])
		var senders sync.WaitGroup
		for range concurrency {
			senders.Go(func() {
				for range 5 {
					send(bodies[name])
				}
			})
		}
		senders.Wait()
		b.Logf("%-22s %-28s %4d ms alone   peak RSS so far %3.0f MiB", name, status, took.Milliseconds(), peakMiB(b, s.pid))
	}
}
