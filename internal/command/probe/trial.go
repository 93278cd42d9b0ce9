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
)

// setup is what differs between the runs of one probe.
type setup struct {
	step     string
	patience time.Duration
	idle     bool
	busy     bool
	stream   *url.URL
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
	// connection is how the run's stream or its busy clients ended.
	connection Connection

	// status is the URL's answer before the signal; 0 without a URL.
	status     int
	tooFast    bool
	keepsAlive bool
	role       process.Role
	notPID1    string
}

// drops says whether work was lost. If no request was in flight, dying of an unhandled signal counts as lost work.
func (t trial) drops() bool {
	return t.requests.Cut > 0 || t.cutShort || t.unhandled && (t.requests.Finished == 0 || t.tooFast)
}

// record waits for the requests to end.
func (t *trial) record(first answer, held *flights, signalled, refused time.Time) {
	since := func(moment time.Time) *time.Duration {
		if moment.IsZero() {
			return nil
		}
		return new(max(moment.Sub(signalled), 0))
	}
	requests, last := held.count()
	t.requests, t.lastResponse = requests, since(last)
	if after := since(refused); after != nil && *after < t.drain {
		t.refused = after
	}
	t.status, t.keepsAlive, t.tooFast = first.status, first.kept != nil, held.slowUpload
}

// try starts the command and stops it once.
func (l Local) try(ctx context.Context, c *client, s setup) (trial, error) {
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
	var scene scene
	go func() { prepared <- scene.prepare(connections, l, c, s, output) }()
	select {
	case err = <-prepared:
	case <-app.Done():
	}
	if closed(app.Done()) {
		err = exitedEarly(app.Exit())
	}
	if ctx.Err() != nil {
		return trial{}, errInterrupted
	}
	if err != nil {
		app.Stop()
		return trial{}, output.explain(err)
	}

	signalled := time.Now()
	if scene.busy != nil {
		scene.busy.signalAt(signalled)
	}
	if err := app.Signal(l.Signal); err != nil {
		return trial{}, exitedEarly(app.Exit())
	}
	scene.held.signalled()
	refused := c.watchRefusal(connections, pollEvery)
	l.Progress(fmt.Sprintf("%s: sent %s, waiting up to %s", s.step, process.SignalName(l.Signal), s.patience.Round(time.Second)))

	result := trial{role: app.Role, notPID1: app.NotPID1}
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
	result.record(scene.first, scene.held, signalled, refused())
	switch {
	case s.stream != nil:
		result.connection = scene.stream.describe(signalled, killed)
	case s.busy:
		result.connection = scene.busy.describe(killed)
	case s.idle:
		result.connection.Kind = KindIdle
	}
	if ctx.Err() != nil {
		return trial{}, errInterrupted
	}
	return result, nil
}

var errInterrupted = errors.New("interrupted")

func exitedEarly(exit process.Exit) error {
	if exit.Code == 0 && exit.Signal == 0 {
		return errors.New("the command exited (exit code 0) before it was ready for the signal; it must stay in the foreground")
	}
	return fmt.Errorf("the command exited (%s) before it was ready for the signal", exit)
}

// scene is the clients' state at the signal.
type scene struct {
	first  answer
	stream *stream
	held   *flights
	busy   *busyClients
}

func (sc *scene) prepare(ctx context.Context, l Local, c *client, s setup, output *output) (err error) {
	if sc.first, err = c.awaitReady(ctx, output, l.ReadyTimeout); err != nil {
		return err
	}
	if sc.first.kept != nil && !s.idle {
		sc.first.kept.Close()
	}
	pause(ctx, l.Warmup)
	if s.busy {
		sc.held = &flights{}
		sc.busy, err = c.startBusy(ctx, sc.first.latency, l.ReadyTimeout)
		return err
	}
	if s.stream != nil {
		if sc.stream, err = c.openStream(ctx, s.stream, l.ReadyTimeout); err != nil {
			return err
		}
	}
	if c.URL == nil {
		pause(ctx, maxSettle)
	}
	if sc.held, err = c.hold(ctx, sc.first.latency, s.idle); err != nil || sc.stream == nil {
		return err
	}
	return sc.stream.checkOpen()
}
