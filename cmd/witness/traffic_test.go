package main

import (
	"math/rand/v2"
	"testing"
	"time"

	"graceguard.io/graceguard/internal/termination/witness/protocol"
)

// flow is simulated requests that come at random, at a mean rate, until a time after SIGTERM.
type flow struct{ rate, until float64 }

// simulate returns the message after 30 s of the flows and the probes, with or without a scrape every 15 s, and the time of the last request.
func simulate(seed uint64, probePeriods []uint16, scraped bool, flows ...flow) (protocol.Message, time.Duration) {
	const before, after = 6 * time.Second, 30 * time.Second
	random := rand.New(rand.NewPCG(seed, 0))
	counts := make([]int, (before+after)/tick)
	var last time.Duration
	for _, f := range flows {
		for at := -before.Seconds(); at < f.until; at += random.ExpFloat64() / f.rate {
			moment := time.Duration(at * float64(time.Second))
			counts[(before+moment)/tick]++
			last = max(last, moment)
		}
	}
	periods := probePeriods
	if scraped {
		periods = append([]uint16{15}, periods...)
	}
	for _, seconds := range periods {
		period := int(time.Duration(seconds) * time.Second / tick)
		for i := random.IntN(period); i < len(counts); i += period {
			counts[i]++
		}
	}
	var base baseline
	for range before / idleInterval {
		seen := activity{span: idleInterval}
		for range idleInterval / tick {
			seen.opened, counts = seen.opened+counts[0], counts[1:]
		}
		base.add(seen)
	}
	traffic := newTraffic(probePeriods, base)
	for i, count := range counts {
		traffic.add(time.Duration(i+1)*tick, activity{span: tick, opened: count, listening: true})
	}
	return traffic.message(), last
}

func TestTheLastRequestIsFoundAmongProbes(t *testing.T) {
	for name, test := range map[string]struct {
		probes []uint16
		flows  []flow
		within time.Duration
	}{
		"no probe":                   {nil, []flow{{30, 3}}, 500 * time.Millisecond},
		"a probe each second":        {[]uint16{1}, []flow{{30, 8}}, 500 * time.Millisecond},
		"three containers' probes":   {[]uint16{2, 5, 10, 10, 10, 10}, []flow{{100, 3}}, 500 * time.Millisecond},
		"traffic stops at once":      {[]uint16{1}, []flow{{30, 0}}, 500 * time.Millisecond},
		"heavy traffic":              {[]uint16{1}, []flow{{5000, 1}}, 500 * time.Millisecond},
		"light traffic":              {[]uint16{10}, []flow{{8, 12}}, 2 * time.Second},
		"one proxy is later by 15 s": {[]uint16{10}, []flow{{1000, 2}, {5, 17}}, 3 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			const runs = 500
			missed := 0
			for seed := range uint64(runs) {
				message, truth := simulate(seed, test.probes, true, test.flows...)
				if got := time.Duration(message.Last) * time.Millisecond; !message.Steady || (got-truth).Abs() > test.within {
					missed++
				}
			}
			if missed > runs/100 {
				t.Errorf("%d of %d simulated terminations were not measured to within %s", missed, runs, test.within)
			}
		})
	}
}

func TestProbesAndScrapesAloneAreNotTraffic(t *testing.T) {
	for _, probes := range [][]uint16{nil, {1}, {1, 1}, {1, 1, 1, 1, 2, 2}, {10, 10, 10, 10}} {
		for seed := range uint64(200) {
			if message, _ := simulate(seed, probes, true); message.Steady || message.Last != 0 || message.LastNew != nil {
				t.Fatalf("probes %v, seed %d: got %+v", probes, seed, message)
			}
		}
	}
}

func TestThinArrivalsAreToldFromProbes(t *testing.T) {
	for name, test := range map[string]struct {
		probes []uint16
		flows  []flow
	}{
		"only probes":              {[]uint16{1, 2, 10}, nil},
		"traffic stops sharply":    {[]uint16{10}, []flow{{30, 3}}},
		"a slow balancer at night": {[]uint16{10}, []flow{{8, 1}, {0.6, 15}}},
		"the same, with no probe":  {nil, []flow{{8, 1}, {0.1, 15}}},
		"beside frequent probes":   {[]uint16{1}, []flow{{8, 1}, {0.6, 15}}},
	} {
		const runs = 500
		missed := 0
		for seed := range uint64(runs) {
			message, truth := simulate(seed, test.probes, false, test.flows...)
			got := time.Duration(message.Thin) * time.Millisecond
			if got < truth-time.Second || got > truth+tick {
				missed++
			}
		}
		if missed > runs/20 {
			t.Errorf("%s: in %d of %d simulated terminations, the last thin arrival was not found", name, missed, runs)
		}
	}
}

func TestTheRateLeavesOutProbes(t *testing.T) {
	before := baseline{{span: idleInterval, opened: 2, reused: 10}, {span: idleInterval, opened: 26}}
	if got := newTraffic([]uint16{1}, before).message().Rate; got != 8.5 || newTraffic([]uint16{1}, nil).message().Rate != 0 {
		t.Errorf("got %v, want 8.5, and 0 before the first look", got)
	}
}

func TestOneBurstIsNotSteadyTraffic(t *testing.T) {
	var before baseline
	for _, opened := range []int{900, 900, 0, 900, 1} {
		before.add(activity{span: idleInterval, opened: opened})
	}
	if newTraffic(nil, before).steady || newTraffic(nil, nil).steady {
		t.Error("a burst, or no look at all, counts as steady traffic")
	}
}
