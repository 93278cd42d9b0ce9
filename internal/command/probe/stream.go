package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/gorilla/websocket"
)

// The kinds of connection that can hold a shutdown.
const (
	KindIdle      = "keep-alive"
	KindBusy      = "busy"
	KindSSE       = "sse"
	KindWebSocket = "websocket"
)

// stream is an open SSE stream or WebSocket that is being read to its end.
type stream struct {
	kind, url string
	done      chan struct{}
	// These fields are safe to read once the channel done is closed.
	clean bool
	ended time.Time
}

// openStream gives up after the ready time-out. The open stream lasts until ctx ends.
func (c *client) openStream(ctx context.Context, u *url.URL) (*stream, error) {
	ctx, hangUp := context.WithCancel(ctx)
	giveUp := time.AfterFunc(c.ReadyTimeout, hangUp)
	s, open := &stream{kind: KindSSE, url: u.Redacted(), done: make(chan struct{})}, c.openEvents
	if isWebSocket(u) {
		s.kind, open = KindWebSocket, c.openWebSocket
	}
	readToEnd, err := open(ctx, u)
	if !giveUp.Stop() {
		err = fmt.Errorf("no answer within %s", c.ReadyTimeout)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the stream %s: %w", s.url, err)
	}
	go func() {
		defer close(s.done)
		defer hangUp() // A real client hangs up too. Left open, the connection could delay the exit as an idle connection.
		s.clean, s.ended = readToEnd(), time.Now()
	}()
	return s, nil
}

// openEvents counts an end as clean if the response was complete.
func (c *client) openEvents(ctx context.Context, u *url.URL) (func() bool, error) {
	header := c.HeaderFor(u)
	header.Set("Accept", cmp.Or(header.Get("Accept"), "text/event-stream, */*"))
	r := newRequest(http.MethodGet, u, header, nil)
	conn, err := c.send(ctx, r)
	if err != nil {
		return nil, err
	}
	response, err := conn.head(r) //nolint:bodyclose // Closing would read an endless body; the connection is closed instead.
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answers %d (a WebSocket's URL starts with ws://)", response.StatusCode)
	}
	return func() bool { return discardBody(response) == nil }, nil
}

// openWebSocket counts an end as clean if the app sent a close frame.
func (c *client) openWebSocket(ctx context.Context, u *url.URL) (func() bool, error) {
	connected := func(context.Context, string, string) (net.Conn, error) { return c.connect(ctx, u) }
	dialer := websocket.Dialer{NetDialContext: connected, NetDialTLSContext: connected}
	anonymous := *u
	anonymous.User = nil
	socket, response, err := dialer.Dial(anonymous.String(), c.HeaderFor(u)) //nolint:bodyclose // The library owns it.
	if errors.Is(err, websocket.ErrBadHandshake) {
		return nil, fmt.Errorf("it answers %d to a WebSocket handshake", response.StatusCode)
	}
	if err != nil {
		return nil, err
	}
	return func() bool {
		for {
			if _, _, err := socket.NextReader(); err != nil {
				return websocket.IsUnexpectedCloseError(err, websocket.CloseAbnormalClosure)
			}
		}
	}, nil
}
