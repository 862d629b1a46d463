package runtime

import (
	"container/heap"
	"sync"
	"sync/atomic"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/operator"
)

// condition is something that the driver asks of all its splits at once.
type condition uint8

const (
	blocking     condition = iota // its next rows may come first in the merge, and are not ready
	decoding                      // a worker has yet to finish its head
	undrained                     // it has more to deliver now
	inHistory                     // it has never caught up
	disconnected                  // its source is out of reach
	unplaced                      // it has not said where it starts
	conditionCount
)

// lineup keeps the splits in merge order, and counts their conditions. It looks only at those that have changed,
// so a chunk costs about as much among 10,000 splits as among four. All but stir belongs to the driver.
type lineup struct {
	ready  readySplits
	counts [conditionCount]int
	turns  int64

	anyStirred     atomic.Bool
	lock           sync.Mutex
	stirred, spare []*split
}

// standing is a split's place in the lineup.
type standing struct {
	conditions [conditionCount]bool
	// withdrawn says that its scan is no longer read.
	withdrawn bool
	// inLine says that its head is ready, and index where it is in the heap.
	inLine bool
	index  int
	// A head that is urgent has no rows to merge. The others go by the time at, and then by rank.
	urgent   bool
	at, rank int64
}

// stir says that a split has another task, or that one is ready.
func (l *lineup) stir(p *split) {
	l.lock.Lock()
	defer l.lock.Unlock()
	l.stirred = append(l.stirred, p)
	l.anyStirred.Store(true)
}

func (l *lineup) update() {
	if !l.anyStirred.Load() {
		return
	}
	l.lock.Lock()
	l.stirred, l.spare = l.spare[:0], l.stirred
	l.anyStirred.Store(false)
	l.lock.Unlock()
	for _, p := range l.spare {
		if !p.inLine {
			l.place(p)
		}
	}
}

// has reports whether any split is in the condition.
func (l *lineup) has(c condition) bool {
	l.update()
	return l.counts[c] > 0
}

// place must follow whatever the driver changes in a split.
func (l *lineup) place(p *split) {
	var now [conditionCount]bool
	ready := false
	if !p.ended && !p.withdrawn {
		t := p.peek()
		ready = t != nil && t.ready.Load()
		now[decoding], now[undrained], now[inHistory] = t != nil && !ready, t != nil || p.state == catalog.Behind, !p.caughtUp
		now[blocking] = !ready && p.scan.merged() && (now[undrained] || now[inHistory])
		now[disconnected], now[unplaced] = p.state == catalog.Disconnected, !p.begun && p.position == nil
	}
	for c, was := range p.conditions {
		if now[c] && !was {
			l.counts[c]++
		} else if was && !now[c] {
			l.counts[c]--
		}
	}
	if p.conditions = now; ready {
		l.enter(p)
	} else if p.inLine {
		heap.Remove(&l.ready, p.index)
	}
}

func (l *lineup) enter(p *split) {
	t := p.head
	if p.urgent = t.err != nil || t.rows.Len == 0; !p.urgent {
		p.at = t.mergeTime(t.next)
	}
	// Splits that have no order take turns.
	if p.rank = p.order; !p.scan.merged() {
		l.turns++
		p.rank = l.turns
	}
	if p.inLine {
		heap.Fix(&l.ready, p.index)
	} else {
		heap.Push(&l.ready, p)
	}
}

// next returns the split whose head goes next, or nil, and the merge time of the last row that may go with it.
func (l *lineup) next() (first *split, until int64) {
	blocked := l.has(blocking)
	if len(l.ready) == 0 || blocked && !l.ready[0].urgent {
		return nil, 0
	}
	first, until = l.ready[0], operator.EndOfTime
	for _, p := range l.ready[1:min(3, len(l.ready))] {
		if p.rank < first.rank {
			until = min(until, p.at-1)
		} else {
			until = min(until, p.at)
		}
	}
	return first, until
}

// readySplits is a heap.
type readySplits []*split

func (r readySplits) Len() int { return len(r) }

func (r readySplits) Less(i, j int) bool {
	switch a, b := r[i], r[j]; {
	case a.urgent != b.urgent:
		return a.urgent
	case !a.urgent && a.at != b.at:
		return a.at < b.at
	default:
		return a.rank < b.rank
	}
}

func (r readySplits) Swap(i, j int) {
	r[i], r[j] = r[j], r[i]
	r[i].index, r[j].index = i, j
}

func (r *readySplits) Push(x any) {
	p := x.(*split)
	p.inLine, p.index, *r = true, len(*r), append(*r, p)
}

func (r *readySplits) Pop() any {
	p := (*r)[len(*r)-1]
	p.inLine, *r = false, (*r)[:len(*r)-1]
	return p
}
