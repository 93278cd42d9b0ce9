package manifest

import (
	"slices"
	"strconv"
)

// Node is the place of a value in a file's Text.
type Node struct {
	// Key is the value's key, if its parent is a mapping. It is << for a merge.
	Key string
	// An alias has the Children of its anchor, with their offsets at the anchor.
	Children []Node
	// KeyStart is the offset of the key, or Start if there is none. Start lies after any anchor and tag.
	KeyStart, Start, End int32
	Shape                Shape
	Flow, Alias          bool
}

// Shape says whether a value is a scalar, a mapping or a sequence.
type Shape uint8

// The shapes. A BlockScalar is a text that starts with | or >.
const (
	Scalar Shape = iota
	BlockScalar
	Mapping
	Sequence
)

const mergeKey = "<<"

// Child finds a key or an index, or returns nil. As in kubectl, the last of equal keys wins, merged ones included.
func (n *Node) Child(step string) *Node {
	if n.Shape == Sequence {
		if index, err := strconv.Atoi(step); err == nil && index >= 0 && index < len(n.Children) {
			return &n.Children[index]
		}
		return nil
	}
	for i := range slices.Backward(n.Children) {
		child := &n.Children[i]
		if child.Key == step {
			return child
		}
		if child.Key == mergeKey {
			if merged := child.merged(step); merged != nil {
				return merged
			}
		}
	}
	return nil
}

func (n *Node) merged(key string) *Node {
	if n.Shape != Sequence {
		return n.Child(key)
	}
	for i := range n.Children {
		if child := n.Children[i].Child(key); child != nil {
			return child
		}
	}
	return nil
}

// Deepest follows a path as far as it exists, and returns the steps that are left.
func (n *Node) Deepest(path []string) (*Node, []string) {
	for i, step := range path {
		child := n.Child(step)
		if child == nil {
			return n, path[i:]
		}
		n = child
	}
	return n, nil
}
