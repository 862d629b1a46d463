package runtime

import (
	"sync"
	"sync/atomic"

	"github.com/pulsq/pulsq/exec/state"
)

// MemoryPool is a memory limit that several queries draw on. One that is alone can use it all.
type MemoryPool struct {
	limit int64
	// reserve is what a query may hold whatever the others do.
	reserve int64
	used    atomic.Int64
	// holderCount is the size of holders, the budgets that have gone past their reserve.
	holderCount atomic.Int64

	lock    sync.Mutex
	holders map[*budget]bool
}

// NewMemoryPool returns a pool of limit bytes, or the default if that is zero, for at most so many queries at once.
func NewMemoryPool(limit int64, queries int) *MemoryPool {
	if limit == 0 {
		limit = defaultMemoryLimit()
	}
	return &MemoryPool{limit: limit, reserve: limit / 8 / int64(queries), holders: map[*budget]bool{}}
}

// defaultPool serves the queries that have no memory_limit, such as the pipelines of a folder.
var defaultPool = sync.OnceValue(func() *MemoryPool {
	const usualMost = 64
	return NewMemoryPool(0, usualMost)
})

// allowance returns how much a query that holds own may hold before it spills. When the pool is full, those with more
// than an equal part give way. One that waits for its client cannot, so the others may meanwhile go over by an eighth
// of the limit, and their reserves make another. That is the quarter which state.Share leaves.
func (p *MemoryPool) allowance(own int64) int64 {
	free := state.Share(p.limit) - (p.used.Load() - own)
	return max(free, min(state.Share(p.equalPart()), free+p.limit/8), p.reserve)
}

func (p *MemoryPool) equalPart() int64 { return p.limit / max(p.holderCount.Load(), 1) }

// grow changes what a budget holds. It wakes the holders if some may have to give way.
func (p *MemoryPool) grow(b *budget, by int64) {
	if by == 0 {
		return
	}
	b.used += by
	used, full := p.used.Add(by), state.Share(p.limit)
	joins := !b.holding && b.used > p.reserve
	if !joins && (used <= full || used-by > full) {
		return
	}
	p.lock.Lock()
	defer p.lock.Unlock()
	if joins {
		b.holding, p.holders[b] = true, true
		p.holderCount.Add(1)
	}
	for holder := range p.holders {
		if holder != b && used > full {
			holder.wake()
		}
	}
}

// leave gives back all that a budget holds.
func (p *MemoryPool) leave(b *budget) {
	p.grow(b, -b.used)
	p.lock.Lock()
	defer p.lock.Unlock()
	delete(p.holders, b)
	p.holderCount.Store(int64(len(p.holders)))
}
