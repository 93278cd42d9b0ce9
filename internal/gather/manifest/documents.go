package manifest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"sync"

	"k8s.io/client-go/util/workqueue"
)

const (
	whitespace = " \t\r\n"
	separator  = "---"
	// byteOrderMark also stands in the middle of files that were joined with cat.
	byteOrderMark = "\uFEFF"
)

// parser collects what a part of a file holds. Several of them may read one file at once.
type parser struct {
	file     *File
	objects  []*Object
	problems []error
	strays   []int
	// aliasBudget is how many bytes aliases may still expand to.
	aliasBudget int
	// hazard is a problem that could exhaust the memory or the stack of a parser without limits, such as kustomize's.
	hazard error
}

func (p *parser) problem(offset int, format string, args ...any) {
	p.problems = append(p.problems, Problem{Place: p.file.Name, Line: p.file.line(offset), Message: fmt.Sprintf(format, args...)})
}

func (p *parser) fail(found *fault) {
	if p.problem(found.offset, "%s", found.message); found.hazard {
		p.hazard = p.problems[len(p.problems)-1]
	}
}

// Parallel calls do for each index below count, on all processors.
func Parallel(count int, do func(index int)) {
	if count == 1 {
		do(0)
		return
	}
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), count, do)
}

// readEach reads parts in parallel, with the same result as if it had read them in order.
func (p *parser) readEach(parts []span, read func(*parser, span)) {
	for batch := range slices.Chunk(parts, batchSize) {
		parsers := make([]parser, len(batch))
		if len(batch) > 1 {
			Parallel(len(batch), func(i int) {
				parsers[i].file = p.file
				read(&parsers[i], batch[i])
			})
		}
		for i := range parsers {
			// All parts share one budget for aliases, so a part that has any is read again, in its turn.
			if done := &parsers[i]; done.file == nil || done.aliasBudget < 0 {
				read(p, batch[i])
			} else {
				p.take(done)
			}
			if p.aliasBudget < 0 || len(p.problems) >= maxProblems {
				return
			}
		}
	}
}

func (p *parser) take(other *parser) {
	p.objects, p.problems, p.strays = append(p.objects, other.objects...), append(p.problems, other.problems...), append(p.strays, other.strays...)
	p.hazard = cmp.Or(p.hazard, other.hazard)
}

// readDocuments cuts the text at separators before parsing, so that one broken document does not hide the next.
func (p *parser) readDocuments() {
	f, start := p.file, 0
	var documents []span
	for i := range f.lineStarts {
		lineStart := f.lineStart(i)
		rest, isSeparator := bytes.CutPrefix(bytes.TrimPrefix(f.Text[lineStart:f.lineEnd(i)], []byte(byteOrderMark)), []byte(separator))
		if !isSeparator {
			continue
		}
		documents, start = append(documents, span{start, lineStart}), f.lineEnd(i)
		if rest = bytes.TrimSpace(rest); len(rest) > 0 && rest[0] != '#' && len(p.problems) < maxProblems {
			p.fail(&fault{offset: lineStart, hazard: true, message: "kubectl allows only a comment after ---; move the rest to the next line"})
		}
	}
	p.readEach(append(documents, span{start, len(f.Text)}), (*parser).readDocument)
}

func (p *parser) readDocument(at span) {
	if bytes.HasPrefix(p.file.Text[at.start:at.end], []byte(byteOrderMark)) {
		at.start += len(byteOrderMark)
	}
	text := p.file.Text[at.start:at.end]
	var jsonFault *fault
	if bytes.HasPrefix(bytes.TrimLeft(text, whitespace), []byte("{")) {
		if jsonFault = p.readJSON(at.start, at.end); jsonFault == nil {
			return
		}
		// Trying a large JSON document as YAML would take far more memory, only to fail again.
		if len(text) > largeBytes && jsonStart.Match(text) {
			jsonFault.hazard = true
			p.fail(jsonFault)
			return
		}
	}
	if p.readYAMLList(at) {
		return
	}
	// A brace also opens YAML in flow style.
	root, encoded, found := p.parseYAML(at)
	if found != nil {
		if jsonFault != nil && !found.template && !found.hazard && jsonStart.Match(text) {
			found = jsonFault
		}
		p.fail(found)
	} else if root != nil {
		p.addDocument(root, encoded)
	}
}

var jsonStart = regexp.MustCompile(`^\s*\{\s*"`)

// fault is why a document cannot be read.
type fault struct {
	offset           int
	message          string
	template, hazard bool
}

// parsingLarge keeps the memory that parsing takes from growing with the number of processors.
var parsingLarge sync.Mutex

// admit refuses a document with too many values, which it counts by the signs that can stand before one.
// Otherwise it waits for the document's turn, which done ends.
func (f *File) admit(at span) (done func(), refusal *fault) {
	if at.end-at.start < largeBytes {
		return func() {}, nil
	}
	values := 0
	for _, sign := range []string{",", ":", "[", "{", "- ", "-\n", "-\r", "-\t", "?"} {
		values += bytes.Count(f.Text[at.start:at.end], []byte(sign))
	}
	if values > maxValues {
		message := fmt.Sprintf("this document has more than the limit of %d values; split it, or print a List with kubectl get -o yaml or -o json", maxValues)
		return nil, &fault{offset: at.start, message: message, hazard: true}
	}
	parsingLarge.Lock()
	return parsingLarge.Unlock, nil
}

// parseYAML gives a document's outline and its value as JSON. The outline is nil if the document is empty.
func (p *parser) parseYAML(at span) (*Node, []byte, *fault) {
	done, refusal := p.file.admit(at)
	if refusal != nil {
		return nil, nil, refusal
	}
	defer done()
	text := p.file.Text[at.start:at.end]
	document, err := parseYAML(text)
	if err != nil {
		if offset, found := findTemplateAction(text); found {
			return nil, nil, templateFault(at.start + offset)
		}
		return nil, nil, p.file.syntaxFault(at.start, at.end, err)
	}
	if len(document.Content) == 0 {
		return nil, nil, nil
	}

	outliner := newOutliner(text, at.start, p.aliasBudget)
	root, _ := outliner.outline(document.Content[0])
	if p.aliasBudget = outliner.aliasBudget; outliner.fault != nil || outliner.template != nil {
		return nil, nil, cmp.Or(outliner.fault, outliner.template)
	}
	encoded, err := appendJSON(make([]byte, 0, len(text)), document.Content[0])
	if err != nil {
		return nil, nil, &fault{offset: int(root.Start), message: "invalid YAML: " + yamlErrorPrefix.ReplaceAllString(err.Error(), "")}
	}
	return &root, encoded, nil
}
