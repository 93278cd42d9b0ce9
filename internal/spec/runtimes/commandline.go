package runtimes

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"mvdan.cc/sh/v3/syntax"

	"graceguard.io/graceguard/internal/spec/podenv"
	"graceguard.io/graceguard/internal/spec/shell"
)

func mentions(c *corev1.Container, word string) bool {
	has := func(arg string) bool { return strings.Contains(arg, word) }
	return slices.ContainsFunc(c.Command, has) || slices.ContainsFunc(c.Args, has)
}

// argument is one of command and args, taken as one list, as written.
func argument(c *corev1.Container, i int) setting {
	if i < len(c.Command) {
		return setting{c.Command[i], "command", i}
	}
	return setting{c.Args[i-len(c.Command)], "args", i - len(c.Command)}
}

// maxWords bounds the work on a command line whose every word refers to a long variable.
const maxWords = 256

// commandLine gives the words that a container starts with. A shell's script counts as the words of its commands.
func commandLine(c *corev1.Container) []setting {
	count := min(len(c.Command)+len(c.Args), maxWords)
	words, argv := make([]setting, count), make([]string, count)
	for i := range words {
		words[i] = argument(c, i)
		words[i].text = podenv.Expand(words[i].text, c.Env)
		argv[i] = words[i].text
	}
	// The shell may follow a wrapper such as tini.
	in, _ := shell.ReadInvocation(argv[max(0, slices.IndexFunc(argv, shell.Is)):])
	script, ok := in.Script()
	if !ok {
		return words
	}
	at := words[len(words)-len(in.Operands)]
	statements, _ := shell.Parse(strings.ReplaceAll(script, podenv.Hidden, "${hidden}"), true)
	words = words[:0]
	for _, statement := range statements {
		syntax.Walk(statement, func(node syntax.Node) bool {
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() != "echo" {
				for _, word := range call.Args {
					if len(words) < maxWords {
						words = appendFields(words, at.withText(wordText(word.Parts, c.Env)))
					}
				}
			}
			_, isWord := node.(*syntax.Word)
			return !isWord
		})
	}
	return words
}

// CommandLine gives the words that a container starts with, with its variables expanded as far as the spec shows them.
func CommandLine(c *corev1.Container) (texts []string) {
	for _, word := range commandLine(c) {
		texts = append(texts, word.text)
	}
	return texts
}

func wordText(parts []syntax.WordPart, env []corev1.EnvVar) string {
	var text strings.Builder
	for _, part := range parts[:min(len(parts), 16)] {
		value := podenv.Hidden
		switch p := part.(type) {
		case *syntax.Lit:
			value = p.Value
		case *syntax.SglQuoted:
			value = p.Value
		case *syntax.DblQuoted:
			value = wordText(p.Parts, env)
		case *syntax.ParamExp:
			if p.Param != nil && !p.Length && p.Repl == nil && p.Slice == nil && (p.Exp == nil || p.Exp.Op == syntax.DefaultUnsetOrNull) {
				value, _ = podenv.Lookup(env, p.Param.Value)
			}
		}
		if len(value) > maxTextBytes {
			value = podenv.Hidden
		}
		text.WriteString(value)
	}
	return text.String()
}

// maxTextBytes is the longest variable or annotation that is parsed.
const maxTextBytes = 16 << 10

// appendFields adds the words of a list of options, such as JAVA_OPTS.
func appendFields(words []setting, options setting) []setting {
	for field := range strings.FieldsSeq(options.text) {
		if len(words) >= maxWords {
			break
		}
		words = append(words, options.withText(strings.Trim(field, `"'`)))
	}
	return words
}

// flagValue finds the last `flag VALUE`, `flag=VALUE` or, for a flag of one letter, `-t600`.
func flagValue(words []setting, flags ...string) setting {
	for i, word := range slices.Backward(words) {
		switch name, value, joined := strings.Cut(word.text, "="); {
		case len(name) > 2 && name[2] >= '0' && name[2] <= '9' && slices.Contains(flags, name[:2]):
			return word.withText(name[2:])
		case !slices.Contains(flags, name):
		case joined:
			return word.withText(strings.Trim(value, `"'`))
		case i+1 < len(words):
			return words[i+1]
		}
	}
	return setting{}
}

// startingAt finds one of the names among the words, and gives it with the words after it.
func startingAt(words []setting, names ...string) []setting {
	for i, word := range words {
		if slices.Contains(names, path.Base(word.text)) {
			return words[i:]
		}
	}
	return nil
}
