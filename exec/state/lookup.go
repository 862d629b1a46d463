package state

import (
	"unsafe"

	"github.com/pulsq/pulsq/internal/vec"
)

// lookupRows is how many keys go through each step of a lookup together.
const lookupRows = 256

// slotsPerLine is how many slots the processor reads from memory at once.
const slotsPerLine = 8

// lookUp guesses the ids of a block of keys and checks the guesses. Neither step branches on what it reads, and in a
// large table each is prefetched. Only the keys that are left are probed one by one.
func (t *Table) lookUp(keys *Keys, ids []int32, insert bool) {
	if keys.uniform {
		fill(ids, t.findOrAdd(keys, 0, t.home(keys.Hashes[0]), insert))
		return
	}
	for from := 0; from < len(ids); from += lookupRows {
		block := ids[from:min(from+lookupRows, len(ids))]
		switch {
		case t.Len() == 0:
			fill(block, -1)
		case len(t.slots) > cachedSlots:
			t.lookUpLarge(keys, from, block, insert)
			continue
		default:
			t.guess(keys.Hashes[from:], block)
			t.check(keys, from, block)
		}
		for _, i := range keys.listUnknown(block) {
			row := from + int(i)
			ids[row] = t.findOrAdd(keys, row, t.home(keys.Hashes[row]), insert)
		}
	}
}

func (t *Table) lookUpLarge(keys *Keys, from int, ids []int32, insert bool) {
	hashes := keys.Hashes[from:][:len(ids)]
	prefetchSlots(t.slots, hashes, t.shift)
	if keys.indirect {
		keys.prefetchLongStrings(from, len(ids))
	}
	clear(keys.passed[:len(ids)])
	t.guess(hashes, ids)
	// The keys that are far from their homes get a guess too, or each would wait for memory alone.
	slots, mask := t.slots, uint64(len(t.slots)-1)
	unknown := keys.listUnknown(ids)
	for n, i := range unknown {
		keys.further[n] = int32(t.home(hashes[i])) + slotsPerLine
	}
	PrefetchEach(slots, keys.further[:len(unknown)])
	for _, i := range unknown {
		h := hashes[i]
		at := t.home(h)
		for slots[at] != 0 && (slots[at]^h)>>32 != 0 {
			at = (at + 1) & mask
		}
		ids[i], keys.passed[i] = int32(slots[at])-1, uint32(at-t.home(h))
	}
	prefetchKeys(t.pages, ids, t.width)
	t.check(keys, from, ids)
	for _, i := range keys.listUnknown(ids) {
		start := t.home(hashes[i])
		if len(t.slots) == len(slots) {
			start = (start + uint64(keys.passed[i])) & mask
		}
		ids[i] = t.findOrAdd(keys, from+int(i), start, insert)
	}
}

func (t *Table) home(hash uint64) uint64 { return hash >> (t.shift & 63) }

// listUnknown returns the places of the negative ids of a block.
func (k *Keys) listUnknown(ids []int32) []int32 {
	var n uint
	for i, id := range ids {
		k.unknown[n%lookupRows] = int32(i)
		n += uint(uint32(id) >> 31)
	}
	return k.unknown[:n]
}

// listIndirect returns the places in a block of the keys whose words do not hold column c.
func (k *Keys) listIndirect(c, from, size int) []int32 {
	var n uint
	words := k.words[from*k.width+k.fields[c].word+1:]
	for i := range size {
		k.unknown[n%lookupRows] = int32(i)
		n += uint(words[i*k.width] >> 63)
	}
	return k.unknown[:n]
}

// prefetchLongStrings is for the strings that will be compared or copied, which another core may have read last.
func (k *Keys) prefetchLongStrings(from, size int) {
	for _, c := range k.variable {
		if col := k.cols[c]; col.Layout == vec.Strs {
			for _, i := range k.listIndirect(c, from, size) {
				Prefetch(vec.Bytes(col.Strs[from+int(i)]))
			}
		}
	}
}

func (t *Table) findOrAdd(keys *Keys, row int, start uint64, insert bool) int32 {
	id, slot := t.probe(keys, row, start)
	if id < 0 && insert {
		id, t.added = t.add(keys, row, slot), append(t.added, int32(row))
	}
	return id
}

// guess sets each id to that in one of the three slots from its key's home whose hash matches, or to -1.
func (t *Table) guess(hashes []uint64, ids []int32) {
	slots, shift, last := t.slots, t.shift&63, uint64(len(t.slots)-3)
	for i, h := range hashes[:len(ids)] {
		near, tag := (*[3]uint64)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(slots)), 8*min(h>>shift, last))), h&^idMask
		// The slot that matches has the least difference from the hash.
		least := min(near[0]^tag, near[1]^tag, near[2]^tag)
		if least > idMask {
			least = 0
		}
		ids[i] = int32(least - 1)
	}
}

