package probe

import (
	"fmt"
	"math"
	"net/http"
	"path/filepath"
	"slices"

	"graceguard.io/graceguard/internal/command/probe/process"
	"graceguard.io/graceguard/internal/command/verify/load"
	"graceguard.io/graceguard/internal/spec/runtimes"
)

const unfinishedNote = "The app did not finish its requests. Turn on the server's graceful shutdown, with a time-out above the slowest request."

func packageManagerNote(name, fault string) string {
	return fmt.Sprintf("The app was started through %s, which %s. Start node itself, here and in the image, and probe again.", name, fault)
}

func (t trial) endedBadly() bool { return t.killed || t.drops() || t.exit != process.Exit{}.String() }

// signalNotes say what a command's reaction to the signal means, and what to do.
func (l Local) signalNotes(trials []trial) []string {
	notes := []string{}
	last, signal := trials[len(trials)-1], process.SignalName(l.Signal)
	fault := runtimes.PackageManagerFault(l.Command[0])
	switch {
	// A package manager that exits first looks like a quick drain, unless a request is there to be cut.
	case fault != "" && slices.ContainsFunc(trials, trial.endedBadly):
		notes = append(notes, packageManagerNote(filepath.Base(l.Command[0]), fault))
	case last.killed && (last.refused != nil || len(trials) > 1):
		notes = append(notes, fmt.Sprintf("The app reacts to %s but was still running after %s. If it is only slow, raise --timeout; if not, something keeps it alive, such as a timer, a thread or a pool.", signal, l.Timeout))
	case last.killed && last.role == process.PID1:
		notes = append(notes, fmt.Sprintf("PID 1 ignores a signal that it has no handler for, so each pod would idle until SIGKILL. Handle %s, and start the app with exec if a shell wraps it. If the image has an init, probe with --run-as child; if the app is only slow, raise --timeout.", signal))
	case last.killed:
		notes = append(notes, fmt.Sprintf("Each pod would idle until SIGKILL. Exit on %s, or name the image's STOPSIGNAL with --signal. If the app is only slow, raise --timeout.", signal))
	case slices.ContainsFunc(trials, func(t trial) bool { return t.unhandled && t.drops() }):
		notes = append(notes, fmt.Sprintf("The app died at once, as a process with no handler for %s does, so work in progress is lost. Handle the signal: take no new work, finish the rest, then exit.", signal))
	case slices.ContainsFunc(trials, trial.drops):
		notes = append(notes, unfinishedNote+" If the image has another STOPSIGNAL, name it with --signal.")
	}
	if blind := l.URL == nil && len(l.Streams) == 0 && l.ReadyText == ""; blind && (last.killed || last.unhandled) {
		notes = append(notes, fmt.Sprintf("Nothing showed that the app was ready, so the signal came %s after the start. If it needs longer to set up its handler, pass --ready-text, --url or a longer --warmup.", l.Warmup))
	}
	if last.notPID1 != "" {
		notes = append(notes, fmt.Sprintf("The command was not run as PID 1, because %s. As PID 1 of a container, an app with no handler may ignore the signal.", last.notPID1))
	}
	return notes
}

// trafficNotes say what the clients saw, and warn where the requests tested less than the user may think.
func (r *Report) trafficNotes(trials []trial) []string {
	notes := []string{}
	for _, c := range r.Connections {
		switch {
		case c.hangsAfterwards():
			notes = append(notes, "The app exits when it is quiet, but not after it has served requests during its shutdown. Look for a timer, a thread or a pool that those start. If it is only slow, raise --timeout.")
		case c.Kind == KindBusy && c.End != EndClean:
			notes = append(notes, "The app closes kept-alive connections unannounced, or answers on them with an error, so busy clients lose requests. "+load.KeepAliveCure)
		case c.Kind == KindIdle && c.Holds():
			notes = append(notes, "Close idle connections at the end of the shutdown, as the recipes in docs/runtimes.md do.")
		case c.URL != "" && (c.Holds() || c.End != EndClean):
			notes = append(notes, fmt.Sprintf("End the stream %s when the signal comes, so that its client reconnects to another pod.", c.URL))
		}
	}
	if r.Verdict == Graceful && r.drainToDeclare() > math.Ceil(*r.DrainP99Seconds) {
		notes = append(notes, "The annotation includes the time for which open connections delayed the shutdown.")
	}
	if r.Requests.Unread > 0 {
		notes = append(notes, "The unread requests were still in the kernel's queue, as they are when an app serves few at a time. In a pod, the preStop sleep lets that queue empty, so they do not count.")
	}
	if status := trials[0].status; status >= http.StatusMultipleChoices {
		notes = append(notes, fmt.Sprintf("The URL answers %d, so its requests probably do no real work. Check the path, --method and --header.", status))
	}
	if r.Verdict == Graceful && slices.ContainsFunc(trials, func(t trial) bool { return t.tooFast }) {
		notes = append(notes, "The URL answers at once, so no request was in flight at the signal. Point --url at the slowest endpoint.")
	}
	return notes
}
