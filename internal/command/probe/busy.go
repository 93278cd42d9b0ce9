package probe

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// busyPause is how long a busy client rests between an answer and its next request.
	busyPause = 500 * time.Millisecond
	// Clients start this far apart, so that one of them is resting whenever the app closes its connections.
	busyStagger    = busyPause / 2
	maxBusyClients = 200
)

// busyClients keep their connections alive and never retry.
//
// A real client loses a request when that crosses the app's close on the wire, which takes luck to see. These clients
// leave nothing to luck: they send their next request without looking whether the connection was closed meanwhile.
// So an app loses none only if it ends each connection with an answer that says "Connection: close".
type busyClients struct {
	// signal is nil until the time of the signal is known. Before that time, a client whose connection ends opens another.
	signal   atomic.Pointer[time.Time]
	answered chan struct{}
	clients  sync.WaitGroup
	lost     atomic.Int32
	// ended is when the first request was lost.
	ended time.Time
}

// startBusy returns just after an answer, once enough clients are running.
func (c *client) startBusy(ctx context.Context, latency time.Duration) (*busyClients, error) {
	b := &busyClients{answered: make(chan struct{})}
	for range min(int((latency+busyPause)/busyStagger)+1, maxBusyClients) {
		b.clients.Go(func() {
			for b.useConnection(ctx, c); !b.signalled() && pause(ctx, busyStagger); {
				b.useConnection(ctx, c)
			}
		})
		pause(ctx, busyStagger)
	}
	select {
	case <-b.answered:
	case <-ctx.Done():
	case <-time.After(c.ReadyTimeout):
		return nil, fmt.Errorf("the kept-alive clients got no answer within %s (--ready-timeout); --keep-alive=false leaves them out", c.ReadyTimeout)
	}
	return b, nil
}

func (b *busyClients) signalled() bool {
	moment := b.signal.Load()
	return moment != nil && !time.Now().Before(*moment)
}

// useConnection sends requests until the connection ends. The first one is never a loss: a hold keeps new connections away.
func (b *busyClients) useConnection(ctx context.Context, c *client) {
	r := c.request()
	for last, err := c.ask(ctx); err == nil; {
		select {
		case b.answered <- struct{}{}:
		default:
		}
		if last.kept == nil || !pause(ctx, busyPause) {
			return
		}
		_, _ = last.kept.Write(r.wire) // If this fails, reading the answer fails too.
		worked := last.status < http.StatusBadRequest
		last, err = last.kept.complete(r)
		// Some servers answer 404 once their routes are torn down.
		if failed := err != nil || worked && last.status >= http.StatusBadRequest; failed && b.signalled() && b.lost.Add(1) == 1 {
			b.ended = time.Now()
		}
	}
}

// wait returns when every client has stopped. ended is zero if no request was lost.
func (b *busyClients) wait() (lost int, ended time.Time) {
	b.clients.Wait()
	return int(b.lost.Load()), b.ended
}
