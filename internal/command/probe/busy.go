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

	mutex  sync.Mutex
	losses []time.Time
}

// startBusy returns just after an answer, once enough clients are running.
func (c *client) startBusy(ctx context.Context, latency, limit time.Duration) (*busyClients, error) {
	r, err := c.request(c.Method, c.URL, c.Body)
	if err != nil {
		return nil, err
	}
	b := &busyClients{answered: make(chan struct{})}
	for range min(int((latency+busyPause)/busyStagger)+1, maxBusyClients) {
		b.clients.Go(func() {
			for b.useConnection(ctx, c, r); !b.signalled() && pause(ctx, busyStagger); {
				b.useConnection(ctx, c, r)
			}
		})
		pause(ctx, busyStagger)
	}
	select {
	case <-b.answered:
	case <-ctx.Done():
	case <-time.After(limit):
		return nil, fmt.Errorf("the kept-alive clients got no answer within %s (--ready-timeout); --keep-alive=false leaves them out", limit)
	}
	return b, nil
}

func (b *busyClients) signalAt(moment time.Time) { b.signal.Store(&moment) }

func (b *busyClients) signalled() bool {
	moment := b.signal.Load()
	return moment != nil && !time.Now().Before(*moment)
}

// useConnection sends requests until the connection ends. The first one is never a loss: a hold keeps new connections away.
func (b *busyClients) useConnection(ctx context.Context, c *client, r request) {
	conn, err := c.connect(ctx, c.URL)
	if err != nil {
		return
	}
	defer conn.Close()
	for reused := false; ; reused = true {
		response, err := conn.send(r)
		if err != nil || discardBody(response) != nil || response.StatusCode >= http.StatusInternalServerError {
			if reused && b.signalled() {
				b.mutex.Lock()
				defer b.mutex.Unlock()
				b.losses = append(b.losses, time.Now())
			}
			return
		}
		select {
		case b.answered <- struct{}{}:
		default:
		}
		if response.Close || !pause(ctx, busyPause) {
			return
		}
	}
}

// describe waits until every client has stopped. killed is when the app was killed, or zero.
func (b *busyClients) describe(killed time.Time) Connection {
	b.clients.Wait()
	result := Connection{Kind: KindBusy, End: EndClean, LostRequests: new(len(b.losses))}
	switch {
	case len(b.losses) == 0:
	case !killed.IsZero() && b.losses[0].After(killed):
		result.End = EndNever
	default:
		result.End, result.EndedAfterSeconds = EndCut, seconds(b.losses[0].Sub(*b.signal.Load()))
	}
	return result
}
