package state

import "github.com/pulsq/pulsq/internal/vec"

// lookupRows is how many keys go through each step of a lookup together.
const lookupRows = 64

// lookUp guesses the ids of a block of keys and checks the guesses. Neither step branches on what it reads, so the
// processor waits for many reads at once. Only the keys that are new or far from their homes are probed one by one.
func (t *Table) lookUp(keys *Keys, ids []int32, insert bool) {
	if t.width == 0 && t.Len() > 0 {
		clear(ids)
		return
	}
	for from := 0; from < len(ids); from += lookupRows {
		block := ids[from:min(from+lookupRows, len(ids))]
		if t.Len() == 0 {
			for i := range block {
				block[i] = -1
			}
		} else {
			t.guess(keys.Hashes[from:], block)
			t.prefetch(keys.Hashes[from+len(block):])
			t.check(keys, from, block)
		}
		var unknown [lookupRows]int32
		n := 0
		for i, id := range block {
			unknown[n%lookupRows] = int32(from + i)
			n += int(uint32(id) >> 31)
		}
		for _, row := range unknown[:n] {
			id, slot := t.probe(keys, int(row))
			if id < 0 && insert {
				id, t.added = t.add(keys, int(row), slot), append(t.added, row)
			}
			ids[row] = id
		}
	}
}

// prefetch starts to read the homes of the next block of keys.
func (t *Table) prefetch(hashes []uint64) {
	if len(t.slots) > cachedSlots {
		prefetchSlots(t.slots, hashes[:min(lookupRows, len(hashes))], t.shift)
	}
}

// guess sets each id to that in one of the three slots from its key's home whose hash matches, or to -1.
func (t *Table) guess(hashes []uint64, ids []int32) {
	slots, shift, mask := t.slots, t.shift&63, uint64(len(t.slots)-1)
	for i, h := range hashes[:len(ids)] {
		at, tag := h>>shift, h&^idMask
		// The slot that matches has the least difference from the hash.
		least := min(slots[at]^tag, slots[(at+1)&mask]^tag, slots[(at+2)&mask]^tag)
		if least > idMask {
			least = 0
		}
		ids[i] = int32(least - 1)
	}
}

// check replaces each wrong guess with -1.
func (t *Table) check(keys *Keys, from int, ids []int32) {
	pages, width, want := t.pages, t.width, keys.words[from*t.width:]
	switch {
	case keys.indirect:
		t.checkIndirect(keys, from, ids)
	case width == 2:
		for i, id := range ids {
			at := orZero(id)
			have, want := (*[2]uint64)(pages[at/pageKeys][at%pageKeys*2:]), (*[2]uint64)(want[2*i:])
			ids[i] |= spread(have[0] ^ want[0] | (have[1] ^ want[1]))
		}
	default:
		// Reading one word of each key first has many more of them on their way at once.
		for i := 0; i < len(ids) && len(t.slots) > cachedSlots; i++ {
			at := orZero(ids[i])
			keys.warmed += byte(pages[at/pageKeys][int(at%pageKeys+1)*width-1])
		}
		for i, id := range ids {
			at, differs := orZero(id), uint64(0)
			have := pages[at/pageKeys][int(at%pageKeys)*width:][:width]
			for w, word := range want[i*width:][:len(have)] {
				differs |= word ^ have[w]
			}
			ids[i] |= spread(differs)
		}
	}
}

// orZero is max(id, 0), for which the compiler would branch.
func orZero(id int32) uint32 { return uint32(id &^ (id >> 31)) }

// spread returns -1 for any number but zero.
func spread(x uint64) int32 { return int32(int64(x|-x) >> 63) }

func (t *Table) checkIndirect(keys *Keys, from int, ids []int32) {
	for w := t.fixed; w < t.width && len(t.slots) > cachedSlots && len(t.bytes.blocks) > 0; w += 2 {
		for _, id := range ids {
			pair := t.key(int32(orZero(id)))[w:]
			keys.warmed += t.bytes.first(pair[0] ^ inlinePart(pair[0], pair[1]))
		}
	}
	for i, id := range ids {
		if row := from + i; id >= 0 && !t.equalIndirect(t.key(id), keys.words[row*t.width:], keys, row) {
			ids[i] = -1
		}
	}
}

// probe returns a key's id, or -1 and the slot where it would go.
func (t *Table) probe(keys *Keys, row int) (int32, uint64) {
	h, slots, mask := keys.Hashes[row], t.slots, uint64(len(t.slots)-1)
	for at := h >> (t.shift & 63); ; at = (at + 1) & mask {
		slot := slots[at]
		if slot == 0 {
			return -1, at
		}
		if (slot^h)>>32 != 0 {
			continue
		}
		id := int32(slot) - 1
		have, want := t.key(id), keys.words[row*t.width:]
		var differs uint64
		for w, word := range have {
			differs |= word ^ want[w]
		}
		if keys.indirect && t.equalIndirect(have, want, keys, row) || !keys.indirect && differs == 0 {
			return id, at
		}
	}
}

func (t *Table) equalIndirect(have, want []uint64, keys *Keys, row int) bool {
	for w, word := range want[:t.fixed] {
		if have[w] != word {
			return false
		}
	}
	for _, c := range t.variable {
		w, col := t.fields[c].word, keys.cols[c]
		switch {
		case have[w+1] != want[w+1]:
			return false
		case !isIndirect(want[w+1]):
			if have[w] != want[w] {
				return false
			}
		case col.Layout == vec.Strs:
			if vec.String(t.bytes.get(have[w])) != col.Strs[row] {
				return false
			}
		default:
			stored := keys.emptyColumn(c)
			_, _ = vec.DecodeRow(stored, t.bytes.get(have[w])) // the table encoded these bytes itself
			if vec.Compare(stored[0], 0, col, row) != 0 {
				return false
			}
		}
	}
	return true
}
