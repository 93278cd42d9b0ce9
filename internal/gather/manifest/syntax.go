package manifest

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"

	yamlv2 "go.yaml.in/yaml/v2"
	yamlv3 "go.yaml.in/yaml/v3"
)

var yamlErrorPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// hints add a likely cause to the parser's error, if their pattern matches the faulty line or the two above it.
var hints = []struct {
	sign *regexp.Regexp
	text string
}{
	{regexp.MustCompile(`(?m)^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`(?m)(^ *|[:-])\x{A0}`), "replace the no-break space with a plain one"},
	{regexp.MustCompile(`"\{\{[^}]*"[^}]*\}\}`), templateMessage},
	{regexp.MustCompile("(?m)^```"), "remove the Markdown fence"},
	{regexp.MustCompile(`(?m)^\s*//`), "neither YAML nor JSON has // comments"},
}

// countsFromZero matches the errors of the parser, whose lines are one too low. Those of its scanner are right.
var countsFromZero = regexp.MustCompile(`did not find expected (key|node content|'[-,]'|<)`)

// syntaxFault words an error as kubectl's version of the YAML library does, which names the faulty line.
// The later version names only the start of the enclosing block.
func (f *File) syntaxFault(start, end int, err error) *fault {
	var ignored struct{}
	if kubectls := yamlv2.Unmarshal(f.Text[start:end], &ignored); kubectls != nil && !errors.As(kubectls, new(*yamlv2.TypeError)) {
		err = kubectls
	}
	first := f.line(start) - 1
	if prefix := yamlErrorPrefix.FindStringSubmatch(err.Error()); prefix != nil && prefix[1] != "" {
		stated, _ := strconv.Atoi(prefix[1])
		if !countsFromZero.MatchString(err.Error()) {
			stated--
		}
		first = min(first+stated, f.line(end-1)-1)
	}
	message := "invalid YAML: " + yamlErrorPrefix.ReplaceAllString(err.Error(), "")
	for _, hint := range hints {
		if hint.sign.Match(f.Text[max(start, f.lineStart(max(0, first-2))):max(start, f.lineEnd(first))]) {
			message += "; " + hint.text
		}
	}
	return &fault{offset: f.lineStart(first), message: message}
}

// parseYAML refuses text after the document's end, which kubectl would silently drop.
func parseYAML(text []byte) (document yamlv3.Node, err error) {
	decoder := yamlv3.NewDecoder(bytes.NewReader(text))
	if err = decoder.Decode(&document); err == nil {
		if err = decoder.Decode(new(yamlv3.Node)); err == nil {
			err = errors.New("a second document begins here; put --- on a line of its own")
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return document, err
}

func syntaxError(text []byte) error {
	_, err := parseYAML(text)
	return err
}
