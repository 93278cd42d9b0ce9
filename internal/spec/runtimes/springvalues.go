package runtimes

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Has says whether a property is set, even to a value that the spec does not show.
func (s Spring) Has(property string) bool { return s.get(property).found() }

// Is says whether a property is set to a keyword.
func (s Spring) Is(property, keyword string) (Place, bool) {
	if value := s.get(property); strings.EqualFold(strings.TrimSpace(value.text), keyword) {
		return value.place(s.container), true
	}
	return Place{}, false
}

// springDuration leaves out days, which no shutdown takes.
var springDuration = regexp.MustCompile(`^(?:\d{1,9}(?:ns|us|ms|s|m|h)|pt(?:\d+h)?(?:\d+m)?(?:[\d.]+s)?)$`)

// Duration reads a property in Spring's syntax, in which a bare number is milliseconds and 1m30s is an error.
// lacksUnit is true of a bare number under 1000, which its author probably meant as seconds.
func (s Spring) Duration(property string) (timeout Timeout, lacksUnit bool) {
	value := s.get(property)
	text := strings.ToLower(strings.TrimSpace(value.text))
	bare := text != "" && strings.Trim(text, "0123456789") == ""
	if bare {
		text += "ms"
	}
	if !springDuration.MatchString(text) {
		return Timeout{}, false
	}
	timeout = value.withText(text).duration(s.container, property, ParseDuration)
	return timeout, bare && timeout.Duration > 0 && timeout.Duration < time.Second
}

const springDefaultPhaseTimeout = 30 * time.Second

// springPhaseTimeout gives the default if the spec shows Spring Boot, unless it turns the graceful shutdown off.
func springPhaseTimeout(c *corev1.Container) Timeout {
	if spring := ReadSpring(c, "phase"); spring.Has(SpringPhaseTimeout) {
		timeout, lacksUnit := spring.Duration(SpringPhaseTimeout)
		timeout.Found = timeout.Found && !lacksUnit
		return timeout
	}
	spring := ReadSpring(c, "shutdown")
	place, shown := spring.Is(SpringShutdown, "graceful")
	at := slices.IndexFunc(c.Env, func(variable corev1.EnvVar) bool { return strings.HasPrefix(variable.Name, "SPRING_") })
	if at >= 0 && !spring.Has(SpringShutdown) {
		place, shown = setting{list: "env", index: at}.place(c), true
	}
	return Timeout{Found: shown, IsDefault: true, Duration: springDefaultPhaseTimeout, Setting: SpringPhaseTimeout, Place: place}
}
