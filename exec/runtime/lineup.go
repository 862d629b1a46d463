package runtime

import (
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
	unstarted                     // it has not said where it starts
	conditionCount
)

// lineup keeps the splits in merge order, and counts their conditions. It looks only at those that have changed,
// so a chunk costs about as much among 10,000 splits as among four. All but stir belongs to the driver.
type lineup struct {
	// ready has the splits whose head is ready, by the merge time of its next row.
	ready splitHeap
	// ending has those of them that may be lent a slot, by when their head will run out. A merge has to wait for the
	// chunk after that one, so it is the best to read ahead.
	ending splitHeap
	// spareSlots is how many more chunks may be read ahead in that way.
	spareSlots int
	counts     [conditionCount]int
	// turns counts the heads that have no order, and adopted the splits.
	turns   int64
	adopted int

	anyStirred     atomic.Bool
	lock           sync.Mutex
	stirred, spare []*split
}

// standing is a split's place in the lineup.
type standing struct {
	conditions [conditionCount]bool
	// withdrawn says that its scan is no longer read.
	withdrawn bool
	// borrowing says that it has one of the spare slots.
	borrowing bool
}

// urgent is added to the rank of a head that has no rows to merge, which makes it negative.
const urgent = -1 << 62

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
		if !l.ready.has(p) {
			l.review(p)
		}
	}
}

// has reports whether any split is in the condition.
func (l *lineup) has(c condition) bool {
	l.update()
	return l.counts[c] > 0
}

// review must follow whatever the driver changes in a split.
func (l *lineup) review(p *split) {
	var now [conditionCount]bool
	ready := false
	if !p.ended && !p.withdrawn {
		t := p.peek()
		ready = t != nil && t.ready.Load()
		now[decoding], now[undrained], now[inHistory] = t != nil && !ready, t != nil || p.state == catalog.Behind, !p.caughtUp
		now[blocking] = !ready && p.scan.merged() && (now[undrained] || now[inHistory])
		now[disconnected], now[unstarted] = p.state == catalog.Disconnected, !p.begun && p.position == nil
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
	} else {
		l.ready.remove(p)
		l.ending.remove(p)
	}
	if p.scan.watermarked() {
		p.scan.query.reviewActivity(p)
	}
}

func (l *lineup) enter(p *split) {
	t, rank := p.head, p.order
	if !p.scan.merged() {
		l.turns++
		rank = l.turns
	}
	if t.err != nil || t.rows.Len == 0 {
		l.ready.set(p, operator.NoWatermark, rank+urgent)
		l.ending.remove(p)
		return
	}
	l.ready.set(p, t.mergeTime(t.next), rank)
	if p.scan.merged() && p.depth == 1 && !p.borrowing {
		end := t.next
		if p.scan.rowByRow.Load() {
			end = t.rows.Len - 1
		}
		l.ending.set(p, t.mergeTime(end), rank)
	}
}

// moveOn stands in for review when some of a head's rows have been merged, and not all.
func (l *lineup) moveOn(p *split) {
	if p.scan.merged() {
		l.ready.set(p, p.head.mergeTime(p.head.next), p.order)
	} else {
		l.enter(p)
	}
}

// next returns the split whose head goes next, or nil, and the merge time of the last row that may go with it.
func (l *lineup) next() (_ *split, until int64) {
	blocked, first := l.has(blocking), l.ready.first()
	if first == nil || blocked && first.rank >= 0 {
		return nil, 0
	}
	for ; !blocked && l.spareSlots > 0 && l.ending.first() != nil; l.spareSlots-- {
		p := l.ending.first().split
		l.ending.remove(p)
		p.borrowing = true
		<-p.slots
	}
	until = operator.EndOfTime
	for _, other := range l.ready.entries[1:min(3, len(l.ready.entries))] {
		if other.rank < first.rank {
			other.at--
		}
		until = min(until, other.at)
	}
	return first.split, until
}

// freeSlot lets a split read another chunk, unless it has read that one ahead.
func (l *lineup) freeSlot(p *split) {
	if p.borrowing {
		p.borrowing = false
		l.spareSlots++
	} else {
		<-p.slots
	}
}
