package hook

import (
	"slices"
	"strings"
)

var longOptions = map[string]rune{"errexit": 'e', "nounset": 'u', "xtrace": 'x', "verbose": 'v', "allexport": 'a', "noglob": 'f'}

func (e *evaluator) setOptions(s state, args []string) outcome {
	for len(args) > 0 && s.reached {
		option := args[0]
		args = args[1:]
		if len(option) < 2 || option[0] != '-' && option[0] != '+' {
			return e.giveUp(s)
		}
		value := on
		if option[0] == '+' {
			value = ""
		}
		for _, letter := range option[1:] {
			if letter == 'o' && len(args) > 0 {
				s, args = e.setLongOption(s, args[0], value), args[1:]
			} else {
				s = e.setOption(s, letter, value)
			}
		}
	}
	return succeeds(s)
}

func (e *evaluator) setLongOption(s state, name, value string) state {
	if name != "pipefail" {
		return e.setOption(s, longOptions[name], value)
	}
	if !e.bash {
		e.exit(fails(s)) // dash has no pipefail, and exits
	}
	return s.with(name, value)
}

func (e *evaluator) setOption(s state, letter rune, value string) state {
	switch {
	case letter == 'e' || letter == 'u':
		return s.with("-"+string(letter), value)
	case !s.reached || strings.ContainsRune("xvaf", letter) || letter == 'E' && e.bash:
		return s
	}
	return e.giveUp(s).ok
}

// trap ignores handlers for signals, since nothing signals a hook.
func (e *evaluator) trap(s state, args []string) outcome {
	if len(args) < 2 {
		return e.giveUp(s)
	}
	e.hasEffect = true
	for _, event := range args[1:] {
		switch strings.TrimPrefix(event, "SIG") {
		case "TERM", "INT", "HUP", "QUIT", "1", "2", "3", "15":
		case "EXIT", "0":
			// Only in the outermost shell does the handler run after everything that counts.
			if e.depth > 1 {
				return e.giveUp(s)
			}
			s = s.unbounded()
		default:
			return e.giveUp(s)
		}
	}
	if !e.bash && slices.ContainsFunc(args[1:], func(event string) bool { return strings.HasPrefix(event, "SIG") }) {
		return mayFail(s) // dash knows no such prefix
	}
	return succeeds(s)
}
