package probe

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const maxPort = 65535

// Traffic is what the probe sends to the app. The zero value sends nothing, which suits a worker.
type Traffic struct {
	// URL is the request to hold in flight.
	URL *url.URL
	// Streams are long-lived responses (http, https) and WebSockets (ws, wss).
	Streams     []*url.URL
	Method      string
	Header      http.Header
	Body        []byte
	Concurrency int
	Insecure    bool
	// KeepAlive adds busy clients on kept-alive connections.
	KeepAlive bool
}

// ParseURL reads an address as people type it. With a base, it may be a path.
func ParseURL(text string, base *url.URL) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "/") && !strings.Contains(text, "://") {
		text = "http://" + text
	}
	parsed, err := url.Parse(text)
	if err != nil {
		return nil, errors.Unwrap(err) // The outer error repeats the text, password included.
	}
	parsed.RawQuery = strings.ReplaceAll(parsed.RawQuery, " ", "%20")
	if base != nil {
		parsed = base.ResolveReference(parsed)
	}
	if _, known := defaultPorts[parsed.Scheme]; !known || parsed.Hostname() == "" {
		return nil, fmt.Errorf("%q is not an http, https, ws or wss URL such as http://localhost:8080/slow", parsed.Redacted())
	}
	if number, _ := strconv.Atoi(port(parsed)); number < 1 || number > maxPort {
		return nil, fmt.Errorf("the port of %q must be from 1 to %d", parsed.Redacted(), maxPort)
	}
	return parsed, nil
}

var defaultPorts = map[string]string{"http": "80", "ws": "80", "https": "443", "wss": "443"}

func port(u *url.URL) string {
	if u.Port() != "" {
		return u.Port()
	}
	return defaultPorts[u.Scheme]
}

func address(u *url.URL) string   { return net.JoinHostPort(u.Hostname(), port(u)) }
func isWebSocket(u *url.URL) bool { return u.Scheme == "ws" || u.Scheme == "wss" }

// network connects to the app, directly or through a port-forward.
type network interface {
	dial(ctx context.Context, u *url.URL) (net.Conn, error)
	// refuses reports whether a new connection is turned away now.
	refuses(ctx context.Context, u *url.URL) bool
}

// client speaks HTTP/1.1 on connections of its own, since http.Client hides what matters here:
// it retries cut requests, and chooses when a connection closes.
type client struct {
	Traffic
	network network
}

func newClient(traffic Traffic, via network) *client {
	c := &client{Traffic: traffic, network: via}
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

type connection struct {
	net.Conn
	reader *bufio.Reader
}

// connect opens a connection that closes when ctx ends.
func (c *client) connect(ctx context.Context, u *url.URL) (*connection, error) {
	plain, err := c.network.dial(ctx, u)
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

func (c *client) header(u *url.URL) http.Header {
	request := http.Request{Header: http.Header{"User-Agent": {"graceguard-probe"}}}
	if password, _ := u.User.Password(); u.User != nil {
		request.SetBasicAuth(u.User.Username(), password)
	}
	for name, values := range c.Header {
		request.Header[name] = values
	}
	return request.Header
}

// request is a request in its wire form.
type request struct {
	*http.Request
	wire []byte
}

func (c *client) request(method string, u *url.URL, body []byte) (request, error) {
	r, err := http.NewRequest(method, u.String(), bytes.NewReader(body))
	if err != nil {
		return request{}, err
	}
	r.Header = c.header(u)
	r.Host = r.Header.Get("Host")
	var wire bytes.Buffer
	err = r.Write(&wire)
	return request{Request: r, wire: wire.Bytes()}, err
}

// send writes a request and reads the head of its answer.
func (c *connection) send(r request) (*http.Response, error) {
	if _, err := c.Write(r.wire); err != nil {
		return nil, err
	}
	return c.response(r)
}

// response reads the head of the final answer, passing over hints such as 100 and 103.
func (c *connection) response(to request) (*http.Response, error) {
	for {
		response, err := http.ReadResponse(c.reader, to.Request)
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

// ask sends the request once. A 5xx is an error.
func (c *client) ask(ctx context.Context) (answer, error) {
	r, err := c.request(c.Method, c.URL, c.Body)
	if err != nil {
		return answer{}, err
	}
	conn, err := c.connect(ctx, c.URL)
	if err != nil {
		return answer{}, err
	}
	var result answer
	defer func() {
		if result.kept == nil {
			conn.Close()
		}
	}()
	start := time.Now()
	if _, err := conn.Write(r.wire); err != nil {
		return result, err
	}
	response, err := conn.response(r)
	if err != nil {
		return result, fmt.Errorf("no answer: %w", err)
	}
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return result, errIsStream
	}
	if err := discardBody(response); err != nil {
		return result, fmt.Errorf("the answer did not end (pass an endless one as --stream): %w", err)
	}
	if response.StatusCode >= http.StatusInternalServerError {
		return result, fmt.Errorf("it answers %d", response.StatusCode)
	}
	result.status, result.latency = response.StatusCode, time.Since(start)
	if !response.Close {
		result.kept = conn
	}
	return result, nil
}
