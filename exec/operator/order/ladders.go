package order

import (
	"math"
	"math/bits"

	"github.com/pulsq/pulsq/exec/operator/rowstore"
	"github.com/pulsq/pulsq/exec/state"
)

// maxRungs is the longest top for which shifting an array is cheaper than keeping a tree.
const maxRungs = 128

// A rung's ref has these above the bits that an Arena uses.
const (
	// unseen marks a row that has not been emitted.
	unseen rowstore.Ref = 1 << 63
	// inBatch marks a ref that is the number of a row in the current batch.
	inBatch rowstore.Ref = 1 << 62
)

// meritOf turns a sort prefix into a number that is greater for an earlier row, so that zero rules nothing out.
func meritOf(prefix int64) uint64 { return uint64(math.MaxInt64 - prefix) }
func prefixOf(merit uint64) int64 { return math.MaxInt64 - int64(merit) }

// rung is a row's place in a top.
type rung struct {
	merit uint64
	ref   rowstore.Ref
}

// ladderHead says where a partition's rungs are.
type ladderHead struct {
	// bound is the merit of the last rung once the ladder is full.
	bound uint64
	start uint32
	size  uint8
	// entered says that the partition holds rows of the current batch.
	entered bool
}

// ladders holds up to height rungs for each partition, best first, in a block that is swapped for one four times the
// size when it fills.
type ladders struct {
	height int
	heads  []ladderHead
	rungs  []rung
	// free lists the starts of unused blocks, by blockClass.
	free [5][]uint32
	// starts is scratch space.
	starts []int32
}

// blockClass returns the least power of four that is no less than size, as its exponent.
func blockClass(size int) int { return (bits.Len(uint(size-1)) + 1) / 2 }

func (l *ladders) grow(partitions int) { l.heads = state.Grown(l.heads, partitions) }

func (l *ladders) rungsOf(id int32) []rung {
	head := &l.heads[id]
	return l.rungs[head.start:][:head.size]
}

// admitted lists the rows that are not past the bounds of their partitions, reusing rows. It prefetches their rungs.
func (l *ladders) admitted(rows, ids []int32, prefixes []int64) []int32 {
	rows = state.Sized(rows, len(ids))
	heads, n := l.heads, 0
	state.PrefetchEach(heads, ids)
	for i, id := range ids {
		_, past := bits.Sub64(meritOf(prefixes[i]), heads[id].bound, 0)
		rows[n] = int32(i)
		n += 1 - int(past)
	}
	l.starts = state.Sized(l.starts, n)
	for j, i := range rows[:n] {
		l.starts[j] = int32(heads[ids[i]].start)
	}
	state.PrefetchEach(l.rungs, l.starts)
	return rows[:n]
}

// countAtLeast returns how many rungs have at least a merit, by a binary search with no branch to foresee.
func countAtLeast(rungs []rung, merit uint64) int {
	at := 0
	for n := len(rungs); n > 0; n /= 2 {
		_, less := bits.Sub64(rungs[at+(n-1)/2].merit, merit, 0)
		at += (n + 1) / 2 & (int(less) - 1)
	}
	return at
}

func countSeen(rungs []rung) (n int) {
	for _, r := range rungs {
		if r.ref&unseen == 0 {
			n++
		}
	}
	return n
}

// insert puts a rung at a place, and returns the row that falls off a full ladder, or zero.
func (l *ladders) insert(id int32, at int, r rung) (beaten rowstore.Ref) {
	head := &l.heads[id]
	size := int(head.size)
	if size == l.height {
		beaten = l.rungs[int(head.start)+size-1].ref
	} else {
		if size == 0 || blockClass(size+1) != blockClass(size) {
			l.enlarge(head)
		}
		head.size++
	}
	rungs := l.rungs[head.start:][:head.size]
	if at+1 < len(rungs) {
		copy(rungs[at+1:], rungs[at:])
	}
	if rungs[at] = r; len(rungs) == l.height {
		head.bound = rungs[len(rungs)-1].merit
	}
	return beaten
}

// enlarge moves a ladder to a block with room for another rung.
func (l *ladders) enlarge(head *ladderHead) {
	size, start := int(head.size), uint32(len(l.rungs))
	class := blockClass(size + 1)
	if free := l.free[class]; len(free) > 0 {
		start, l.free[class] = free[len(free)-1], free[:len(free)-1]
	} else {
		l.rungs = state.Grown(l.rungs, len(l.rungs)+min(1<<(2*class), l.height))
	}
	if size > 0 {
		copy(l.rungs[start:], l.rungs[head.start:][:size])
		l.release(head)
	}
	head.start = start
}

func (l *ladders) release(head *ladderHead) {
	class := blockClass(int(head.size))
	l.free[class] = append(l.free[class], head.start)
}

// empty drops a partition's rungs.
func (l *ladders) empty(id int32) {
	if head := &l.heads[id]; head.size > 0 {
		l.release(head)
		*head = ladderHead{}
	}
}

func (l *ladders) memory() int64 {
	total := 16 * (cap(l.heads) + cap(l.rungs))
	for _, free := range l.free {
		total += 4 * cap(free)
	}
	return int64(total)
}
