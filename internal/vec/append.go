package vec

import (
	"github.com/pulsq/pulsq/internal/int128"
)

// AppendBool adds a row.
func (v *Vector) AppendBool(b bool) { v.Bools = append(v.Bools, b) }

// AppendInt adds a row. A timestamp gets no nanoseconds and the zone UTC.
func (v *Vector) AppendInt(n int64) { v.AppendInstant(n, Extra{}) }

// AppendInstant adds a timestamp, dropping extra if the column's layout has no place for it.
func (v *Vector) AppendInstant(micros int64, extra Extra) {
	v.Ints = append(v.Ints, micros)
	if v.Layout == Instants {
		v.Extras = append(v.Extras, extra)
	}
}

// Extra returns what row i of any timestamp column holds beyond its microseconds.
func (v *Vector) Extra(i int) Extra {
	if v.Layout == Instants {
		return v.Extras[i]
	}
	return Extra{}
}

// AppendFloat adds a row.
func (v *Vector) AppendFloat(f float64) { v.Floats = append(v.Floats, f) }

// AppendWide adds a row.
func (v *Vector) AppendWide(n int128.Int) { v.Wides = append(v.Wides, n) }

// AppendString adds a copy of s.
func (v *Vector) AppendString(s string) { v.Strs = append(v.Strs, v.Keep(s)) }

// AppendBytes adds a copy of b.
func (v *Vector) AppendBytes(b []byte) { v.AppendString(String(b)) }

// AppendRef adds s without copying its bytes.
func (v *Vector) AppendRef(s string) { v.Strs = append(v.Strs, s) }

// EndList adds an array or map made of what was appended to the children since the last row.
func (v *Vector) EndList() { v.Offsets = append(v.Offsets, int32(v.Children[0].Len())) }

// AppendNull adds a NULL.
func (v *Vector) AppendNull() {
	v.padNulls(v.Len())
	v.Nulls = append(v.Nulls, true)
	switch v.Layout {
	case Bools:
		v.AppendBool(false)
	case Ints, Instants:
		v.AppendInt(0)
	case Floats:
		v.AppendFloat(0)
	case Wides:
		v.AppendWide(int128.Int{})
	case Strs:
		v.AppendRef("")
	case Lists:
		v.EndList()
	case Rows:
		for _, child := range v.Children {
			child.AppendNull()
		}
	}
}

// AppendRow adds a copy of row i of src, which must have the same layout throughout.
func (v *Vector) AppendRow(src *Vector, i int) {
	switch {
	case src.IsNull(i):
		v.AppendNull()
	case v.Layout == Ints:
		v.Ints = append(v.Ints, src.Ints[i])
	case v.Layout == Strs:
		v.AppendString(src.Strs[i])
	default:
		v.appendRange(src, i, i+1, true)
	}
}

// AppendRange adds copies of src's rows from from up to to.
func (v *Vector) AppendRange(src *Vector, from, to int) { v.appendRange(src, from, to, true) }

// RefRange is AppendRange, sharing the bytes of strings with src.
func (v *Vector) RefRange(src *Vector, from, to int) { v.appendRange(src, from, to, false) }

func (v *Vector) appendRange(src *Vector, from, to int, copyBytes bool) {
	if from < len(src.Nulls) {
		v.padNulls(v.Len())
		v.Nulls = append(v.Nulls, src.Nulls[from:min(to, len(src.Nulls))]...)
	}
	switch v.Layout {
	case Bools:
		v.Bools = extend(v.Bools, src.Bools[from:to])
	case Ints:
		v.Ints = extend(v.Ints, src.Ints[from:to])
	case Floats:
		v.Floats = extend(v.Floats, src.Floats[from:to])
	case Wides:
		v.Wides = extend(v.Wides, src.Wides[from:to])
	case Instants:
		v.Ints, v.Extras = extend(v.Ints, src.Ints[from:to]), extend(v.Extras, src.Extras[from:to])
	case Strs:
		v.Strs = extend(v.Strs, src.Strs[from:to])
		if copyBytes {
			v.keepLast(to - from)
		}
	case Lists:
		shift := v.Offsets[len(v.Offsets)-1] - src.Offsets[from]
		for _, offset := range src.Offsets[from+1 : to+1] {
			v.Offsets = append(v.Offsets, offset+shift)
		}
		from, to = int(src.Offsets[from]), int(src.Offsets[to])
	case Rows:
	}
	for c, child := range v.Children {
		child.appendRange(src.Children[c], from, to, copyBytes)
	}
}

// extend is append with room that doubles. Append's grows by a quarter, which copies a long column five times over.
func extend[T any](dst, values []T) []T {
	return append(resize(dst, len(dst)+len(values))[:len(dst)], values...)
}

func (v *Vector) keepLast(n int) {
	added := v.Strs[len(v.Strs)-n:]
	for i, s := range added {
		added[i] = v.Keep(s)
	}
}

// AppendRows adds copies of the chosen rows of src. A negative row number adds a NULL.
func (v *Vector) AppendRows(src *Vector, rows []int32) { v.appendRows(src, rows, true) }

// RefRows is AppendRows, sharing the bytes of strings with src.
func (v *Vector) RefRows(src *Vector, rows []int32) { v.appendRows(src, rows, false) }

// Gather resets v to the chosen rows of src, sharing the bytes of strings. A negative row number gives a NULL.
func (v *Vector) Gather(src *Vector, rows []int32) {
	v.Reset()
	v.RefRows(src, rows)
}

func (v *Vector) appendRows(src *Vector, rows []int32, copyBytes bool) {
	base, missing := v.Len(), false
	switch v.Layout {
	case Bools:
		v.Bools, missing = pick(v.Bools, src.Bools, rows)
	case Ints:
		v.Ints, missing = pick(v.Ints, src.Ints, rows)
	case Floats:
		v.Floats, missing = pick(v.Floats, src.Floats, rows)
	case Wides:
		v.Wides, missing = pick(v.Wides, src.Wides, rows)
	case Instants:
		v.Ints, missing = pick(v.Ints, src.Ints, rows)
		v.Extras, _ = pick(v.Extras, src.Extras, rows)
	case Strs:
		v.Strs, missing = pick(v.Strs, src.Strs, rows)
		if copyBytes {
			v.keepLast(len(rows))
		}
	case Lists:
		for _, row := range rows {
			if row < 0 {
				v.AppendNull()
			} else {
				v.appendRange(src, int(row), int(row)+1, copyBytes)
			}
		}
		return
	case Rows:
		for c, child := range v.Children {
			child.appendRows(src.Children[c], rows, copyBytes)
		}
		missing = v.Children[0].MayHaveNulls()
	}
	if !missing && !src.MayHaveNulls() {
		return
	}
	for i, row := range rows {
		if row < 0 || src.IsNull(int(row)) {
			v.padNulls(base + len(rows))
			v.Nulls[base+i] = true
		}
	}
}

// pick appends the chosen values, and reports whether a row number was negative.
func pick[T any](dst, src []T, rows []int32) (_ []T, missing bool) {
	base := len(dst)
	dst = resize(dst, base+len(rows))
	added := dst[base:][:len(rows)]
	for i, row := range rows {
		if row < 0 {
			var zero T
			added[i], missing = zero, true
			continue
		}
		added[i] = src[row]
	}
	return dst, missing
}

// Clone returns a copy that shares nothing with v.
func (v *Vector) Clone() *Vector {
	out := New(v.Type)
	out.AppendRange(v, 0, v.Len())
	return out
}
