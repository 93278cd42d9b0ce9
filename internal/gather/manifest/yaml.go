package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// outliner turns one document's syntax tree into Nodes, which are far smaller and hold offsets.
type outliner struct {
	text        []byte
	base        int
	lineStarts  []int32
	anchors     map[*yaml.Node]anchor
	aliasBudget int
	// A fault ends the work. A template does not, since a fault may follow it.
	fault, template *fault
	// position continues from the last place that it looked up, so that one long line does not take quadratic time.
	line, column, offset int
}

type anchor struct {
	node Node
	size int
}

func newOutliner(text []byte, base, aliasBudget int) *outliner {
	return &outliner{
		text: text, base: base, aliasBudget: aliasBudget,
		lineStarts: lineStarts(text, true),
		anchors:    map[*yaml.Node]anchor{},
	}
}

// outline returns a value's Node, and the size that the value has with its aliases expanded.
func (o *outliner) outline(value *yaml.Node) (Node, int) {
	if o.fault != nil {
		return Node{}, 0
	}
	start := o.position(value)
	if value.Kind == yaml.AliasNode {
		return o.alias(value, start)
	}
	// The syntax tree does not record the bare tag !, which makes a scalar a string.
	if value.Kind == yaml.ScalarNode && value.Style&yaml.TaggedStyle == 0 && bytes.HasPrefix(o.text[start:], []byte("! ")) {
		value.Tag, value.Style = "!!str", value.Style|yaml.TaggedStyle
	}
	if value.Anchor != "" || value.Style&yaml.TaggedStyle != 0 {
		start = o.skipProperties(value, start)
	}
	node, size := Node{Flow: value.Style&yaml.FlowStyle != 0}, nodeBytes+len(value.Value)
	var end int
	if value.Kind == yaml.ScalarNode {
		node.Shape, end = o.scalar(value, start)
	} else {
		size += o.children(value, &node)
		end = o.collectionEnd(&node, start)
	}
	node.KeyStart, node.Start, node.End = int32(o.base+start), int32(o.base+start), int32(o.base+end)
	if value.Anchor != "" {
		o.anchors[value] = anchor{node, size}
	}
	return node, size
}

func (o *outliner) alias(value *yaml.Node, start int) (Node, int) {
	target, complete := o.anchors[value.Alias]
	if o.aliasBudget -= target.size; !complete {
		o.fault = &fault{offset: o.base + start, hazard: true, message: fmt.Sprintf("the anchor %s contains itself", value.Value)}
	} else if o.aliasBudget < 0 {
		o.fault = &fault{offset: o.base + start, hazard: true, message: fmt.Sprintf("aliases expand to more than the limit of %d MiB", maxAliasBytes>>20)}
	}
	node := target.node
	node.Alias = true
	node.KeyStart, node.Start = int32(o.base+start), int32(o.base+start)
	node.End = int32(o.base + min(len(o.text), start+len("*")+len(value.Value)))
	return node, target.size
}

func (o *outliner) children(value *yaml.Node, node *Node) (size int) {
	stride := 1
	if node.Shape = Sequence; value.Kind == yaml.MappingNode {
		node.Shape, stride = Mapping, 2
	}
	node.Children = make([]Node, 0, len(value.Content)/stride)
	for i := 0; i < len(value.Content) && o.fault == nil; i += stride {
		if node.Shape == Sequence {
			item, itemSize := o.outline(value.Content[i])
			node.Children, size = append(node.Children, item), size+itemSize
			continue
		}
		key := value.Content[i]
		keyStart := o.position(key)
		// YAML reads {{ x }} as a mapping whose key is a mapping.
		if key.Kind == yaml.MappingNode && bytes.Contains(o.text[max(0, keyStart-1):min(len(o.text), keyStart+2)], []byte("{{")) {
			o.template = cmp.Or(o.template, templateFault(o.base+keyStart))
		}
		_, keySize := o.outline(key)
		entry, entrySize := o.outline(value.Content[i+1])
		if entry.Key, entry.KeyStart = key.Value, int32(o.base+keyStart); key.Alias != nil {
			entry.Key = key.Alias.Value
		}
		node.Children, size = append(node.Children, entry), size+keySize+entrySize
	}
	return size
}

func (o *outliner) position(value *yaml.Node) int {
	if value.Line > len(o.lineStarts) {
		return len(o.text)
	}
	if value.Line != o.line || value.Column < o.column {
		o.line, o.column, o.offset = value.Line, 1, int(o.lineStarts[value.Line-1])
	}
	for ; o.column < value.Column; o.column++ {
		o.offset += runeLen(o.text[o.offset:])
	}
	return o.offset
}

var (
	properties = regexp.MustCompile(`^(?:[ \t]*[&!][^\s,\[\]{}]*)+`)
	filler     = regexp.MustCompile(`^(?:[\s,]|#[^\r\n]*)*`)
)

func (o *outliner) skipProperties(value *yaml.Node, offset int) int {
	offset += len(properties.Find(o.text[offset:]))
	if value.Kind == yaml.ScalarNode && value.Value == "" && value.Style&^yaml.TaggedStyle == 0 {
		return offset
	}
	return offset + len(filler.Find(o.text[offset:]))
}

func (o *outliner) collectionEnd(node *Node, start int) int {
	end := min(len(o.text), start+1)
	if len(node.Children) > 0 {
		end = max(start, int(node.Children[len(node.Children)-1].End)-o.base)
	}
	if node.Flow {
		end = min(len(o.text), end+len(filler.Find(o.text[end:]))+1)
	}
	return end
}

// scalar finds where a scalar ends, which the library does not tell.
func (o *outliner) scalar(value *yaml.Node, start int) (Shape, int) {
	shape, end := Scalar, start
	switch {
	case value.Style&(yaml.DoubleQuotedStyle|yaml.SingleQuotedStyle) != 0:
		return Scalar, start + quotedLen(o.text[start:])
	case value.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		shape = BlockScalar
		end += max(0, bytes.IndexAny(o.text[start:], "\r\n"))
	}
	// Folding and indentation change only the space between words.
	for word := range strings.FieldsSeq(value.Value) {
		if index := bytes.Index(o.text[end:], []byte(word)); index >= 0 {
			end += index + len(word)
		}
	}
	return shape, end
}

func quotedLen(text []byte) int {
	for i := 1; i < len(text); i++ {
		switch quote := text[0]; {
		case quote == '"' && text[i] == '\\', quote == '\'' && bytes.HasPrefix(text[i:], []byte("''")):
			i++
		case text[i] == quote:
			return i + 1
		}
	}
	return len(text)
}

func runeLen(text []byte) int {
	_, size := utf8.DecodeRune(text)
	return size
}
