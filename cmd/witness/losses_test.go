package main

import (
	"testing"
	"time"
)

// The port closes at 0, and a probe is refused each second. Each case says how many more are refused in each tick.
func TestRefusalsAreToldFromProbesAndHealthChecks(t *testing.T) {
	every := func(ticks, count int) func(int) int {
		return func(i int) int {
			if i%ticks == 0 {
				return count
			}
			return 0
		}
	}
	for name, test := range map[string]struct {
		others func(tick int) int
		// checks is the number of TCP health checks a second while the port listened.
		checks      int
		unsure      bool
		seen        bool
		least, most uint32
	}{
		"only probes":                 {others: every(1, 0)},
		"a health check each second":  {others: every(20, 1), seen: true},
		"two health checks a second":  {others: every(10, 1), seen: true},
		"ten health checkers at once": {others: every(150, 10), seen: true},
		"five requests a second":      {others: every(4, 1), seen: true, least: 30, most: 50},
		"ten TCP checks a second":     {others: every(2, 1), checks: 10, seen: true},
		"requests among TCP checks":   {others: every(1, 1), checks: 10, seen: true, least: 70, most: 100},
		"a flood among TCP checks":    {others: every(1, 100), checks: 50, seen: true, least: 19_000, most: 19_500},
		"the TCP checks have stopped": {others: every(10, 1), checks: 10, seen: true},
		"a flood":                     {others: every(1, 100), seen: true, least: 19_980, most: 20_000},
		"among aborted connections":   {others: every(1, 100), unsure: true, seen: true},
	} {
		l, start := losses{probePeriods: []uint16{1}}, time.Now()
		l.countChecks(activity{span: 6 * time.Second, checks: 6 * test.checks})
		for i := range 201 {
			at := time.Duration(i) * tick
			l.add(at, activity{at: start.Add(at), span: tick, closed: true, unsure: test.unsure, refused: every(20, 1)(i+17) + test.others(i)})
		}
		got := l.message(0, false, false).Refused
		if (got != nil) != test.seen || got != nil && (got.Count < test.least || got.Count > test.most) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestOneRefusalCountsWhileClientsStillCome(t *testing.T) {
	probes := []uint16{10, 10}
	for name, test := range map[string]struct {
		opened, reused int
		listened       time.Duration
		atRisk         bool
	}{"only probes": {2, 0, 0, false}, "a quiet pod with no hook": {6, 0, 0, true}, "kept-alive clients": {6, 200, 0, false}, "the hold outlasts them": {6, 0, 8 * time.Second, false}} {
		traffic := newTraffic(probes, baseline{{span: baselineLooks * idleInterval, opened: test.opened, reused: test.reused}})
		traffic.add(test.listened, activity{span: tick, listening: true})
		l := losses{probePeriods: probes}
		l.add(test.listened, activity{span: tick, closed: true})
		l.add(test.listened+tick, activity{span: tick, closed: true, refused: 1})
		if got := l.message(0, false, traffic.stillComing()).Refused; (got != nil) != test.atRisk {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestOverlookedConnectionsAreReported(t *testing.T) {
	for _, closed := range []bool{false, true} {
		var l losses
		l.add(0, activity{blind: true, closed: closed})
		l.add(tick, activity{closed: true})
		if got := l.message(0, false, false); got.Blind != closed {
			t.Errorf("with the port closed %t, got %+v", closed, got)
		}
	}
}

// A WebSocket's message crosses the app's close frame, and the client's own close frame meets the closed socket.
func TestAMessageThatCrossesAGoodbyeIsNotCounted(t *testing.T) {
	for lastSegment, want := range map[uint32]certainty{4: suspected, 200: sure} {
		c := connection{plain: true, inUse: true, recent: true, heat: 2000}
		c.follow(socket{state: established, exchanged: exchanged{20, 20, 4000, 4000}, sinceIn: tick})
		c.follow(socket{state: closed, finAcked: true, exchanged: exchanged{23, 22, 4400, 4200 + lastSegment}})
		c.ended, c.gone = true, true
		if cause, how := c.judge(surroundings{shut: true, aborted: true, reset: true}); cause != reset || how != want {
			t.Errorf("after a last segment of %d bytes, got cause %d and certainty %d", lastSegment, cause, how)
		}
	}
}
