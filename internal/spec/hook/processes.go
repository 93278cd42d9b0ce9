package hook

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// redirected follows a command whose redirections may fail, as on a read-only file system.
func (e *evaluator) redirected(s state, statement *syntax.Stmt) outcome {
	refusable := false
	for _, redirect := range statement.Redirs {
		var target string
		if redirect.Hdoc != nil {
			s, _ = e.text(s, redirect.Hdoc)
		}
		if s, target = e.text(s, redirect.Word); !s.reached {
			return outcome{}
		}
		switch op := redirect.Op; {
		case op == syntax.Hdoc || op == syntax.DashHdoc || op == syntax.WordHdoc:
		case target == "/dev/null" || target == "/dev/stdout" || target == "/dev/stderr":
		case target == "/proc/1/fd/1" || target == "/proc/1/fd/2": // the container's log
		case op == syntax.DplOut && (target == "1" || target == "2"):
		case strings.HasPrefix(target, "/dev/tcp/") || strings.HasPrefix(target, "/dev/udp/") || isPipeName(target):
			return e.giveUp(s)
		default:
			refusable, e.hasEffect = true, true
		}
	}
	var refused outcome
	if refusable {
		refused = e.errexit(fails(s))
		if slices.Contains([]string{":", "exec", "set", "export", "trap"}, commandName(statement)) {
			e.exit(fails(s)) // the shell exits if a special builtin's redirection fails
		}
	}
	return e.command(s, statement.Cmd).or(refused)
}

// isPipeName guesses from its name that a file is a named pipe. Writing to one may block, and may tell a server such as uWSGI to stop.
func isPipeName(file string) bool {
	return containsAny(strings.ToLower(file), "fifo", "pipe", "uwsgi") || strings.HasSuffix(file, "/control") // runit, daemontools and s6
}

func commandName(statement *syntax.Stmt) string {
	if call, ok := statement.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		return call.Args[0].Lit()
	}
	return ""
}

// jobPrefix starts the value of $!, which only wait and kill can use.
const jobPrefix = hidden + "job"

func (e *evaluator) background(s state, statement *syntax.Stmt) outcome {
	foreground := *statement
	foreground.Background = false
	job := e.child(s, func(s state) outcome { return e.statement(s, &foreground) }).merged()
	if strings.HasSuffix(commandName(statement), "sleep") {
		e.likelyDefect = cmp.Or(e.likelyDefect, "its sleep runs in the background, so the hook returns at once; remove the & or add `wait`")
	}
	s = s.beside(job)
	s.jobs = s.jobs.later(job.now)
	if !discardsOutput(statement) {
		s.outputOpen = max(s.outputOpen, job.now.most)
	}
	e.jobs = append(e.jobs, job.now)
	return succeeds(s.with("!", jobPrefix+strconv.Itoa(len(e.jobs)-1)))
}

func discardsOutput(statement *syntax.Stmt) bool {
	closed := map[string]bool{}
	for _, redirect := range statement.Redirs {
		descriptor, target := "1", redirect.Word.Lit()
		if redirect.N != nil {
			descriptor = redirect.N.Value
		}
		switch redirect.Op {
		case syntax.RdrOut, syntax.AppOut:
			closed[descriptor] = target == "/dev/null"
		case syntax.RdrAll, syntax.AppAll:
			closed["1"], closed["2"] = target == "/dev/null", target == "/dev/null"
		case syntax.DplOut:
			closed[descriptor] = closed[target]
		default:
			if redirect.N != nil {
				return false
			}
		}
	}
	return len(closed) == 2 && closed["1"] && closed["2"]
}

func (e *evaluator) wait(s state, args []string) outcome {
	if len(args) == 0 {
		s.now = s.now.later(s.jobs)
		return succeeds(s)
	}
	for _, arg := range args {
		number, isJob := strings.CutPrefix(arg, jobPrefix)
		index, err := strconv.Atoi(number)
		if !isJob || err != nil || index < 0 || index >= len(e.jobs) {
			s.now.most = max(s.now.most, s.jobs.most)
			break
		}
		job := e.jobs[index]
		job.least = min(job.least, s.jobs.least) // a subshell cannot wait for its parent's job
		s.now = s.now.later(job)
	}
	return mayFail(s)
}

func (e *evaluator) pipe(s state, from, to *syntax.Stmt) outcome {
	writer := e.child(s, func(s state) outcome { return e.statement(s, from) }).merged()
	if name := commandName(from); programName(name) != "sleep" || s.names[name+"()"] != "" {
		// SIGPIPE ends a writer whose reader has gone.
		writer.now.least, writer.stoppedBy = s.now.least, s.stoppedBy
	}
	writer.now.most = max(writer.now.most, writer.outputOpen)
	reader := e.child(s, func(s state) outcome { return e.statement(s, to) })
	if s.names["pipefail"] != "" {
		reader = mayFail(reader.merged())
	}
	return reader.each(func(s state) state {
		s.now = s.now.later(writer.now)
		return s.beside(writer)
	})
}

// timeout follows `timeout [OPTION]... DURATION COMMAND...`.
func (e *evaluator) timeout(s state, args []string) outcome {
	options := flags{}
	for len(args) > 2 && strings.HasPrefix(args[0], "-") {
		words := 1
		if slices.Contains([]string{"-s", "--signal", "-k", "--kill-after"}, args[0]) {
			words = 2
		}
		options.args, args = append(options.args, args[:words]...), args[words:]
	}
	limit, ok := parseInterval(args[0])
	if !ok || limit == 0 || len(args) < 2 {
		return e.opaque(s)
	}
	o, deadline := e.program(s, args[1:]), s.now.plus(limit)
	end := o.merged()
	if end.now.most < deadline.least {
		return o
	}
	end.now.least, end.stoppedBy = min(end.now.least, deadline.least), s.stoppedBy
	if programName(args[1]) != "sleep" {
		deadline = deadline.plus(options.duration(0, "-k", "--kill-after")) // the program may ignore the first signal
	}
	if end.now.most >= deadline.most {
		end.now.most, end.now.longest = deadline.most, deadline.longest
	}
	// A stop that comes before the deadline is not cut off by it.
	if stop := o.merged().stoppedBy; stop < s.now.least+limit {
		end.stoppedBy = stop
	}
	return mayFail(end)
}
