package runtime

// splitHeap keeps splits in order of a time, and then of a rank. A row-by-row merge moves its first entry for every row,
// so the keys are inline and there is no container/heap, which takes twice as long.
type splitHeap struct {
	entries []heapEntry
	// indexes has one more than each split's index in entries, by its id, or zero.
	indexes []int32
}

type heapEntry struct {
	at, rank int64
	split    *split
	id       int
}

func (e *heapEntry) before(other *heapEntry) bool {
	return e.at < other.at || e.at == other.at && e.rank < other.rank
}

// first returns the least entry, or nil.
func (h *splitHeap) first() *heapEntry {
	if len(h.entries) == 0 {
		return nil
	}
	return &h.entries[0]
}

func (h *splitHeap) has(p *split) bool { return p.id < len(h.indexes) && h.indexes[p.id] > 0 }

// set adds a split, or moves it.
func (h *splitHeap) set(p *split, at, rank int64) {
	if !h.has(p) {
		h.indexes = append(h.indexes, make([]int32, max(p.id+1-len(h.indexes), 0))...)
		h.entries = append(h.entries, heapEntry{})
		h.indexes[p.id] = int32(len(h.entries))
	}
	h.settle(int(h.indexes[p.id]-1), heapEntry{at, rank, p, p.id})
}

func (h *splitHeap) remove(p *split) {
	if !h.has(p) {
		return
	}
	hole, last := int(h.indexes[p.id]-1), h.entries[len(h.entries)-1]
	h.entries, h.indexes[p.id] = h.entries[:len(h.entries)-1], 0
	if hole < len(h.entries) {
		h.settle(hole, last)
	}
}

// settle puts an entry where it belongs, starting from a hole.
func (h *splitHeap) settle(hole int, e heapEntry) {
	entries, indexes := h.entries, h.indexes
	fillFrom := func(i int) {
		entries[hole] = entries[i]
		indexes[entries[i].id], hole = int32(hole+1), i
	}
	for hole > 0 && e.before(&entries[(hole-1)/2]) {
		fillFrom((hole - 1) / 2)
	}
	for child := 2*hole + 1; child < len(entries); child = 2*hole + 1 {
		if child+1 < len(entries) && entries[child+1].before(&entries[child]) {
			child++
		}
		if !entries[child].before(&e) {
			break
		}
		fillFrom(child)
	}
	entries[hole], indexes[e.id] = e, int32(hole+1)
}
