package manifest

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Flux fills in ${NAME} after it has built a kustomization, so a file may hold one where the cluster sees a value.

// Substitution is a field that holds a variable.
type Substitution struct {
	Path []string
	// Written is the field's text, and Known says that each variable in it has a default.
	Written string
	Known   bool
}

var (
	withDefault = regexp.MustCompile(`\$\{\w+(?::=|:-|=)([^${}]*)\}`)
	// standIns are for graceguard's own values, by their names in annotations and in policies. A duration that is unknown
	// counts as its lower bound, and a mode as one that denies. Any other value counts as absent.
	standIns = map[string]string{
		"dereg-delay": "0s", "deregDelay": "0s", "drain-p99": "0s", "drainP99": "0s", "margin": "0s", "buffer": "0s",
		"mode": "enforce", "traffic": "auto",
	}
)

// substitute notes a field's variables, and gives its text with their defaults.
func (o *Object) substitute(written string, path []string) (filled string, known bool) {
	filled = withDefault.ReplaceAllString(written, "$1")
	known = !strings.Contains(filled, "$")
	if !slices.ContainsFunc(o.Substitutions, func(s Substitution) bool { return slices.Equal(s.Path, path) }) {
		o.Substitutions = append(o.Substitutions, Substitution{slices.Clone(path), written, known})
	}
	return filled, known
}

// fillOwnValues gives Decode a copy of the object in which graceguard's values hold no variable.
func (o *Object) fillOwnValues() {
	if !bytes.Contains(o.JSON, []byte("${")) || !bytes.Contains(o.JSON, []byte(`"graceguard.io/`)) {
		return
	}
	var out bytes.Buffer
	decoder, encoder := newDecoder(o.JSON), jsontext.NewEncoder(&out)
	for token, err := decoder.ReadToken(); err == nil; token, err = decoder.ReadToken() {
		token = token.Clone()
		parent, length := decoder.StackIndex(decoder.StackDepth())
		if token.Kind() == '"' && parent == '{' && length%2 == 1 && decoder.PeekKind() == '"' {
			path := slices.Collect(decoder.StackPointer().Tokens())
			value, _ := decoder.ReadToken()
			filled, keep := o.ownValue(value.String(), path)
			if !keep {
				continue
			}
			_ = encoder.WriteToken(token) // The tokens of valid JSON can always be written.
			token = jsontext.String(filled)
		}
		_ = encoder.WriteToken(token)
	}
	o.filled = out.Bytes()
}

func (o *Object) ownValue(written string, path []string) (filled string, keep bool) {
	name, own := strings.CutPrefix(path[len(path)-1], "graceguard.io/")
	own = own || o.Kind == "ShutdownPolicy" && len(path) == 3 && path[1] == "values"
	if !own || !strings.Contains(written, "${") {
		return written, true
	}
	if filled, known := o.substitute(written, path); known {
		return filled, true
	}
	filled, keep = standIns[name]
	return filled, keep
}

// fillNumber replaces a variable that stands where a value is no string: with its default, or else with null.
// The API server would refuse the text, so the $NAME and $(NAME) of other tools count too.
// It returns false if the field at the path holds no variable.
func (o *Object) fillNumber(path []string) bool {
	at, found := locate(o.decodable(), path)
	written := text(o.decodable()[at.start:at.end])
	if o.File == nil || !found || !strings.Contains(written, "$") {
		return false
	}
	value := jsontext.Value("null")
	if filled, known := o.substitute(written, path); known {
		if value = jsontext.Value(filled); !value.IsValid() {
			value = encode(filled)
		}
	}
	o.filled = slices.Concat(o.decodable()[:at.start], value, o.decodable()[at.end:])
	return true
}

func (o *Object) decodable() []byte {
	if o.filled != nil {
		return o.filled
	}
	return o.JSON
}
