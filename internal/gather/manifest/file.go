// Package manifest reads Kubernetes objects as kubectl does, and remembers where each field stands.
package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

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
	// Unlisted says that a kustomization lies in the file's folder or above it, and that none uses the file.
	Unlisted bool

	lineStarts []int32
	// strays are the offsets of documents that are no Kubernetes objects.
	strays []int
	hazard error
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
	if len(p.problems) >= maxProblems && len(p.objects) > 0 {
		p.problems = append(p.problems, Problem{Place: name, Message: "this file has too many problems, so the rest of it is not read"})
		p.hazard = cmp.Or(p.hazard, p.problems[0])
	}
	// Among manifests, a document that is no object is most likely the second half of one, cut off by a stray separator.
	if len(p.objects) > 0 {
		for _, offset := range p.strays {
			p.problem(offset, "this document has no apiVersion and kind; is there a stray --- above it?")
		}
	}
	f.Objects, f.Problems, f.strays, f.hazard = p.objects, p.problems, p.strays, p.hazard
	return f
}

// UTF16 says whether the file was saved in that encoding.
func (f *File) UTF16() bool {
	return bytes.HasPrefix(f.Raw, []byte("\xff\xfe")) || bytes.HasPrefix(f.Raw, []byte("\xfe\xff"))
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

// documentAt is the text between the separators around a line.
func (f *File) documentAt(line int) []byte {
	isSeparator := func(index int) bool { return bytes.HasPrefix(f.Text[f.lineStart(index):], []byte(separator)) }
	first, last := line-1, line-1
	for first > 0 && !isSeparator(first) {
		first--
	}
	for last+1 < len(f.lineStarts) && !isSeparator(last+1) {
		last++
	}
	return f.Text[f.lineStart(first):f.lineEnd(last)]
}

// lineStarts lists the offset of each line. Editors end a line at CR, LF or both. The YAML parser also ends one at
// three Unicode characters, which count if asParser is true.
func lineStarts(text []byte, asParser bool) []int32 {
	starts := make([]int32, 1, bytes.Count(text, []byte("\n"))+1)
	for i, c := range text {
		switch {
		case c > '\r' && c < utf8.RuneSelf:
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
