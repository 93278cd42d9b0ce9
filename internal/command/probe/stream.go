package probe

import (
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
	url  *url.URL
	done chan struct{}
	// These fields are safe to read once the channel done is closed.
	clean bool
	ended time.Time
}

// openStream gives up after limit. The open stream lasts until ctx ends.
func (c *client) openStream(ctx context.Context, u *url.URL, limit time.Duration) (*stream, error) {
	conn, err := c.connect(ctx, u)
	if err != nil {
		return nil, fmt.Errorf("cannot open the stream %s: %w", u.Redacted(), err)
	}
	open := c.openEvents
	if isWebSocket(u) {
		open = c.openWebSocket
	}
	giveUp := time.AfterFunc(limit, func() { conn.Close() })
	readToEnd, err := open(conn, u)
	if !giveUp.Stop() {
		err = fmt.Errorf("no answer within %s", limit)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the stream %s: %w", u.Redacted(), err)
	}
	s := &stream{url: u, done: make(chan struct{})}
	go func() {
		defer close(s.done)
		defer conn.Close() // A real client closes it too. Left open, it could delay the exit as an idle connection.
		s.clean, s.ended = readToEnd(), time.Now()
	}()
	return s, nil
}

// openEvents counts an end as clean if the response was complete.
func (c *client) openEvents(conn *connection, u *url.URL) (func() bool, error) {
	accepting := *c
	accepting.Header = c.header(u)
	if accepting.Header.Get("Accept") == "" {
		accepting.Header.Set("Accept", "text/event-stream, */*")
	}
	r, err := accepting.request(http.MethodGet, u, nil)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Write(r.wire); err != nil {
		return nil, err
	}
	response, err := conn.response(r) //nolint:bodyclose // Closing would read an endless body; the connection is closed instead.
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answers %d (a WebSocket's URL starts with ws://)", response.StatusCode)
	}
	return func() bool { return discardBody(response) == nil }, nil
}

// openWebSocket counts an end as clean if the app sent a close frame.
func (c *client) openWebSocket(conn *connection, u *url.URL) (func() bool, error) {
	connected := func(context.Context, string, string) (net.Conn, error) { return conn, nil }
	dialer := websocket.Dialer{NetDialContext: connected, NetDialTLSContext: connected}
	anonymous := *u
	anonymous.User = nil
	socket, response, err := dialer.Dial(anonymous.String(), c.header(u)) //nolint:bodyclose // The library owns it.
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

// checkOpen returns an error if the response has already ended, and so was not a stream.
func (s *stream) checkOpen() error {
	if closed(s.done) {
		return fmt.Errorf("the stream %s ended before the signal; pass an ordinary request as --url", s.url.Redacted())
	}
	return nil
}

// describe waits for the stream's end. killed is when the app was killed, or zero.
func (s *stream) describe(signalled, killed time.Time) Connection {
	<-s.done
	result := Connection{Kind: KindSSE, URL: s.url.Redacted(), End: EndCut}
	if isWebSocket(s.url) {
		result.Kind = KindWebSocket
	}
	if !killed.IsZero() && s.ended.After(killed) {
		result.End = EndNever
		return result
	}
	if s.clean {
		result.End = EndClean
	}
	result.EndedAfterSeconds = seconds(s.ended.Sub(signalled))
	return result
}
