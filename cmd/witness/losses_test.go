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
		others      func(tick int) int
		unsure      bool
		seen        bool
		least, most uint32
	}{
		"only probes":                 {others: every(1, 0)},
		"a health check each second":  {others: every(20, 1), seen: true},
		"two health checks a second":  {others: every(10, 1), seen: true},
		"ten health checkers at once": {others: every(150, 10), seen: true},
		"five requests a second":      {others: every(4, 1), seen: true, least: 30, most: 50},
		"a flood":                     {others: every(1, 100), seen: true, least: 19_980, most: 20_000},
		"among aborted connections":   {others: every(1, 100), unsure: true, seen: true},
	} {
		l, start := losses{probePeriods: []uint16{1}}, time.Now()
		for i := range 201 {
			at := time.Duration(i) * tick
			l.add(at, activity{at: start.Add(at), span: tick, closed: true, unsure: test.unsure, refused: every(20, 1)(i+17) + test.others(i)})
		}
		got := l.message(0, false).Refused
		if (got != nil) != test.seen || got != nil && (got.Count < test.least || got.Count > test.most) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
