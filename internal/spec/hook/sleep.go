package hook

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"graceguard.io/graceguard/internal/spec/podenv"
)

// parseInterval reads an operand that GNU and BusyBox sleep agree on.
func parseInterval(text string) (time.Duration, bool) {
	if text == "" {
		return 0, false
	}
	unit := 1.0
	if suffix := strings.IndexByte("smhd", text[len(text)-1]); suffix >= 0 {
		text, unit = text[:len(text)-1], [...]float64{1, 60, 3600, 86400}[suffix]
	}
	if strings.Trim(text, "0123456789.") != "" {
		return 0, false
	}
	number, err := strconv.ParseFloat(text, 64)
	seconds := min(number*unit, maxSeconds)
	return time.Duration(seconds * float64(time.Second)).Round(time.Microsecond), err == nil
}

const returnDefect = "its script has Windows line ends, which a shell reads as part of a word; use LF alone"

func (e *evaluator) sleep(s state, operands []string) outcome {
	e.slept = true
	switch {
	case len(operands) == 0 && e.sawKubeletVariable:
		return e.broken(s, "the kubelet does not expand $(NAME) in a hook, and the shell runs it as a command; write $NAME")
	case len(operands) == 0:
		return e.broken(s, "sleep has no duration; give it one, such as 30")
	}
	var sum time.Duration
	known := true
	for _, operand := range operands {
		d, ok := parseInterval(operand)
		if defect := operandDefect(operand, operands); !ok && defect != "" {
			return e.broken(s, defect)
		}
		sum, known = min(sum+d, maxSeconds*time.Second), known && ok
	}
	if known {
		s.now = s.now.plus(sum)
		return succeeds(s)
	}
	if least, ok := parseInterval(strings.TrimPrefix(operands[0], rangePrefix)); ok && len(operands) == 1 {
		s.now = s.now.plus(least)
		return succeeds(s.unbounded())
	}
	return mayFail(s.unbounded())
}

// operandDefect is empty for an operand that some sleep may take, such as infinity or 1e2.
func operandDefect(operand string, all []string) string {
	number := strings.TrimLeft(operand, " \t\n")
	if len(number) > 1 && strings.ContainsAny(number[len(number)-1:], "smhd") {
		number = number[:len(number)-1]
	}
	_, err := strconv.ParseFloat(number, 64)
	switch {
	case !podenv.Known(operand) || strings.HasPrefix(operand, "--") || strings.HasPrefix(number, "0x"):
		return ""
	case err == nil && strings.HasPrefix(number, "-"):
		return "sleep takes a negative number for an option; give it a positive one"
	case err == nil:
		return ""
	case slices.ContainsFunc(all, isOperator) || strings.ContainsAny(operand, ";&|"):
		return operatorDefect
	case strings.HasPrefix(operand, "$("):
		return `the kubelet does not expand $(NAME) in a hook; write the number, or ["sh", "-c", "sleep $NAME"]`
	case strings.HasPrefix(operand, "$"):
		return `nothing expands the variable that sleep is given; write ["sh", "-c", "sleep $NAME"], with no single quotes inside`
	case strings.ContainsAny(operand, returnMark+"\r"):
		return returnDefect
	}
	return "sleep is given something that is not a duration; write a number of seconds, or a number with s, m or h after it"
}
