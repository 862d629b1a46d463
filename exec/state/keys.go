// Package state holds what keyed operators share: a hash table from key columns to dense ids, a version of it that
// moves cold keys to disk and expires them, and spill files.
package state

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"

	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// A key is packed into words, so that most keys are compared without following a pointer. Columns of fixed size come
// first, then their NULL bits, which share a word with one INTEGER column, then two words for each string or nested
// value. Those hold a string of up to maxInline bytes itself, with its length in the top byte of the second word. For
// anything else the second word holds indirectTag and a hash, and the first says where a Table keeps the bytes.
const (
	maxInline   = 15
	tagShift    = 56
	indirectTag = 0x80
	nullTag     = 0x7f
)

func isIndirect(second uint64) bool { return int64(second) < 0 }

// field is the place of one column in a packed key.
type field struct {
	layout vec.Layout
	word   int
	// shift is 32 for the column in the top half of the word of NULL bits.
	shift uint8
	// nullWord and nullBit apply to columns of fixed size.
	nullWord int
	nullBit  uint64
	hasNanos bool
}

func (f *field) isVariable() bool {
	return f.layout == vec.Strs || f.layout == vec.Lists || f.layout == vec.Rows
}

// shape is how keys of some types are packed.
type shape struct {
	types  []*types.Type
	fields []field
	// variable lists the columns whose pairs of words follow the first fixed words.
	variable     []int
	fixed, width int
	// spelled is set if equal keys can differ in form.
	spelled bool
	spare   []*vec.Vector
}

func newShape(columns []*types.Type) shape {
	s := shape{types: columns, fields: make([]field, len(columns)), spare: make([]*vec.Vector, len(columns))}
	var sized []int
	var narrow *field
	for c, t := range columns {
		f := &s.fields[c]
		f.layout = vec.LayoutOf(t)
		if f.isVariable() {
			s.variable = append(s.variable, c)
			continue
		}
		sized = append(sized, c)
		if narrow == nil && t.Kind == types.KindInteger && len(columns) <= 32 {
			narrow = f
			continue
		}
		s.spelled = s.spelled || f.layout == vec.Instants || f.layout == vec.Floats
		f.word, f.hasNanos = s.fixed, f.layout == vec.Instants && t.Precision > 6
		s.fixed++
		if f.hasNanos || f.layout == vec.Wides {
			s.fixed++
		}
	}
	for i, c := range sized {
		s.fields[c].nullWord, s.fields[c].nullBit = s.fixed+i/64, 1<<(i%64)
	}
	if narrow != nil {
		narrow.word, narrow.shift = s.fixed, 32
	}
	s.fixed += (len(sized) + 63) / 64
	for i, c := range s.variable {
		s.fields[c].word = s.fixed + 2*i
	}
	s.width = s.fixed + 2*len(s.variable)
	return s
}

// emptyColumn returns scratch space for values of column c, as a row of one column.
func (s *shape) emptyColumn(c int) []*vec.Vector {
	if s.spare[c] == nil {
		s.spare[c] = vec.New(s.types[c])
	}
	s.spare[c].Reset()
	return s.spare[c : c+1]
}

// inlinePart returns the first word of a pair, or zero if that only says where bytes are kept, as it is in a Keys.
func inlinePart(first, second uint64) uint64 { return first &^ uint64(int64(second)>>63) }

// hash takes the words two at a time. It is the same in every process.
func (s *shape) hash(key []uint64) uint64 {
	var h uint64
	if s.width%2 == 1 {
		h = fold(key[0])
	}
	for w := s.width % 2; w < s.fixed; w += 2 {
		h = mix(h, key[w], key[w+1])
	}
	for w := s.fixed; w < s.width; w += 2 {
		h = mix(h, inlinePart(key[w], key[w+1]), key[w+1])
	}
	return fold(h)
}

// mix adds its factors to their product, so that one of zero does not wipe out the other.
func mix(h, first, second uint64) uint64 {
	first, second = first^h^0x9e3779b97f4a7c15, second^0xd6e8feb86659fd93
	hi, lo := bits.Mul64(first, second)
	return hi ^ lo + first + second
}

func fold(x uint64) uint64 {
	hi, lo := bits.Mul64(x^0x9e3779b97f4a7c15, 0xd6e8feb86659fd93)
	return hi ^ lo
}

// Keys is a run of keys, packed and hashed for any Table of the same types. Loading touches no table,
// so a worker can do it. Keys are equal if they are not distinct, so NULL is a key like any other.
type Keys struct {
	shape
	// Hashes has one element for each key. The hash is the same in every process.
	Hashes   []uint64
	words    []uint64
	cols     []*vec.Vector
	indirect bool
	// uniform says that all the keys are the same.
	uniform bool
	// The rest is scratch space for a block of a lookup: some rows, slots to prefetch for them, and for each row how
	// many slots from its home cannot hold its key.
	unknown, further [lookupRows]int32
	passed           [lookupRows]uint32
}

// NewKeys returns an empty run of keys of the given types.
func NewKeys(columns []*types.Type) *Keys { return &Keys{shape: newShape(columns)} }

// Len returns the number of keys.
func (k *Keys) Len() int { return len(k.Hashes) }

// Columns returns the columns that were loaded.
func (k *Keys) Columns() []*vec.Vector { return k.cols }

