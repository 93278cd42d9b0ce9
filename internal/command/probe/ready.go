package probe

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync"
	"time"

	"graceguard.io/graceguard/internal/text"
)

const (
	retryEvery = 50 * time.Millisecond
	tailBytes  = 2048
)

// checkPortsFree makes sure that no other program will answer in the command's place.
func (c *client) checkPortsFree(ctx context.Context) error {
	for _, u := range append([]*url.URL{c.URL}, c.Streams...) {
		if u == nil {
			continue
		}
		err := c.touch(ctx, u)
		if err == nil {
			return fmt.Errorf("something already listens on %s, so the probe would measure that and not the command; stop it or use another port", address(u))
		}
		if _, unknown := errors.AsType[*net.DNSError](err); unknown {
			return err
		}
	}
	return nil
}

// awaitReady waits for the ready text, then for an answer below 500, or for an open port if there are only streams.
func (c *client) awaitReady(ctx context.Context, output *output) (answer, error) {
	// A context deadline would not do here, since the response's connection must stay usable afterwards.
	ctx, giveUp := context.WithCancel(ctx)
	defer time.AfterFunc(c.ReadyTimeout, giveUp).Stop()
	select {
	case <-output.ready:
	case <-ctx.Done():
		return answer{}, fmt.Errorf("the command did not print %q within %s (--ready-timeout)", output.readyText, c.ReadyTimeout)
	}
	if c.listener() == nil {
		return answer{}, nil
	}
	var problem error
	for {
		began := time.Now()
		first, err := c.ask(ctx)
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			return first, fmt.Errorf("%w; pass --insecure to accept it", err)
		}
		if _, plain := errors.AsType[tls.RecordHeaderError](err); plain {
			return first, fmt.Errorf("%s does not speak TLS; use http://", address(c.URL))
		}
		if err == nil || errors.Is(err, errIsStream) {
			return first, err
		}
		// If the time-out interrupted the last attempt, the error before it explains more, unless the last attempt hung.
		if problem == nil || ctx.Err() == nil || time.Since(began) > time.Second {
			problem = err
		}
		if !pause(ctx, retryEvery) {
			return first, fmt.Errorf("%s was not ready within %s (--ready-timeout): %w", c.listener().Redacted(), c.ReadyTimeout, problem)
		}
	}
}

// output watches what the command prints, and keeps the end of it for error messages.
type output struct {
	readyText string
	ready     chan struct{}

	mutex sync.Mutex
	tail  []byte
}

func newOutput(readyText string) *output {
	o := &output{readyText: readyText, ready: make(chan struct{})}
	if readyText == "" {
		close(o.ready)
	}
	return o
}

func (o *output) Write(chunk []byte) (int, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.tail = append(o.tail, chunk...)
	if !closed(o.ready) && bytes.Contains(o.tail, []byte(o.readyText)) {
		close(o.ready)
	}
	o.tail = o.tail[max(0, len(o.tail)-max(tailBytes, len(o.readyText))):]
	return len(chunk), nil
}

// explain adds the command's last output to err.
func (o *output) explain(err error) error {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	tail := strings.TrimSpace(text.Lines(string(o.tail)))
	if tail == "" {
		return err
	}
	return fmt.Errorf("%w\nits last output:\n  %s", err, strings.ReplaceAll(tail, "\n", "\n  "))
}
