//go:build runtimes

package runtimes

import (
	"slices"

	"graceguard.io/graceguard/internal/command/probe"
	"graceguard.io/graceguard/test/internal/repo"
)

// scenario is one way to run an example service, and what the probe must find.
type scenario struct {
	runtime, name string
	command       []string
	env           string
	// path is given as --url. ADDRESS in the command and the flags stands for the service's.
	path  string
	flags []string

	verdict probe.Verdict
	// busy is how the busy kept-alive clients ended, and streams how each stream did. Both are empty if there were none.
	busy    string
	streams []string
	// leastDrain and jobs, which is "finished" or "lost", are checked if set.
	leastDrain float64
	jobs       string
}

const (
	slow = "/slow?ms=1000"
	job  = "/job?ms=4000"

	drains = "SHUTDOWN=drain"
	closes = "SHUTDOWN=close"

	phaseTimeout = "--spring.lifecycle.timeout-per-shutdown-phase="
	noAwait      = "--spring.task.execution.shutdown.await-termination=false"
	noPeriod     = "--spring.task.execution.shutdown.await-termination-period="
)

var (
	events = []string{"--stream", "http://ADDRESS/events"}
	socket = []string{"--stream", "ws://ADDRESS/socket"}
	// Where the app is known not to exit, the wait only costs time.
	impatient = []string{"--timeout", "3s"}
	asChild   = []string{"--run-as", "child"}
	oneJob    = []string{"--concurrency", "1", "--keep-alive=false"}
	quit      = []string{"--signal", "SIGQUIT"}
)

func service(path string) string { return repo.Path("test/services", path) }

func spring(settings ...string) []string {
	// The first flags shorten the start.
	return append([]string{"java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-jar", service("spring/target/app.jar")}, settings...)
}

func gunicorn(flags ...string) []string {
	return append([]string{
		"env", "PYTHONPATH=" + service("python/target"), "python3", "-m", "gunicorn",
		"--bind", "ADDRESS", "--no-control-socket", "--chdir", service("python"), "wsgi",
	}, flags...)
}

// usual is the usual advice for a runtime. It finishes its requests, and loses those that cross its close.
func usual(name string, command []string, flags ...string) scenario {
	return scenario{name: name, command: command, env: closes, path: slow, flags: flags, verdict: probe.DropsRequests, busy: probe.EndCut}
}

func recipe(command []string, flags ...string) scenario {
	return scenario{name: "recipe", command: command, env: drains, path: slow, flags: flags, verdict: probe.Graceful, busy: probe.EndClean}
}

func (s scenario) withStreams(ends ...string) scenario {
	s.name, s.streams = s.name+", with streams", ends
	return s
}

func springScenarios() []scenario {
	task := func(name, outcome string, leastDrain float64, settings ...string) scenario {
		return scenario{name: name, command: spring(settings...), env: closes, path: job, flags: oneJob, verdict: probe.Graceful, leastDrain: leastDrain, jobs: outcome}
	}
	return of("Spring Boot", []scenario{
		recipe(spring(), events...).withStreams(probe.EndClean),
		usual("`graceful` alone", spring()),
		{name: "`immediate`", command: spring("--server.shutdown=immediate"), path: "/slow?ms=4000", verdict: probe.DropsRequests},
		{name: "phase timeout 1s, request 5s", command: spring(phaseTimeout + "1s"), env: closes, path: "/slow?ms=5000", verdict: probe.DropsRequests, leastDrain: 1},
		task("4s task, no await, phase timeout 200ms", "lost", 0, noAwait, noPeriod, phaseTimeout+"200ms"),
		task("4s task, await and period", "finished", 1, phaseTimeout+"200ms"),
		task("4s task, await with no period", "lost", 0, noPeriod),
		{
			name: "SSE left open, phase timeout 5s", command: spring("--example.close-streams=false", phaseTimeout+"5s"), env: closes, flags: events,
			verdict: probe.DropsRequests, streams: []string{probe.EndCut},
		},
	})
}

func scenarios(goApp []string) [][]scenario {
	express, fastify := []string{"node", service("express/server.js")}, []string{"node", service("fastify/server.js")}
	nginx, uvicorn := []string{service("nginx/run")}, []string{"python3", service("python/server.py")}
	return [][]scenario{
		springScenarios(),
		of("Express", []scenario{
			recipe(express, slices.Concat(events, socket)...).withStreams(probe.EndClean, probe.EndClean),
			usual("`close()` and `closeIdleConnections()`", express),
			{name: "no handler, as PID 1", command: express, env: "SHUTDOWN=none", path: slow, flags: append([]string{"--run-as", "pid1"}, impatient...), verdict: probe.IgnoresSignal},
			{name: "no handler, as a child", command: express, env: "SHUTDOWN=none", path: slow, flags: asChild, verdict: probe.DropsRequests},
			{
				name: "streams left open", command: express, env: closes, flags: slices.Concat(events, socket, impatient),
				verdict: probe.DropsRequests, streams: []string{probe.EndNever, probe.EndNever},
			},
		}),
		of("Fastify", []scenario{recipe(fastify), usual("`close()`", fastify)}),
		of("Go", []scenario{
			recipe(goApp, events...).withStreams(probe.EndClean),
			usual("`Shutdown` alone", goApp),
			{name: "no handler", command: goApp, env: "SHUTDOWN=die", path: slow, verdict: probe.DropsRequests},
		}),
		of("nginx", []scenario{
			recipe(nginx, quit...),
			usual("SIGQUIT alone", nginx, quit...),
			{name: "SIGTERM", command: nginx, path: slow, verdict: probe.DropsRequests},
		}),
		of("uvicorn", []scenario{recipe(uvicorn), usual("as it comes", uvicorn)}),
		of("gunicorn", []scenario{
			{name: "sync workers", command: gunicorn("--workers=4"), path: slow, verdict: probe.Graceful},
			{name: "threads", command: gunicorn("--threads=8"), path: slow, verdict: probe.Graceful, busy: probe.EndClean},
			{name: "threads, `--keep-alive 0`", command: gunicorn("--threads=8", "--keep-alive=0"), path: slow, verdict: probe.Graceful},
		}),
	}
}

func of(runtime string, scenarios []scenario) []scenario {
	for i := range scenarios {
		scenarios[i].runtime = runtime
	}
	return scenarios
}
