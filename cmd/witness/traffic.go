package main

import (
	"math"
	"slices"
	"time"

	"graceguard.io/graceguard/internal/termination/witness/protocol"
)

// The kubelet's probes cannot be told from requests by their address: a node's address is also the source of traffic
// through a NodePort or from an ingress controller on the host network. They are told apart by their rate instead.
const (
	// spareRate and spareBurst allow for scrapes and health checks, which the pod's spec does not mention.
	spareRate, spareBurst = 1.0, 2
	// quickestLeak, in arrivals a second, bounds how far a probe just after the last request can move the result.
	quickestLeak = 5.0
	// arrivalsPerEvent is how many connections one probe may cause, when it passes through a mesh's proxy.
	arrivalsPerEvent = 4
	// probeJitter is how late a probe may come, in seconds, and still be taken for one.
	probeJitter = 0.5
)

// baseline holds the last few looks before SIGTERM.
type baseline []activity

const baselineLooks = 3

func (b *baseline) add(seen activity) {
	*b = append((*b)[max(len(*b)+1-baselineLooks, 0):], seen)
}

// rate is the lowest number of arrivals a second among the looks, so that one burst does not pass for steady traffic.
func (b baseline) rate(count func(activity) int) float64 {
	var lowest float64
	for i, seen := range b {
		if rate := float64(count(seen)) / seen.span.Seconds(); i == 0 || rate < lowest {
			lowest = rate
		}
	}
	return lowest
}

// means gives the arrivals a second over all the looks, and the new connections a second if some are set aside.
func (b baseline) means(setAside int) (all, opened float64) {
	span := time.Nanosecond
	for _, seen := range b {
		all, opened, span = all+float64(seen.opened+seen.reused), opened+float64(seen.opened), span+seen.span
	}
	return all / span.Seconds(), (opened - float64(setAside)) / span.Seconds()
}

// bucket is a leaky bucket. Its size and its leak are such that probes and scrapes alone never make it overflow.
type bucket struct {
	size, leak, level float64
	at                time.Duration
}

func (b *bucket) overflows(at time.Duration, weight float64) bool {
	level := max(b.level-b.leak*(at-b.at).Seconds(), 0) + weight
	b.level, b.at = min(level, b.size), at
	return level > b.size
}

// stream finds the last arrival of one sort that is neither a probe nor a scrape.
type stream struct {
	// quick finds the sharp end of dense traffic. slow starts empty from there, and finds a thin remainder,
	// such as the requests from the one replica of a proxy that is later than the others.
	quick, slow bucket
	// found says that there was traffic. It last arrived at last, when the usual gap between arrivals was lastGap.
	found         bool
	last, lastGap time.Duration
	gap           time.Duration
}

func (s *stream) add(at time.Duration, weight float64) {
	if weight == 0 {
		return
	}
	s.gap += (time.Duration(float64(at-s.quick.at)/weight) - s.gap) / 4
	isTraffic := s.quick.overflows(at, weight)
	if isTraffic {
		s.slow.level = 0
	} else {
		isTraffic = s.slow.overflows(at, weight)
	}
	if isTraffic {
		s.found, s.last, s.lastGap = true, at, s.gap
	}
}

// trickle finds the last arrival that the probes cannot account for, however thin such arrivals are.
type trickle struct {
	// probes is an empty bucket with room for the probes alone.
	probes bucket
	recent []time.Duration
	last   time.Duration
}

// add pours the arrivals into the bucket from the newest back. Poured forward, they would leave it full when
// the traffic stops, and the next probe would overflow it.
func (t *trickle) add(at time.Duration) {
	const kept = 2 * protocol.MaxListed
	t.recent = append(t.recent[max(len(t.recent)+1-kept, 0):], at)
	probes := t.probes
	for _, earlier := range slices.Backward(t.recent) {
		if probes.overflows(at-earlier, 1) {
			t.last = max(t.last, earlier)
			return
		}
	}
}

