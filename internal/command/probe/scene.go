package probe

import (
	"context"
	"net/url"
	"sync/atomic"
	"time"
)

// scene is the clients of one shutdown, of a command or of a pod.
type scene struct {
	first   answer
	streams []*stream
	busy    *busyClients
	flights []*flight
	refused atomic.Pointer[time.Time]
	// For a pod, signalled is inferred from the length of the preStop hook, since Kubernetes does not record it.
	signalled time.Time
}

// open makes the connections that stay open until the signal.
func (s *scene) open(ctx context.Context, c *client, streams []*url.URL, busy bool) (err error) {
	for _, u := range streams {
		opened, err := c.openStream(ctx, u)
		if err != nil {
			return err
		}
		s.streams = append(s.streams, opened)
	}
	if busy {
		s.busy, err = c.startBusy(ctx, s.first.latency)
	}
	return err
}

// signalAt tells the clients when the signal comes. From then on, one keeps connecting until the app refuses.
func (s *scene) signalAt(ctx context.Context, c *client, moment time.Time, knockEvery time.Duration) {
	if s.signalled = moment; s.busy != nil {
		s.busy.signal.Store(&moment)
	}
	go func() {
		for pause(ctx, time.Until(moment)); c.listener() != nil && pause(ctx, knockEvery); {
			if c.refuses(ctx, c.listener()) {
				s.refused.Store(new(time.Now()))
				return
			}
		}
	}()
}

// record waits for the clients to end, and adds what they saw to a trial. killed is when the app was killed, or zero.
func (s *scene) record(t *trial, killed time.Time) {
	var last time.Time
	if t.requests, last = count(s.flights); !last.IsZero() {
		t.lastResponse = new(max(last.Sub(s.signalled), 0))
	}
	if refused := s.refused.Load(); refused != nil && refused.Sub(s.signalled) < t.drain {
		t.refused = new(refused.Sub(s.signalled))
	}
	t.status, t.keepsAlive, t.tooFast = s.first.status, s.first.kept != nil, s.first.status != 0 && len(s.flights) == 0
	end := func(c Connection, clean bool, ended time.Time) {
		switch {
		case !killed.IsZero() && ended.After(killed):
			c.End = EndNever
		case ended.IsZero():
			c.End = EndClean
		case clean:
			c.End, c.EndedAfterSeconds = EndClean, seconds(ended.Sub(s.signalled))
		default:
			c.End, c.EndedAfterSeconds = EndCut, seconds(ended.Sub(s.signalled))
		}
		t.connections = append(t.connections, c)
	}
	for _, one := range s.streams {
		<-one.done
		end(Connection{Kind: one.kind, URL: one.url}, one.clean, one.ended)
	}
	if s.busy != nil {
		lost, ended := s.busy.wait()
		end(Connection{Kind: KindBusy, LostRequests: &lost}, lost == 0, ended)
	}
}