// check replaces each wrong guess with -1.
func (t *Table) check(keys *Keys, from int, ids []int32) {
	switch want := keys.words[from*t.width:]; {
	case keys.indirect:
		t.checkIndirect(keys, from, ids)
	case t.width == 2:
		checkWords[[2]uint64](t.pages, want, ids)
	case t.width == 3:
		checkWords[[3]uint64](t.pages, want, ids)
	case t.width == 4:
		checkWords[[4]uint64](t.pages, want, ids)
	default:
		for i, id := range ids {
			ids[i] |= spread(t.difference(t.key(int32(orZero(id))), want[i*t.width:]))
		}
	}
}

// shortKey is a packed key of one of the commonest widths, for each of which loops are compiled.
type shortKey interface {
	[2]uint64 | [3]uint64 | [4]uint64
}

func asKeys[K shortKey](words []uint64) []K {
	var key K
	return unsafe.Slice((*K)(unsafe.Pointer(unsafe.SliceData(words))), len(words)/len(key))
}

func checkWords[K shortKey](pages [][]uint64, words []uint64, ids []int32) {
	wanted := asKeys[K](words)[:len(ids)]
	for i, id := range ids {
		at, want := orZero(id), &wanted[i]
		width := len(*want)
		have := (*K)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(pages[at/pageKeys])), int(at%pageKeys)*width*8))
		differs := (*have)[0] ^ (*want)[0] | ((*have)[1] ^ (*want)[1])
		if width > 2 {
			differs |= (*have)[width-2] ^ (*want)[width-2] | ((*have)[width-1] ^ (*want)[width-1])
		}
		ids[i] = id | spread(differs)
	}
}

// orZero is max(id, 0), for which the compiler would branch.
func orZero(id int32) uint32 { return uint32(id &^ (id >> 31)) }

// spread returns -1 for any number but zero.
func spread(x uint64) int32 { return int32(int64(x|-x) >> 63) }

// checkIndirect compares the words of the keys, and then the bytes of those values whose words hold only a hash.
func (t *Table) checkIndirect(keys *Keys, from int, ids []int32) {
	words := keys.words[from*t.width:]
	for i, id := range ids {
		ids[i] |= spread(t.difference(t.key(int32(orZero(id))), words[i*t.width:]))
	}
	for _, c := range t.variable {
		w, rows := t.fields[c].word, keys.listIndirect(c, from, len(ids))
		for n := 0; n < len(rows) && t.bytes.held > cachedBytes; n++ {
			if id := ids[rows[n]]; id >= 0 {
				t.bytes.prefetch(t.key(id)[w])
			}
		}
		for _, i := range rows {
			if ids[i] >= 0 && !t.holds(t.key(ids[i])[w], keys, c, from+int(i)) {
				ids[i] = -1
			}
		}
	}
}

// difference is zero if a stored key has the words of a loaded one.
func (t *Table) difference(have, want []uint64) (differs uint64) {
	want = want[:len(have)]
	for w := range t.fixed {
		differs |= have[w] ^ want[w]
	}
	for w := t.fixed; w+1 < len(have); w += 2 {
		differs |= inlinePart(have[w], have[w+1]) ^ want[w] | (have[w+1] ^ want[w+1])
	}
	return differs
}

// holds reports whether the bytes at a reference are a key's value in column c.
func (t *Table) holds(ref uint64, keys *Keys, c, row int) bool {
	col := keys.cols[c]
	if col.Layout == vec.Strs {
		return vec.String(t.bytes.get(ref)) == col.Strs[row]
	}
	stored := keys.emptyColumn(c)
	_, _ = vec.DecodeRow(stored, t.bytes.get(ref)) // the table encoded these bytes itself
	return vec.Compare(stored[0], 0, col, row) == 0
}

// probe returns a key's id, or -1 and the slot where it would go.
func (t *Table) probe(keys *Keys, row int, start uint64) (int32, uint64) {
	h, slots, mask := keys.Hashes[row], t.slots, uint64(len(t.slots)-1)
	for at := start; ; at = (at + 1) & mask {
		slot := slots[at]
		if slot == 0 {
			return -1, at
		}
		if (slot^h)>>32 != 0 {
			continue
		}
		if id := int32(slot) - 1; t.equal(t.key(id), keys, row) {
			return id, at
		}
	}
}

func (t *Table) equal(have []uint64, keys *Keys, row int) bool {
	if t.difference(have, keys.words[row*t.width:]) != 0 {
		return false
	}
	for _, c := range t.variable {
		if w := t.fields[c].word; isIndirect(have[w+1]) && !t.holds(have[w], keys, c, row) {
			return false
		}
	}
	return true
}
