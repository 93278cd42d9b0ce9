package manifest

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// span is a range of a file's Text.
type span struct{ start, end int }

func newDecoder(text []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// entries goes through a valid JSON object or array without copying it. The keys of an array are empty.
func entries(value []byte) iter.Seq2[string, span] {
	return func(yield func(string, span) bool) {
		decoder := newDecoder(value)
		opener, err := decoder.ReadToken()
		for kind := opener.Kind(); err == nil && (kind == '{' || kind == '['); {
			var key, entry jsontext.Value
			if kind == '{' {
				if key, err = decoder.ReadValue(); err != nil {
					return
				}
			}
			if entry, err = decoder.ReadValue(); err != nil {
				return
			}
			if end := int(decoder.InputOffset()); !yield(text(key), span{end - len(entry), end}) {
				return
			}
		}
	}
}

// member is the value at a path of keys and indexes in valid JSON, or nil.
func member(value []byte, path ...string) jsontext.Value {
	if at, found := locate(value, path); found {
		return value[at.start:at.end]
	}
	return nil
}

// locate finds the value at a path of keys and indexes in valid JSON.
func locate(value []byte, path []string) (at span, found bool) {
	at = span{0, len(value)}
	for _, step := range path {
		parent, index := at, 0
		for name, entry := range entries(value[parent.start:parent.end]) {
			if name == step || value[parent.start] == '[' && strconv.Itoa(index) == step {
				at = span{parent.start + entry.start, parent.start + entry.end}
				break
			}
			index++
		}
		if at == parent {
			return span{}, false
		}
	}
	return at, true
}

// text is a JSON string's value, and empty for anything else.
func text(value jsontext.Value) string {
	if value.Kind() != '"' {
		return ""
	}
	unquoted, _ := jsontext.AppendUnquote(make([]byte, 0, len(value)), value)
	return string(unquoted)
}

// readJSON reads a stream of values. The YAML parser cannot do this job, because it refuses surrogate pairs and long keys.
func (p *parser) readJSON(start, end int) *fault {
	decoder := newDecoder(p.file.Text[start:end])
	var values []span
	for {
		value, err := decoder.ReadValue()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			found := &fault{offset: start}
			if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
				found.offset, err = start+int(syntax.ByteOffset), syntax.Err
			}
			found.message = "invalid JSON: " + err.Error()
			return found
		}
		valueEnd := start + int(decoder.InputOffset())
		values = append(values, span{valueEnd - len(value), valueEnd})
	}
	p.readEach(values, func(p *parser, at span) {
		if !p.readJSONList(at) {
			if root, encoded := p.parseJSON(at); root != nil {
				p.addDocument(root, encoded)
			}
		}
	})
	return nil
}

// parseJSON returns nil, and notes the problem, for a value that kubectl could not read.
func (p *parser) parseJSON(at span) (*Node, []byte) {
	done, refusal := p.file.admit(at)
	if refusal != nil {
		p.fail(refusal)
		return nil, nil
	}
	defer done()
	text := p.file.Text[at.start:at.end]
	root, err := jsonOutliner{newDecoder(text), text, at.start}.outline()
	var encoded []byte
	if err == nil {
		encoded, err = p.file.appendCompact(make([]byte, 0, len(text)), &root)
	}
	if err != nil {
		p.problem(at.start, "invalid JSON: %v", err)
		return nil, nil
	}
	return &root, encoded
}

// appendCompact appends what kubectl would send for a value of a JSON document.
func (f *File) appendCompact(out []byte, node *Node) ([]byte, error) {
	switch written := f.Text[node.Start:node.End]; {
	case node.Shape == Sequence:
		return appendEach(out, "[]", node.Children, func(out []byte, item Node) ([]byte, error) { return f.appendCompact(out, &item) })
	case node.Shape == Mapping:
		pairs := make([]pair[*Node], len(node.Children))
		for i := range pairs {
			pairs[i] = pair[*Node]{node.Children[i].Key, &node.Children[i]}
		}
		return appendObject(out, pairs, f.appendCompact)
	case written[0] == '"' && !bytes.ContainsRune(written, '\\'):
		return append(out, written...), nil
	default:
		// This undoes needless escapes, and turns 30.0 into 30.
		return jsontext.AppendFormat(out, written, jsontext.CanonicalizeRawFloats(true), jsontext.AllowInvalidUTF8(true))
	}
}

type jsonOutliner struct {
	*jsontext.Decoder
	text []byte
	base int
}

// next is the offset of the next token.
func (o jsonOutliner) next() int32 {
	return int32(o.base + len(o.text) - len(bytes.TrimLeft(o.text[o.InputOffset():], whitespace+",:")))
}

func (o jsonOutliner) outline() (Node, error) {
	node := Node{KeyStart: o.next(), Start: o.next()}
	token, err := o.ReadToken()
	if err != nil {
		return node, err
	}
	switch token.Kind() {
	case '{':
		node.Shape, err = Mapping, o.children(&node, '}')
	case '[':
		node.Shape, err = Sequence, o.children(&node, ']')
	}
	node.End = int32(o.base + int(o.InputOffset()))
	return node, err
}

func (o jsonOutliner) children(node *Node, closer jsontext.Kind) error {
	node.Flow = true
	for o.PeekKind() != closer {
		key, keyStart := "", o.next()
		if closer == '}' {
			token, err := o.ReadToken()
			if err != nil {
				return err
			}
			key = token.String()
		}
		child, err := o.outline()
		if err != nil {
			return err
		}
		child.Key, child.KeyStart = key, keyStart
		node.Children = append(node.Children, child)
	}
	_, err := o.ReadToken()
	return err
}
