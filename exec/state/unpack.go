package state

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"strings"

	"github.com/pulsq/pulsq/internal/int128"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// AppendKeys appends the keys with these ids to out, one vector for each column, as they were first seen.
func (t *Table) AppendKeys(out []*vec.Vector, ids []int32) {
	for c := range t.fields {
		t.AppendColumn(out[c], c, ids)
	}
}

// AppendColumn appends column c of the keys with these ids to out. The values do not change when the table does.
func (t *Table) AppendColumn(out *vec.Vector, c int, ids []int32) {
	f := &t.fields[c]
	if f.isVariable() {
		t.appendVariable(out, f, ids)
		return
	}
	for _, id := range ids {
		key := t.key(id)
		word := key[f.word]
		switch {
		case key[f.nullWord]&f.nullBit != 0:
			out.AppendNull()
		case f.layout == vec.Ints:
			out.Ints = append(out.Ints, int64(word)>>f.shift)
		case f.layout == vec.Bools:
			out.AppendBool(word != 0)
		case f.layout == vec.Floats:
			out.AppendFloat(math.Float64frombits(word | uint64(t.spelling(c, id))<<63))
		case f.layout == vec.Wides:
			out.AppendWide(int128.Int{Lo: word, Hi: int64(key[f.word+1])})
		default:
			extra := vec.Extra{Zone: types.Zone(t.spelling(c, id))}
			if f.hasNanos {
				extra.Nanos = uint16(key[f.word+1])
			}
			out.AppendInstant(int64(word), extra)
		}
	}
}

func (t *Table) spelling(c int, id int32) uint16 {
	if int(id) < len(t.spellings[c]) {
		return t.spellings[c][id]
	}
	return 0
}

func (t *Table) appendVariable(out *vec.Vector, f *field, ids []int32) {
	var inline [16]byte
	for _, id := range ids {
		key := t.key(id)[f.word:]
		switch tag := key[1] >> tagShift; {
		case tag == nullTag:
			out.AppendNull()
		case tag != indirectTag:
			out.AppendBytes(unpackInline(&inline, key))
		case f.layout == vec.Strs:
			out.AppendRef(vec.String(t.bytes.get(key[0])))
		default:
			_, _ = vec.DecodeRow([]*vec.Vector{out}, t.bytes.get(key[0])) // the table encoded these bytes itself
		}
	}
}

func unpackInline(buffer *[16]byte, pair []uint64) []byte {
	binary.LittleEndian.PutUint64(buffer[:], pair[0])
	binary.LittleEndian.PutUint64(buffer[8:], pair[1])
	return buffer[:pair[1]>>tagShift]
}

// Int returns column c of a key. The column must hold integers or timestamps, and the value must not be NULL.
func (t *Table) Int(id int32, c int) int64 {
	f := &t.fields[c]
	return int64(t.key(id)[f.word]) >> f.shift
}

// Float is Int for a column of floats.
func (t *Table) Float(id int32, c int) float64 { return math.Float64frombits(uint64(t.Int(id, c))) }

// Compare orders two keys by column c, as vec.Compare does. Neither value may be NULL.
func (t *Table) Compare(a, b int32, c int) int {
	f := &t.fields[c]
	x, y := t.key(a)[f.word:], t.key(b)[f.word:]
	switch {
	case f.layout == vec.Floats:
		return cmp.Compare(-math.Float64frombits(y[0]), -math.Float64frombits(x[0]))
	case f.layout == vec.Ints || f.layout == vec.Bools || f.layout == vec.Instants && !f.hasNanos:
		return cmp.Compare(int64(x[0])>>f.shift, int64(y[0])>>f.shift)
	case f.layout == vec.Strs && isIndirect(x[1]) && isIndirect(y[1]):
		return strings.Compare(vec.String(t.bytes.get(x[0])), vec.String(t.bytes.get(y[0])))
	case f.layout == vec.Strs && !isIndirect(x[1]) && !isIndirect(y[1]):
		// Reversed, the words compare as the bytes and then the length do.
		return cmp.Or(cmp.Compare(bits.ReverseBytes64(x[0]), bits.ReverseBytes64(y[0])),
			cmp.Compare(bits.ReverseBytes64(x[1]), bits.ReverseBytes64(y[1])))
	}
	pair := t.emptyColumn(c)[0]
	t.AppendColumn(pair, c, []int32{a, b})
	return vec.Compare(pair, 0, pair, 1)
}
