package hook

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"mvdan.cc/sh/v3/syntax"

	"graceguard.io/graceguard/internal/spec/shell"
)

// SleepFirst writes a container's exec hook again with a sleep in front, as a YAML list to copy.
// It is empty for another kind of hook, and for one that is too long for a message.
func SleepFirst(container *corev1.Container, seconds int64) string {
	const longest = 400
	exec := container.Lifecycle.PreStop.Exec
	if exec == nil || len(exec.Command) == 0 {
		return ""
	}
	argv, sleep := slices.Clone(exec.Command), fmt.Sprintf("sleep %d; ", seconds)
	invocation, _ := shell.ReadInvocation(argv)
	if script, inline := invocation.Script(); inline {
		argv[len(argv)-len(invocation.Operands)] = sleep + strings.TrimLeft(script, " \t\n")
	} else {
		for i, word := range argv {
			var err error
			if argv[i], err = syntax.Quote(word, syntax.LangPOSIX); err != nil {
				return ""
			}
		}
		argv = []string{"sh", "-c", sleep + strings.Join(argv, " ")}
	}
	for i, word := range argv {
		argv[i] = strconv.Quote(word)
	}
	if list := "[" + strings.Join(argv, ", ") + "]"; len(list) <= longest {
		return list
	}
	return ""
}
