package hook

import (
	"cmp"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"mvdan.cc/sh/v3/syntax"

	"graceguard.io/graceguard/internal/spec/shell"
)

// servers has the programs that are surely the app if a hook signals them. Each stops at TERM, and at the signals that stand here.
// HAProxy, for one, answers QUIT with a dump of its memory pools.
var servers = map[string][]string{
	"apache": {"INT", "WINCH"}, "httpd": {"INT", "WINCH"}, "haproxy": {"INT", "USR1"}, "memcached": {"INT", "USR1"},
	"nginx": {"INT", "QUIT"}, "openresty": {"INT", "QUIT"}, "php-fpm": {"INT", "QUIT"}, "gunicorn": {"INT", "QUIT"}, "unicorn": {"INT", "QUIT"},
	"pgbouncer": {"INT", "QUIT"}, "postgres": {"INT", "QUIT"}, "mysqld": {"QUIT"},
	"envoy": {"INT"}, "puma": {"INT"}, "redis-server": {"INT"}, "vault": {"INT"},
}

var signalNumbers = map[string]string{"2": "INT", "3": "QUIT", "9": "KILL", "10": "USR1", "15": "TERM", "28": "WINCH"}

func signalName(signal string) string {
	name := strings.TrimPrefix(strings.ToUpper(signal), "SIG")
	return cmp.Or(signalNumbers[name], name)
}

// signal follows a signal to a process of that name. Unless it is a known server, it may be a helper, and the signal may mean anything.
func (e *evaluator) signal(s state, process, signal string) state {
	stops, known := servers[strings.TrimRight(process, "0123456789.")] // as in php-fpm8.3 and apache2
	if known && (signal == "TERM" || signal == "KILL" || slices.Contains(stops, signal)) {
		s = e.stopByName(s)
		e.noteSecondSignal(process)
	}
	s.jobs.least = 0
	return s.disturbed()
}

// noteSecondSignal knows the servers that stop draining at the signal which the kubelet sends when the hook ends.
func (e *evaluator) noteSecondSignal(server string) {
	// The project's own nginx images name QUIT as their stop signal, and images that are built on them inherit it.
	stopsAtQuit := hasPrefix(e.container.Image, "nginx", "docker.io/nginx", "docker.io/library/nginx") || ptr.Deref(e.container.Lifecycle.StopSignal, "") == corev1.SIGQUIT
	switch {
	case server == "pgbouncer":
		e.secondSignal = Cut{Cause: "PgBouncer exits at once at a second signal, which the kubelet sends when the hook ends", Remedy: "end the hook with `sleep %d`, or from PgBouncer 1.23 have it only sleep"}
	case server == "nginx" && !stopsAtQuit:
		e.secondSignal = Cut{Cause: "nginx stops hard at the kubelet's signal, unless the image's STOPSIGNAL is SIGQUIT", Remedy: "end the hook with `sleep %d`", Doubtful: true}
	}
}

// pidPrefix starts the value of $(pidof NAME), and is followed by that name.
const pidPrefix = hidden + "pid-of-"

// processFoundBy names the process whose id `pidof NAME`, `pgrep NAME` or `cat NAME.pid` prints.
func processFoundBy(argv []*syntax.Word) string {
	name, last := programName(argv[0].Lit()), argv[len(argv)-1].Lit()
	if len(argv) > 1 && (name == "pidof" || name == "pgrep" || name == "cat" && strings.HasSuffix(last, ".pid")) {
		return strings.TrimSuffix(path.Base(last), ".pid")
	}
	return ""
}

// readSignal reads the arguments of kill, pkill and killall. The signal is as it was written.
func readSignal(args []string) (signal, target string) {
	signal = "TERM"
	for i, arg := range args {
		switch {
		case i > 0 && (args[i-1] == "-s" || args[i-1] == "--signal"):
			signal = arg
		case !strings.HasPrefix(arg, "-"):
			target = arg
		case !slices.Contains([]string{"-f", "-x", "-o", "-q", "-w", "--wait", "-s", "--signal"}, arg):
			signal = strings.TrimPrefix(arg[1:], "-signal=")
		}
	}
	return signal, target
}

func (e *evaluator) kill(s state, argv []string) outcome {
	written, target := readSignal(argv[1:])
	signal := signalName(written)
	process, named := strings.CutPrefix(target, pidPrefix)
	switch {
	case signal == "0":
		return mayFail(s)
	case slices.ContainsFunc(argv[:len(argv)-1], isHidden): // A hidden word may name another signal.
	case argv[0] == "kill" && e.mayBeDash && strings.HasPrefix(written, "SIG"):
		// A lost TERM matters little, since the kubelet sends one anyway.
		if slices.Contains([]string{"QUIT", "INT", "HUP", "USR1", "USR2", "WINCH", "TSTP", "KILL"}, signal) {
			e.caveat = "if sh is dash, as in Debian and Ubuntu, its kill refuses the name " + written + " and sends no signal; write kill -" + signal
		}
	case named:
		return mayFail(e.signal(s, process, signal))
	case target != "1" || signal == "KILL" || !e.timer.appIsPID1(): // PID 1 cannot be killed from inside its container
	case signal == "TERM" || signal == "INT":
		e.noteSecondSignal(e.mainProgram())
		return succeeds(s.stopped())
	default:
		return mayFail(e.signal(s, e.mainProgram(), signal))
	}
	return mayFail(e.signal(s, "", signal))
}

func (t *Timer) appIsPID1() bool {
	return t.pod == nil || !t.pod.HostPID && !ptr.Deref(t.pod.ShareProcessNamespace, false)
}

// mainProgram names PID 1 after the container's command, or else after its image.
func (e *evaluator) mainProgram() string {
	if command := e.container.Command; len(command) > 0 && !shell.Is(command[0]) {
		return path.Base(command[0])
	}
	image, _, _ := strings.Cut(path.Base(e.container.Image), "@")
	image, _, _ = strings.Cut(image, ":")
	return image
}

// killByName follows pkill and killall.
func (e *evaluator) killByName(s state, args []string) outcome {
	signal, process := readSignal(args)
	switch {
	case signal == "0":
		return mayFail(s) // it only asks whether the process runs
	case !allKnown(args):
		return e.opaque(s)
	}
	if s = e.signal(s, process, signalName(signal)); slices.Contains(args, "-w") || slices.Contains(args, "--wait") {
		return e.opaque(s)
	}
	return mayFail(s)
}
