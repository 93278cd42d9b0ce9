package probe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"

	"graceguard.io/graceguard/internal/command/probe/process"
)

const (
	// An app that dies of the signal later than this did handle it: it shut down, and then sent the signal to itself.
	instantDeath = 100 * time.Millisecond
	// Go's runtime exits with this when, as PID 1, it cannot die of an unhandled signal.
	goUnhandledExit = 2
	// How long the last bytes of an app that is gone may take to arrive.
	lastBytesLimit = 5 * time.Second
	knockEvery     = 10 * time.Millisecond
)

// setup is what differs between the runs of one probe.
type setup struct {
	step       string
	patience   time.Duration
	idle, busy bool
	streams    []*url.URL
}

// trial is what one shutdown showed. Times count from the signal.
type trial struct {
	// drain is only a lower bound if killed.
	drain  time.Duration
	killed bool
	exit   string
	// unhandled means that the signal's default action ended the app.
	unhandled bool
	// cutShort means that a pod got the signal before its preStop hook should have ended.
	cutShort bool

	requests     Requests
	lastResponse *time.Duration
	refused      *time.Duration
	connections  []Connection

	// status is the URL's answer before the signal; 0 without a URL.
	status     int
	tooFast    bool
	keepsAlive bool
	role       process.Role
	notPID1    string
}

// drops says whether work was lost. If no request was in flight, dying of an unhandled signal counts as lost work.
func (t trial) drops() bool {
	return t.requests.Cut > 0 || t.cutShort || t.unhandled && t.requests.Finished == 0
}

// try starts the command and stops it once.
func (l Local) try(ctx context.Context, c *client, s setup) (result trial, err error) {
	defer func() {
		if ctx.Err() != nil {
			err = errInterrupted
		}
	}()
	l.Progress(s.step + ": starting")
	if err := c.checkPortsFree(ctx); err != nil {
		return trial{}, err
	}
	output := newOutput(l.ReadyText)
	app, err := process.Start(l.Command, l.Role, io.MultiWriter(output, l.Output))
	if err != nil {
		return trial{}, err
	}
	defer app.Stop()
	// Connections outlast the app, so that their last bytes are read.
	connections, hangUp := context.WithCancel(ctx)
	defer hangUp()

	if listener := c.listener(); listener != nil {
		l.Progress(s.step + ": waiting for " + address(listener))
	}
	prepared := make(chan error, 1)
	var clients scene
	go func() { prepared <- l.prepare(connections, c, s, &clients, output) }()
	select {
	case err = <-prepared:
	case <-app.Done():
	}
	if closed(app.Done()) {
		err = exitedEarly(app.Exit())
	}
	if err != nil {
		app.Stop()
		return trial{}, output.explain(err)
	}

	clients.signalAt(connections, c, time.Now(), knockEvery)
	if err := app.Signal(l.Signal); err != nil {
		return trial{}, exitedEarly(app.Exit())
	}
	l.Progress(fmt.Sprintf("%s: sent %s, waiting up to %s", s.step, process.SignalName(l.Signal), s.patience.Round(time.Second)))

	result = trial{role: app.Role, notPID1: app.NotPID1}
	var killed time.Time
	select {
	case <-app.Done():
		exit := app.Exit()
		result.drain, result.exit = exit.AfterSignal, exit.String()
		result.unhandled = result.drain < instantDeath && (exit.Signal == l.Signal || app.Role == process.PID1 && exit.Code == goUnhandledExit)
	case <-time.After(s.patience):
		killed = time.Now()
		result.drain, result.killed, result.exit = s.patience, true, "killed by the probe"
	case <-ctx.Done():
	}
	app.Stop()
	defer time.AfterFunc(lastBytesLimit, hangUp).Stop()
	clients.record(&result, killed)
	return result, nil
}

var errInterrupted = errors.New("interrupted")

func exitedEarly(exit process.Exit) error {
	if exit.Code == 0 && exit.Signal == 0 {
		return errors.New("the command exited (exit code 0) before it was ready for the signal; it must stay in the foreground")
	}
	return fmt.Errorf("the command exited (%s) before it was ready for the signal", exit)
}

// prepare returns when the app is ready and the clients are in place for the signal.
func (l Local) prepare(ctx context.Context, c *client, s setup, clients *scene, output *output) (err error) {
	if clients.first, err = c.awaitReady(ctx, output); err != nil {
		return err
	}
	if clients.first.kept != nil && !s.idle {
		clients.first.kept.Close()
	}
	pause(ctx, l.Warmup)
	if err := clients.open(ctx, c, s.streams, s.busy); err != nil || s.busy {
		return err
	}
	clients.flights = c.hold(ctx, clients.first.latency, s.idle)
	if len(clients.streams) > 0 && closed(clients.streams[0].done) {
		return fmt.Errorf("the stream %s ended before the signal; pass an ordinary request as --url", clients.streams[0].url)
	}
	return nil
}

// pause reports whether the whole duration passed before ctx ended.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
