package main

import (
	"time"

	"graceguard.io/graceguard/internal/termination/witness/protocol"
)

type cause int

const (
	refused cause = iota
	cut
	reset
	causes
)

// certainty says how well a loss is known.
type certainty int

const (
	none certainty = iota
	suspected
	// With these two something was lost, but it may have been a probe or a scrape, or only the latter.
	unlessProbe
	unlessScrape
	sure
	certainties
)

// signs counts what was seen of each cause.
type signs [causes][certainties]int

// losses sums up the signs of one termination.
type losses struct {
	probePeriods []uint16
	signs        signs
	found        [causes]*protocol.Loss
	// closed says that a port is closed, and closedAt since when.
	closed   bool
	closedAt time.Time
	// blind says that connections were overlooked once a port had closed.
	blind bool
	// refusals counts every refusal, sure or not, and refusalTicks the ticks that had a sure one.
	refusals, refusalTicks int
	// beyondProbes is the most by which refusals has been ahead of the probes.
	beyondProbes int
	// checks counts the TCP health checks during the time of listened, and checksRefused the refusals that are put down to them.
	checks, checksRefused int
	listened              time.Duration
}

// countChecks takes any look, also one from before SIGTERM.
func (l *losses) countChecks(seen activity) {
	if !seen.closed {
		l.checks, l.listened = l.checks+seen.checks, l.listened+seen.span
	}
}

// lessChecks takes off some refusals the TCP health checks that have come since the port closed, if they kept their rate.
func (l *losses) lessChecks(refusals int, shut float64) int {
	const checksAhead = 1.0 // They come unevenly, so this many seconds' worth may be early.
	rate := float64(l.checks) / max(l.listened, idleInterval).Seconds()
	checks := min(max(int(rate*(shut+checksAhead))-l.checksRefused, 0), refusals)
	l.checksRefused += checks
	return refusals - checks
}

// add takes a look that was made at a time after SIGTERM.
func (l *losses) add(at time.Duration, seen activity) {
	// While every port listens, a reset is not a refusal. Nor is it at the moment of closing.
	if !l.closed || !seen.closed {
		seen.refused, seen.refusedInside, l.closedAt = 0, 0, seen.at
	}
	l.closed, l.blind = seen.closed, l.blind || seen.blind && seen.closed
	shut := seen.at.Sub(l.closedAt).Seconds()
	probes, spare := len(l.probePeriods), spareBurst+int(spareRate*shut)
	for _, period := range l.probePeriods {
		probes += int((shut + probeJitter) / float64(period))
	}

	l.refusals += seen.refused + seen.refusedInside + seen.signs[refused][unlessProbe]
	if l.refusals-probes > l.beyondProbes {
		l.beyondProbes = l.refusals - probes
		l.note(refused, at, 0)
	}
	// Health checks may have stopped, so they lower the count and never clear the suspicion above.
	if seen.refused = l.lessChecks(seen.refused, shut); !seen.unsure {
		ticks := min(seen.refused, max(int(seen.span/tick), 1))
		// One connection that ends with data on its way can cause a burst of resets.
		if l.refusalTicks += ticks; seen.gone {
			seen.refused = ticks
		}
		seen.signs[refused][unlessProbe] += seen.refused
	}

	// Each probe has at most one request open, and so has each scraper.
	probed := [causes]int{refused: probes, cut: len(l.probePeriods), reset: probes}
	scraped := [causes]int{refused: spare, cut: spareBurst, reset: spareBurst}
	for c := range causes {
		for how, count := range seen.signs[c] {
			l.signs[c][how] += count
		}
		count := l.signs[c][sure] + max(max(l.signs[c][unlessProbe]-probed[c], 0)+l.signs[c][unlessScrape]-scraped[c], 0)
		switch now := seen.signs[c]; {
		case c == refused: // Health checkers may all come at one moment, and may retry, so it takes a clear and lasting excess.
			if l.refusalTicks > probes+2*spare && now[unlessProbe] > 0 && (l.found[c] == nil || count > int(l.found[c].Count)) {
				l.note(c, at, count)
			}
		case now[suspected]+now[unlessProbe]+now[unlessScrape]+now[sure] > 0:
			l.note(c, at, count)
		}
	}
}

func (l *losses) note(c cause, at time.Duration, count int) {
	if l.found[c] == nil {
		l.found[c] = &protocol.Loss{First: milliseconds(at)}
	}
	l.found[c].Count, l.found[c].Last = max(l.found[c].Count, uint32(count)), milliseconds(at)
}

// message gives the losses so far. If it is the last, the app was killed along with the witness, and cut what was at stake.
// stillComing says that new connections were still to be expected, so that even a single refusal may have been a request.
func (l *losses) message(at time.Duration, atStake, stillComing bool) protocol.Losses {
	if stillComing && l.refusals > 0 && l.found[refused] == nil {
		l.note(refused, at, 0)
	}
	found := protocol.Losses{Refused: l.found[refused], Cut: l.found[cut], Reset: l.found[reset], Blind: l.blind}
	if atStake && found.Cut == nil {
		found.Cut = &protocol.Loss{First: milliseconds(at), Last: milliseconds(at)}
	}
	return found
}
