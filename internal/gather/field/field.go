// Package field decodes parts of custom resources, with errors that name the field.
package field

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// Error says what is wrong with one field. A reader of files turns its path into a line.
type Error struct {
	Path  []string
	Cause error
}

func (e *Error) Error() string { return strings.Join(e.Path, ".") + ": " + e.Cause.Error() }

// Decode fills target from the content of an unstructured object. A field that does not fit gives an [*Error].
func Decode[T any](content map[string]any, target *T, options ...json.Options) error {
	encoded, err := json.Marshal(content, json.Deterministic(true))
	if err == nil {
		err = json.Unmarshal(encoded, target, options...)
	}
	misfit, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	cause := errors.New("the value has the wrong type; `kubectl explain` shows the right one")
	switch {
	case errors.Is(misfit.Err, json.ErrUnknownName):
		cause = errors.New("there is no such field")
	case errors.As(misfit.Err, new(*time.ParseError)):
		cause = errors.New("write a date with a time and a zone, such as 2027-03-01T00:00:00Z")
	case misfit.JSONKind == '"' && misfit.Err != nil:
		cause = fmt.Errorf("the value is not valid: %.200s", misfit.Err.Error())
	}
	return &Error{Path: slices.Collect(misfit.JSONPointer.Tokens()), Cause: cause}
}
