package hook

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"graceguard.io/graceguard/internal/spec/podenv"
)

// A word's text may have hidden parts. Unquoted, such a word may stand for any number of arguments.

const maxValueBytes = 4096

func isHidden(word string) bool { return !podenv.Known(word) }

func allKnown(words []string) bool { return !slices.ContainsFunc(words, isHidden) }

// expansion builds the arguments that words expand to.
type expansion struct {
	fields  []string
	started bool
	// whole is set where the shell neither splits nor matches files, as in an assignment.
	whole bool
}

func (x *expansion) add(text string) {
	if !x.started {
		x.fields, x.started = append(x.fields, ""), true
	}
	if last := &x.fields[len(x.fields)-1]; len(*last)+len(text) <= maxValueBytes || *last == "" {
		*last += text
	} else {
		*last = hidden
	}
}

// addUnquoted adds the result of a substitution.
func (x *expansion) addUnquoted(text string) {
	switch {
	case x.whole:
		x.add(text)
	case strings.ContainsAny(text, "*?[") || len(text) > maxValueBytes:
		x.add(hidden)
	default:
		for {
			end := strings.IndexAny(text, " \t\n")
			if end < 0 {
				break
			}
			if end > 0 {
				x.add(text[:end])
			}
			text, x.started = text[end+1:], false
		}
		if text != "" {
			x.add(text)
		}
	}
}

func (e *evaluator) fields(s state, words []*syntax.Word) (state, []string) {
	x := expansion{fields: make([]string, 0, len(words))}
	for _, word := range words {
		x.started = false
		s = e.expand(s, &x, word.Parts, false)
		if e.fuel -= len(x.fields) / 64; e.fuel < 0 && s.reached {
			return e.giveUp(s).ok, nil
		}
	}
	return s, x.fields
}

func (e *evaluator) text(s state, word *syntax.Word) (state, string) {
	x := expansion{whole: true}
	if word != nil {
		s = e.expand(s, &x, word.Parts, false)
	}
	return s, strings.Join(x.fields, "")
}

func (e *evaluator) expand(s state, x *expansion, parts []syntax.WordPart, quoted bool) state {
	e.fuel -= len(parts) / 2
	for _, part := range parts {
		if !s.reached {
			break
		}
		var value string
		switch p := part.(type) {
		case *syntax.Lit:
			e.fuel -= len(p.Value) / 64
			x.add(literal(p.Value, quoted, x.whole))
			continue
		case *syntax.SglQuoted:
			if value = p.Value; p.Dollar {
				value = hidden
			}
			x.add(value)
			continue
		case *syntax.DblQuoted:
			x.add("")
			s = e.expand(s, x, p.Parts, true)
			continue
		case *syntax.ParamExp:
			s, value = e.parameter(s, p)
		case *syntax.CmdSubst:
			s, value = e.substitute(s, p)
		case *syntax.ArithmExp:
			s, value = e.arithmetic(s, p)
		default:
			return e.giveUp(s).ok
		}
		if e.fuel -= len(value) / 64; quoted {
			x.add(value)
		} else {
			x.addUnquoted(value)
		}
	}
	return s
}

// literal hides a text whose meaning takes more to work out: escapes, file patterns, and what only bash expands.
func literal(text string, quoted, whole bool) string {
	switch {
	case strings.Contains(text, `\`):
	case quoted || text == "[":
		return text
	case strings.ContainsAny(text, "~$"):
	case whole || !strings.ContainsAny(text, "*?[{"):
		return text
	}
	return text + hidden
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
		if s, value = e.text(s, p.Exp.Word); strings.ContainsAny(value, " \t\n") || p.Exp.Word != nil && p.Exp.Word.Lit() == "" {
			value = hidden // quotes within the default would change how it splits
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

func (e *evaluator) substitute(s state, c *syntax.CmdSubst) (state, string) {
	if len(c.Stmts) == 1 && len(c.Stmts[0].Redirs) == 0 {
		call, _ := c.Stmts[0].Cmd.(*syntax.CallExpr)
		switch name := commandName(c.Stmts[0]); {
		case name == "" || s.names[name+"()"] != "":
		case syntax.ValidName(name) && name == strings.ToUpper(name) && len(call.Args) == 1:
			e.sawKubeletVariable = true
			return s, ""
		case name == "seq":
			s, args := e.fields(s, call.Args[1:])
			if numbers := sequence(args); numbers != nil {
				return s, strings.Join(numbers, "\n")
			}
			return s, hidden
		default:
			if process := processFoundBy(call.Args); process != "" {
				return s, pidPrefix + process
			}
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
