package hook

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"graceguard.io/graceguard/internal/spec/runtimes"
)

// servers has the programs that are surely the app if a hook signals them.
// Each stops at TERM, INT, QUIT and KILL, and at the signal that stands here.
var servers = map[string]string{
	"haproxy": "USR1", "memcached": "USR1", "httpd": "WINCH", "apache": "WINCH",
	"nginx": "", "openresty": "", "php-fpm": "", "pgbouncer": "", "postgres": "", "mysqld": "", "redis-server": "",
	"envoy": "", "gunicorn": "", "puma": "", "unicorn": "", "vault": "",
}

var signalNumbers = map[string]string{"2": "INT", "3": "QUIT", "9": "KILL", "10": "USR1", "15": "TERM", "28": "WINCH"}

func signalName(signal string) string {
	name := strings.TrimPrefix(strings.ToUpper(signal), "SIG")
	return cmp.Or(signalNumbers[name], name)
}

// stopsServer says that a signal stops a process of that name, and that the process is a known server.
func stopsServer(process, signal string) bool {
	soft, known := servers[strings.TrimRight(process, "0123456789.")] // as in php-fpm8.3 and apache2
	return known && slices.Contains([]string{"TERM", "INT", "QUIT", "KILL", cmp.Or(soft, "TERM")}, signal)
}

// pidPrefix starts the value of $(pidof NAME), and is followed by that name.
const pidPrefix = hidden + "pid-of-"

// processFoundBy names the process whose id `pidof NAME`, `pgrep NAME` or `cat NAME.pid` prints.
func processFoundBy(argv []string) string {
	name, last := programName(argv[0]), argv[len(argv)-1]
	if len(argv) > 1 && (name == "pidof" || name == "pgrep" || name == "cat" && strings.HasSuffix(last, ".pid")) {
		return strings.TrimSuffix(path.Base(last), ".pid")
	}
	return ""
}

func (e *evaluator) kill(s state, argv []string) outcome {
	written, targets := "TERM", argv[1:]
	switch {
	case len(targets) > 2 && targets[0] == "-s":
		written, targets = targets[1], targets[2:]
	case len(targets) > 1 && strings.HasPrefix(targets[0], "-"):
		written, targets = targets[0][1:], targets[1:]
	}
	signal, target := signalName(written), strings.Join(targets, " ")
	e.findSIGPrefix(argv[0], written)
	process, named := strings.CutPrefix(target, pidPrefix)
	switch {
	case signal == "0":
		return mayFail(s)
	case target == "1" && (signal == "TERM" || signal == "INT"):
		return succeeds(s.stopped())
	case target == "1" && e.stopsMainProcess(signal) || named && stopsServer(process, signal):
		s = e.stopByName(s)
	}
	s.jobs.least = 0
	return mayFail(s.disturbed())
}

// stopsMainProcess takes QUIT for a stop, except in a JVM, which answers it with a thread dump.
func (e *evaluator) stopsMainProcess(signal string) bool {
	image, _, _ := strings.Cut(path.Base(e.container.Image), ":")
	if signal == "QUIT" {
		return !runtimes.LooksLikeJava(e.container)
	}
	return signal != "KILL" && stopsServer(image, signal) // PID 1 cannot be killed from inside its container
}

// findSIGPrefix notices `kill -SIGQUIT` in a shell that may be dash. A lost TERM matters little, since the kubelet sends one anyway.
func (e *evaluator) findSIGPrefix(program, written string) {
	signal, prefixed := strings.CutPrefix(written, "SIG")
	known := slices.Contains([]string{"QUIT", "INT", "HUP", "USR1", "USR2", "WINCH", "TSTP", "KILL"}, signal)
	if program == "kill" && prefixed && known && e.mayBeDash && !runtimes.LooksLikeBusyBox(e.container) {
		e.caveat = "if sh is dash, as in Debian and Ubuntu, its kill refuses the name " + written + " and sends no signal; write kill -" + signal
	}
}

// killByName follows pkill and killall. Unless the process is a known server, it may be a helper and the signal may mean anything.
func (e *evaluator) killByName(s state, args []string) outcome {
	switch {
	case len(args) == 2 && args[0] == "-0":
		return mayFail(s) // it only asks whether the process runs
	case !allKnown(args):
		return e.opaque(s)
	}
	signal, process := "TERM", ""
	for i, arg := range args {
		switch {
		case i > 0 && (args[i-1] == "-s" || args[i-1] == "--signal"):
			signal = signalName(arg)
		case !strings.HasPrefix(arg, "-"):
			process = arg
		case !slices.Contains([]string{"-f", "-x", "-o", "-q", "-w", "--wait", "-s", "--signal"}, arg):
			signal = signalName(strings.TrimPrefix(arg[1:], "-signal="))
		}
	}
	if stopsServer(process, signal) {
		s = e.stopByName(s)
	}
	if slices.Contains(args, "-w") || slices.Contains(args, "--wait") {
		return e.opaque(s)
	}
	s.jobs.least = 0
	return mayFail(s.disturbed())
}
