package main

// surroundings is what the rest of the pod shows when a connection has ended.
type surroundings struct {
	// shut says that the connection's port no longer listens.
	shut bool
	// aborted says that data lately met a closed socket somewhere in the pod, and reset that the pod sent any reset.
	aborted, reset bool
}

// judge says what an ended connection lost.
func (c *connection) judge(around surroundings) (cause, certainty) {
	// A socket that the app closes first stays listed, unless a reset ends it.
	mayBeReset := c.gone && !c.clientClosed
	aborted := mayBeReset && around.aborted
	// A client that gives up may send the reset itself, and the pod's aborts may be of other connections.
	// So they prove something only at the moment when the port closes.
	abortedAtClosing := aborted && around.shut && !c.outlived
	takesTurns := c.ended && !c.framed
	unanswered := takesTurns && !c.curt && c.asked && (c.appClosed || abortedAtClosing && c.raced) && (c.plain || !c.raced || c.out == 0)
	rejected := takesTurns && !c.curt && !c.asked && c.plain && c.steady && c.oneShort() && (abortedAtClosing || aborted && c.finAcked)
	switch {
	case rejected, unanswered && c.raced && c.out > 0:
		return reset, c.certainty()
	case unanswered && !c.raced:
		return cut, c.certainty()
	case c.appClosed && (c.silent && c.waiting || c.owed) && !c.raced: // Tomcat can end its connections seconds before it closes the port.
		return cut, suspected
	case !around.shut:
		return 0, none
	case unanswered:
		return refused, unlessProbe
	}

	closedOnRequest := c.asked && !c.clientClosed || !c.ended && c.atStake() || (c.appClosed || aborted) && c.endedAbruptly()
	switch {
	case closedOnRequest && takesTurns && c.raced && c.out > 0, c.spurned && !c.plain:
		return reset, suspected
	case closedOnRequest:
		return cut, suspected
	// In plain HTTP only a request can meet a closed socket. Otherwise it may have been a goodbye.
	case takesTurns && c.plain && (aborted && !c.even() || mayBeReset && around.reset && (c.appClosed || c.kept())) && (c.inUse || c.silent),
		takesTurns && !c.plain && c.kept() && (aborted || mayBeReset && around.reset):
		return reset, suspected
	case c.owed && !c.framed: // A client closes first if the app says goodbye and waits.
		return cut, suspected
	}
	return 0, none
}

// judgeLateWrite says what was lost when a reset ends a connection that the app had closed some time before.
func (c *connection) judgeLateWrite() certainty {
	switch {
	case c.framed, c.asked:
		return none
	case c.plain && c.even() && !c.curt:
		return unlessProbe
	case c.kept(), c.absent > uint16(lag.Milliseconds()): // A goodbye comes sooner than that.
		return suspected
	}
	return none
}

// certainty says whether a request on this connection may have been a probe or a scrape.
func (c *connection) certainty() certainty {
	switch {
	case c.heat >= uint16(busy.Milliseconds()):
		return sure
	case c.out > 0 && !c.inside && (c.plain || c.in > handshakeSegments+1): // The kubelet opens a connection for each probe.
		return unlessScrape
	}
	return unlessProbe
}

// atStake says that a request may suffer if the connection ends now.
func (c *connection) atStake() bool {
	return c.asked || c.owed || c.inUse && (c.waiting || c.unclear || c.framed)
}

// endedAbruptly says that the app may have closed the connection before it had finished with it.
func (c *connection) endedAbruptly() bool {
	switch {
	case c.silent: // In HTTP/2 nothing shows whether a stream is open, however quiet the connection is.
		return c.waiting || c.framed && !c.plain || c.atStake()
	case c.framed:
		return c.owed || c.inUse && !c.outlived
	case c.raced: // Under TLS, the last data may have been a goodbye.
		return c.waiting && (c.plain || c.kept())
	}
	return c.atStake()
}

// kept says that a client may have meant to use the connection again. One that was served after the port had closed,
// and then ended at once, was most likely told not to.
func (c *connection) kept() bool {
	return c.inUse && (c.age >= uint16(useLasts.Milliseconds()) || c.heat > 0) && (!c.outlived || c.silent)
}
