package json

import (
	"slices"

	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// With vector instructions, rows are written a tile at a time: each column is spelt by a loop that knows its type,
// and join puts the texts and their labels together.

// tileRows is few enough that a tile's texts stay in the processor's cache.
const tileRows = 256

// part is one member of each row of a tile. Its label and its text have a block of capacity to spare.
type part struct {
	// label has all that comes between the value and the one before.
	label []byte
	// A VARCHAR column is taken as it is, and has strings and nulls. Row i of any other is text[ends[i]:ends[i+1]].
	strings []string
	nulls   []bool
	text    []byte
	ends    []int
}

// newParts returns the parts for members with these labels.
func newParts(labels [][]byte) []part {
	parts, before := make([]part, len(labels)), byte('{')
	for i, label := range labels {
		parts[i].label, before = slices.Grow(append([]byte{before}, label...), blockSize), ','
	}
	return parts
}

// appendTile appends the lines for the rows from from up to to.
func (w *Writer) appendTile(dst []byte, rows *vec.Batch, from, to int) []byte {
	columns := w.parts
	if w.withOp {
		columns[0].setOps(rows, from, to)
		columns = columns[1:]
	}
	for c := range columns {
		columns[c].set(rows.Cols[c], from, to)
	}
	for i := from; i < to; i++ {
		dst = slices.Grow(dst, 2*blockSize)
		written, stop := join(dst[len(dst):cap(dst)], w.parts, i-from, to-from)
		if dst, i = dst[:len(dst)+written], from+stop; i < to {
			dst = append(w.AppendRow(dst, rows, i), '\n')
		}
	}
	return dst
}

// begin empties the part, and returns its text and the places for the ends of count values.
func (p *part) begin(count int) (text []byte, ends []int) {
	p.strings, p.ends = nil, slices.Grow(p.ends[:0], count+1)[:count+1]
	return p.text[:0], p.ends[1:]
}

func (p *part) setOps(rows *vec.Batch, from, to int) {
	text, ends := p.begin(to - from)
	for i := range ends {
		op := rows.Op(from + i).String()
		text = append(text, '"', op[0], op[1], '"')
		ends[i] = len(text)
	}
	p.text = slices.Grow(text, blockSize)
}

func (p *part) set(v *vec.Vector, from, to int) {
	nulls := v.Nulls[min(from, len(v.Nulls)):min(to, len(v.Nulls))]
	if v.Type.Kind == types.KindVarchar {
		p.strings, p.nulls = v.Strs[from:to], nulls
		return
	}
	text, ends := p.begin(to - from)
	switch t := v.Type; {
	case slices.Contains(nulls, true):
		text = appendValues(text, ends, v, from)
	case t.IsInteger():
		text = scalar.AppendInts(text, ends, v.Ints[from:to])
	case t.Kind == types.KindDecimal:
		for i := range ends {
			text = scalar.AppendDecimal(text, scalar.DecimalAt(v, from+i), t.Scale)
			ends[i] = len(text)
		}
	case t.IsTimestamp():
		text = appendTimestamps(text, ends, v, from)
	default:
		text = appendValues(text, ends, v, from)
	}
	p.text = slices.Grow(text, blockSize)
}

func appendValues(text []byte, ends []int, v *vec.Vector, from int) []byte {
	for i := range ends {
		text = AppendValue(text, v, from+i)
		ends[i] = len(text)
	}
	return text
}

func appendTimestamps(text []byte, ends []int, v *vec.Vector, from int) []byte {
	clock, zoned := scalar.WallWriter{Precision: v.Type.Precision}, v.Type.Kind == types.KindTimestampTZ
	for i, micros := range v.Ints[from:][:len(ends)] {
		switch extra := v.Extra(from + i); {
		case !zoned:
			text = append(clock.Append(append(text, '"'), micros, extra.Nanos), '"')
		case extra.Zone == types.UTC:
			text = append(clock.Append(append(text, '"'), micros, extra.Nanos), 'Z', '"')
		default:
			text = AppendValue(text, v, from+i)
		}
		ends[i] = len(text)
	}
	return text
}
