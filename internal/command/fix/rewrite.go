package fix

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"unicode/utf8"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"graceguard.io/graceguard/internal/gather/manifest"
)

var errUnsafeEdit = errors.New("other values would change too, as happens where a YAML anchor is shared; " +
	"write the shared part out, or set the numbers that graceguard check shows")

// checkEditable says why no part of a file may be changed, if none may.
func checkEditable(file *manifest.File) error {
	switch {
	case len(file.Problems) > 0:
		return fmt.Errorf("the file has a problem that must be mended first: %w", manifest.Problems(file.Problems[0])[0])
	case !utf8.Valid(file.Raw) && bytes.ContainsRune(file.Text, utf8.RuneError):
		return errors.New("the file has bytes that are not UTF-8, which an edit would lose; save it as UTF-8")
	case slices.ContainsFunc(file.Objects, func(object *manifest.Object) bool { return object.Value("sops") != nil }):
		return errors.New("SOPS has encrypted this file, and would refuse to decrypt it after an edit; set the numbers that graceguard check shows with sops edit")
	}
	return nil
}

// byteOrderMarkOf is empty for a file in UTF-16, which is written back as plain UTF-8.
func byteOrderMarkOf(file *manifest.File) []byte {
	if mark := []byte("\uFEFF"); bytes.HasPrefix(file.Raw, mark) {
		return mark
	}
	return nil
}

// rewrite applies the settings of a file's objects, and returns the file as it reads afterwards.
// An object whose edit would change anything but its settings is left as it is, and added to refusals.
func rewrite(file *manifest.File, settings map[*manifest.Object][]setting, refusals map[objectID]refusal) (*manifest.File, []Change) {
	pending := map[int][]setting{}
	for i, object := range file.Objects {
		if _, refused := refusals[objectID{file.Name, i}]; len(settings[object]) > 0 && !refused {
			pending[i] = settings[object]
		}
	}
	refuse := func(indexes []int, err error) {
		for _, i := range indexes {
			if pending[i] != nil {
				refusals[objectID{file.Name, i}] = refusal{pending[i][0].Identity, err.Error()}
				delete(pending, i)
			}
		}
	}

	if len(pending) == 0 {
		return file, nil
	}
	if err := checkEditable(file); err != nil {
		refuse(slices.Collect(maps.Keys(pending)), err)
	}

	// If some objects come out wrong, the second try leaves them out.
	for try := 0; try < 2 && len(pending) > 0; try++ {
		var splices []splice
		var changes []Change
		for i, object := range file.Objects {
			for _, s := range pending[i] {
				s.object = i
				splices, changes = append(splices, spliceFor(object, s)), append(changes, s.Change)
			}
		}
		edited := manifest.Parse(file.Name, slices.Concat(byteOrderMarkOf(file), apply(file.Text, splices)))
		if len(edited.Problems) > 0 || len(edited.Objects) != len(file.Objects) {
			break
		}
		var wrong []int
		for i, object := range file.Objects {
			if !isAsMeant(object.JSON, edited.Objects[i].JSON, pending[i]) {
				wrong = append(wrong, i)
			}
		}
		if wrong == nil {
			return edited, changes
		}
		refuse(wrong, errUnsafeEdit)
	}
	refuse(slices.Collect(maps.Keys(pending)), errUnsafeEdit)
	return file, nil
}

// isAsMeant says that after differs from before by the settings and nothing else.
func isAsMeant(before, after []byte, settings []setting) bool {
	if len(settings) == 0 {
		return bytes.Equal(before, after)
	}
	meant := decoded(before)
	for _, s := range settings {
		meant = with(meant, s.path, s.Seconds)
	}
	return reflect.DeepEqual(meant, decoded(after))
}

// decoded takes an absent value for null.
func decoded(json []byte) (value any) {
	_ = kjson.Unmarshal(json, &value)
	return value
}

// with sets a number in decoded JSON.
func with(value any, path []string, seconds int64) any {
	if len(path) == 0 {
		return seconds
	}
	if items, isList := value.([]any); isList {
		index, _ := strconv.Atoi(path[0])
		items[index] = with(items[index], path[1:], seconds)
		return items
	}
	fields, _ := value.(map[string]any)
	if fields == nil {
		fields = map[string]any{}
	}
	if path[0] == sleepAction && fields[sleepAction] == nil {
		delete(fields, execAction)
	}
	fields[path[0]] = with(fields[path[0]], path[1:], seconds)
	return fields
}
