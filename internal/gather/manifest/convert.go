package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// A document is parsed once, and its syntax tree gives both the positions and the JSON. The parser that has positions
// reads YAML 1.2, and kubectl reads 1.1, so the differences are made up for here: booleans, dates, keys and merges.

// booleans are the words that YAML 1.1 takes for true and false.
var booleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true, "true": true, "True": true, "TRUE": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false, "false": false, "False": false, "FALSE": false,
}

// appendJSON appends what kubectl would send for a value. The outliner must have bounded its aliases.
func appendJSON(out []byte, node *yaml.Node) ([]byte, error) {
	switch node = followAlias(node); node.Kind {
	case yaml.ScalarNode:
		return appendScalar(out, node)
	case yaml.SequenceNode:
		return appendEach(out, "[]", node.Content, appendJSON)
	}
	pairs, err := appendPairs(make([]pair[*yaml.Node], 0, len(node.Content)/2), node)
	if err != nil {
		return nil, err
	}
	return appendObject(out, pairs, appendJSON)
}

// appendEach writes a list of items between two brackets.
func appendEach[T any](out []byte, brackets string, items []T, appendItem func([]byte, T) ([]byte, error)) (_ []byte, err error) {
	out = append(out, brackets[0])
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		if out, err = appendItem(out, item); err != nil {
			return nil, err
		}
	}
	return append(out, brackets[1]), nil
}

type pair[T any] struct {
	key   string
	value T
}

// appendObject sorts the keys, so that equal objects have equal JSON. Of equal keys the last wins.
func appendObject[T any](out []byte, pairs []pair[T], appendValue func([]byte, T) ([]byte, error)) ([]byte, error) {
	slices.Reverse(pairs)
	slices.SortStableFunc(pairs, func(a, b pair[T]) int { return strings.Compare(a.key, b.key) })
	pairs = slices.CompactFunc(pairs, func(a, b pair[T]) bool { return a.key == b.key })
	return appendEach(out, "{}", pairs, func(out []byte, each pair[T]) ([]byte, error) {
		out, _ = jsontext.AppendQuote(out, each.key) // The parsers give only valid UTF-8.
		return appendValue(append(out, ':'), each.value)
	})
}

func followAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func appendScalar(out []byte, node *yaml.Node) ([]byte, error) {
	if truth, isBoolean := booleans[node.Value]; isBoolean && (node.Style == 0 || node.Tag == "!!bool") {
		return strconv.AppendBool(out, truth), nil
	}
	if node.Tag == "!!str" || node.Tag == "!!timestamp" {
		return jsontext.AppendQuote(out, node.Value)
	}
	if number, err := strconv.ParseInt(node.Value, 0, 64); err == nil && node.Tag == "!!int" {
		return strconv.AppendInt(out, number, 10), nil
	}
	var value any
	if err := node.Decode(&value); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("JSON has no number %s; put it in quotes", node.Value)
	}
	return append(out, encoded...), nil
}

// appendPairs puts merged entries in the place of their <<. Of a list of merges the first wins, so it goes last.
func appendPairs(pairs []pair[*yaml.Node], mapping *yaml.Node) (_ []pair[*yaml.Node], err error) {
	if mapping.Kind != yaml.MappingNode {
		return nil, errors.New("only a mapping, or a list of mappings, can be merged with <<")
	}
	for entry := range slices.Chunk(mapping.Content, 2) {
		key, value := entry[0], entry[1]
		if key.Tag != "!!merge" {
			name, err := keyName(followAlias(key))
			if err != nil {
				return nil, err
			}
			pairs = append(pairs, pair[*yaml.Node]{name, value})
			continue
		}
		merged := entry[1:]
		if value.Kind == yaml.SequenceNode {
			merged = value.Content
		}
		for _, source := range slices.Backward(merged) {
			if pairs, err = appendPairs(pairs, followAlias(source)); err != nil {
				return nil, err
			}
		}
	}
	return pairs, nil
}

// keyName turns a number or a boolean into a string, as JSON needs.
func keyName(key *yaml.Node) (string, error) {
	if key.Kind != yaml.ScalarNode || key.Tag == "!!null" {
		return "", errors.New("a key must be a string, a number or a boolean")
	}
	if _, mayBeBoolean := booleans[key.Value]; key.Tag == "!!str" && !mayBeBoolean {
		return key.Value, nil
	}
	encoded, err := appendScalar(nil, key)
	if jsontext.Value(encoded).Kind() == '"' {
		return text(encoded), err
	}
	return string(encoded), err
}
