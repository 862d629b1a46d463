package pulsar

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pulsq/pulsq/connectors/pulsar/internal/entry"
)

const (
	minSlab = 16 << 10
	// maxSlab bounds how far a block's memory grows beyond what one entry needs.
	maxSlab = 1 << 20
)

// block is a run of entries and the memory that they point into. It is reused once everyone has released it.
type block struct {
	entries []entry.Entry
	bytes   int // as read

	slab    []byte
	holders atomic.Int32
}

var blocks = sync.Pool{New: func() any { return new(block) }}

func newBlock() *block {
	b := blocks.Get().(*block)
	b.holders.Store(1)
	return b
}

// allocate returns memory that lasts until the block is released.
func (b *block) allocate(size int) []byte {
	if cap(b.slab)-len(b.slab) < size+entry.Slack {
		b.slab = make([]byte, 0, max(size+size/8+entry.Slack, minSlab, min(2*cap(b.slab), maxSlab)))
	}
	start := len(b.slab)
	b.slab, b.bytes = b.slab[:start+size], b.bytes+size
	return b.slab[start : start+size]
}

// add appends an entry, for the caller to parse.
func (b *block) add() *entry.Entry {
	b.entries = slices.Grow(b.entries, 1)[:len(b.entries)+1]
	return b.last()
}

func (b *block) last() *entry.Entry { return &b.entries[len(b.entries)-1] }

func (b *block) hold() { b.holders.Add(1) }

func (b *block) release() {
	if b != nil && b.holders.Add(-1) == 0 {
		clear(b.entries)
		b.entries, b.slab, b.bytes = b.entries[:0], b.slab[:0], 0
		blocks.Put(b)
	}
}
