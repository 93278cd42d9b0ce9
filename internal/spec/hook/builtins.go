package hook

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"graceguard.io/graceguard/internal/spec/podenv"
)

func (e *evaluator) call(s state, c *syntax.CallExpr) outcome {
	s, argv := e.fields(s, c.Args)
	before := s.names
	s = e.assign(s, c.Assigns)
	switch {
	case !s.reached:
		return outcome{}
	case len(argv) == 0 && !onlyComputes(c) && e.hasSideEffects(c):
		return mayFail(s) // an assignment has the exit status of its last substitution
	case len(argv) == 0:
		return succeeds(s)
	}
	// Whether an assignment before a command outlasts it depends on the command and the shell.
	s.names = agreed(before, s.names)
	if function, defined := s.names[argv[0]+"()"]; defined {
		index, err := strconv.Atoi(function)
		if err != nil {
			return e.giveUp(s)
		}
		return e.callFunction(s, e.functions[index], knownPrefix(argv[1:]))
	}
	return e.builtin(s, argv)
}

func onlyComputes(c *syntax.CallExpr) bool {
	if len(c.Args) > 0 || len(c.Assigns) != 1 || c.Assigns[0].Value == nil || len(c.Assigns[0].Value.Parts) != 1 {
		return false
	}
	_, ok := c.Assigns[0].Value.Parts[0].(*syntax.ArithmExp)
	return ok
}

// knownPrefix keeps the arguments whose positions are certain.
func knownPrefix(args []string) []string {
	if first := slices.IndexFunc(args, isHidden); first >= 0 {
		return args[:first]
	}
	return args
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

func (e *evaluator) declare(s state, c *syntax.DeclClause) outcome {
	if len(c.Args) == 1 && (c.Variant.Value == "export" || c.Variant.Value == "local" && e.inFunction && !c.Args[0].Naked) {
		return succeeds(e.assign(s, c.Args))
	}
	return e.giveUp(s)
}

func (e *evaluator) builtin(s state, argv []string) outcome {
	switch name, args := argv[0], argv[1:]; name {
	case ":":
		return succeeds(s)
	case "exit":
		return e.exit(status(s, args))
	case "return", "break", "continue":
		return e.jump(s, name, args)
	case "exec":
		if len(args) == 0 {
			return succeeds(s)
		}
		return e.exit(e.program(s, args))
	case "command":
		if len(args) == 2 && args[0] == "-v" {
			return mayFail(s)
		}
		if len(args) > 0 && !strings.HasPrefix(args[0], "-") && programName(args[0]) == "sleep" {
			return e.program(s, args)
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
		return e.wait(s, args)
	case "trap":
		return e.trap(s, args)
	case "cd", "umask":
		e.changedFolder = e.changedFolder || name == "cd"
		return mayFail(s)
	case "type":
		return mayFail(s)
	case ".", "source":
		if len(args) == 1 {
			if file, found := e.mounted(args[0]); found {
				return e.script(s, file.text)
			}
		}
	case "eval", "alias", "builtin", "declare", "typeset", "local", "readonly", "unset", "let",
		"read", "mapfile", "readarray", "getopts", "shift", "shopt", "hash", "enable", "disown", "time":
	default:
		if podenv.Known(name) && (name != "printf" || len(args) == 0 || args[0] != "-v") {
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

func (e *evaluator) jump(s state, name string, args []string) outcome {
	switch {
	case name == "return" && e.inFunction && len(args) <= 1:
		e.returned = e.returned.or(status(s, args))
	case name == "break" && e.inLoop && len(args) == 0:
		e.broke = e.broke.or(s)
	case name == "continue" && e.inLoop && len(args) == 0:
		e.continued = e.continued.or(s)
	default:
		return e.giveUp(s)
	}
	return outcome{}
}
