package main

import (
	"slices"
	"syscall"
	"time"

	"graceguard.io/graceguard/internal/termination/witness/protocol"
)

const (
	// maxTracked bounds the memory that is spent on connections.
	maxTracked = 14_000
	// resetsOfAGoodbye is how many resets one client's goodbye may cause: for a last frame, a TLS alert and a FIN.
	resetsOfAGoodbye = 3
	// lag is how much later than the counters the kernel may tell of a socket's end.
	lag = 500 * time.Millisecond
)

// activity is what happened between two looks at the pod's network.
type activity struct {
	at time.Time
	// span is the time since the look before, and cost is the CPU time that this look took.
	span, cost time.Duration
	// listening says that one of the ports listens, and closed that one of them has stopped listening.
	listening, closed bool
	// opened counts the accepted connections, and reused the requests on connections that were open already.
	opened, reused int
	// checks counts the connections that ended without carrying any data, as those of a TCP health check do.
	checks int
	// refused counts the resets that answered a connection from outside the pod, and refusedInside those from within it.
	refused, refusedInside int
	// gone says that connections have just ended in a way that may cause resets, and unsure that they may have caused any number.
	gone, unsure bool
	// blind says that there were more connections than the witness could follow.
	blind bool
	// open says that the ports still have connections, and atStake that a request may be unanswered on one of them.
	open, atStake bool
	signs         signs
}

// tcpState is the kernel's number for the state of a socket.
type tcpState uint8

const (
	established tcpState = 1
	finWait1    tcpState = 4
	finWait2    tcpState = 5
	timeWait    tcpState = 6
	closed      tcpState = 7
	closeWait   tcpState = 8
	listen      tcpState = 10
)

// socket is what the kernel tells of one TCP socket.
type socket struct {
	// id is made of the two ports and the peer's address. The kernel's cookie can change when a socket enters TIME_WAIT.
	id    uint64
	state tcpState
	// hasCounts is false for the stub that is left of a socket which the app has closed.
	hasCounts bool
	// inside says that the peer is in the pod, and finAcked that it has acknowledged the app's FIN.
	inside, finAcked bool
	exchanged
	// bareAcks counts the segments that the pod sent with no data, and wraps around.
	bareAcks uint8
	// These are the times since data last came, since data last went, and since the last acknowledgement came.
	sinceIn, sinceOut, sinceAck time.Duration
}

func localPort(id uint64) uint16 { return uint16(id >> 48) }
func peerPort(id uint64) uint16  { return uint16(id >> 32) }

// network follows the TCP sockets of the pod's network namespace.
type network struct {
	protocol.Arguments
	kernel *diagnostics
	// listened holds every port that was ever seen to listen, and whether it listens now.
	listened    map[uint16]bool
	connections map[uint64]connection
	counters    counters
	looks       uint8
	lastLook    time.Time

	// lastAbort is when data last met a closed socket, and resets is how many resets the last look found.
	lastAbort               time.Time
	resets                  int
	goodbyes, forOtherPorts credit
}

// credit takes what the list of sockets explains off a counter's rise. The list is read after the counters,
// so it can show an event one look before they do. What is left over is therefore kept for one more look.
type credit int

func (c *credit) deduct(rise, explained int) int {
	rest := max(rise-int(*c), 0) - explained
	*c = credit(max(-rest, 0))
	return max(rest, 0)
}

func newNetwork(arguments protocol.Arguments, kernel *diagnostics) *network {
	return &network{Arguments: arguments, kernel: kernel, listened: map[uint16]bool{}, connections: map[uint64]connection{}, lastLook: time.Now()}
}

