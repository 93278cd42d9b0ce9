// Command witness notes when traffic last arrives at a terminating pod, and what is lost. It runs as an ephemeral container,
// which shares the pod's network namespace and gets SIGTERM as soon as the termination begins. It only asks the kernel for counters
// and for the list of sockets, so it needs no privilege, opens no port and sees no payload.
//
// It counts against the pod's memory. Keep its imports to the standard library and x/sys.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"graceguard.io/graceguard/internal/termination/witness/protocol"
)

const (
	// Before SIGTERM the witness only needs the rate of the traffic, so it looks rarely.
	// In a pod with many sockets it looks more rarely still, so that looking takes 1/idleShare of a core.
	idleInterval, longestIdleInterval, idleShare = 2 * time.Second, 20 * time.Second, 500
	// The same three limits apply after SIGTERM, where the interval is the precision of the result.
	tick, longestTick, tickShare = 50 * time.Millisecond, 250 * time.Millisecond, 10
	// linger is how long the witness counts refused connections after the last port and connection have closed.
	// It is also the longest that the witness keeps a pod alive.
	linger = 2 * time.Second
)

// messagePath is a variable so that tests can link the program with another path.
var messagePath = "/dev/termination-log"

// failure is an error that the termination message can name.
type failure struct {
	problem protocol.Problem
	error
}

func main() {
	terminate := make(chan os.Signal, 1)
	signal.Notify(terminate, syscall.SIGTERM)
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(25) // By default the heap grows to 4 MiB before the first collection.

	file, err := os.OpenFile(messagePath, os.O_WRONLY, 0)
	if err != nil {
		fmt.Fprintln(os.Stderr, "witness:", err)
		os.Exit(1)
	}
	leave := func(message protocol.Message) {
		if _, err := file.WriteAt(message.Encode(), 0); err != nil {
			fmt.Fprintln(os.Stderr, "witness:", err)
		}
	}
	if failed := run(os.Args[1:], terminate, leave); failed != nil {
		fmt.Fprintln(os.Stderr, "witness:", failed.error)
		leave(protocol.Message{Problem: failed.problem})
		os.Exit(1)
	}
}

func run(args []string, terminate <-chan os.Signal, leave func(protocol.Message)) *failure {
	arguments, err := protocol.ParseArguments(args)
	if err != nil {
		return &failure{protocol.BadArguments, err}
	}
	kernel, err := openDiagnostics()
	if err != nil {
		return &failure{protocol.NoSockDiag, err}
	}
	pod := newNetwork(arguments, kernel)
	if _, failed := pod.look(); failed != nil {
		return failed
	}
	fmt.Println("This container measures how long requests arrive once the pod is deleted, and how many are lost. It belongs to graceguard.")

	var before baseline
	for interval := idleInterval; ; {
		select {
		case <-terminate:
			return follow(pod, before, leave)
		case <-time.After(interval):
		}
		seen, failed := pod.look()
		if failed != nil {
			return failed
		}
		before.add(seen)
		interval = min(max(idleInterval, idleShare*seen.cost), longestIdleInterval)
	}
}

// follow watches from SIGTERM until the ports and their connections have been closed for the time of linger.
func follow(pod *network, before baseline, leave func(protocol.Message)) *failure {
	signalled, traffic, losses := time.Now(), newTraffic(pod.ProbePeriods, before), losses{probePeriods: pod.ProbePeriods}
	seen, failed := pod.look()
	if failed != nil {
		return failed
	}
	// An app with no hook may have stopped before the witness got its signal, but not several looks before.
	if !seen.listening && (!seen.closed || len(before) == baselineLooks && before[0].closed) {
		leave(protocol.Message{Problem: protocol.NoListener})
		return nil
	}
	for _, earlier := range append(before, seen) {
		losses.countChecks(earlier)
		if earlier.closed && seen.closed {
			losses.add(0, earlier)
		}
	}
	for served, serving := time.Duration(0), true; ; {
		time.Sleep(min(max(tick, tickShare*seen.cost), longestTick))
		if seen, failed = pod.look(); failed != nil {
			return failed
		}
		at := seen.at.Sub(signalled)
		// The look that finds the end counts too, so that a stall of the witness does not use up the time.
		if serving || seen.listening || seen.open {
			served, serving = at, seen.listening || seen.open
		}
		if seen.listening || at-seen.span < traffic.listened+linger {
			traffic.add(at, seen)
		}
		losses.countChecks(seen)
		losses.add(at, seen)
		// If the app runs until the end of the grace period, the witness is killed with it and gets no last word.
		message := traffic.message()
		message.Losses, message.Done = losses.message(at, seen.atStake, traffic.stillComing()), at >= served+linger
		if leave(message); message.Done {
			return nil
		}
	}
}
