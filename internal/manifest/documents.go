package manifest

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

const (
	whitespace = " \t\r\n"
	separator  = "---"
	// byteOrderMark stands in the middle of files that were joined with cat.
	byteOrderMark = "\uFEFF"
)

// readDocuments cuts the text at separators before parsing, so that one broken document does not hide the next.
func (f *File) readDocuments() {
	start := 0
	for i, lineStart := range f.lineStarts {
		rest, isSeparator := bytes.CutPrefix(bytes.TrimPrefix(f.Text[lineStart:f.lineEnd(i)], []byte(byteOrderMark)), []byte(separator))
		if !isSeparator {
			continue
		}
		f.readDocument(start, lineStart)
		start = f.lineEnd(i)
		if rest = bytes.TrimSpace(rest); len(rest) > 0 && rest[0] != '#' {
			f.problem(lineStart, "kubectl allows only a comment after ---; move the rest to the next line")
		}
		if f.aliasBudget < 0 || len(f.Problems) >= maxProblems {
			return
		}
	}
	f.readDocument(start, len(f.Text))
}

func (f *File) lineEnd(index int) int {
	if index+1 < len(f.lineStarts) {
		return f.lineStarts[index+1]
	}
	return len(f.Text)
}

func (f *File) readDocument(start, end int) {
	if bytes.HasPrefix(f.Text[start:end], []byte(byteOrderMark)) {
		start += len(byteOrderMark)
	}
	text := f.Text[start:end]
	var jsonFault *fault
	if bytes.HasPrefix(bytes.TrimLeft(text, whitespace), []byte("{")) {
		if jsonFault = f.readJSON(start, end); jsonFault == nil {
			return
		}
	}
	// A brace also opens YAML in flow style.
	if found := f.readYAML(start, end); found != nil {
		if jsonFault != nil && !found.template && jsonStart.Match(text) {
			found = jsonFault
		}
		f.problem(found.offset, "%s", found.message)
	}
}

var jsonStart = regexp.MustCompile(`^\s*\{\s*"`)

// fault is why a document cannot be read.
type fault struct {
	offset   int
	message  string
	template bool
}

func (f *File) readYAML(start, end int) *fault {
	text := f.Text[start:end]
	document, err := parseYAML(text)
	if err != nil {
		if offset, found := findTemplateAction(text); found {
			return templateFault(start + offset)
		}
		return f.syntaxFault(start, end, err)
	}
	if len(document.Content) == 0 {
		return nil
	}

	outliner := newOutliner(text, start, f.aliasBudget)
	root, _ := outliner.outline(document.Content[0])
	if f.aliasBudget = outliner.aliasBudget; outliner.fault != nil {
		return outliner.fault
	}
	// The values come from kubectl's own library, which reads YAML 1.1.
	converted, err := yaml.YAMLToJSON(text)
	if err != nil {
		return &fault{offset: int(root.Start), message: "invalid YAML: " + yamlErrorPrefix.ReplaceAllString(err.Error(), "")}
	}
	f.addDocument(&root, converted)
	return nil
}

var yamlErrorPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// syntaxFault finds the line at which the error first shows. The library names the start of the enclosing block,
// or no line at all.
func (f *File) syntaxFault(start, end int, err error) *fault {
	prefix := yamlErrorPrefix.FindStringSubmatch(err.Error())
	first, last := f.line(start)-1, f.line(max(start, end-1))-1
	if prefix != nil {
		stated, _ := strconv.Atoi(prefix[1])
		first = min(last, first+max(0, stated-1))
	}
	for first < last && end-start <= maxSearchedBytes {
		middle := (first + last) / 2
		if partial := syntaxError(f.Text[start:f.lineEnd(middle)]); partial != nil && partial.Error() == err.Error() {
			last = middle
		} else {
			first = middle + 1
		}
	}
	message := "invalid YAML: " + yamlErrorPrefix.ReplaceAllString(err.Error(), "")
	line := f.Text[f.lineStarts[first]:f.lineEnd(first)]
	if indent := line[:len(line)-len(bytes.TrimLeft(line, " \t"))]; bytes.ContainsRune(indent, '\t') {
		message += "; indent with spaces, not tabs"
	}
	return &fault{offset: f.lineStarts[first], message: message}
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
