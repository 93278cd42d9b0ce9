package text

import (
	"bufio"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/term"
)

// logWidth is the width of a report that goes to a log or a pipe.
const logWidth = 120

// Writer writes a text report. Flush ends the report, and returns the first error of any write.
type Writer struct {
	*bufio.Writer
	Width  int
	Colour bool
}

// NewWriter takes the width from the COLUMNS variable, or else from the terminal. Only a terminal gets colour,
// and NO_COLOR turns that off.
func NewWriter(out io.Writer) *Writer {
	w := &Writer{Writer: bufio.NewWriter(out), Width: logWidth}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		w.Colour = os.Getenv("NO_COLOR") == ""
		if width, _, _ := term.GetSize(int(file.Fd())); width > 0 {
			w.Width = width
		}
	}
	if width, _ := strconv.Atoi(os.Getenv("COLUMNS")); width > 0 {
		w.Width = width
	}
	return w
}

// Paint gives words a style, if the report has colour.
func (w *Writer) Paint(style Style, words string) string { return style.Paint(words, w.Colour) }

// Wrap breaks prose that starts at a column to the report's width.
func (w *Writer) Wrap(prose string, column int) string { return Wrap(prose, column, w.Width) }

// Paragraph writes prose after a lead such as "Note: ", and indents its later lines to match.
func (w *Writer) Paragraph(lead, prose string) {
	_, _ = w.WriteString(lead + w.Wrap(prose, len(lead)) + "\n")
}

// Table writes rows of equal length in columns, after an indent. The last column is wrapped.
func (w *Writer) Table(indent int, rows [][]Cell) {
	if len(rows) == 0 {
		return
	}
	for line := range strings.Lines(Table(rows, w.Width-indent, w.Colour)) {
		_, _ = w.WriteString(strings.Repeat(" ", indent) + line)
	}
}

// Row makes a table's row of cells without a style.
func Row(texts ...string) []Cell {
	row := make([]Cell, len(texts))
	for i, text := range texts {
		row[i].Text = text
	}
	return row
}
