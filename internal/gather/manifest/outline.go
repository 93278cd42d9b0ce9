package manifest

import (
	"encoding/binary"
	"strconv"
)

// Outline is a tree of Nodes, packed into a third of their memory and with no pointer for the garbage collector to follow.
// Each node is its flags, its three offsets, its key and its children, the last two preceded by their size.
type Outline string

const (
	flowFlag = 1 << (2 + iota)
	aliasFlag
	shapeMask = flowFlag - 1

	// childrenSizeBytes has a fixed width, so that the size can be filled in after the children are written.
	childrenSizeBytes = 4
)

func pack(root *Node) Outline { return Outline(appendNode(make([]byte, 0, 2<<10), root, 0)) }

// appendNode writes each offset as the distance from an earlier one, which is small.
func appendNode(out []byte, node *Node, base int32) []byte {
	flags := byte(node.Shape)
	if node.Flow {
		flags |= flowFlag
	}
	if node.Alias {
		flags |= aliasFlag
	}
	out = append(out, flags)
	for _, number := range [...]int32{node.KeyStart - base, node.Start - node.KeyStart, node.End - node.Start, int32(len(node.Key))} {
		out = binary.AppendVarint(out, int64(number))
	}
	out = append(out, node.Key...)
	if node.Shape < Mapping {
		return out
	}
	sizeAt := len(out)
	out = append(out, make([]byte, childrenSizeBytes)...)
	for i := range node.Children {
		out = appendNode(out, &node.Children[i], node.Start)
	}
	binary.LittleEndian.PutUint32(out[sizeAt:], uint32(len(out)-sizeAt-childrenSizeBytes))
	return out
}

// next unpacks the first node without its children. It returns those, and the nodes that follow.
func (o Outline) next(base int32) (node Node, children, rest Outline) {
	node.Shape, node.Flow, node.Alias = Shape(o[0]&shapeMask), o[0]&flowFlag != 0, o[0]&aliasFlag != 0
	o = o[1:]
	number := func() int32 {
		value, size := binary.Varint([]byte(o[:min(len(o), binary.MaxVarintLen32)]))
		o = o[size:]
		return int32(value)
	}
	node.KeyStart = base + number()
	node.Start = node.KeyStart + number()
	node.End = node.Start + number()
	keySize := number()
	if node.Key, o = string(o[:keySize]), o[keySize:]; node.Shape < Mapping {
		return node, "", o
	}
	end := childrenSizeBytes + binary.LittleEndian.Uint32([]byte(o[:childrenSizeBytes]))
	return node, o[childrenSizeBytes:end], o[end:]
}

// unpack fills in a node's children: all the way down if whole is true, and otherwise only along a path.
func (o Outline) unpack(parent *Node, path []string, whole bool) {
	count := 0
	for rest := o; rest != ""; count++ {
		_, _, rest = rest.next(0)
	}
	parent.Children = make([]Node, 0, count)
	for o != "" {
		child, children, rest := o.next(parent.Start)
		parent.Children, o = append(parent.Children, child), rest
		switch last := &parent.Children[len(parent.Children)-1]; {
		case whole, child.Key == mergeKey:
			children.unpack(last, nil, true)
		case len(path) > 0 && (child.Key == path[0] || parent.Shape == Sequence && strconv.Itoa(len(parent.Children)-1) == path[0]):
			children.unpack(last, path[1:], false)
		}
	}
}

// Root unpacks the whole tree.
func (o Outline) Root() *Node {
	root, children, _ := o.next(0)
	children.unpack(&root, nil, true)
	return &root
}

// Start is the offset at which the root begins.
func (o Outline) Start() int {
	root, _, _ := o.next(0)
	return int(root.Start)
}

// Deepest is Root().Deepest, but quicker: the node that it returns has its children, and may lack theirs.
func (o Outline) Deepest(path []string) (*Node, []string) {
	root, children, _ := o.next(0)
	children.unpack(&root, path, false)
	return root.Deepest(path)
}

// Keys calls visit with the path of each key, merged and replaced ones included. It unpacks nothing, and reuses the path.
func (o Outline) Keys(visit func(path []string)) {
	const usualDepth = 16
	root, children, _ := o.next(0)
	children.keys(root, make([]string, 0, usualDepth), visit)
}

func (o Outline) keys(parent Node, path []string, visit func(path []string)) {
	for index := 0; o != ""; index++ {
		child, children, rest := o.next(0)
		below := path
		switch {
		case child.Key == mergeKey, parent.Shape == Sequence && parent.Key == mergeKey:
		case parent.Shape == Sequence:
			below = append(below, strconv.Itoa(index))
		default:
			below = append(below, child.Key)
			visit(below)
		}
		children.keys(child, below, visit)
		o = rest
	}
}
