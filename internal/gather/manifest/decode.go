package manifest

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Decode fills target from the field at a path of keys, and leaves it alone if the field is absent.
// A value of the wrong type is an error with its file and line.
func (o *Object) Decode(target any, path ...string) error {
	value := jsontext.Value(o.decodable())
	for i, key := range path {
		if kind := value.Kind(); kind != '{' && kind != 'n' {
			return o.typeError(path[:i], json.Unmarshal(value, new(struct{})))
		}
		if value = member(value, key); value == nil {
			return nil
		}
	}
	err := json.Unmarshal(value, target)
	if err == nil {
		return nil
	}
	if misfit, ok := errors.AsType[*json.SemanticError](err); ok && len(o.Substitutions) < maxProblems &&
		o.fillNumber(slices.AppendSeq(slices.Clone(path), misfit.JSONPointer.Tokens())) {
		return o.Decode(target, path...)
	}

	// A file with one unquoted number often has several, so decode again and report each of them.
	var problems []error
	unquoted := json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, _ *string) error {
		if !slices.Contains([]jsontext.Kind{'0', 't', 'f'}, decoder.PeekKind()) || len(problems) >= maxProblems {
			return errors.ErrUnsupported
		}
		scalar, err := decoder.ReadValue()
		field := slices.AppendSeq(slices.Clone(path), decoder.StackPointer().Tokens())
		problems = append(problems, o.Errorf(field, "%s is %s, not a string, and the API server refuses that; put it in quotes: %q",
			fieldName(field), describe(scalar.Kind()), o.written(field, string(scalar))))
		return err
	})
	if err := json.Unmarshal(value, target, json.WithUnmarshalers(unquoted)); err != nil {
		problems = append(problems, o.typeError(path, err))
	}
	return errors.Join(problems...)
}

// written gives a scalar as it is spelled in the file, such as yes where the JSON has true.
func (o *Object) written(path []string, converted string) string {
	if o.File != nil && o.File.Text != nil {
		if node, rest := o.Node.Deepest(path); len(rest) == 0 && !node.Alias {
			return string(o.File.Text[node.Start:node.End])
		}
	}
	return converted
}

func (o *Object) typeError(path []string, err error) error {
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok || semantic.GoType == nil {
		return o.Errorf(path, "%s: %v", fieldName(path), err)
	}
	path = slices.AppendSeq(slices.Clone(path), semantic.JSONPointer.Tokens())
	if err := o.RefuseTemplate(o.written(path, ""), path...); err != nil && semantic.JSONKind == '"' {
		return err
	}
	wanted := expected(semantic.GoType)
	if _, custom := reflect.New(semantic.GoType).Interface().(json.Unmarshaler); custom || wanted == "" {
		return o.Errorf(path, "%s is not valid: %v", fieldName(path), semantic.Err)
	}
	if semantic.JSONKind == '0' && semantic.Err != nil {
		return o.Errorf(path, "%s must be %s, and %s is not one that fits", fieldName(path), wanted, string(semantic.JSONValue))
	}
	return o.Errorf(path, "%s must be %s, not %s", fieldName(path), wanted, describe(semantic.JSONKind))
}

func fieldName(path []string) string { return strings.Join(path, ".") }

func expected(goType reflect.Type) string {
	return map[reflect.Kind]string{
		reflect.String: "a string", reflect.Bool: "true or false", reflect.Slice: "a list",
		reflect.Int32: "a whole number", reflect.Int64: "a whole number",
		reflect.Map: "a mapping", reflect.Struct: "a mapping",
	}[goType.Kind()]
}

func describe(kind jsontext.Kind) string {
	return map[jsontext.Kind]string{
		'"': "a string", '0': "a number", 't': "a boolean", 'f': "a boolean", '{': "a mapping", '[': "a list",
	}[kind]
}
