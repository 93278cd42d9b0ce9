package hook

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"graceguard.io/graceguard/internal/spec/podenv"
	"graceguard.io/graceguard/internal/spec/shell"
)

// programName is empty for a program outside the system's folders: /app/sleep could be anything.
func programName(program string) string {
	switch folder, name := path.Split(program); folder {
	case "", "/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/usr/local/bin/", "/usr/local/sbin/", "/busybox/":
		return name
	}
	return ""
}

// opaque follows a program of which nothing is known.
func (e *evaluator) opaque(s state) outcome {
	e.hasEffect = true
	s.jobs.least = 0 // the program may end the background jobs
	return mayFail(s.disturbed().unbounded())
}

const operatorDefect = `there is no shell to read its &&, || or ;, so they are plain arguments; write ["sh", "-c", "FIRST && SECOND"]`

func isOperator(arg string) bool { return arg == "&&" || arg == "||" || arg == ";" }

// program follows one process.
func (e *evaluator) program(s state, argv []string) outcome {
	if len(argv) == 0 {
		return e.broken(s, "its command is empty; give it one, or use a sleep action")
	}
	if e.fuel -= 1 + len(argv)/16; e.fuel < 0 || !podenv.Known(argv[0]) {
		return e.opaque(s)
	}
	if strings.Contains(argv[0], "/") {
		if file, found := e.mounted(argv[0]); found {
			return e.execute(s, file, argv)
		}
	}
	name, args := programName(argv[0]), argv[1:]
	switch {
	case e.depth == 0 && strings.HasPrefix(argv[0], "$"):
		return e.broken(s, `nothing expands the variable in the name of its program; write the path, or run it with ["sh", "-c", "..."]`)
	case isCommandLine(argv[0]) && e.depth > 0:
		return e.broken(s, "quotes make a whole command line the name of a program; remove them")
	case isCommandLine(argv[0]):
		return e.broken(s, `its first argument is a whole command line, taken as the name of a program; split it, as in ["sleep", "30"]`)
	case name == "sleep":
		return e.sleep(s, args)
	case name == "true" || name == "false":
		return decided(s, name == "true")
	case shell.Is(argv[0]) && len(args) > 0:
		return e.shell(s, argv)
	case name == "timeout" && len(args) > 1:
		return e.timeout(s, args)
	case name == "env" || name == "nohup" || name == "nice" || path.Base(argv[0]) == "busybox":
		for name == "env" && len(args) > 0 && strings.Contains(args[0], "=") && podenv.Known(args[0]) && len(s.names) < maxNames {
			variable, _, _ := strings.Cut(args[0], "=")
			s, args = s.with(variable, maybeUnset), args[1:]
		}
		if len(args) == 0 || strings.HasPrefix(args[0], "-") || strings.Contains(args[0], "=") {
			return e.opaque(s)
		}
		return e.program(s, args)
	}
	if d, ok := interpreterSleep(argv); ok {
		e.slept, s.now = true, s.now.plus(d)
		return succeeds(s)
	}
	e.hasEffect = true
	e.findSwallowedSleep(s, name, args)
	return e.utility(s, argv)
}

// isCommandLine tells `sleep 30` from a path that has a space in it.
func isCommandLine(program string) bool {
	first, _, spaced := strings.Cut(program, " ")
	return spaced && programName(first) != "" && !strings.Contains(first, `\`) && !strings.HasSuffix(program, ".exe")
}

// findSwallowedSleep notices a sleep that has become the arguments of a program which does not run its arguments.
func (e *evaluator) findSwallowedSleep(s state, name string, args []string) {
	at := slices.Index(args, "sleep")
	switch {
	case at < 0 || at == len(args)-1 || !slices.Contains([]string{"echo", "touch", "rm", "curl", "wget", "nginx", "kill"}, name):
	case at > 0 && e.depth == 0 && (isOperator(args[at-1]) || strings.HasSuffix(args[at-1], ";")):
		e.broken(s, operatorDefect)
	default:
		if _, ok := parseInterval(args[at+1]); ok {
			e.likelyDefect = cmp.Or(e.likelyDefect, "its sleep is only an argument of "+name+
				", as when YAML folds two lines into one; put ; between the commands, or use | in place of >")
		}
	}
}

func (e *evaluator) utility(s state, argv []string) outcome {
	args := argv[1:]
	switch programName(argv[0]) {
	case "echo", "printf":
		return succeeds(s)
	case "date", "hostname", "id", "pwd":
		if len(args) == 0 || len(args) == 1 && strings.HasPrefix(args[0], "+") {
			return succeeds(s)
		}
		return mayFail(s)
	case "test":
		return e.test(s, args)
	case "[":
		if len(args) == 0 || args[len(args)-1] != "]" {
			return mayFail(s)
		}
		return e.test(s, args[:len(args)-1])
	case "touch", "tee":
		if slices.ContainsFunc(args, isPipeName) {
			return e.opaque(s)
		}
		return mayFail(s)
	case "mkdir", "chmod", "logger", "ls", "pidof", "pgrep", "ps", "which", "basename", "dirname":
		return mayFail(s)
	case "cat", "grep", "head", "wc", "cut", "tr", "netstat", "ss", "sync":
		return mayFail(s.unbounded()) // they leave the app alone, but may block
	case "rm":
		if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") && strings.ContainsAny(arg, "rR") }) &&
			slices.ContainsFunc(args, mayBeLargeTree) {
			return e.opaque(s)
		}
		if !allKnown(args) || slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, ".sock") }) {
			s = s.disturbed()
		}
		return mayFail(s)
	}
	return e.stopper(s, argv)
}

// mayBeLargeTree is false of rm's options, and of the sockets that a CSI driver removes when it stops.
func mayBeLargeTree(arg string) bool {
	return !hasPrefix(arg, "-", "/registration/") && !strings.HasSuffix(arg, ".sock")
}
