package main

import "time"

const (
	// A connection's first segments belong to its opening, which is counted already, unless the connection is no longer young.
	// So a probe over TLS or gRPC counts once, even if two looks see it.
	youth, openingSegments = 300 * time.Millisecond, 6
	// handshakeSegments is the least that a client sends to set up TLS.
	handshakeSegments = 2
	// longestHandshake is the most segments that TLS and HTTP/2 are taken to need in each direction before the first answer.
	longestHandshake = 10
	// leastMessage is above the size of a ping, an acknowledgement or a goodbye in TLS, HTTP/2 or a WebSocket,
	// and below that of nearly every request of HTTP/1.
	leastMessage = 60
	// leastSegment is the least that a full segment carries.
	leastSegment = 1000
	// Each request adds heatOfRequest to a connection's heat, which time takes away. No probe or scrape makes it busy.
	heatOfRequest, busy = 250 * time.Millisecond, time.Second
	// remembered is the longest time that matters of a connection.
	remembered = 2 * time.Second
	// A connection is in use for this long after it last carried data.
	useLasts = time.Second
	// An app that says goodbye closes the connection within goodbyeLasts.
	goodbyeLasts = 200 * time.Millisecond
	// A request that came within raceLasts of the closing met a closing connection. An older one was being worked on.
	raceLasts = 10 * time.Millisecond
)

// exchanged counts a connection's segments that carried data, and their bytes. The numbers may wrap around.
type exchanged struct{ in, out, bytesIn, bytesOut uint32 }

// even says that every inbound segment has had an answer of the same number of segments, as in plain HTTP/1 with like answers.
func (e exchanged) even() bool { return e.in > 0 && e.out > 0 && e.out%e.in == 0 }

// oneShort says the same of every inbound segment but one. A goodbye and its echo leave the counts even.
func (e exchanged) oneShort() bool {
	return e.in > 1 && !e.even() && exchanged{in: e.in - 1, out: e.out}.even()
}

// connection is what is remembered of a socket from one look to the next. There may be thousands, so it is small.
type connection struct {
	exchanged
	// These are in milliseconds. absent is how long ago the socket ended, or else left the kernel's list.
	age, heat, absent uint16
	// look is the number of the last look that listed the socket, and may wrap around. state is what that look saw.
	look  uint8
	state tcpState
	// bareAcks is the socket's count at that look. unhurried says that it has risen since data last came.
	// An app that answers at once leaves the kernel no time for a bare acknowledgement.
	bareAcks  uint8
	unhurried bool

	// plain says that the port speaks HTTP without TLS, and inside that the client is in the pod, like a mesh's proxy.
	plain, inside bool
	// waiting says that the client spoke last, and asked that what it sent was surely a request.
	// unclear says that neither the times nor the counts show who spoke last.
	waiting, asked, unclear bool
	// owed says that no answer to the client's last message was seen, however long ago that was.
	// doubtful says that what the app last sent may not have been that answer.
	owed, doubtful bool
	// curt says that the app last sent too little for an answer, which may be a goodbye, and spurned that a request followed.
	curt, spurned bool
	// framed says that the two sides don't just take turns, so several requests may be open whoever spoke last.
	// steady says that the counts were seen to agree with who spoke last.
	framed, steady bool
	// inUse is as of the last look at which the port listened. outlived says that the connection was open after that.
	inUse, recent, outlived bool

	// ended says that the kernel has given the socket's last state, from which silent, raced and the closers follow.
	// silent means that no goodbye was sent, and raced that the last data came as the connection closed.
	ended, finAcked, silent, raced, appClosed, clientClosed bool
	// gone says that the socket left the kernel's list without reaching TIME_WAIT.
	gone, judged bool
}

// requests estimates how many requests the connection has received since the last look, and notes how busy it is.
func (c *connection) requests(s socket, span time.Duration) (count int) {
	before := c.in
	if c.age < uint16(youth.Milliseconds()) {
		before = min(max(before, openingSegments), s.in)
	}
	// The last data on a closing connection is usually TLS saying goodbye. One that is new to the witness may have a long past.
	if s.state == established && s.sinceIn <= span+tick {
		// An upload takes many segments and gets one answer, and a download is the reverse. The smaller count is the nearer one.
		count = int(min(s.in-before, max(s.out-c.out, 1)))
	}
	c.heat = later(c.heat, time.Duration(count)*heatOfRequest-span)
	return count
}

// later adds to a number of milliseconds, up to remembered.
func later(milliseconds uint16, by time.Duration) uint16 {
	return uint16(min(max(int64(milliseconds)+by.Milliseconds(), 0), remembered.Milliseconds()))
}

