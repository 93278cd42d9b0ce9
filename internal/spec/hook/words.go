package hook

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"graceguard.io/graceguard/internal/spec/podenv"
)

// A word's text may have hidden parts. Such a word may stand for any number of arguments.

const maxValueBytes = 4096

func isHidden(word string) bool { return !podenv.Known(word) }

func allKnown(words []string) bool { return !slices.ContainsFunc(words, isHidden) }

// fields expands a command's words. One that comes out empty is no argument, unless it has quotes.
func (e *evaluator) fields(s state, words []*syntax.Word) (state, []string) {
	fields := make([]string, 0, len(words))
	for _, word := range words {
		var text string
		if s, text = e.text(s, word); text != "" || slices.ContainsFunc(word.Parts, isQuoted) {
			fields = append(fields, text)
		}
	}
	e.fuel -= len(words) / 8
	return s, fields
}

func isQuoted(part syntax.WordPart) bool {
	switch part.(type) {
	case *syntax.SglQuoted, *syntax.DblQuoted:
		return true
	}
	return false
}

func (e *evaluator) text(s state, word *syntax.Word) (state, string) {
	if word == nil {
		return s, ""
	}
	return e.expand(s, word.Parts, false)
}

func (e *evaluator) expand(s state, parts []syntax.WordPart, quoted bool) (_ state, text string) {
	e.fuel -= len(parts) / 2
	for _, part := range parts {
		if !s.reached || e.fuel < 0 {
			return e.giveUp(s).ok, hidden
		}
		var value string
		switch p := part.(type) {
		case *syntax.Lit:
			value = literal(p.Value, quoted)
		case *syntax.SglQuoted:
			if value = p.Value; p.Dollar {
				value = hidden
			}
		case *syntax.DblQuoted:
			s, value = e.expand(s, p.Parts, true)
		case *syntax.ParamExp:
			// The shell would split such a value, or match files with it.
			if s, value = e.parameter(s, p); !quoted && strings.ContainsAny(value, " \t\n*?[") {
				value = hidden
			}
		case *syntax.CmdSubst:
			s, value = e.substitute(s, p)
		case *syntax.ArithmExp:
			s, value = e.arithmetic(s, p)
		default:
			return e.giveUp(s).ok, hidden
		}
		if e.fuel -= len(value) / 64; text != "" && len(text)+len(value) > maxValueBytes {
			text, value = "", hidden
		}
		text += value
	}
	return s, text
}

// literal hides a text whose meaning takes more to work out: escapes, file patterns, and what only bash expands.
func literal(text string, quoted bool) string {
	if strings.Contains(text, `\`) || !quoted && text != "[" && text != "[[" && strings.ContainsAny(text, "~$*?[{") {
		return text + hidden
	}
	return text
}

func (e *evaluator) variable(s state, name string) string {
	if value, ok := s.names[name]; ok {
		return value
	}
	if position, err := strconv.Atoi(name); err == nil && position > 0 && position <= len(e.args) {
		return e.args[position-1]
	}
	e.fuel -= len(e.container.Env) / 128
	value, index := podenv.Lookup(e.container.Env, name)
	switch {
	case index >= 0 && s.names["-l"] == "":
		return value
	case index >= 0 || slices.Contains([]string{"0", "?", "$", "#", "@", "*", "HOSTNAME", "HOME", "PATH", "PWD"}, name):
		return hidden
	}
	return maybeUnset
}

// mayStopAtUnset follows the use of a variable that may be unset, which ends the shell under `set -u`.
func (e *evaluator) mayStopAtUnset(s state) state {
	if s.names["-u"] != "" {
		e.exit(fails(s))
	}
	return s
}

func (e *evaluator) parameter(s state, p *syntax.ParamExp) (state, string) {
	if p.Param == nil || p.Excl || p.Index != nil || p.Slice != nil || (p.Exp != nil || p.Repl != nil) && e.hasSideEffects(p) {
		return e.giveUp(s).ok, hidden
	}
	value := e.variable(s, p.Param.Value)
	hasDefault := p.Exp != nil && (p.Exp.Op == syntax.DefaultUnset || p.Exp.Op == syntax.DefaultUnsetOrNull)
	switch {
	case value == maybeUnset && !hasDefault:
		return e.mayStopAtUnset(s), hidden
	case value == maybeUnset || p.Length || p.Repl != nil || p.Exp != nil && !hasDefault:
		return s, hidden
	case hasDefault && value == "" && p.Exp.Op == syntax.DefaultUnsetOrNull:
		if s, value = e.text(s, p.Exp.Word); p.Exp.Word != nil && p.Exp.Word.Lit() == "" {
			value = hidden // what quotes mean within a default depends on those around it
		}
	}
	return s, value
}

// hasSideEffects says whether expanding a node may run a command, assign or end the shell.
func (e *evaluator) hasSideEffects(root syntax.Node) (found bool) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if node != nil {
			e.fuel--
		}
		switch n := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst, *syntax.ArithmExp:
			found = true
		case *syntax.ParamExp:
			found = found || n.Exp != nil && strings.ContainsAny(n.Exp.Op.String(), "=?")
		}
		return !found
	})
	return found
}

// onlyCall gives the words of a substitution that is one simple command, and otherwise nil.
func onlyCall(c *syntax.CmdSubst) []*syntax.Word {
	if len(c.Stmts) != 1 || len(c.Stmts[0].Redirs) > 0 || commandName(c.Stmts[0]) == "" {
		return nil
	}
	return c.Stmts[0].Cmd.(*syntax.CallExpr).Args
}

func (e *evaluator) substitute(s state, c *syntax.CmdSubst) (state, string) {
	e.substitutions++
	if argv := onlyCall(c); argv != nil {
		if name := argv[0].Lit(); len(argv) == 1 && syntax.ValidName(name) && name == strings.ToUpper(name) {
			e.sawKubeletVariable = true
			return s, ""
		}
		if process := processFoundBy(argv); process != "" {
			return s, pidPrefix + process
		}
	}
	after := e.child(s, func(s state) outcome {
		if e.tested = false; s.names["-e"] != "" {
			s = s.with("-e", hidden) // shells differ on whether it is inherited
		}
		return e.statements(s, c.Stmts)
	}).merged()
	after.now.most = max(after.now.most, after.outputOpen)
	return after, hidden
}
