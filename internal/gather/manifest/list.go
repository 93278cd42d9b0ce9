package manifest

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The syntax tree of a document takes some fifty times the memory of its text, and kubectl get prints a whole cluster
// as one List. So a List is cut into its items first, and only a few of them are parsed at any time.

const itemsKey = "items"

// impliedType is the type that the items of a list, such as a PodList, may leave out.
func impliedType(list metav1.TypeMeta) metav1.TypeMeta {
	if kind := strings.TrimSuffix(list.Kind, "List"); kind != "" {
		return metav1.TypeMeta{APIVersion: list.APIVersion, Kind: kind}
	}
	return metav1.TypeMeta{}
}

// readJSONList returns false if the value is not an ordinary List.
func (p *parser) readJSONList(at span) bool {
	value := p.file.Text[at.start:at.end]
	fields := map[string]span{}
	for key, field := range entries(value) {
		if _, repeated := fields[key]; repeated {
			return false
		}
		fields[key] = field
	}
	get := func(key string) []byte { return value[fields[key].start:fields[key].end] }
	list := metav1.TypeMeta{APIVersion: text(get("apiVersion")), Kind: text(get("kind"))}
	if !strings.HasSuffix(list.Kind, "List") || !bytes.HasPrefix(get(itemsKey), []byte("[")) {
		return false
	}
	var items []span
	base := at.start + fields[itemsKey].start
	for _, item := range entries(get(itemsKey)) {
		items = append(items, span{base + item.start, base + item.end})
	}
	p.readEach(items, func(p *parser, item span) {
		if node, encoded := p.parseJSON(item); node != nil {
			p.addItem(node, encoded, impliedType(list))
		}
	})
	return true
}

var anchorDefinition = regexp.MustCompile(`[:-] +&[\w-]+\s`)

// readYAMLList returns false if the document is not a List in block style whose items can be parsed one by one.
func (p *parser) readYAMLList(at span) bool {
	text := p.file.Text
	keyStart, items := p.file.cutItems(at)
	if len(items) == 0 {
		return false
	}
	list, isList := listType(slices.Concat(text[at.start:keyStart], []byte(itemsKey+": []\n"), text[items[len(items)-1].end:at.end]))
	if !isList {
		return false
	}
	var faulty atomic.Bool
	trial := &parser{file: p.file, aliasBudget: p.aliasBudget}
	trial.readEach(items, func(p *parser, item span) {
		sequence, encoded, found := p.parseYAML(item)
		if found != nil {
			faulty.Store(true)
			p.fail(found)
			return
		}
		i := 0
		for _, entry := range entries(encoded) {
			p.addItem(&sequence.Children[i], encoded[entry.start:entry.end], impliedType(list))
			i++
		}
	})
	// An item may fail only because it was cut from the others, as when it uses another's anchor.
	if faulty.Load() && (at.end-at.start <= largeBytes || anchorDefinition.Match(text[at.start:at.end])) {
		return false
	}
	p.take(trial)
	p.aliasBudget = trial.aliasBudget
	return true
}

// listType reads a document whose items were replaced by an empty list.
func listType(head []byte) (list metav1.TypeMeta, isList bool) {
	if len(head) > largeBytes {
		return list, false
	}
	document, err := parseYAML(head)
	if err != nil || len(document.Content) == 0 || len(document.Content[0].Content)%2 != 0 {
		return list, false
	}
	fields := map[string]string{}
	for pair := range slices.Chunk(document.Content[0].Content, 2) {
		if _, repeated := fields[pair[0].Value]; repeated || pair[1].Alias != nil || pair[0].Value == mergeKey {
			return list, false
		}
		fields[pair[0].Value] = pair[1].Value
	}
	_, hasItems := fields[itemsKey]
	return metav1.TypeMeta{APIVersion: fields["apiVersion"], Kind: fields["kind"]}, hasItems && strings.HasSuffix(fields["kind"], "List")
}

// cutItems finds the line "items:" of a document, and the lines of each item below it.
func (f *File) cutItems(document span) (keyStart int, items []span) {
	keyStart, itemIndent := -1, 0
	for i := f.line(document.start) - 1; i < len(f.lineStarts) && f.lineStart(i) < document.end; i++ {
		start := max(document.start, f.lineStart(i))
		line := bytes.TrimRight(f.Text[start:f.lineEnd(i)], whitespace)
		content := bytes.TrimLeft(line, " ")
		indent := len(line) - len(content)
		switch {
		case keyStart < 0:
			if string(line) == itemsKey+":" {
				keyStart = start
			}
		case len(content) == 0, content[0] == '#', items != nil && indent > itemIndent:
		case (items == nil || indent == itemIndent) && (string(content) == "-" || bytes.HasPrefix(content, []byte("- "))):
			items, itemIndent = append(items, span{start: start}), indent
		default:
			return keyStart, items
		}
		if items != nil {
			items[len(items)-1].end = f.lineEnd(i)
		}
	}
	return keyStart, items
}
