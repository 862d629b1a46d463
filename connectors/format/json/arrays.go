package json

import "github.com/pulsq/pulsq/internal/vec"

// Speller appends row i of v as JSON.
type Speller func(dst []byte, v *vec.Vector, i int) []byte

// ArrayWriter writes rows as JSON arrays. One goroutine uses it at a time.
type ArrayWriter struct {
	columns int
	withOp  bool
	tile    *tile
}

// NewArrayWriter returns a writer for so many columns, after the kind of change if withOp is set.
// Spell must agree with AppendValue on integers and VARCHAR.
func NewArrayWriter(columns int, withOp bool, spell Speller) *ArrayWriter {
	labels := make([][]byte, columns)
	if withOp {
		labels = append(labels, nil)
	}
	w := &ArrayWriter{columns, withOp, newTile(labels, '[', "],")}
	w.tile.spell = spell
	return w
}

// AppendRows appends each row, and a comma after it.
func (w *ArrayWriter) AppendRows(dst []byte, rows *vec.Batch) []byte {
	if hasVectors && len(w.tile.parts) > 0 {
		return w.tile.appendRows(dst, rows, w.withOp, w.appendRow)
	}
	for i := range rows.Len {
		dst = append(w.appendRow(dst, rows, i), ',')
	}
	return dst
}

func (w *ArrayWriter) appendRow(dst []byte, rows *vec.Batch, i int) []byte {
	if dst = append(dst, '['); w.withOp {
		dst = AppendString(dst, rows.Op(i).String())
	}
	for c, v := range rows.Cols[:w.columns] {
		if c > 0 || w.withOp {
			dst = append(dst, ',')
		}
		dst = w.tile.spell(dst, v, i)
	}
	return append(dst, ']')
}
