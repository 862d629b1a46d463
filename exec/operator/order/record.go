package order

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// The first byte of an integer in a key, which also gives its length. The first byte of a string is 1 unless it is NULL.
const (
	zeroTag   = 0x80
	nullSize  = 16
	nullFirst = zeroTag - 1 - nullSize
	nullLast  = zeroTag + nullSize
)

// batchBytes is how much of records makes a batch of wide rows full.
const batchBytes = 1 << 20

// recordFormat is how a sorter keeps a row: two lengths, a key whose bytes give the order, and the rest of the row.
// Of two keys neither is a proper prefix of the other. Integers take only the bytes that they need, and a column
// that can be read back from the key is not stored again. The format is not that of checkpoints.
type recordFormat struct {
	terms []vec.SortKey
	// readable is how many of the first terms are read back, and rest lists the other columns.
	readable int
	rest     []int
}

func newRecordFormat(columns []*types.Type, terms []vec.SortKey) *recordFormat {
	f, sorted, inKey := &recordFormat{}, make([]bool, len(columns)), make([]bool, len(columns))
	for _, term := range terms {
		if sorted[term.Column] {
			continue
		}
		layout := vec.LayoutOf(columns[term.Column])
		if f.readable == len(f.terms) && (layout == vec.Ints || layout == vec.Strs && !term.Descending) {
			f.readable, inKey[term.Column] = f.readable+1, true
		}
		f.terms, sorted[term.Column] = append(f.terms, term), true
	}
	for c := range columns {
		if !inKey[c] {
			f.rest = append(f.rest, c)
		}
	}
	return f
}

// records is a batch as records, one after another.
type records struct {
	bytes []byte
	// starts has the place of each record, and then the end.
	starts []int
	// ordered says that no key is less than the one before.
	ordered bool
	rest    []*vec.Vector
}

func (r *records) key(i int) []byte {
	key, rest, _ := locateRecord(r.bytes, r.starts[i])
	return r.bytes[key:rest]
}

// encode replaces out with the rows from first on, or about batchBytes of them. It returns the row after the last.
func (f *recordFormat) encode(out *records, rows *vec.Batch, first int) int {
	out.rest, out.starts = rows.Pick(out.rest, f.rest), append(out.starts[:0], 0)
	dst := out.bytes[:0]
	var room [2 * binary.MaxVarintLen64]byte
	// Room is left for lengths as long as those of the record before.
	header := room[:2]
	for i := first; i < rows.Len && len(dst) < batchBytes; i++ {
		start := len(dst)
		key := start + len(header)
		dst = f.appendKey(slices.Grow(dst, len(header))[:key], rows.Cols, i)
		rest := len(dst)
		dst = vec.EncodeRow(dst, out.rest, i)
		if keySize, restSize := rest-key, len(dst)-rest; key == start+2 && keySize|restSize < 0x80 {
			dst[start], dst[start+1] = byte(keySize), byte(restSize)
		} else {
			header = appendHeader(room[:0], keySize, restSize)
			dst = slices.Replace(dst, start, key, header...)
		}
		out.starts = append(out.starts, len(dst))
	}
	out.bytes, out.ordered = dst, true
	for i := 1; out.ordered && i < len(out.starts)-1; i++ {
		out.ordered = bytes.Compare(out.key(i-1), out.key(i)) <= 0
	}
	return first + len(out.starts) - 1
}

func appendHeader(dst []byte, keySize, restSize int) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(keySize)), uint64(restSize))
}

func appendRecord(dst, key, rest []byte) []byte {
	return append(append(appendHeader(dst, len(key), len(rest)), key...), rest...)
}

// locateRecord returns where the key of the record at a place starts and ends, and where the record ends.
func locateRecord(block []byte, at int) (key, rest, end int) {
	keySize, restSize := int(block[at]), int(block[at+1])
	if key = at + 2; keySize|restSize >= 0x80 {
		first, n := binary.Uvarint(block[at:])
		second, m := binary.Uvarint(block[at+n:])
		key, keySize, restSize = at+n+m, int(first), int(second)
	}
	return key, key + keySize, key + keySize + restSize
}

func (f *recordFormat) appendKey(dst []byte, cols []*vec.Vector, i int) []byte {
	for t, term := range f.terms {
		switch v := cols[term.Column]; {
		case v.Layout != vec.Ints:
			dst = vec.AppendSortKey(dst, f.terms[t:t+1], cols, i)
		case !v.IsNull(i):
			n := v.Ints[i] ^ flipOf(term)
			size := (bits.Len64(uint64(n^n>>63)) + 7) / 8
			dst = append(dst, byte(zeroTag+size)^byte(n>>63))
			dst = binary.BigEndian.AppendUint64(dst, uint64(n)<<((64-8*size)&63))[:len(dst)+size]
		case term.NullsFirst:
			dst = append(dst, nullFirst)
		default:
			dst = append(dst, nullLast)
		}
	}
	return dst
}

func flipOf(term vec.SortKey) int64 {
	if term.Descending {
		return -1
	}
	return 0
}

// recordDecoder turns records into rows, whose strings may point into them.
type recordDecoder struct {
	*recordFormat
	keys, rests [][]byte
	picked      []*vec.Vector
}

func (d *recordDecoder) add(key, rest []byte) {
	d.keys, d.rests = append(d.keys, key), append(d.rests, rest)
}

// decode resets rows to the records that have been added, and forgets those.
func (d *recordDecoder) decode(rows *vec.Batch) {
	rows.Reset()
	for _, term := range d.terms[:d.readable] {
		if v := rows.Cols[term.Column]; v.Layout == vec.Ints {
			cutInts(v, d.keys, flipOf(term))
		} else {
			cutStrings(v, d.keys)
		}
	}
	d.picked = rows.Pick(d.picked, d.rest)
	vec.DecodeRows(d.picked, d.rests)
	rows.Len, d.keys, d.rests = len(d.keys), d.keys[:0], d.rests[:0]
}

// cutInts moves the integer at the start of each key to an empty column.
func cutInts(v *vec.Vector, keys [][]byte, flip int64) {
	v.Resize(len(keys))
	out, nulls := v.Ints[:len(keys)], false
	for i, key := range keys {
		sign, size := readTag(key[0])
		nulls = nulls || size > 8
		out[i] = int64((wordAt(key, 1)^uint64(sign))>>(64-8*size)) ^ sign ^ flip
	}
	for i := 0; nulls && i < len(keys); i++ {
		if _, size := readTag(keys[i][0]); size > 8 {
			v.SetNull(i)
		}
	}
	for i, key := range keys {
		_, size := readTag(key[0])
		keys[i] = key[1+size%nullSize:]
	}
}

// readTag returns -1 for the first byte of a negative integer, and how many bytes follow or else nullSize.
func readTag(tag byte) (sign int64, size uint) {
	sign = int64(int8(^tag) >> 7)
	return sign, uint(tag^byte(sign)) - zeroTag
}

// cutStrings is cutInts for strings, which end with two zeros and follow a zero of their own with a one.
func cutStrings(v *vec.Vector, keys [][]byte) {
	for i, key := range keys {
		if key[0] != 1 {
			v.AppendNull()
			keys[i] = key[1:]
			continue
		}
		end := bytes.IndexByte(key, 0)
		text := key[1:end]
		if key[end+1] != 0 {
			end = bytes.Index(key, []byte{0, 0})
			text = bytes.ReplaceAll(key[1:end], []byte{0, 1}, []byte{0})
		}
		v.AppendRef(vec.String(text))
		keys[i] = key[end+2:]
	}
}
