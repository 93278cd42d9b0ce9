package runtimes

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/internal/spec/podenv"
)

// option says where a runtime takes one duration from. A flag wins over flagVariables, and those over variables.
type option struct {
	name  string
	parse func(string) (time.Duration, bool)
	// If program is set, only the flags after that word count.
	program string
	flags   []string
	// flagVariables are environment variables that hold more flags. variables hold the value itself.
	flagVariables, variables []string
	// byDefault applies if the program is on the command line, and none of configFlags names a file that may change it.
	byDefault   string
	configFlags []string
	// when, if set, is a further condition for the option to have any effect.
	when func(*corev1.Container) bool
}

func (o *option) read(c *corev1.Container) Timeout {
	value, isDefault := o.find(c)
	if !value.found() || o.when != nil && !o.when(c) {
		return Timeout{}
	}
	timeout := value.duration(c, o.name, o.parse)
	timeout.IsDefault = isDefault
	return timeout
}

func (o *option) find(c *corev1.Container) (value setting, isDefault bool) {
	var own, more []setting
	for _, name := range o.flagVariables {
		if variable := fromEnv(c, name); variable.found() && (o.program != "" || strings.Contains(variable.text, o.flags[0])) {
			more = appendFields(more, variable)
		}
	}
	// Without a command, a variable that is meant for the program shows that it is the image's entry point.
	isEntryPoint := len(c.Command) == 0 && more != nil
	switch {
	case o.program != "" && mentions(c, o.program):
		words := commandLine(c)
		if own = startingAt(words, o.program); own == nil && isEntryPoint {
			own = words
		}
	case o.program != "" && isEntryPoint, o.program == "" && mentions(c, o.flags[0]):
		own = commandLine(c)
	}
	value = cmp.Or(flagValue(own, o.flags...), flagValue(more, o.flags...))
	for _, name := range o.variables {
		value = cmp.Or(value, fromEnvFold(c, name))
	}
	if value.found() || o.byDefault == "" || len(own) == 0 || slices.ContainsFunc(own, o.mayConfigure) || slices.ContainsFunc(more, o.mayConfigure) {
		return value, false
	}
	return own[0].withText(o.byDefault), true
}

func (o *option) mayConfigure(word setting) bool {
	return !podenv.Known(word.text) || slices.ContainsFunc(o.configFlags, func(flag string) bool { return strings.HasPrefix(word.text, flag) })
}

func wholeSeconds(text string) (time.Duration, bool) {
	seconds, err := strconv.ParseUint(text, 10, 30)
	return time.Duration(seconds) * time.Second, err == nil
}

// ParseDuration reads a duration as most programs take it: a bare number of seconds, or 1m30s, or PT1M30S.
func ParseDuration(text string) (time.Duration, bool) {
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	duration, err := time.ParseDuration(strings.TrimPrefix(strings.ToLower(text), "pt"))
	return min(max(duration, 0), maxDuration), err == nil && duration >= 0
}

// maxDuration keeps sums of durations from overflowing.
const maxDuration = 100_000 * time.Hour
