package text

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mitchellh/go-wordwrap"
)

// Style is the parameter of an ANSI colour sequence.
type Style string

// The styles.
const (
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Blue   Style = "34"
	Cyan   Style = "36"
)

// Paint gives words a style, if the report has colour.
func (w *Writer) Paint(style Style, words string) string {
	if !w.Colour || style == "" {
		return words
	}
	return "\x1b[" + string(style) + "m" + words + "\x1b[0m"
}

// leastRoom is the narrowest column in which wrapped prose is still readable.
const leastRoom = 20

// Wrap breaks prose that starts at a column so that it ends by the report's width, and indents its later lines to that column.
// Like Line, it replaces what a terminal would obey.
func (w *Writer) Wrap(prose string, column int) string {
	wrapped := wordwrap.WrapString(Line(prose), uint(max(leastRoom, w.Width-column)))
	return strings.ReplaceAll(wrapped, "\n", "\n"+strings.Repeat(" ", column))
}

// Cell is one entry of a table.
type Cell struct {
	Text  string
	Style Style
}

// columnWidth leaves out a cell that is far longer than most, so that it pushes only its own row to the right.
func columnWidth(rows [][]Cell, column int) int {
	const alwaysFits = 56
	lengths := make([]int, len(rows))
	for i, row := range rows {
		lengths[i] = utf8.RuneCountInString(row[column].Text)
	}
	slices.Sort(lengths)
	median := lengths[(len(lengths)-1)/2]
	fitting, _ := slices.BinarySearch(lengths, max(alwaysFits, median*3/2)+1)
	return lengths[fitting-1]
}

// Table aligns rows of equal length in columns, after an indent. The last column is wrapped or, if too little room
// is left for it, goes on a line of its own.
func (w *Writer) Table(indent int, rows [][]Cell) {
	const gap, hanging = 2, 4
	if len(rows) == 0 {
		return
	}
	widths := make([]int, len(rows[0])-1)
	for i := range widths {
		widths[i] = columnWidth(rows, i)
	}
	for _, row := range rows {
		line, column := strings.Repeat(" ", indent), indent
		for i, cell := range row[:len(widths)] {
			length := utf8.RuneCountInString(cell.Text)
			padding := max(0, widths[i]-length) + gap
			line += w.Paint(cell.Style, Line(cell.Text)) + strings.Repeat(" ", padding)
			column += length + padding
		}
		if last := row[len(widths)]; last.Text != "" {
			if w.Width-column < leastRoom {
				column = indent + hanging
				line = strings.TrimRight(line, " ") + "\n" + strings.Repeat(" ", column)
			}
			line += w.Paint(last.Style, w.Wrap(last.Text, column))
		}
		_, _ = w.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}