// traffic sums up what arrives after SIGTERM, in constant memory.
type traffic struct {
	steady, closed               bool
	rate, openingRate, probeRate float64
	thin                         trickle
	// connections are the new ones, accepted or refused. all adds the requests on open connections.
	all, connections, refusedInside stream
	listened                        time.Duration
}

func newTraffic(probePeriods []uint16, before baseline) *traffic {
	t := &traffic{}
	for _, period := range probePeriods {
		t.probeRate += 1 / float64(period)
	}
	all, opened := before.means(len(probePeriods)) // Each probe may have come once more than its rate says.
	t.rate, t.openingRate = max(all-t.probeRate, 0), opened-t.probeRate
	t.thin.probes = bucket{size: float64(len(probePeriods)) + probeJitter*t.probeRate, leak: t.probeRate}
	size, leak := float64(len(probePeriods)+spareBurst), t.probeRate+spareRate
	rate := before.rate(func(seen activity) int { return seen.opened + seen.reused })
	empty := stream{quick: bucket{size: size, leak: max(leak, min(rate/3, quickestLeak))}, slow: bucket{size: size + spareBurst, leak: leak}}
	// A stream of steady traffic starts full, so that it is found even if it stops at once.
	startAt := func(rate float64) stream {
		s := empty
		if rate >= 2*leak+t.probeRate {
			s.found, s.quick.level, s.gap = true, size, time.Duration(float64(time.Second)/rate)
			s.lastGap = s.gap
		}
		return s
	}
	t.all, t.connections = startAt(rate), startAt(before.rate(func(seen activity) int { return seen.opened }))
	t.refusedInside, t.steady = empty, t.all.found
	return t
}

// add takes a look that was made at a time after SIGTERM.
func (t *traffic) add(at time.Duration, seen activity) {
	if seen.listening {
		t.listened = at
	}
	// While every port listens, a reset is not a refusal. Nor is it at the moment of closing, which resets the connections that wait.
	if !t.closed {
		seen.refused, seen.refusedInside = 0, 0
	}
	t.closed = seen.closed
	// Arrivals within one tick count as one, unless they are too many for a probe. Once a port has closed they always
	// count as one, because an app that shuts down makes all its clients answer at the same moment.
	weigh := func(count int) float64 {
		weight := float64(min(count, max(int(seen.span/tick), 1)))
		if seen.closed {
			return weight
		}
		return max(weight, float64(count)/arrivalsPerEvent)
	}
	at = max(at-min(seen.span, longestTick)/2, 0)
	if !seen.closed && seen.opened+seen.reused > 0 {
		t.thin.add(at)
	}
	t.all.add(at, weigh(seen.opened+seen.refused+seen.reused))
	if t.connections.found { // Otherwise a few stray resets could pass for new connections.
		seen.opened += seen.refused
	}
	t.connections.add(at, weigh(seen.opened))
	t.refusedInside.add(at, weigh(seen.refusedInside))
}

// stillComing says that most requests came on new connections, and were not seen to stop before the app did.
func (t *traffic) stillComing() bool {
	const gaps, longestSilence = 3, 3.0
	return t.openingRate > t.rate/2 && (t.listened-t.thin.last).Seconds() <= min(gaps/t.openingRate, longestSilence)
}

func (t *traffic) message() protocol.Message {
	message := protocol.Message{
		Steady: t.steady, Last: milliseconds(t.all.last), Gap: milliseconds(t.all.lastGap), Listened: milliseconds(t.listened),
		LastRefusedInside: milliseconds(t.refusedInside.last),
		Thin:              milliseconds(t.thin.last), Rate: math.Round(t.rate*10) / 10,
	}
	if t.connections.found {
		message.LastNew = new(milliseconds(t.connections.last))
	}
	return message
}

func milliseconds(d time.Duration) protocol.Milliseconds {
	return protocol.Milliseconds(d.Milliseconds())
}