// Load replaces the keys with the first n rows of cols, which must stay unchanged while the keys are used.
func (k *Keys) Load(cols []*vec.Vector, n int) {
	k.cols = append(k.cols[:0], cols...)
	k.pack(0, n)
	k.hashAll()
}

// LoadUnnumbered is Load for keys that start with an INTEGER which is not yet known, and which cols leaves out.
// Number must follow.
func (k *Keys) LoadUnnumbered(cols []*vec.Vector, n int) {
	k.cols = append(append(k.cols[:0], nil), cols...)
	k.pack(1, n)
}

// Number gives each key its first column: a number without its lowest bits.
func (k *Keys) Number(numbers []int32, droppedBits int) {
	word, shift, width := k.fields[0].word, k.fields[0].shift&63, k.width
	for i, number := range numbers {
		k.words[i*width+word] |= uint64(number>>(droppedBits&31)) << shift
	}
	k.hashAll()
}

// pack packs the columns from first on.
func (k *Keys) pack(first, n int) {
	k.words, k.Hashes, k.indirect = Sized(k.words, n*k.width), Sized(k.Hashes, n), false
	clear(k.words)
	for c := first; c < len(k.cols) && n > 0; c++ {
		col := k.cols[c]
		switch f := &k.fields[c]; {
		case f.layout == vec.Strs:
			k.packStrings(k.words[f.word:], col, n)
		case f.isVariable():
			k.indirect = true
			for i := range n {
				k.words[i*k.width+f.word+1] = vec.Hash(0, col, i)>>8 | indirectTag<<tagShift
			}
		default:
			k.packSized(f, col, n)
		}
	}
}

// hashAll does what hash does, for the commonest widths without a loop over words.
func (k *Keys) hashAll() {
	words, hashes := k.words, k.Hashes
	if k.uniform = len(hashes) > 1 && !k.indirect && bytes.Equal(bytesOf(words[k.width:]), bytesOf(words[:len(words)-k.width])); k.uniform {
		fill(hashes, k.hash(words))
		return
	}
	switch k.width {
	case 2:
		for i := range hashes {
			key := (*[2]uint64)(words[2*i:])
			hashes[i] = fold(mix(0, key[0], key[1]))
		}
	case 3:
		for i := range hashes {
			key := (*[3]uint64)(words[3*i:])
			hashes[i] = fold(mix(fold(key[0]), key[1], key[2]))
		}
	case 4:
		for i := range hashes {
			key := (*[4]uint64)(words[4*i:])
			hashes[i] = fold(mix(mix(0, key[0], key[1]), key[2], key[3]))
		}
	default:
		for i := range hashes {
			hashes[i] = k.hash(words[i*k.width:])
		}
	}
}

func bytesOf(words []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 8*len(words))
}

func fill[T any](s []T, value T) {
	for i := range s {
		s[i] = value
	}
}

func (k *Keys) packSized(f *field, col *vec.Vector, n int) {
	words, width := k.words[f.word:], k.width
	switch f.layout {
	case vec.Bools:
		for i, b := range col.Bools[:n] {
			if b {
				words[i*width] = 1
			}
		}
	case vec.Floats:
		for i, x := range col.Floats[:n] {
			if math.IsNaN(x) {
				x = math.NaN()
			}
			if x != 0 {
				words[i*width] = math.Float64bits(x)
			}
		}
	case vec.Wides:
		for i, x := range col.Wides[:n] {
			words[i*width], words[i*width+1] = x.Lo, uint64(x.Hi)
		}
	default:
		for i, x := range col.Ints[:n] {
			words[i*width] |= uint64(x) << (f.shift & 63)
		}
		if f.hasNanos {
			for i, extra := range col.Extras[:n] {
				words[i*width+1] = uint64(extra.Nanos)
			}
		}
	}
	for i, null := range col.Nulls[:min(n, len(col.Nulls))] {
		if null {
			words[i*width] &= 1<<f.shift - 1
			if f.hasNanos || f.layout == vec.Wides {
				words[i*width+1] = 0
			}
			k.words[i*width+f.nullWord] |= f.nullBit
		}
	}
}

func (k *Keys) packStrings(words []uint64, col *vec.Vector, rows int) {
	width := k.width
	for i, s := range col.Strs[:rows] {
		b, n := vec.Bytes(s), uint(len(s))
		first, second := uint64(0), uint64(n)<<tagShift
		switch {
		case n > maxInline:
			second, k.indirect = vec.HashString(0, s)>>8|indirectTag<<tagShift, true
		case n >= 4:
			// Four reads, which overlap in a shorter string, spare the processor a branch that it cannot foresee.
			middle, late := min(4, n-4), min(8, n-4)
			first = fourBytes(b) | fourBytes(b[middle:])<<(8*middle&63)
			second |= fourBytes(b[late:])>>(8*min(8-late, 4)&63) | fourBytes(b[n-4:])>>(8*min(16-n, 4)&63)<<32
		case n > 0:
			first = uint64(b[0]) | uint64(b[n/2])<<(8*(n/2)) | uint64(b[n-1])<<(8*(n-1))
		}
		words[i*width], words[i*width+1] = first, second
	}
	for i, null := range col.Nulls[:min(rows, len(col.Nulls))] {
		if null {
			words[i*width], words[i*width+1] = 0, nullTag<<tagShift
		}
	}
}

func fourBytes(b []byte) uint64 { return uint64(binary.LittleEndian.Uint32(b)) }
