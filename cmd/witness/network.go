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
	// A connection's first segments belong to its opening, which is counted already, unless the connection is no longer young.
	// So a probe over TLS or gRPC counts once, even if two looks see it.
	youth, openingSegments = 300 * time.Millisecond, 6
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
	// refused counts the resets that answered a connection from outside the pod, and refusedInside those from within it.
	refused, refusedInside int
}

// tcpState is the kernel's number for the state of a socket.
type tcpState uint8

const (
	established tcpState = 1
	finWait1    tcpState = 4
	finWait2    tcpState = 5
	timeWait    tcpState = 6
	closeWait   tcpState = 8
	listen      tcpState = 10
)

// socket is what the kernel tells of one TCP socket.
type socket struct {
	cookie uint64
	port   uint16
	state  tcpState
	// received and sent count the segments that carried data, and idle is the time since the last one was received.
	received, sent uint32
	idle           time.Duration
}

// connection is what is remembered of a socket from one look to the next.
type connection struct {
	received, sent uint32
	// youthLeft is in milliseconds. look is the number of the last look that saw the socket, and may wrap around.
	youthLeft uint16
	look      uint8
	watched   bool
}

// network follows the TCP sockets of the pod's network namespace.
type network struct {
	ports []uint16
	// listened holds every port that was ever seen to listen.
	listened    map[uint16]bool
	connections map[uint64]connection
	counters    counters
	looks       uint8
	lastLook    time.Time
	buffer      []byte

	lateWrites, forOtherPorts credit
}

// credit takes what the list of sockets explains off a counter's rise. The list is read after the counters,
// so it can show an event one look before they do. What is left over is therefore kept for one more look.
type credit int

func (c *credit) deduct(rise, explained int) int {
	rest := max(rise-int(*c), 0) - explained
	*c = credit(max(-rest, 0))
	return max(rest, 0)
}

func newNetwork(ports []uint16) *network {
	return &network{
		ports: ports, listened: map[uint16]bool{}, connections: map[uint64]connection{},
		lastLook: time.Now(), buffer: make([]byte, 32<<10),
	}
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

	listening, forOtherPorts := map[uint16]bool{}, 0
	err = listSockets(n.buffer, func(s socket) {
		switch watched := slices.Contains(n.ports, s.port); {
		case s.state == listen:
			listening[s.port], n.listened[s.port] = true, true
		case watched && s.state == timeWait:
			delete(n.connections, s.cookie)
		case watched:
			seen.reused += n.requestsOn(s, seen.span)
		case n.listened[s.port]:
			if _, known := n.connections[s.cookie]; n.remember(s.cookie, connection{}) && !known {
				forOtherPorts++
			}
		}
	})
	if err != nil {
		return seen, &failure{protocol.NoSockDiag, err}
	}
	for _, port := range n.ports {
		seen.listening = seen.listening || listening[port]
		seen.closed = seen.closed || n.listened[port] && !listening[port]
	}

	resets := n.lateWrites.deduct(now.resets-before.resets, now.aborts-before.aborts+n.forgetGone())
	seen.opened = n.forOtherPorts.deduct(now.accepted-before.accepted, forOtherPorts)
	seen.refusedInside = max(min(now.failedConnects-before.failedConnects, resets), 0)
	seen.refused = resets - seen.refusedInside
	seen.cost = cpuTime() - began
	return seen, nil
}

// requestsOn estimates how many requests a connection has received since the last look.
func (n *network) requestsOn(s socket, span time.Duration) int {
	before, known := n.connections[s.cookie]
	now := connection{received: s.received, sent: s.sent, watched: true, youthLeft: uint16(youth.Milliseconds())}
	if known {
		now.youthLeft = uint16(max(int64(before.youthLeft)-span.Milliseconds(), 0))
	}
	remembered := n.remember(s.cookie, now)
	switch {
	case s.state != established: // The last data on a closing connection is usually TLS saying goodbye.
		return 0
	case s.idle > span+tick: // A connection that was not remembered so far must not count with its whole past.
		return 0
	case !remembered:
		return int(min(max(s.received, 1)-1, 1))
	case now.youthLeft > 0:
		before.received = min(max(before.received, openingSegments), s.received)
	}
	// An upload takes many segments and gets one answer, and a download is the reverse. The smaller count is the nearer one.
	return int(min(s.received-before.received, max(s.sent-before.sent, 1)))
}

// remember reports whether there was room.
func (n *network) remember(cookie uint64, c connection) bool {
	if _, known := n.connections[cookie]; !known && len(n.connections) >= maxTracked {
		return false
	}
	c.look = n.looks
	n.connections[cookie] = c
	return true
}

// forgetGone drops the sockets that this look did not see, and counts those on the watched ports that ended without
// reaching TIME_WAIT. Each may explain one reset: a client that writes to a connection which the app has closed gets one.
func (n *network) forgetGone() (lateWrites int) {
	for cookie, c := range n.connections {
		if c.look == n.looks {
			continue
		}
		delete(n.connections, cookie)
		if c.watched {
			lateWrites++
		}
	}
	return lateWrites
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on bad arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
