package text

import (
	"strings"
	"testing"
)

func table(rows [][]Cell, width int, colour bool) string {
	var out strings.Builder
	w := NewWriter(&out)
	w.Width, w.Colour = width, colour
	w.Table(0, rows)
	_ = w.Flush()
	return out.String()
}

func TestTableFitsItsWidth(t *testing.T) {
	rows := [][]Cell{
		{{Text: "RISK"}, {Text: "NAME"}, {Text: "REASON"}},
		{{"high", Red}, {Text: "café\x1b"}, {Text: "the hook outlasts the grace period"}},
		{{Text: "none"}, {Text: "db"}, {}},
	}
	for width, want := range map[int]string{
		80: "RISK  NAME   REASON\nhigh  café�  the hook outlasts the grace period\nnone  db\n",
		40: "RISK  NAME   REASON\nhigh  café�  the hook outlasts the grace\n             period\nnone  db\n",
		30: "RISK  NAME\n    REASON\nhigh  café�\n    the hook outlasts the\n    grace period\nnone  db\n",
	} {
		if got := table(rows, width, false); got != want {
			t.Errorf("at width %d, got\n%swant\n%s", width, got, want)
		}
	}
	if got := table(rows, 80, true); !strings.Contains(got, "\x1b[31mhigh\x1b[0m  café�  the") {
		t.Errorf("colour moves the columns: %q", got)
	}
}

func TestOneLongCellDoesNotWidenTheOtherRows(t *testing.T) {
	got := table([][]Cell{{{Text: "a"}, {Text: "b"}}, {{Text: strings.Repeat("x", 253)}, {Text: "c"}}}, 80, false)
	if !strings.HasPrefix(got, "a  b\n") {
		t.Errorf("got %q", got)
	}
}

func TestAColumnOfLongCellsIsAligned(t *testing.T) {
	row := func(length int) []Cell { return []Cell{{Text: strings.Repeat("x", length)}, {Text: "b"}} }
	for line := range strings.Lines(table([][]Cell{row(8), row(70), row(90)}, 200, false)) {
		if column := strings.Index(line, "b"); column != 92 {
			t.Errorf("the second cell starts at %d: %s", column, line)
		}
	}
}
