// Package vec holds columns and batches of rows, and the operations on them that do not depend on SQL.
//
// A batch handed to a function is borrowed: it and the bytes of its strings may be overwritten once the call
// returns. To keep values, copy them with an Append method. Gather and Ref methods share the bytes instead.
package vec

import (
	"slices"
	"unsafe"

	"github.com/pulsq/pulsq/internal/int128"
	"github.com/pulsq/pulsq/internal/types"
)

// Layout says which of a Vector's slices hold its values.
type Layout uint8

// The layouts.
const (
	Bools    Layout = iota
	Ints            // Ints
	Floats          // Floats
	Wides           // Wides
	Strs            // Strs
	Instants        // Ints and Extras, of equal length
	Lists           // Offsets and Children: arrays and maps
	Rows            // Children, of equal length
)

// LayoutOf returns the layout of a type's columns.
func LayoutOf(t *types.Type) Layout {
	switch t.Kind {
	case types.KindUnknown, types.KindBoolean:
		return Bools
	case types.KindReal, types.KindDouble:
		return Floats
	case types.KindVarchar, types.KindVarbinary, types.KindJSON:
		return Strs
	case types.KindUUID:
		return Wides
	case types.KindDecimal:
		if t.Precision > types.MaxShortDecimal {
			return Wides
		}
	case types.KindTimestamp:
		if t.Precision > 6 {
			return Instants
		}
	case types.KindTimestampTZ:
		return Instants
	case types.KindArray, types.KindMap:
		return Lists
	case types.KindRow:
		return Rows
	default:
	}
	return Ints
}

// Extra is what a timestamp holds beyond its microseconds. The zone plays no part in comparison.
type Extra struct {
	Nanos uint16 // 0 to 999
	Zone  types.Zone
}

// Vector is a column. Hot loops read and append to the slices of its Layout directly.
// The value under a NULL is arbitrary, but safe to read.
type Vector struct {
	Type   *types.Type
	Layout Layout
	// Nulls may be shorter than the column: rows past its end are not NULL.
	Nulls  []bool
	Bools  []bool
	Ints   []int64
	Floats []float64
	Wides  []int128.Int
	Strs   []string
	Extras []Extra
	// Offsets has one more element than there are rows; row i is Children[*][Offsets[i]:Offsets[i+1]].
	Offsets []int32
	// Children of a row column are as long as the column, and NULL wherever it is.
	Children []*Vector

	arena     []byte // the block that copied strings are being added to
	arenaFull int    // bytes in earlier blocks
}

// New returns an empty column. A row type needs at least one field.
func New(t *types.Type) *Vector {
	v := &Vector{Type: t, Layout: LayoutOf(t)}
	for _, f := range t.Fields {
		v.Children = append(v.Children, New(f.Type))
	}
	if v.Layout == Lists {
		v.Offsets = []int32{0}
	}
	return v
}

// Len returns the number of rows.
func (v *Vector) Len() int {
	switch v.Layout {
	case Bools:
		return len(v.Bools)
	case Floats:
		return len(v.Floats)
	case Wides:
		return len(v.Wides)
	case Strs:
		return len(v.Strs)
	case Lists:
		return len(v.Offsets) - 1
	case Rows:
		return v.Children[0].Len()
	default:
		return len(v.Ints)
	}
}

// IsNull reports whether row i is NULL.
func (v *Vector) IsNull(i int) bool { return i < len(v.Nulls) && v.Nulls[i] }

// MayHaveNulls reports whether any row might be NULL.
func (v *Vector) MayHaveNulls() bool { return len(v.Nulls) > 0 }

// SetNull makes row i NULL.
func (v *Vector) SetNull(i int) {
	v.padNulls(i + 1)
	v.Nulls[i] = true
	if v.Layout == Rows {
		for _, child := range v.Children {
			child.SetNull(i)
		}
	}
}

func (v *Vector) padNulls(n int) {
	if had := len(v.Nulls); had < n {
		v.Nulls = resize(v.Nulls, n)
		clear(v.Nulls[had:])
	}
}

// List returns the range of children that row i of an array or map covers.
func (v *Vector) List(i int) (from, to int) { return int(v.Offsets[i]), int(v.Offsets[i+1]) }

// Reset empties the column and reuses its memory, so strings that were copied into it become invalid.
func (v *Vector) Reset() {
	v.Truncate(0)
	v.resetArenas()
}

func (v *Vector) resetArenas() {
	if v.arenaFull > 0 {
		v.arena = make([]byte, 0, min(v.arenaFull+cap(v.arena), maxKeptArena))
	}
	v.arena, v.arenaFull = v.arena[:0], 0
	for _, child := range v.Children {
		child.resetArenas()
	}
}

// Truncate drops the rows from n on, and any children appended for a row that was not finished.
func (v *Vector) Truncate(n int) {
	v.Nulls = v.Nulls[:min(n, len(v.Nulls))]
	switch v.Layout {
	case Lists:
		v.Offsets = v.Offsets[:n+1]
		n = int(v.Offsets[n])
	case Rows:
	default:
		v.setLen(n)
	}
	for _, child := range v.Children {
		child.Truncate(n)
	}
}

// Resize resets a column that is not nested to n rows, none NULL, for the caller to assign.
func (v *Vector) Resize(n int) {
	v.Reset()
	v.setLen(n)
	clear(v.Strs)
	clear(v.Extras)
}

func (v *Vector) setLen(n int) {
	switch v.Layout {
	case Bools:
		v.Bools = resize(v.Bools, n)
	case Ints:
		v.Ints = resize(v.Ints, n)
	case Floats:
		v.Floats = resize(v.Floats, n)
	case Wides:
		v.Wides = resize(v.Wides, n)
	case Strs:
		v.Strs = resize(v.Strs, n)
	case Instants:
		v.Ints, v.Extras = resize(v.Ints, n), resize(v.Extras, n)
	case Lists, Rows:
	}
}

func resize[T any](s []T, n int) []T {
	if n > cap(s) {
		s = slices.Grow(s, max(n, 2*cap(s))-len(s))
	}
	return s[:n]
}

// Memory returns the bytes that the column holds.
func (v *Vector) Memory() int64 {
	total := int64(cap(v.Nulls) + cap(v.Bools) + 8*(cap(v.Ints)+cap(v.Floats)) + 16*(cap(v.Wides)+cap(v.Strs)) +
		4*(cap(v.Extras)+cap(v.Offsets)) + cap(v.arena) + v.arenaFull)
	for _, child := range v.Children {
		total += child.Memory()
	}
	return total
}

const (
	minArena     = 64
	maxArena     = 1 << 20
	maxKeptArena = 8 << 20
)

// Keep copies s into memory that the column owns until it is Reset.
func (v *Vector) Keep(s string) string { return v.claim(copy(v.Room(len(s)), s)) }

// Room returns size bytes of the memory that Keep would use next, so that a string can be made in place.
func (v *Vector) Room(size int) []byte {
	if size > cap(v.arena)-len(v.arena) {
		v.arenaFull += cap(v.arena)
		v.arena = make([]byte, 0, max(size, min(max(2*cap(v.arena), minArena), maxArena)))
	}
	return v.arena[len(v.arena):][:size]
}

// AppendFromRoom adds the first size bytes of the Room as a row.
func (v *Vector) AppendFromRoom(size int) { v.AppendRef(v.claim(size)) }

func (v *Vector) claim(size int) string {
	start := len(v.arena)
	v.arena = v.arena[:start+size]
	return String(v.arena[start:])
}

// String returns b as a string without copying it. It is valid while b is unchanged.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Bytes returns the bytes of s without copying them. They must not be changed.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