// follow works out from the socket's newest counts whether a request is unanswered.
func (c *connection) follow(s socket) {
	in, out, bytesIn := s.in-c.in, s.out-c.out, s.bytesIn-c.bytesIn
	// A FIN counts as one byte. A segment that meets a closed socket is counted, and its bytes are not.
	accepted, waited, tied := bytesIn > 1, c.waiting, out > 0 && s.sinceIn == s.sinceOut
	c.unhurried, c.bareAcks = c.unhurried && in == 0 || s.bareAcks != c.bareAcks, s.bareAcks
	c.noteDebt(s)
	// This tells a request that followed an answer at once from a request that was answered at once.
	askedAgain := c.plain && s.state == established && c.unhurried && in == 1 && c.out > 0
	switch {
	case out == 0:
		c.waiting = waited || accepted
	case tied: // The kernel's clock ticks only every few milliseconds.
		c.waiting = s.oneShort() && (c.steady || waited || askedAgain)
	default:
		c.waiting = s.sinceIn < s.sinceOut
	}
	c.unclear = tied && !s.even() || out == 0 && c.unclear
	oneMessage := bytesIn >= leastMessage && in <= 1+bytesIn/leastSegment && (c.plain || s.in > handshakeSegments)
	switch {
	case !c.waiting:
		c.asked = false
	case s.out == 0: // Less may be the PROXY protocol's header, and more a stream of logs. Neither expects an answer.
		c.asked = c.plain || s.bytesIn >= leastMessage && s.in <= 2
	case out == 0 && accepted:
		c.asked = !waited && oneMessage
	case out > 0:
		c.asked = (!tied || c.asked && c.unhurried || askedAgain) && (waited && oneMessage || c.plain && c.steady && s.oneShort())
	}
	if out > 0 {
		// A goodbye that follows an answer shows as half a segment too few bytes.
		bytesOut, usual := s.bytesOut-c.bytesOut, c.bytesOut/max(c.out, 1)
		c.curt, c.spurned = bytesOut < leastMessage || c.plain && bytesOut+usual/2 < out*usual, false
	}
	c.spurned = c.spurned || c.curt && c.waiting && bytesIn >= leastMessage && !c.framed
	c.exchanged = s.exchanged

	switch s.state {
	case established:
		if s.sinceIn > goodbyeLasts && !c.unhurried { // Only an answer can have acknowledged the last request.
			c.waiting, c.asked = false, false
		}
		unprovoked := !c.outlived && in == 0 && out > 0 && !waited && s.sinceIn > s.sinceOut+goodbyeLasts
		c.framed = c.framed || unprovoked || accepted && s.in > 2 && bytesIn < in*leastMessage
		agrees := c.waiting && s.oneShort() || !c.waiting && s.even()
		c.steady = agrees && s.in > 2 && (c.steady || !c.waiting || !tied || c.asked)
	case closeWait:
		c.clientClosed = true
	case closed:
		// An app that closes a socket before it has read the request sends a reset in place of a FIN.
		c.silent, c.raced = s.out == 0 || s.sinceOut > goodbyeLasts, s.sinceIn <= lag
		if s.finAcked {
			c.silent, c.raced = s.out == 0 || s.sinceOut > s.sinceAck+goodbyeLasts, s.sinceIn <= s.sinceAck+raceLasts
		}
		c.finAcked = s.finAcked
		c.appClosed = c.appClosed || s.finAcked && bytesIn == 0 && !c.clientClosed
		c.clientClosed = c.clientClosed || in == 0 && bytesIn == 1
	}
}

// noteDebt works out whether the app may owe an answer. It errs towards yes, so it never makes a loss count.
func (c *connection) noteDebt(s socket) {
	in, bytesOut, message := s.in-c.in, s.bytesOut-c.bytesOut, s.bytesIn-c.bytesIn >= leastMessage
	goodbye := bytesOut < leastMessage && (c.outlived || s.state != established)
	switch {
	case bytesOut > 0 && !goodbye:
		// The end of a handshake, such as a session ticket, can follow the first request, and looks like its answer.
		handshake := !c.plain && s.in >= handshakeSegments && min(s.in, s.out) <= longestHandshake &&
			(in != 1 || c.age < uint16(youth.Milliseconds())) && s.sinceIn < s.sinceOut+useLasts
		// Within one tick of the kernel's clock, the answer may have been to the request before.
		overtaken := s.sinceIn == s.sinceOut && (c.owed || c.doubtful || in > 1) && (!c.plain || !s.even())
		c.owed, c.doubtful = false, handshake || message && (s.sinceIn < s.sinceOut || overtaken)
		c.unhurried = c.unhurried || handshake // The ticket may have carried the acknowledgement.
	case message:
		c.owed = true
	}
	// A connection that closes right after the app's words was answered. One that falls quiet may be waiting.
	quiet := min(s.sinceIn, s.sinceOut)
	if s.finAcked {
		quiet -= s.sinceAck
	}
	if quiet > goodbyeLasts {
		c.owed, c.doubtful = c.owed || c.doubtful && c.unhurried, false
	}
}

// noteUse takes a look at which the connection is open.
func (c *connection) noteUse(s socket, portListens bool) {
	if c.outlived = !portListens; portListens {
		// One look is not enough, because it may have caught the start of a goodbye.
		recent := min(s.sinceIn, s.sinceOut) < useLasts
		c.inUse, c.recent = recent && c.recent, recent
	}
}
