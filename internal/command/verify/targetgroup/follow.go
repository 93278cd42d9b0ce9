package targetgroup

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
)

const (
	// maxBackoff is how many intervals may pass between polls while they fail.
	maxBackoff  = 8
	pollTimeout = 5 * time.Second
)

// History is how a group's targets changed.
type History struct {
	ARN     string
	Delay   time.Duration
	Periods []Period
	// FailedPolls counts the polls that got no answer, and LastError says why the last one did not.
	FailedPolls int
	LastError   error
}

// Period is a run of polls that all gave the same answer. Between two periods, the state is not known.
type Period struct {
	First, Last time.Time
	Targets     Targets
}

// Follow polls the targets until ctx ends. Errors and throttling slow it down and never stop it.
func (g *Group) Follow(ctx context.Context, interval time.Duration) History {
	// The SDK's retries are off, since they would hide when the answer was given. The next poll serves as the retry.
	once := func(options *elb.Options) { options.Retryer = aws.NopRetryer{} }
	for wait := interval; ; {
		select {
		case <-ctx.Done():
			return g.History
		case <-time.After(wait):
		}
		limited, cancel := context.WithTimeout(ctx, pollTimeout)
		err := g.poll(limited, once)
		cancel()
		switch {
		case err == nil:
			wait = interval
		case ctx.Err() == nil:
			g.FailedPolls++
			g.LastError = err
			wait = min(2*wait, maxBackoff*interval)
		}
	}
}

// Departure is how one target left its group. A time is zero if it was never seen.
type Departure struct {
	// Draining and Left are when the target was first seen draining, and first found missing. LastListed is when it was last seen in the group.
	Draining, LastListed, Left time.Time
}

// Departure follows a pod's addresses only until they first leave the group, since another pod may get them later.
func (h *History) Departure(addresses []netip.Addr) Departure {
	var departure Departure
	for _, period := range h.Periods {
		state := period.Targets.of(addresses)
		if state == Absent && !departure.LastListed.IsZero() {
			departure.Left = period.First
			break
		}
		if state != Absent {
			departure.LastListed = period.Last
		}
		if state == Draining && departure.Draining.IsZero() {
			departure.Draining = period.First
		}
	}
	return departure
}

// NoneHealthy says that at the last poll before a moment, the group had no healthy target.
func (h *History) NoneHealthy(at time.Time) bool {
	var targets Targets
	for _, period := range h.Periods {
		if period.First.After(at) {
			break
		}
		targets = period.Targets
	}
	return targets != nil && !slices.Contains(slices.Collect(maps.Values(targets)), Healthy)
}

// of is the state of a pod that has these addresses.
func (t Targets) of(addresses []netip.Addr) State {
	state := Absent
	for _, address := range addresses {
		state = max(state, t[address])
	}
	return state
}
