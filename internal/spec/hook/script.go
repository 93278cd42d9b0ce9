package hook

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"graceguard.io/graceguard/internal/spec/podenv"
	"graceguard.io/graceguard/internal/spec/runtimes"
	"graceguard.io/graceguard/internal/spec/shell"
)

// shell follows a new shell process.
func (e *evaluator) shell(s state, argv []string) outcome {
	in, ok := shell.ReadInvocation(argv)
	script, inline := in.Script()
	if !inline && len(in.Operands) > 0 {
		if file, found := e.mounted(in.Operands[0]); found {
			// From here on it is like `sh -c SCRIPT FILE ARGUMENTS...`.
			script, inline, in.Operands = file.text, true, slices.Concat([]string{file.text}, in.Operands)
		}
	}
	switch {
	case !ok && strings.HasPrefix(argv[1], "-c "):
		return e.broken(s, `-c and the script are one argument; split them, as in ["sh", "-c", "sleep 30"]`)
	case ok && len(in.Operands) == 0 && strings.Contains(in.Flags, "c"):
		return e.broken(s, "no script follows -c; add it as the next argument")
	case ok && !inline && slices.ContainsFunc(in.Operands[:min(1, len(in.Operands))], startsWithSleep):
		return e.broken(s, "without -c the shell takes the script for a file name; put -c before it")
	case !inline || !podenv.Known(script):
		return e.opaque(s)
	}
	extra := in.Operands[1:]
	if len(extra) > 0 && !strings.Contains(script, "$") && (script == "sleep" || slices.ContainsFunc(extra, startsWithSleep)) {
		e.broken(s, "only the first argument after -c is the script, so the sleep never runs; join them into one string")
	}
	return e.child(s, func(s state) outcome {
		e.frame = frame{bash: in.Bash, mayBeDash: e.mayBeDashAt(argv[0]), args: knownPrefix(extra[min(1, len(extra)):])}
		s.names = inherited(s.names)
		for _, letter := range withoutValueFlags.Replace(in.Flags) {
			if letter == 'l' {
				s = s.with("-l", on) // the profile may change any variable
			} else {
				s = e.setOption(s, letter, on)
			}
		}
		for _, name := range in.Named {
			s = e.setLongOption(s, name, on)
		}
		return e.script(s, script)
	})
}

func (e *evaluator) mayBeDashAt(program string) bool {
	return path.Base(program) == "dash" || path.Base(program) == "sh" && !runtimes.LooksLikeBusyBox(e.container)
}

func startsWithSleep(text string) bool { return text == "sleep" || strings.HasPrefix(text, "sleep ") }

// inherited hides a parent's variables, which may or may not be exported, and drops its options and functions.
func inherited(names map[string]string) map[string]string {
	if len(names) == 0 {
		return nil
	}
	kept := map[string]string{}
	for name := range names {
		if syntax.ValidName(name) && name != "pipefail" || name == "-l" {
			kept[name] = maybeUnset
		}
	}
	return kept
}

// returnMark stands in for a carriage return. The parser drops one before a newline, and shells do not.
const returnMark = "\x01"

func (e *evaluator) script(s state, script string) outcome {
	if e.fuel -= len(script) / 8; e.fuel < 0 {
		return e.giveUp(s)
	}
	script = strings.ReplaceAll(script, "\r", returnMark)
	list, err := shell.Parse(script, e.bash)
	// BusyBox's sh understands [[, which only the parser for bash reads. The rest of bash's syntax may end the script at once.
	if !e.bash && strings.Contains(script, "[[ ") {
		if err != nil || strings.Contains(script, "&>") {
			e.exit(fails(s))
		}
		list, err = shell.Parse(script, true)
	}
	if err == nil {
		return e.statements(s, list)
	}
	// A shell runs each line before it reads the next.
	for len(list) > 0 && !endsLine(script, list[len(list)-1]) {
		list = list[:len(list)-1]
	}
	if s = e.statements(s, list).merged(); !s.reached {
		return outcome{}
	}
	if !refusedByEveryShell(script, err) {
		return e.giveUp(s)
	}
	if strings.Contains(script, returnMark) {
		return e.broken(s, returnDefect)
	}
	return e.broken(s, "its script has a syntax error at "+err.Error()+"; correct it")
}

func endsLine(script string, statement *syntax.Stmt) bool {
	rest := strings.TrimLeft(script[min(int(statement.End().Offset()), len(script)):], " \t")
	return strings.HasPrefix(rest, "\n") || strings.HasPrefix(rest, "#")
}

// The parser is stricter than real shells in places, so its error counts only if it lies in the basic grammar of commands.
var (
	// lenientSyntax is what some shell reads more freely than the parser, or only when it runs the command.
	lenientSyntax = regexp.MustCompile("`|<<|\\(\\(|\\[\\[|=\\(|&>|\\|&|alias |shopt ")
	// grammarToken is an operator, a bracket or a keyword.
	grammarToken = regexp.MustCompile(`^(?:[;&|()]|\$\(|(?:\{|if|while|until|for +\w+ +in)\s|(?:\}|then|elif|else|fi|do|done|esac)(?:\s*(?:[;&|)]|$)|[ \t]+[^\s(]|[ \t]*\n))`)
	// otherGrammar ends within ${...}, a word list or a case, or just after a compound command or a redirection.
	otherGrammar = regexp.MustCompile(`(?:\$\{[^}]*|\b(?:for|export|local|declare)\b[^;\n]*|\bcase\s(?s:.*)|[)}]|\bfi|\bdone|[<>][&\s]*[^\s;&|]*)[ \t]*$`)
)

// refusedByEveryShell judges a parse error by where in the script it is.
func refusedByEveryShell(script string, err error) bool {
	var parseError syntax.ParseError
	if !errors.As(err, &parseError) || lenientSyntax.MatchString(script) {
		return false
	}
	at := min(int(parseError.Pos.Offset()), len(script))
	_, asBash := shell.Parse(script, true)
	unclosedQuote := parseError.Incomplete && strings.IndexAny(script[at:], `'"`) == 0
	return asBash != nil && (unclosedQuote || grammarToken.MatchString(script[at:]) && !otherGrammar.MatchString(script[:at]))
}

// withoutValueFlags drops the flags of a shell that take a value, and so are no options themselves.
var withoutValueFlags = strings.NewReplacer("c", "", "o", "")
