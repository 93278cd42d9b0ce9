package runtimes

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/internal/spec/podenv"
)

// Spring Boot's properties.
const (
	SpringShutdown     = "server.shutdown"
	SpringPhaseTimeout = "spring.lifecycle.timeout-per-shutdown-phase"
)

// SpringExecutors has, for each executor, the switch that makes it wait for its tasks and the limit on that.
var SpringExecutors = [...]struct{ Await, Period string }{
	{"spring.task.execution.shutdown.await-termination", "spring.task.execution.shutdown.await-termination-period"},
	{"spring.task.scheduling.shutdown.await-termination", "spring.task.scheduling.shutdown.await-termination-period"},
}

// Spring is the Spring Boot settings of one container.
type Spring struct {
	container *corev1.Container
	// properties is keyed by canonical name, and holds the value that wins.
	properties map[string]setting
}

// javaOptions is in rising order of precedence. The JVM itself ignores JAVA_OPTS, but whoever sets it has an entry point that passes it on.
var javaOptions = [...]string{"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "JAVA_OPTS"}

// ReadSpring reads, from weakest to strongest: env, -D flags, SPRING_APPLICATION_JSON and --arguments.
// To stay quick, it parses nothing unless the spec contains the telltale, a lower-case word from the wanted property's name.
func ReadSpring(c *corev1.Container, telltale string) Spring {
	spring := Spring{container: c}
	if !showsSpring(c, telltale) {
		return spring
	}
	spring.properties = map[string]setting{}
	// Of two spellings, the one with fewer underscores wins.
	for _, variable := range c.Env {
		if isSpringName(variable.Name) && containsFold(variable.Name, "shutdown") {
			if old := spring.get(variable.Name); !old.found() || len(variable.Name) <= len(c.Env[old.index].Name) {
				spring.put(variable.Name, fromEnv(c, variable.Name))
			}
		}
	}
	var words []setting
	if argumentsShow(c, "shutdown") || mentions(c, "$") {
		words = commandLine(c)
	}
	var options []setting
	for _, name := range javaOptions {
		options = appendFields(options, fromEnv(c, name))
	}
	spring.putFlags("-D", options)
	spring.putFlags("-D", beforeJar(words))
	if document := fromEnv(c, "SPRING_APPLICATION_JSON"); document.found() && len(document.text) <= maxTextBytes {
		var tree any
		if json.Unmarshal([]byte(document.text), &tree) == nil {
			spring.putJSON("", tree, document)
		}
	}
	spring.putFlags("--", words)
	return spring
}

func showsSpring(c *corev1.Container, telltale string) bool {
	for i := range c.Env {
		switch variable := &c.Env[i]; {
		case variable.Name == "SPRING_APPLICATION_JSON" || strings.Contains(variable.Name, "JAVA") || strings.HasSuffix(variable.Name, "OPTS"):
			if containsFold(variable.Value, telltale) {
				return true
			}
		case isSpringName(variable.Name) && containsFold(variable.Name, telltale):
			return true
		}
	}
	return argumentsShow(c, telltale)
}

func argumentsShow(c *corev1.Container, word string) bool {
	has := func(arg string) bool { return containsFold(arg, word) }
	return slices.ContainsFunc(c.Command, has) || slices.ContainsFunc(c.Args, has)
}

func isSpringName(name string) bool {
	return len(name) > 6 && (strings.EqualFold(name[:6], "spring") || strings.EqualFold(name[:6], "server"))
}

// containsFold finds a lower-case word in lower, upper or camel case.
func containsFold(text, word string) bool {
	for i := 0; i+len(word) <= len(text); i++ {
		if text[i]|0x20 == word[0] && strings.EqualFold(text[i:i+len(word)], word) {
			return true
		}
	}
	return false
}

// beforeJar drops what follows `-jar FILE`, where a -D is no longer the JVM's.
func beforeJar(words []setting) []setting {
	sawOption := false
	for i, word := range words {
		if sawOption && !strings.HasPrefix(word.text, "-") && podenv.Known(word.text) {
			return words[:i]
		}
		sawOption = sawOption || word.text == "-jar"
	}
	return words
}

// canonical makes Spring's relaxed spellings of a name equal.
func canonical(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '.' || r == '-' || r == '_' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

func (s Spring) put(name string, value setting) { s.properties[canonical(name)] = value }

func (s Spring) get(name string) setting {
	if len(s.properties) == 0 {
		return setting{}
	}
	return s.properties[canonical(name)]
}

func (s Spring) putFlags(prefix string, words []setting) {
	for _, word := range words {
		if property, ok := strings.CutPrefix(word.text, prefix); ok && isSpringName(property) {
			name, value, _ := strings.Cut(property, "=")
			s.put(name, word.withText(strings.Trim(value, `"'`)))
		}
	}
}

func (s Spring) putJSON(name string, tree any, at setting) {
	switch value := tree.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if len(name) < 100 {
				s.putJSON(name+key, value[key], at)
			}
		}
	case string:
		s.put(name, at.withText(value))
	case bool:
		s.put(name, at.withText(strconv.FormatBool(value)))
	case float64:
		s.put(name, at.withText(strconv.FormatFloat(value, 'f', -1, 64)))
	}
}
