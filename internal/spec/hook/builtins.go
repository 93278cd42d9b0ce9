package hook

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func (e *evaluator) call(s state, c *syntax.CallExpr) outcome {
	before, substitutions := s.names, e.substitutions
	s, argv := e.fields(s, c.Args)
	s = e.assign(s, c.Assigns)
	switch {
	case !s.reached:
		return outcome{}
	case len(argv) == 0 && e.substitutions > substitutions:
		return mayFail(s) // an assignment has the exit status of its last substitution
	case len(argv) == 0:
		return succeeds(s)
	}
	// Whether an assignment before a command outlasts it depends on the command and the shell.
	s.names = agreed(before, s.names)
	return e.builtin(s, argv)
}

func (e *evaluator) assign(s state, assigns []*syntax.Assign) state {
	for _, a := range assigns {
		if !s.reached {
			break
		}
		if a.Name == nil || a.Append || a.Index != nil || a.Array != nil {
			return e.giveUp(s).ok
		}
		if !a.Naked {
			var value string
			s, value = e.text(s, a.Value)
			s = e.set(s, a.Name.Value, value)
		}
	}
	return s
}

func (e *evaluator) set(s state, name, value string) state {
	// These do not keep what is assigned, or change how words split.
	special := slices.Contains([]string{"IFS", "SECONDS", "RANDOM", "LINENO", "UID", "EUID", "PPID", "_"}, name)
	if s.reached && (special || !syntax.ValidName(name) || len(s.names) > maxNames) {
		return e.giveUp(s).ok
	}
	return s.with(name, value)
}

func (e *evaluator) builtin(s state, argv []string) outcome {
	switch name, args := argv[0], argv[1:]; name {
	case ":":
		return succeeds(s)
	case "exit":
		return e.exit(status(s, args))
	case "break":
		if e.inLoop && len(args) == 0 {
			e.broke = e.broke.or(s)
			return outcome{}
		}
	case "exec":
		if len(args) == 0 {
			return succeeds(s)
		}
		return e.exit(e.program(s, args))
	case "command":
		if len(args) == 2 && args[0] == "-v" {
			return mayFail(s)
		}
	case "set":
		return e.setOptions(s, args)
	case "export":
		for _, arg := range args {
			if variable, value, ok := strings.Cut(arg, "="); ok || !syntax.ValidName(arg) {
				s = e.set(s, variable, value)
			}
		}
		return succeeds(s)
	case "wait":
		return wait(s, args)
	case "cd", "umask", "type":
		return mayFail(s)
	case ".", "source", "eval", "trap", "return", "continue", "alias", "builtin", "declare", "typeset", "local", "readonly", "unset", "let",
		"read", "mapfile", "readarray", "getopts", "shift", "shopt", "hash", "enable", "disown", "time":
		// Unlike an unknown program, these can change what the rest of the script does.
	default:
		if !isHidden(name) && (name != "printf" || len(args) == 0 || args[0] != "-v") {
			return e.program(s, argv)
		}
	}
	return e.giveUp(s)
}

func status(s state, args []string) outcome {
	if len(args) == 1 {
		if code, ok := integer(args[0]); ok && code >= 0 && code < 256 {
			return decided(s, code == 0)
		}
	}
	return mayFail(s)
}
