package render

import (
	"github.com/pulsq/pulsq/internal/scalar"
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
	if width, ok := simpleWidth(text); ok {
		return Cell{Text: text, Width: width}
	}
	text = Escape(text)
	return Cell{Text: text, Width: Width(text)}
}

// Rows formats the rows of a batch from from up to to. With withOp, each starts with its kind of change.
func Rows(batch *vec.Batch, from, to int, withOp bool) []Row {
	rows, cells := make([]Row, 0, to-from), make([]Cell, 0, (to-from)*(len(batch.Cols)+1))
	var texts []byte
	for i := from; i < to; i++ {
		first := len(cells)
		if withOp {
			cells = append(cells, TextCell(batch.Op(i).String()))
		}
		for _, column := range batch.Cols {
			if column.IsNull(i) {
				cells = append(cells, Cell{Text: "NULL", Width: len("NULL"), Null: true})
				continue
			}
			const usualText, block = 128, 16 << 10
			if cap(texts) < usualText {
				texts = make([]byte, 0, block)
			}
			text := scalar.AppendText(texts, column, i)
			cells, texts = append(cells, TextCell(vec.String(text))), text[len(text):]
		}
		rows = append(rows, cells[first:len(cells):len(cells)])
	}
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
