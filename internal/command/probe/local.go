// Package probe measures how an app reacts to its stop signal: a local command many times, or a pod once.
package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"syscall"
	"time"

	"graceguard.io/graceguard/internal/command/probe/process"
)

const (
	// A connection delays the shutdown if it adds more than this, on top of how much the ordinary runs differ from each other.
	holdMargin = time.Second
	// This wait is long enough to see Node.js's keep-alive time-out, and short enough to spend on every probe.
	idlePatience = 10 * time.Second
)

// Local is a probe of a command on this machine.
type Local struct {
	Options
	Command []string
	Role    process.Role
	Signal  syscall.Signal
	Runs    int
	// ReadyText must appear in the command's output before it counts as ready.
	ReadyText string
	// Warmup is how long to wait after the app is ready, before the requests are sent.
	Warmup time.Duration
	// Output gets what the command prints.
	Output io.Writer
}

// Run measures the drain with clients that hang up after their answer. It then adds a run for each kind
// of connection that stays open, so that a longer shutdown has only one possible cause.
// After an error, the report covers the runs that were complete, and is nil if there were none.
func (l Local) Run(ctx context.Context) (*Report, error) {
	c := newClient(l.Options)
	var trials []trial
	for len(trials) < l.Runs {
		step := fmt.Sprintf("run %d of %d", len(trials)+1, l.Runs)
		result, err := l.try(ctx, c, setup{step: step, patience: l.Timeout})
		if errors.Is(err, errIsStream) {
			// The probe starts the app again, since many servers go on waiting for a stream whose client has left.
			c.urlIsStream()
			continue
		}
		if err != nil {
			return l.report(trials, nil), err
		}
		if trials = append(trials, result); result.killed {
			return l.report(trials, nil), nil
		}
	}
	connections, err := l.tryConnections(ctx, c, trials)
	return l.report(trials, connections), err
}

func (l Local) tryConnections(ctx context.Context, c *client, trials []trial) ([]Connection, error) {
	byDrain := func(a, b trial) int { return cmp.Compare(a.drain, b.drain) }
	slowest, quickest := slices.MaxFunc(trials, byDrain).drain, slices.MinFunc(trials, byDrain).drain
	held := slowest + 2*(slowest-quickest) + holdMargin
	patience := max(l.Timeout, held+holdMargin)

	var setups []setup
	// An app that does not wait for requests does not wait for idle connections either.
	if trials[0].keepsAlive && !slices.ContainsFunc(trials, trial.drops) {
		if l.KeepAlive {
			// A busy client may send one more request after the one that is in flight.
			setups = append(setups, setup{step: "busy clients", busy: true, patience: patience + slowest})
		}
		setups = append(setups, setup{step: "keep-alive run", idle: true, patience: min(patience, held+idlePatience)})
	}
	for i := range c.Streams {
		setups = append(setups, setup{step: fmt.Sprintf("stream %d of %d", i+1, len(c.Streams)), streams: c.Streams[i : i+1], patience: patience})
	}
	var connections []Connection
	for _, s := range setups {
		result, err := l.try(ctx, c, s)
		if err == nil && result.drain > held && !result.killed && !s.busy {
			// One slow shutdown can be chance, so the probe tries again.
			s.step += ", again"
			result, err = l.try(ctx, c, s)
		}
		if err != nil {
			return connections, err
		}
		connection := Connection{Kind: KindIdle}
		if !s.idle {
			connection = result.connections[0]
		}
		connection.HoldsShutdown = new(result.drain > held)
		connection.DrainSeconds, connection.Killed = seconds(result.drain), result.killed
		connections = append(connections, connection)
	}
	return connections, nil
}

func (l Local) report(trials []trial, connections []Connection) *Report {
	if len(trials) == 0 {
		return nil
	}
	report := summarise(trials, connections)
	report.Signal, report.RanAs = process.SignalName(l.Signal), string(trials[0].role)
	report.Notes = append(l.signalNotes(trials), report.Notes...)
	return report
}
