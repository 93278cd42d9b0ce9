package text

import (
	"strings"
	"testing"
)

func TestAReportKeepsToTheWidthOfCOLUMNS(t *testing.T) {
	t.Setenv("COLUMNS", "32")
	var out strings.Builder
	w := NewWriter(&out)
	w.Table(2, nil)
	w.Table(2, [][]Cell{Row("POD", "END"), {{"web", Red}, {Text: "killed at the end of the grace period"}}})
	w.Paragraph("Note: ", "the hook outlasts the grace period")
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	want := "  POD  END\n  web  killed at the end of the\n       grace period\nNote: the hook outlasts the\n      grace period\n"
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}
