package text

import (
	"bufio"
	"io"
	"os"
	"strconv"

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

// Paragraph writes prose after a lead such as "Note: ", and indents its later lines to match.
func (w *Writer) Paragraph(lead, prose string) {
	_, _ = w.WriteString(lead + w.Wrap(prose, len(lead)) + "\n")
}

// Row makes a table's row of cells without a style.
func Row(texts ...string) []Cell {
	row := make([]Cell, len(texts))
	for i, text := range texts {
		row[i].Text = text
	}
	return row
}
