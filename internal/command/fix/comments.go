package fix

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/text"
)

var (
	yamlComment = regexp.MustCompile(`(?:^|[\s,\[{])(#[^\r\n]*)`)
	// Only a script that does nothing but sleep is replaced, so its comments need no parser.
	shellComment = regexp.MustCompile(`(?:^|[\s;])(#[^!\r\n].*)`)
)

// commentsIn lists the comments inside an entry, in order: those of YAML, and those of the shell in its strings.
// The YAML library drops some comments in flow style, so they are read from the text between the values.
func commentsIn(source []byte, entry *manifest.Node) (comments []string) {
	done := int(entry.KeyStart)
	readUpTo := func(offset int) {
		for _, match := range yamlComment.FindAllSubmatch(source[done:max(done, offset)], -1) {
			comments = append(comments, string(match[1]))
		}
		done = max(done, offset)
	}
	var visit func(*manifest.Node)
	visit = func(node *manifest.Node) {
		switch {
		// What an alias refers to stays in the file.
		case node.Alias:
		case node.Shape == manifest.Mapping, node.Shape == manifest.Sequence:
			for i := range node.Children {
				visit(&node.Children[i])
			}
		default:
			readUpTo(int(node.Start))
			value := string(source[node.Start:node.End])
			if header := strings.IndexAny(value, "\r\n"); node.Shape == manifest.BlockScalar && header >= 0 {
				readUpTo(int(node.Start) + header)
			}
			comments, done = append(comments, scriptComments(value)...), max(done, int(node.End))
		}
	}
	visit(entry)
	readUpTo(int(entry.End))
	return comments
}

func scriptComments(scalar string) (comments []string) {
	var script string
	if !strings.Contains(scalar, "#") || yaml.Unmarshal([]byte(scalar), &script) != nil {
		return nil
	}
	for _, match := range shellComment.FindAllStringSubmatch(script, -1) {
		comments = append(comments, strings.TrimRight(text.Line(match[1]), " "))
	}
	return comments
}
