// Package page holds what the HTML reports have in common.
package page

import (
	"bufio"
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"unicode"
	"unicode/utf8"
)

//go:embed base.css
var baseStyles string

// Write renders a report from its page.html and page.css. The page includes the shared styles as the template base.css.
// Control and formatting characters in the data, such as those that reverse the direction of text, are shown by their number, as in [U+202E].
func Write[T any](out io.Writer, files fs.FS, data T) error {
	parsed := template.Must(template.ParseFS(files, "page.html", "page.css"))
	template.Must(parsed.New("base.css").Parse(baseStyles))
	buffered := bufio.NewWriter(out)
	return cmp.Or(parsed.Execute(revealer{buffered}, data), buffered.Flush())
}

// isHidden is true of what a browser obeys or drops instead of showing. Tabs and line ends are plain white space.
func isHidden(r rune) bool { return !unicode.IsGraphic(r) && r != '\t' && r != '\n' && r != '\r' }

// revealer relies on a template writing each value whole, so that no character is split between two writes.
type revealer struct{ out *bufio.Writer }

func (r revealer) Write(html []byte) (int, error) {
	for rest := html; ; {
		at := bytes.IndexFunc(rest, isHidden)
		if at < 0 {
			_, err := r.out.Write(rest)
			return len(html), err
		}
		character, size := utf8.DecodeRune(rest[at:])
		fmt.Fprintf(r.out, "%s[%U]", rest[:at], character)
		rest = rest[at+size:]
	}
}
