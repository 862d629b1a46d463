package json

import (
	"encoding/binary"
	"slices"

	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// With vector instructions, rows are written a tile at a time: each column is spelt by a loop that knows its type,
// and join puts the texts and their labels together.

// tileRows is few enough that a tile's texts stay in the processor's cache.
const tileRows = 256

// partRoom is enough for a part whose value is short, with all that join writes beyond it.
const partRoom = 3 * blockSize

// part is one member of each row of a tile.
type part struct {
	// label has all that comes between the value and the one before. Parts with no value take what does not fit.
	label       [blockSize]byte
	labelLength int
	// A VARCHAR column is taken as it is, and has strings and nulls.
	strings []string
	nulls   []bool
	// Row i of any other is text[starts[i]:ends[i]]. The text has a block of capacity to spare.
	text         []byte
	starts, ends []int
}

// tile puts rows together.
type tile struct {
	parts []part
	// valued has the places of the parts that have values.
	valued   []int
	narrowed []int64
	// ending has the two bytes that close a row.
	ending uint16
	// spell, if set, stands in for AppendValue on all but integers and VARCHAR.
	spell Speller
}

// newTile returns a tile for members with these labels, between an opening byte and two closing ones.
func newTile(labels [][]byte, before byte, ending string) *tile {
	t, none := &tile{ending: binary.LittleEndian.Uint16([]byte(ending))}, make([]int, tileRows)
	for _, label := range labels {
		for piece := range slices.Chunk(append([]byte{before}, label...), blockSize) {
			p := part{text: make([]byte, 0, blockSize), starts: none, ends: none}
			p.labelLength = copy(p.label[:], piece)
			t.parts = append(t.parts, p)
		}
		last := len(t.parts) - 1
		t.parts[last].starts, t.parts[last].ends = nil, nil
		t.valued, before = append(t.valued, last), ','
	}
	return t
}

// appendRows leaves the rows that join cannot write to appendRow.
func (t *tile) appendRows(dst []byte, rows *vec.Batch, withOp bool, appendRow func([]byte, *vec.Batch, int) []byte) []byte {
	for from := 0; from < rows.Len; from += tileRows {
		to := min(from+tileRows, rows.Len)
		t.setAll(rows, from, to, withOp)
		for i := from; i < to; i++ {
			dst = slices.Grow(dst, partRoom*len(t.parts))
			written, stop := join(dst[len(dst):cap(dst)], t.parts, i-from, to-from, t.ending)
			if dst, i = dst[:len(dst)+written], from+stop; i < to {
				dst = append(appendRow(dst, rows, i), byte(t.ending>>8))
			}
		}
	}
	return dst
}

func (t *tile) setAll(rows *vec.Batch, from, to int, withOp bool) {
	columns := t.valued
	if withOp {
		t.parts[columns[0]].setOps(rows, from, to)
		columns = columns[1:]
	}
	for c, place := range columns {
		t.set(&t.parts[place], rows.Cols[c], from, to)
	}
}

// begin empties the part, and makes places for count values.
func (p *part) begin(count int) {
	p.strings, p.text = nil, p.text[:0]
	p.starts, p.ends = slices.Grow(p.starts[:0], count)[:count], slices.Grow(p.ends[:0], count)[:count]
}

// end takes text, in which the values from row first on have been appended to the part's, each after the other.
func (p *part) end(first int, text []byte) {
	if first < len(p.ends) {
		p.starts[first] = len(p.text)
		copy(p.starts[first+1:], p.ends[first:])
	}
	p.text = slices.Grow(text, blockSize)
}

func (p *part) setOps(rows *vec.Batch, from, to int) {
	p.begin(to - from)
	text := p.text
	for i := range p.ends {
		op := rows.Op(from + i).String()
		text = append(text, '"', op[0], op[1], '"')
		p.ends[i] = len(text)
	}
	p.end(0, text)
}

func (t *tile) set(p *part, v *vec.Vector, from, to int) {
	nulls := v.Nulls[min(from, len(v.Nulls)):min(to, len(v.Nulls))]
	if v.Type.Kind == types.KindVarchar {
		p.strings, p.nulls = v.Strs[from:to], nulls
		return
	}
	switch p.begin(to - from); {
	case t.spell != nil && !v.Type.IsInteger():
		p.end(0, appendValues(p.text, p.ends, v, from, t.spell))
	case v.Type.IsInteger() || v.Type.Kind == types.KindDecimal:
		t.setNumbers(p, v, from, to)
		p.setNulls(nulls)
	case v.Type.IsTimestamp() && !slices.Contains(nulls, true):
		p.end(0, appendTimestamps(p.text, p.ends, v, from))
	default:
		p.end(0, appendValues(p.text, p.ends, v, from, AppendValue))
	}
}

func (p *part) setNulls(nulls []bool) {
	start := len(p.text)
	p.text = slices.Grow(append(p.text, "null"...), blockSize)
	for i, null := range nulls {
		if null {
			p.starts[i], p.ends[i] = start, len(p.text)
		}
	}
}

// slotSize is how much text spellNumbers writes for each number.
const slotSize = 16

// slotShape says how the sixteen digits of a number, the first of which is always zero, fill a slot.
type slotShape struct {
	// Each byte is that of zero plus the digit that order picks.
	order, zero [slotSize]byte
	// The text starts after the leading zeros, of which there are at most mostSkipped, less shift.
	mostSkipped, shift int64
}

// slotShapes has the shape for each scale that leaves room for a digit before the point.
var slotShapes = func() (shapes [slotSize - 1]slotShape) {
	for scale := range shapes {
		s, shift := &shapes[scale], min(scale, 1)
		s.mostSkipped, s.shift = int64(slotSize-1-scale), int64(shift)
		for at := range slotSize {
			if s.order[at], s.zero[at] = byte(at), '0'; at < slotSize-1-scale {
				s.order[at] += byte(shift)
			}
		}
		if point := slotSize - 1 - scale; scale > 0 {
			s.order[point], s.zero[point] = noDigit, '.'
		}
	}
	return shapes
}()

func (t *tile) setNumbers(p *part, v *vec.Vector, from, to int) {
	done, scale := 0, v.Type.Scale
	if scale < len(slotShapes) {
		p.text = slices.Grow(p.text, slotSize*(to-from))
		done = spellNumbers(p, t.unscaled(v, from, to), &slotShapes[scale])
		p.text = p.text[:slotSize*done]
	}
	text := p.text
	for i := done; i < len(p.ends); i++ {
		if v.Type.Kind == types.KindDecimal {
			text = scalar.AppendDecimal(text, scalar.DecimalAt(v, from+i), scale)
		} else {
			text = scalar.AppendInt(text, v.Ints[from+i])
		}
		p.ends[i] = len(text)
	}
	p.end(done, text)
}

// unscaled returns the low 64 bits of the numbers of a column, up to the first that has more.
func (t *tile) unscaled(v *vec.Vector, from, to int) []int64 {
	if v.Layout == vec.Ints {
		return v.Ints[from:to]
	}
	narrowed := slices.Grow(t.narrowed[:0], to-from)[:to-from]
	t.narrowed = narrowed
	for i, n := range v.Wides[from:to] {
		if n.Hi != 0 {
			return narrowed[:i]
		}
		narrowed[i] = int64(n.Lo)
	}
	return narrowed
}

func appendValues(text []byte, ends []int, v *vec.Vector, from int, spell Speller) []byte {
	for i := range ends {
		text = spell(text, v, from+i)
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
