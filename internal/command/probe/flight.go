package probe

import (
	"context"
	"slices"
	"time"
)

const (
	// The probe sends the signal soon after the requests begin, so that the drain is close to the worst case.
	maxSettle = 50 * time.Millisecond
	// A request that is answered faster than this may be over before the signal reaches the app.
	minHoldable = 20 * time.Millisecond
	readLimit   = 2 * time.Second
)

// flight is one request on a connection of its own.
type flight struct {
	sent, done chan struct{}
	// conn is safe to read once the channel sent is closed.
	conn *connection
	// answered is when a complete response arrived, or zero. It is safe to read once the channel done is closed.
	answered time.Time
	// unread means that the app had not taken the request from the kernel when the signal came.
	unread bool
}

// hold puts requests in flight, and returns those that are open when it is time for the signal.
func (c *client) hold(ctx context.Context, latency time.Duration, keepAlive bool) (flights []*flight) {
	if latency < minHoldable {
		pause(ctx, maxSettle)
		return nil
	}
	r := c.request()
	for range c.Concurrency {
		one := &flight{sent: make(chan struct{}), done: make(chan struct{})}
		flights = append(flights, one)
		go one.fly(ctx, c, r, keepAlive)
	}
	unread := func(one *flight) bool {
		return !closed(one.done) && (!closed(one.sent) || unreadBytes(one.conn) >= len(r.wire))
	}
	taken := func(one *flight) bool { return !unread(one) }
	// An app that serves one request at a time never reads them all, so the probe waits only until it has read one.
	for limit := time.Now().Add(readLimit); !slices.ContainsFunc(flights, taken) && time.Now().Before(limit); {
		time.Sleep(time.Millisecond)
	}
	pause(ctx, min(latency/4, maxSettle))
	for _, one := range flights {
		one.unread = unread(one)
	}
	return slices.DeleteFunc(flights, func(one *flight) bool { return closed(one.done) })
}

func (one *flight) fly(ctx context.Context, c *client, r request, keepAlive bool) {
	defer close(one.done)
	var err error
	if one.conn, err = c.send(ctx, r); err != nil {
		return
	}
	close(one.sent)
	if _, err := one.conn.complete(r); err == nil {
		one.answered = time.Now()
	}
	if !keepAlive {
		one.conn.Close()
	}
}

// count waits for every request to end. It also returns when the last complete response arrived.
func count(flights []*flight) (requests Requests, last time.Time) {
	for _, one := range flights {
		<-one.done
		switch {
		case !one.answered.IsZero():
			requests.Finished++
		case one.unread:
			requests.Unread++
		default:
			requests.Cut++
		}
		if one.answered.After(last) {
			last = one.answered
		}
	}
	return requests, last
}
