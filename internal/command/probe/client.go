package probe

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"graceguard.io/graceguard/internal/command/verify/load"
)

const dialLimit = 5 * time.Second

// Options is what the probes of a command and of a pod have in common. With no URL and no stream, nothing is sent, which suits a worker.
type Options struct {
	load.Request
	// URL is the request to hold in flight.
	URL *url.URL
	// Streams are long-lived responses (http, https) and WebSockets (ws, wss).
	Streams     []*url.URL
	Concurrency int
	Insecure    bool
	// KeepAlive adds busy clients on kept-alive connections.
	KeepAlive bool
	// Timeout is how long a command may outlast the signal, or a pod its grace period.
	Timeout, ReadyTimeout time.Duration
	Progress              func(step string)
}

func address(u *url.URL) string   { return net.JoinHostPort(u.Hostname(), load.Port(u)) }
func isWebSocket(u *url.URL) bool { return u.Scheme == "ws" || u.Scheme == "wss" }

// client speaks HTTP/1.1 on connections of its own, since http.Client hides what matters here:
// it retries cut requests, and chooses when a connection closes.
type client struct {
	Options
	// forward is nil if the app is reached at the URL's own address.
	forward *forward
}

func newClient(options Options) *client {
	c := &client{Options: options}
	if c.URL != nil && isWebSocket(c.URL) {
		c.urlIsStream()
	}
	return c
}

func (c *client) urlIsStream() { c.Streams, c.URL = append([]*url.URL{c.URL}, c.Streams...), nil }

// listener is a URL on the app's port, or nil for a worker.
func (c *client) listener() *url.URL {
	if c.URL == nil && len(c.Streams) > 0 {
		return c.Streams[0]
	}
	return c.URL
}

func (c *client) dial(ctx context.Context, u *url.URL) (net.Conn, error) {
	if c.forward != nil {
		return c.forward.dial(u)
	}
	return (&net.Dialer{Timeout: dialLimit}).DialContext(ctx, "tcp", address(u))
}

// refuses reports whether a new connection is turned away now.
func (c *client) refuses(ctx context.Context, u *url.URL) bool {
	if c.forward != nil {
		// A port-forward always connects, so this needs a request that any server answers before it closes the connection.
		// If the probe only connected and left, the node would keep that open for another second, and so delay the shutdown.
		conn, err := c.send(ctx, request{&http.Request{URL: u}, []byte("OPTIONS * HTTP/1.0\r\n\r\n")})
		if err == nil {
			defer conn.Close()
			_, err = conn.reader.ReadByte()
		}
		return err != nil
	}
	err := c.touch(ctx, u)
	// For a host with two addresses, such as localhost, Go returns the first one's error, and that address may not be usable at all.
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.EADDRNOTAVAIL)
}

// touch connects and leaves.
func (c *client) touch(ctx context.Context, u *url.URL) error {
	conn, err := c.dial(ctx, u)
	if err == nil {
		conn.Close()
	}
	return err
}

type connection struct {
	net.Conn
	reader *bufio.Reader
}

// connect opens a connection that closes when ctx ends.
func (c *client) connect(ctx context.Context, u *url.URL) (*connection, error) {
	plain, err := c.dial(ctx, u)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { plain.Close() })
	conn := plain
	if u.Scheme == "https" || u.Scheme == "wss" {
		conn = tls.Client(plain, &tls.Config{ServerName: u.Hostname(), InsecureSkipVerify: c.Insecure})
	}
	return &connection{Conn: conn, reader: bufio.NewReader(conn)}, nil
}

// request is a request with its wire form.
type request struct {
	*http.Request
	wire []byte
}

func newRequest(method string, u *url.URL, header http.Header, body []byte) request {
	r := &http.Request{Method: method, URL: u, Header: header, Host: header.Get("Host")}
	if len(body) > 0 {
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	header.Set("User-Agent", cmp.Or(header.Get("User-Agent"), "graceguard-probe"))
	var wire bytes.Buffer
	_ = r.Write(&wire) // The URL, the method and the headers were checked as flags.
	return request{r, wire.Bytes()}
}

func (c *client) request() request { return newRequest(c.Method, c.URL, c.HeaderFor(c.URL), c.Body) }

// send writes a request to a new connection.
func (c *client) send(ctx context.Context, r request) (*connection, error) {
	conn, err := c.connect(ctx, r.URL)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Write(r.wire); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// head reads the head of the final answer, passing over hints such as 100 and 103.
func (c *connection) head(r request) (*http.Response, error) {
	for {
		response, err := http.ReadResponse(c.reader, r.Request)
		if err != nil || response.StatusCode >= http.StatusOK {
			return response, err
		}
	}
}

func discardBody(response *http.Response) error {
	_, err := io.Copy(io.Discard, response.Body)
	return errors.Join(err, response.Body.Close())
}

var errIsStream = errors.New("the URL is a stream")

// answer is the outcome of one whole request.
type answer struct {
	status  int
	latency time.Duration
	// kept is the connection, unless the app said that it closes it.
	kept *connection
}

// complete reads a whole answer. A 5xx is an error. It closes the connection unless that can be used again.
func (c *connection) complete(r request) (answer, error) {
	start := time.Now()
	response, err := c.head(r)
	switch {
	case err != nil:
		err = fmt.Errorf("no answer: %w", err)
	case strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream"):
		err = errIsStream
	case discardBody(response) != nil:
		err = errors.New("the answer did not end; pass an endless one as --stream")
	case response.StatusCode >= http.StatusInternalServerError:
		err = fmt.Errorf("it answers %d", response.StatusCode)
	case response.Close:
		c.Close()
		return answer{response.StatusCode, time.Since(start), nil}, nil
	default:
		return answer{response.StatusCode, time.Since(start), c}, nil
	}
	c.Close()
	return answer{}, err
}

// ask sends the request once, on a new connection. If there are only streams, it only connects.
func (c *client) ask(ctx context.Context) (answer, error) {
	if c.URL == nil {
		return answer{}, c.touch(ctx, c.listener())
	}
	r := c.request()
	conn, err := c.send(ctx, r)
	if err != nil {
		return answer{}, err
	}
	return conn.complete(r)
}
