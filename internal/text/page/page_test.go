package page

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestControlAndBidiCharactersAreShownAsText(t *testing.T) {
	files := fstest.MapFS{"page.html": {Data: []byte("<p title=\"{{.}}\">\n\t{{.}}</p>")}, "page.css": {}}
	var out strings.Builder
	if err := Write(&out, files, "café <\u202e\x1b\u2066\u200b日本"); err != nil {
		t.Fatal(err)
	}
	const shown = "café &lt;[U+202E][U+001B][U+2066][U+200B]日本"
	if want := "<p title=\"" + shown + "\">\n\t" + shown + "</p>"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}
