// Package manifest reads Kubernetes objects as kubectl does, and remembers where each field stands.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// File is one input and the objects in it.
type File struct {
	Name string
	// Raw is the input as it was read. Text is the same in UTF-8, without a byte order mark.
	Raw, Text []byte
	Objects   []*Object
	// Problems lists what kubectl or the API server would refuse.
	Problems []error
	// Optional says that the file was not named outright, so that a problem in it does not end the run.
	Optional bool

	lineStarts []int32
	// strays are the offsets of documents that are no Kubernetes objects.
	strays             []int
	aliasesExceedLimit bool
}

// Parse reads multi-document YAML or a stream of JSON values.
func Parse(name string, raw []byte) *File {
	f := &File{Name: name, Raw: raw}
	if len(raw) > maxFileBytes {
		f.Problems = []error{Problem{Place: name, Message: fmt.Sprintf("larger than the limit of %d MiB; split it", maxFileBytes>>20)}}
		return f
	}
	// The decoders replace what they cannot read, and never fail.
	if f.Text, _, _ = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw); bytes.Equal(f.Text, raw) {
		f.Text = raw // A file may be large, so it is kept once.
	}
	f.lineStarts = lineStarts(f.Text, false)
	p := &parser{file: f, aliasBudget: maxAliasBytes}
	p.readDocuments()
	// Among manifests, a document that is no object is most likely the second half of one, cut off by a stray separator.
	if len(p.objects) > 0 {
		for _, offset := range p.strays {
			p.problem(offset, "this document has no apiVersion and kind; is there a stray --- above it?")
		}
	}
	f.Objects, f.Problems, f.strays, f.aliasesExceedLimit = p.objects, p.problems, p.strays, p.aliasBudget < 0
	return f
}

// UTF16 says whether the file was saved in that encoding.
func (f *File) UTF16() bool {
	return bytes.HasPrefix(f.Raw, []byte("\xff\xfe")) || bytes.HasPrefix(f.Raw, []byte("\xfe\xff"))
}

// Encode turns text into bytes in the way that the file was saved.
func (f *File) Encode(text []byte) ([]byte, error) {
	for _, candidate := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		if saved, err := candidate.NewEncoder().Bytes(f.Text); err == nil && bytes.Equal(saved, f.Raw) {
			return candidate.NewEncoder().Bytes(text)
		}
	}
	return nil, errors.New("the file has bytes that are not UTF-8, which an edit would lose; save it as UTF-8")
}

// LineStart is the offset of the line that holds an offset in Text.
func (f *File) LineStart(offset int) int { return f.lineStart(f.line(offset) - 1) }

// lineStart and lineEnd take the index of a line, which counts from 0.
func (f *File) lineStart(index int) int { return int(f.lineStarts[index]) }

func (f *File) line(offset int) int {
	line, _ := slices.BinarySearch(f.lineStarts, int32(offset+1))
	return line
}

func (f *File) lineEnd(index int) int {
	if index+1 < len(f.lineStarts) {
		return f.lineStart(index + 1)
	}
	return len(f.Text)
}

var typeKey = regexp.MustCompile(`(?m)^\x{FEFF}?(apiVersion|kind)\s*:|"apiVersion"\s*:`)

// resemblesManifest says whether a file that has problems was meant as a manifest.
func (f *File) resemblesManifest() bool {
	text := f.Text
	if text == nil {
		text = f.Raw[:min(len(f.Raw), 1<<20)]
	}
	return len(f.Objects) > 0 || typeKey.Match(text)
}

// kindLine also matches a comment, with an empty kind, so that a kind in it does not count.
var kindLine = regexp.MustCompile(`(?:^|\s)#.*|\bkind["']?\s*:\s*["']?(\w+)`)

// unparsedKinds lists the kinds that the text names more often than the objects that could be parsed.
func (f *File) unparsedKinds() (kinds []string) {
	parsed := map[string]int{}
	for _, object := range f.Objects {
		parsed[object.Kind]++
	}
	for _, match := range kindLine.FindAllSubmatch(f.Text, -1) {
		kind := string(match[1])
		if parsed[kind]--; parsed[kind] == -1 && kind != "" {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// lineStarts lists the offset of each line. Editors end a line at CR, LF or both. The YAML parser also ends one at
// three Unicode characters, which count if asParser is true.
func lineStarts(text []byte, asParser bool) []int32 {
	starts := make([]int32, 1, bytes.Count(text, []byte("\n"))+1)
	for i, c := range text {
		switch {
		case c == '\n', c == '\r' && !bytes.HasPrefix(text[i:], []byte("\r\n")):
			starts = append(starts, int32(i+1))
		case c >= utf8.RuneSelf && asParser:
			if r, size := utf8.DecodeRune(text[i:]); r == '\u0085' || r == '\u2028' || r == '\u2029' {
				starts = append(starts, int32(i+size))
			}
		}
	}
	return starts
}
