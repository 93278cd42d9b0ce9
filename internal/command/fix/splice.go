package fix

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"graceguard.io/graceguard/internal/gather/manifest"
)

// A hook has one action, so a native sleep takes the place of an exec that only sleeps.
const (
	sleepAction = "sleep"
	execAction  = "exec"
)

// splice replaces a range of a file's text.
type splice struct {
	start, end int
	text       string
}

// apply makes each splice once, however many aliases lead to it. It drops one that overlaps another,
// which the caller notices when it reads the result.
func apply(text []byte, splices []splice) []byte {
	slices.SortStableFunc(splices, func(a, b splice) int { return a.start - b.start })
	var edited []byte
	done, seen := 0, map[splice]bool{}
	for _, s := range splices {
		if s.start >= done && !seen[s] {
			edited = append(append(edited, text[done:s.start]...), s.text...)
			done, seen[s] = s.end, true
		}
	}
	return append(edited, text[done:]...)
}

func spliceFor(object *manifest.Object, s setting) splice {
	root := object.Node.Root()
	node, missing := root.Deepest(s.path)
	found := s.path[:len(s.path)-len(missing)]
	number := strconv.FormatInt(s.Seconds, 10)
	if len(missing) == 0 && node.Start < node.End {
		return splice{int(node.Start), int(node.End), number}
	}
	if len(node.Children) == 0 {
		parent, _ := root.Deepest(found[:len(found)-1])
		return replace(layoutOf(object, parent, node), node, s.path[len(found)-1:], number)
	}
	if exec := node.Child(execAction); exec != nil && missing[0] == sleepAction {
		return replace(layoutOf(object, node, exec), exec, missing, number)
	}

	last := &node.Children[len(node.Children)-1]
	l := layoutOf(object, node, last)
	entry := l.entry(missing, number, l.indent)
	switch {
	case l.flow:
		return splice{int(last.End), int(last.End), "," + l.between + entry}
	case endsInBlockScalar(last):
		// The new entry goes before a block scalar, since blank lines or a newline after one would change its value.
		return splice{int(last.KeyStart), int(last.KeyStart), entry + l.between}
	default:
		end := endOfEntry(object.File.Text, int(last.End), len(l.indent))
		return splice{end, end, l.between + entry}
	}
}

func endsInBlockScalar(node *manifest.Node) bool {
	for !node.Alias && len(node.Children) > 0 {
		node = &node.Children[len(node.Children)-1]
	}
	return !node.Alias && node.Shape == manifest.BlockScalar
}

// endOfEntry moves to the end of the line, and past the comments below that are indented as part of the entry.
func endOfEntry(text []byte, offset, indent int) int {
	for {
		length := bytes.IndexAny(text[offset:], "\r\n")
		if length < 0 {
			return len(text)
		}
		offset += length
		next := bytes.TrimLeft(text[offset:], "\r\n")
		content := bytes.TrimLeft(next, " ")
		if len(next)-len(content) <= indent || !bytes.HasPrefix(content, []byte("#")) {
			return offset
		}
		offset = len(text) - len(content)
	}
}

var (
	// anyComment is one of YAML or of a script, but not a #! line.
	anyComment = regexp.MustCompile(`#[^!]`)
	anyLine    = regexp.MustCompile(`[^\r\n]+`)
)

// replace writes a new entry in the place of an old one. An old one with comments in it stays above, commented out,
// except in JSON, which has no comments.
func replace(l layout, old *manifest.Node, keys []string, number string) splice {
	var text strings.Builder
	if written := l.text[old.KeyStart:old.End]; anyComment.Match(written) && (l.quote == "" || !l.flow) {
		for _, line := range anyLine.FindAllString(string(written), -1) {
			text.WriteString("# " + strings.TrimPrefix(line, l.indent) + l.newline + l.indent)
		}
	}
	return splice{int(old.KeyStart), int(old.End), text.String() + l.entry(keys, number, l.indent)}
}
