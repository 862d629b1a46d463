package render

import (
	"slices"

	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// Cell is a value as a table shows it.
type Cell struct {
	// Text is escaped, and Width is how many terminal cells it takes.
	Text  string
	Width int
	Null  bool
	// Changed marks a value of a live table that has just changed.
	Changed bool
}

// Row is a row of cells.
type Row []Cell

// TextCell returns the cell that shows text.
func TextCell(text string) Cell {
	width, ok := simpleWidth(text)
	if !ok {
		text = Escape(text)
		width = Width(text)
	}
	return Cell{Text: text, Width: width}
}

// Rows formats the rows of a batch, whose text they share. With withOp, each starts with its kind of change.
func Rows(batch *vec.Batch, withOp bool) []Row { return new(sheet).fill(batch, withOp) }

// sheet is the memory of some formatted rows, which the next take over.
type sheet struct {
	rows  []Row
	cells []Cell
	text  []byte
}

func (s *sheet) fill(batch *vec.Batch, withOp bool) []Row {
	columns := trimDecimals(batch.Cols)
	rows, cells, text := slices.Grow(s.rows[:0], batch.Len), slices.Grow(s.cells[:0], batch.Len*(len(columns)+1)), s.text[:0]
	for i := range batch.Len {
		first := len(cells)
		if withOp {
			cells = append(cells, TextCell(batch.Op(i).String()))
		}
		for _, column := range columns {
			switch start := len(text); {
			case column.IsNull(i):
				cells = append(cells, Cell{Text: "NULL", Width: len("NULL"), Null: true})
			case column.Type.Kind == types.KindVarchar:
				cells = append(cells, TextCell(column.Strs[i]))
			case column.Layout == vec.Ints: // spelt in plain ASCII
				text = scalar.AppendText(text, column, i)
				cells = append(cells, Cell{Text: vec.String(text[start:]), Width: len(text) - start})
			default:
				text = scalar.AppendText(text, column, i)
				cells = append(cells, TextCell(vec.String(text[start:])))
			}
		}
		rows = append(rows, slices.Clip(cells[first:]))
	}
	s.rows, s.cells, s.text = rows, cells, text
	return rows
}

func (c Cell) style() Style {
	switch {
	case c.Changed:
		return Changed
	case c.Null:
		return Faint
	default:
		return Plain
	}
}
