package state

import (
	"math"
	"math/bits"

	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

const (
	minSlots = 16
	// cachedSlots is about the size past which a lookup waits for memory.
	cachedSlots = 1 << 14
	pageBits    = 17
	pageKeys    = 1 << pageBits
	idMask      = 1<<32 - 1
)

// Table gives each distinct key a small number, its id, by which callers index their own slices. Ids count up from
// zero in the order that keys are first seen, except that those of deleted keys are used again.
type Table struct {
	shape
	// slots is probed linearly. Each holds the top half of a key's hash, which also gives its home, and its id plus one.
	slots []uint64
	shift uint
	// pages holds the packed keys by id. Only the first page ever grows, so that a large table is not copied.
	pages    [][]uint64
	capacity int
	// spellings holds, by column and id, what equality ignores: the zone of a timestamp or the sign of a zero.
	spellings [][]uint16
	bytes     arena
	live      []bool
	free      []int32
	added     []int32
	scratch   []byte
}

// NewTable returns an empty table for keys of the given types. With no types there is one key.
func NewTable(columns []*types.Type) *Table {
	t := &Table{shape: newShape(columns), spellings: make([][]uint16, len(columns))}
	t.resize(minSlots)
	return t
}

// Types returns the types of the key's columns.
func (t *Table) Types() []*types.Type { return t.types }

// Len returns the number of keys.
func (t *Table) Len() int { return len(t.live) - len(t.free) }

// IDs returns a number above every id: the length that slices indexed by id need.
func (t *Table) IDs() int { return len(t.live) }

// Has reports whether a key has this id.
func (t *Table) Has(id int32) bool { return int(id) < len(t.live) && t.live[id] }

// Hash returns the hash of a key, as in Keys.Hashes.
func (t *Table) Hash(id int32) uint64 { return t.hash(t.key(id)) }

func (t *Table) key(id int32) []uint64 {
	return t.pages[uint32(id)/pageKeys][int(uint32(id)%pageKeys)*t.width:][:t.width]
}

// Insert returns the id of each key, reusing ids, and adds the keys that are new. Added then lists them.
func (t *Table) Insert(keys *Keys, ids []int32) []int32 {
	ids = Sized(ids, keys.Len())
	t.added = t.added[:0]
	t.lookUp(keys, ids, true)
	return ids
}

// Added returns, in order, the rows of the last Insert that added a key.
func (t *Table) Added() []int32 { return t.added }

// Find returns the id of each key, or -1, reusing ids. Several goroutines may find at once, each with its own Keys.
func (t *Table) Find(keys *Keys, ids []int32) []int32 {
	ids = Sized(ids, keys.Len())
	t.lookUp(keys, ids, false)
	return ids
}

// InsertRow returns the id of one key, and whether it had to be added.
func (t *Table) InsertRow(keys *Keys, row int) (id int32, added bool) {
	id, slot := t.probe(keys, row, t.home(keys.Hashes[row]))
	if id >= 0 {
		return id, false
	}
	return t.add(keys, row, slot), true
}

func (t *Table) add(keys *Keys, row int, slot uint64) int32 {
	var id int32
	if last := len(t.free) - 1; last >= 0 {
		id, t.free = t.free[last], t.free[:last]
		t.live[id] = true
	} else {
		id = int32(len(t.live))
		t.live = Append(t.live, true)
		if int(id) == t.capacity {
			t.grow()
		}
	}
	key := t.key(id)
	for w, word := range keys.words[row*t.width:][:len(key)] {
		key[w] = word
	}
	if keys.indirect || t.spelled {
		t.keepRest(id, keys, row)
	}
	t.slots[slot] = keys.Hashes[row]&^idMask | uint64(id+1)
	if 4*t.Len() > 3*len(t.slots) || 4*t.Len() > len(t.slots) && len(t.slots) < cachedSlots {
		t.resize(2 * len(t.slots))
	}
	return id
}

func (t *Table) grow() {
	if t.capacity >= pageKeys {
		t.capacity, t.pages = t.capacity+pageKeys, append(t.pages, Allocate[uint64](pageKeys*t.width, pageKeys*t.width))
		return
	}
	t.capacity, t.pages = max(2*t.capacity, 4), Grown(t.pages, 1)
	t.pages[0] = Grown(t.pages[0], t.capacity*t.width)
}

// keepRest stores the parts of a new key that its words do not hold.
func (t *Table) keepRest(id int32, keys *Keys, row int) {
	key := t.key(id)
	for c, col := range keys.cols {
		var spelling uint16
		switch f := &t.fields[c]; {
		case f.layout == vec.Instants:
			spelling = uint16(col.Extras[row].Zone)
		case f.layout == vec.Floats:
			if col.Floats[row] == 0 && math.Signbit(col.Floats[row]) {
				spelling = 1
			}
		case !f.isVariable() || !isIndirect(key[f.word+1]):
		case f.layout == vec.Strs:
			key[f.word] = t.bytes.put(vec.Bytes(col.Strs[row]))
		default:
			t.scratch = vec.Encode(t.scratch[:0], col, row)
			key[f.word] = t.bytes.put(t.scratch)
		}
		if spelling != 0 || int(id) < len(t.spellings[c]) {
			t.spellings[c] = Grown(t.spellings[c], int(id)+1)
			t.spellings[c][id] = spelling
		}
	}
}

func (t *Table) resize(n int) {
	old := t.slots
	t.slots, t.shift = Allocate[uint64](n, n), uint(64-bits.TrailingZeros(uint(n)))
	clear(t.slots) // writing first takes one page fault for each page, where reading first takes two
	slots, shift, mask := t.slots, t.shift&63, uint64(n-1)
	used := 0
	for _, slot := range old {
		if old[used] = slot; slot != 0 {
			used++
		}
	}
	for _, slot := range old[:used] {
		at := slot >> shift
		for slots[at] != 0 {
			at = (at + 1) & mask
		}
		slots[at] = slot
	}
	discard(old)
}

// PrefetchForDelete starts to read what Delete needs for a few hundred keys.
func (t *Table) PrefetchForDelete(ids []int32) {
	if len(t.slots) <= cachedSlots {
		return
	}
	prefetchKeys(t.pages, ids, t.width)
	var hashes [lookupRows]uint64
	ids = ids[:min(len(ids), len(hashes))]
	for i, id := range ids {
		hashes[i] = t.Hash(id)
	}
	prefetchSlots(t.slots, hashes[:len(ids)], t.shift)
	for w := t.fixed; w < t.width && t.bytes.held > cachedBytes; w += 2 {
		for _, id := range ids {
			if key := t.key(id); isIndirect(key[w+1]) {
				t.bytes.prefetch(key[w])
			}
		}
	}
}

// Delete removes a key, whose id may then be given to another.
func (t *Table) Delete(id int32) {
	key, shift, mask := t.key(id), t.shift&63, uint64(len(t.slots)-1)
	hole := t.hash(key) >> shift
	for int32(t.slots[hole]) != id+1 {
		hole = (hole + 1) & mask
	}
	// Move back each later slot of the run whose home is not after the hole, so that no tombstone is needed.
	for at := (hole + 1) & mask; t.slots[at] != 0; at = (at + 1) & mask {
		if home := t.slots[at] >> shift; (at-home)&mask >= (at-hole)&mask {
			t.slots[hole], hole = t.slots[at], at
		}
	}
	t.slots[hole], t.live[id], t.free = 0, false, Append(t.free, id)
	for w := t.fixed; w < t.width; w += 2 {
		if isIndirect(key[w+1]) {
			t.bytes.release(key[w])
			key[w+1] = 0
		}
	}
	if t.bytes.isMostlyGarbage(len(t.live) * t.width) {
		t.compact()
	}
}

func (t *Table) compact() {
	var fresh arena
	for id := range t.live {
		key := t.key(int32(id))
		for w := t.fixed; w < t.width; w += 2 {
			if isIndirect(key[w+1]) {
				key[w] = fresh.put(t.bytes.get(key[w]))
			}
		}
	}
	t.bytes = fresh
}

// Reset empties the table and keeps most of its memory. To give that back, make a new table.
func (t *Table) Reset() {
	if len(t.slots) > 64*max(len(t.live), minSlots) {
		t.slots = nil
		t.resize(minSlots)
	}
	clear(t.slots)
	t.live, t.free, t.bytes = t.live[:0], t.free[:0], arena{}
}

// Memory returns the bytes held.
func (t *Table) Memory() int64 {
	total := 8*(len(t.slots)+t.capacity*t.width) + cap(t.live) + 4*cap(t.free) + t.bytes.held
	for _, spellings := range t.spellings {
		total += 2 * cap(spellings)
	}
	return int64(total)
}
