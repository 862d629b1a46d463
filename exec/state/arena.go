package state

import "encoding/binary"

const (
	minBlock = 256
	maxBlock = 4 << 20
)

// arena keeps byte strings in large blocks. It never overwrites one, so what get returns stays valid.
type arena struct {
	blocks  [][]byte
	held    int
	garbage int
}

// put stores b and returns a reference to it: its block's number, then its place in the block.
func (a *arena) put(b []byte) uint64 {
	need, last := len(b)+binary.MaxVarintLen32, len(a.blocks)-1
	if last < 0 || cap(a.blocks[last])-len(a.blocks[last]) < need {
		size := max(need, min(max(a.held/2, minBlock), maxBlock))
		a.blocks, a.held, last = append(a.blocks, Allocate[byte](0, size)), a.held+size, last+1
	}
	ref := uint64(last)<<32 | uint64(len(a.blocks[last]))
	a.blocks[last] = append(binary.AppendUvarint(a.blocks[last], uint64(len(b))), b...)
	return ref
}

func (a *arena) get(ref uint64) []byte {
	stored := a.blocks[ref>>32][uint32(ref):]
	n, size := binary.Uvarint(stored)
	return stored[size:][:n]
}

// prefetch starts to read a short string, or the start of a long one.
func (a *arena) prefetch(ref uint64) {
	stored := a.blocks[ref>>32][uint32(ref):]
	Prefetch(stored[:min(len(stored), 40)])
}

func (a *arena) release(ref uint64) { a.garbage += len(a.get(ref)) + 1 }

// isMostlyGarbage reports whether copying what is still in use, at the given further cost, would pay.
func (a *arena) isMostlyGarbage(cost int) bool { return a.garbage > max(a.held/2, cost, 64<<10) }