// look reports what has happened since the last call. Most short connections begin and end between two looks,
// so connections are counted by the namespace's counters, less those that are seen to be for another port.
func (n *network) look() (activity, *failure) {
	began := cpuTime()
	now, err := readCounters()
	// The time is taken after the counters, so that a stall on a busy node makes a request seem later and never earlier.
	seen := activity{at: time.Now(), span: time.Since(n.lastLook)}
	n.lastLook = seen.at
	n.looks++
	if err != nil {
		return seen, &failure{protocol.NoCounters, err}
	}
	before := n.counters
	n.counters = now
	resets, aborts := now.resets-before.resets, now.aborts-before.aborts
	if aborts > 0 {
		n.lastAbort = seen.at
	}

	for port := range n.listened {
		n.listened[port] = false
	}
	forOtherPorts := 0
	missed, err := n.kernel.visit(func(s socket) {
		port := localPort(s.id)
		if s.state == listen {
			n.listened[port] = true
		} else if _, listened := n.listened[port]; n.see(s, &seen) && listened && !slices.Contains(n.Ports, port) {
			forOtherPorts++
		}
	})
	if err != nil {
		return seen, &failure{protocol.NoSockDiag, err}
	}
	for _, port := range n.Ports {
		listens, listened := n.listened[port]
		seen.listening = seen.listening || listens
		seen.closed = seen.closed || listened && !listens
	}

	gone := n.sweep(&seen, resets)
	seen.gone = gone > 0 || n.goodbyes > 0
	seen.blind = seen.blind || missed
	seen.unsure = seen.blind || seen.at.Sub(n.lastAbort) < lag
	seen.opened = n.forOtherPorts.deduct(now.accepted-before.accepted, forOtherPorts)
	seen.refusedInside = max(min(now.failedConnects-before.failedConnects, resets-aborts), 0)
	seen.refused = n.goodbyes.deduct(resets-seen.refusedInside, resetsOfAGoodbye*max(gone, aborts))
	seen.cost = cpuTime() - began
	return seen, nil
}

// see takes note of a socket, and reports whether it is new.
func (n *network) see(s socket, seen *activity) (isNew bool) {
	c, known := n.connections[s.id]
	port := localPort(s.id)
	watched, open := slices.Contains(n.Ports, port), s.state == established || s.state == closeWait
	seen.open = seen.open || watched && open
	onlyChecked := watched && s.state == closed && s.in+s.out == 0 && peerPort(s.id) != 0
	if onlyChecked {
		seen.checks++
	}
	switch {
	case !known && s.state == timeWait, peerPort(s.id) == 0: // The second has no peer, like a listener that has closed.
		return false
	case !known && onlyChecked:
		return true
	case !known && len(n.connections) >= maxTracked:
		if seen.blind = true; watched && s.state == established && s.sinceIn <= seen.span+tick && s.in > 1 {
			seen.reused++
		}
		return false
	case s.hasCounts && (!known || c.ended):
		c, isNew = connection{inUse: true, recent: true, inside: s.inside, plain: slices.Contains(n.Plain, port)}, true
	case !known:
		c.ended, c.judged = true, true
	default:
		c.age = later(c.age, seen.span)
	}
	if s.hasCounts { // A list that is read while sockets come and go can miss one.
		c.absent, c.gone = 0, c.gone && !open
	}
	if s.state != closed {
		c.look, c.state, c.appClosed = n.looks, s.state, c.appClosed || !open
	}
	if watched && s.hasCounts {
		if open {
			seen.reused += c.requests(s, seen.span)
			c.noteUse(s, n.listened[port]) // The listeners are listed first.
		}
		c.follow(s)
		seen.atStake = seen.atStake || open && c.atStake()
	}
	c.ended = c.ended || s.state == closed
	n.connections[s.id] = c
	return isNew
}

// sweep judges and forgets the connections that have ended. It counts those that have just left the kernel's list.
func (n *network) sweep(seen *activity, resets int) (gone int) {
	aborted, anyReset := seen.at.Sub(n.lastAbort) < seen.span+lag, resets+n.resets > 0
	n.resets = resets
	for id, c := range n.connections {
		listed := c.look == n.looks && c.state != 0
		if listed && !c.ended && c.state != timeWait {
			continue
		}
		port := localPort(id)
		watched, shut := slices.Contains(n.Ports, port), !n.listened[port]
		if !listed && !c.gone && c.state != timeWait {
			c.gone = true
			gone++
			if c.judged && watched && shut && resets > 0 {
				seen.signs[reset][c.judgeLateWrite()]++
				resets--
			}
		}
		// Judging waits for one more look, at which the counters and the listeners have caught up.
		if !c.judged && (c.ended && c.absent > 0 || c.absent > uint16(lag.Milliseconds())) {
			if c.judged = true; watched {
				cause, how := c.judge(surroundings{shut, aborted, anyReset})
				seen.signs[cause][how]++
			}
		}
		c.absent = later(c.absent, max(seen.span, time.Millisecond))
		if n.connections[id] = c; c.judged && (c.gone || c.state == timeWait) {
			delete(n.connections, id)
		}
	}
	return gone
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on bad arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
