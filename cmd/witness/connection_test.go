package main

import (
	"testing"
	"time"

	"graceguard.io/graceguard/internal/termination/witness/protocol"
)

// Between two looks the app answers and closes, and the next request resets what is left of the socket.
func TestABusyConnectionThatVanishesAmongResetsIsSuspected(t *testing.T) {
	c := connection{plain: true, inUse: true, recent: true, heat: 2000}
	c.follow(socket{state: established, exchanged: exchanged{20, 20, 4000, 4000}, sinceIn: tick})
	c.follow(socket{state: closed, finAcked: true, exchanged: exchanged{21, 21, 4200, 4200}, sinceIn: 2 * tick, sinceOut: tick})
	c.ended, c.gone = true, true
	for anyReset, want := range map[bool]certainty{false: none, true: suspected} {
		if _, how := c.judge(surroundings{shut: true, reset: anyReset}); how != want {
			t.Errorf("with resets %t, got certainty %d", anyReset, how)
		}
	}
}

// Each case gives what the looks saw of one connection. After the last, the app closes it and the port.
func TestAnUnansweredRequestIsNoticedHoweverOldItIs(t *testing.T) {
	const ms = time.Millisecond
	// The client spoke lead before the app did. With 0, both spoke within one tick of the kernel's clock.
	type look struct {
		exchanged
		bareAcks uint8
		lead     time.Duration
	}
	busyTLS := look{exchanged{20, 20, 4000, 6000}, 2, 8 * ms}
	for name, test := range map[string]struct {
		plain, goodbye bool
		looks          []look
		want           certainty
	}{
		"a handshake and a request in one tick": {looks: []look{{exchanged{4, 3, 1700, 2600}, 2, 0}}, want: suspected},
		"a ticket follows the request":          {looks: []look{{exchanged{4, 4, 1700, 3100}, 2, 8 * ms}}, want: suspected},
		"a ticket comes one look later": {looks: []look{
			{exchanged{4, 2, 1700, 2600}, 2, -4 * ms}, {exchanged{4, 4, 1700, 3100}, 2, 40 * ms},
		}, want: suspected},
		"a goodbye is no answer": {goodbye: true, looks: []look{busyTLS, {exchanged{21, 20, 4200, 6000}, 3, -100 * ms}}, want: suspected},
		"a request follows an answer at once": {looks: []look{
			busyTLS, {exchanged{22, 22, 4400, 6600}, 3, 0},
		}, want: suspected},
		"a stream is open behind an answer": {looks: []look{busyTLS, {exchanged{23, 22, 4110, 6120}, 3, 8 * ms}}, want: suspected},
		"slow requests follow each other": {plain: true, looks: []look{
			{exchanged{3, 2, 300, 200}, 3, 0}, {exchanged{4, 3, 400, 300}, 4, 0}, {exchanged{5, 4, 500, 400}, 5, 0},
		}, want: unlessScrape},

		"quick answers, one segment behind": {plain: true, looks: []look{
			{exchanged{3, 2, 300, 200}, 1, 0}, {exchanged{4, 3, 400, 300}, 1, 0}, {exchanged{5, 4, 500, 400}, 1, 0},
		}},
		"a look catches a quick request": {looks: []look{
			{exchanged{21, 20, 4000, 6000}, 2, 8 * ms}, {exchanged{22, 20, 4200, 6000}, 2, -60 * ms}, {exchanged{23, 22, 4400, 6600}, 2, 0},
		}},
		"quick answers over TLS":       {looks: []look{busyTLS, {exchanged{23, 24, 4600, 7000}, 2, 0}}},
		"a slow first answer over TLS": {looks: []look{{exchanged{4, 5, 1700, 3400}, 2, 1200 * ms}}},
		"one answer with no TLS":       {looks: []look{{exchanged{1, 1, 100, 100}, 1, 0}}},
	} {
		const port = 80
		n := newNetwork(protocol.Arguments{Ports: []uint16{port}}, nil)
		if test.plain {
			n.Plain = n.Ports
		}
		seen, s := activity{span: tick}, socket{id: port<<48 | 1<<32, state: established, hasCounts: true}
		n.listened[port] = true
		for _, l := range test.looks {
			s.exchanged, s.bareAcks, s.sinceIn, s.sinceOut = l.exchanged, l.bareAcks, max(l.lead, 0), max(-l.lead, 0)
			n.see(s, &seen)
		}
		for range 2 * useLasts / tick {
			s.sinceIn, s.sinceOut = s.sinceIn+tick, s.sinceOut+tick
			n.see(s, &seen)
		}
		if test.goodbye {
			s.out, s.bytesOut, s.sinceOut = s.out+1, s.bytesOut+24, 0
		}
		s.state, s.finAcked, s.bareAcks = closed, true, s.bareAcks+1
		n.see(s, &seen)
		c := n.connections[s.id]
		if cause, how := c.judge(surroundings{shut: true}); how != test.want || how != none && cause != cut {
			t.Errorf("%s: got cause %d and certainty %d, want certainty %d", name, cause, how, test.want)
		}
	}
}
