package fix

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/text"
)

// WriteDiffs prints the changes in the unified format. git apply refuses a path with .., so the paths lead from folder,
// which is the working folder or the nearest above it that holds all the files.
func WriteDiffs(out io.Writer, files []File) (folder string, err error) {
	here := realPath(".")
	top := here
	for _, file := range files {
		for !filepath.IsLocal(relativeTo(top, realPath(file.Name))) {
			top = filepath.Dir(top)
		}
	}
	for _, file := range files {
		// Git and patch take a file in UTF-16 for binary.
		if file.WasUTF16() {
			continue
		}
		before, edits := file.edits()
		name := text.Line(relativeTo(top, realPath(file.Name)))
		diff, err := udiff.ToUnified("a/"+name, "b/"+name, before, edits, udiff.DefaultContextLines)
		if err == nil {
			_, err = io.WriteString(out, diff)
		}
		if err != nil {
			return "", err
		}
	}
	return relativeTo(here, top), nil
}

// WasUTF16 says that the file was saved as UTF-16. The fixed one is always in UTF-8.
func (f File) WasUTF16() bool { return f.before.UTF16() }

// edits compares the file one object at a time. After a few dozen differences, the diff library would replace all the rest.
func (f File) edits() (before string, edits []udiff.Edit) {
	before, oldCuts := cutAtObjects(f.before)
	after, newCuts := cutAtObjects(f.after)
	for i := 1; i < len(oldCuts); i++ {
		for _, edit := range udiff.Lines(before[oldCuts[i-1]:oldCuts[i]], after[newCuts[i-1]:newCuts[i]]) {
			edits = append(edits, udiff.Edit{Start: oldCuts[i-1] + edit.Start, End: oldCuts[i-1] + edit.End, New: edit.New})
		}
	}
	return before, edits
}

// cutAtObjects returns the text, with its byte order mark if it is UTF-8, and the offsets of the objects' first lines.
func cutAtObjects(file *manifest.File) (text string, cuts []int) {
	text, cuts = string(byteOrderMarkOf(file))+string(file.Text), []int{0}
	for _, object := range file.Objects {
		cut := file.LineStart(object.Node.Start())
		if cut > 0 {
			cut += len(text) - len(file.Text)
		}
		cuts = append(cuts, max(cut, cuts[len(cuts)-1]))
	}
	return text, append(cuts, len(text))
}

// UseInputLines changes the lines in Unfixed to those of the original files. It is for a run that writes nothing.
func (r Result) UseInputLines() {
	unfixed := map[string][]*Unfixed{}
	for i, left := range r.Unfixed {
		unfixed[left.File] = append(unfixed[left.File], &r.Unfixed[i])
	}
	for _, file := range r.Files {
		if unfixed[file.Name] == nil {
			continue
		}
		lines := linesBefore(file.edits())
		for _, left := range unfixed[file.Name] {
			left.Line = lines[min(left.Line, len(lines))-1]
		}
	}
}

// linesBefore gives, for each line of the edited text, the line that it comes from or was put before.
func linesBefore(before string, edits []udiff.Edit) (lines []int) {
	line, offset := 1, 0
	for _, edit := range append(edits, udiff.Edit{Start: len(before), End: len(before), New: "\n"}) {
		for range strings.Count(before[offset:edit.Start], "\n") {
			lines, line = append(lines, line), line+1
		}
		for range strings.Count(edit.New, "\n") {
			lines = append(lines, line)
		}
		line, offset = line+strings.Count(before[edit.Start:edit.End], "\n"), edit.End
	}
	return lines
}
