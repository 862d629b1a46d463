package runtime

import (
	"bytes"
	"errors"
	"io"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/internal/clock"
)

// split carries one catalog.Split's chunks, in order, from its reader to the driver.
type split struct {
	scan   *scan
	source catalog.Split
	// number is its position among the scan's splits, and id among the query's.
	number, id int
	// placed counts the rows that have been given places, in a scan that is not followed.
	placed uint32
	// depth is how many chunks may be in flight. Slots has an element for each, and one that the lineup takes out
	// to lend a slot. The queue holds those chunks whether or not a worker has finished them.
	depth int
	slots chan struct{}
	queue chan *task

	// The rest belongs to the driver.
	splitState
	// lazyPosition, if set, gives a later position than that of splitState.
	lazyPosition func() catalog.Position
	standing
	// order breaks ties in the merge: by scan, and then by when the split was found.
	order int64
	head  *task
	state catalog.State
	// begun says that the split has told where it starts.
	begun    bool
	caughtUp bool
	ended    bool
	// quiet says that it has stopped holding time back.
	quiet bool
	// lastRow is the clock's time when a row last came, or when reading began.
	lastRow time.Time
}

// splitState is what a checkpoint keeps of a split.
type splitState struct {
	position catalog.Position
	// used counts the rows after position that have been taken, and skip those to be taken again without effect.
	used, skip int64
	// newest is the latest event time so far.
	newest int64
	// reach is kept only for a scan with places.
	reach reach
}

func newSplit(s *scan, source catalog.Split, depth int) *split {
	p := &split{scan: s, source: source, depth: depth, slots: make(chan struct{}, depth+1), queue: make(chan *task, depth+1), lastRow: s.query.config.Env.Clock.Now()}
	p.slots <- struct{}{}
	p.newest, p.reach, p.number = operator.NoWatermark, noReach, len(s.splits)
	p.order, p.id = int64(s.order)<<32|int64(p.number), s.query.lineup.adopted
	s.query.lineup.adopted++
	if state, ok := s.resumed[source.Name()]; ok {
		p.splitState = state
	}
	return p
}

// read is the split's goroutine. A failure goes through the queue, after the rows that came before it.
func (p *split) read() error {
	q, ctx := p.scan.query, p.scan.ctx
	for last := false; !last; {
		select {
		case p.slots <- struct{}{}:
		case <-ctx.Done():
			return nil
		}
		chunk, err := p.source.Next(ctx)
		// A pipe that pauses has not come to the end of its history; only its writer knows where that is.
		last = err != nil || chunk.State == catalog.Drained && q.untilCaughtUp() && p.scan.plan.Live && !p.scan.plan.Table.ReadOnce
		t := p.scan.takeTask()
		t.split, t.chunk, t.last, t.arrival = p, chunk, last, clock.Stopped(q.config.Env.Clock.Now())
		if !errors.Is(err, io.EOF) {
			t.err = err
		}
		decode := chunk.Payload != nil && err == nil
		t.ready.Store(!decode)
		p.queue <- t
		if q.lineup.stir(p); !decode {
			q.signal()
			continue
		}
		select {
		case q.work <- t:
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}

// peek returns the next task, ready or not, or nil.
func (p *split) peek() *task {
	if p.head == nil {
		select {
		case p.head = <-p.queue:
		default:
		}
	}
	return p.head
}

func (p *split) latestPosition() catalog.Position {
	if p.lazyPosition != nil {
		return p.lazyPosition()
	}
	return p.position
}

// pop finishes with the head.
func (p *split) pop() {
	t := p.head
	if t.chunk.LazyEnd != nil {
		p.scan.query.unsaved, p.lazyPosition, p.used = true, t.chunk.LazyEnd, 0
	} else if t.chunk.End != nil {
		p.scan.query.unsaved = p.scan.query.unsaved || !bytes.Equal(p.latestPosition(), t.chunk.End)
		p.position, p.lazyPosition, p.used = bytes.Clone(t.chunk.End), nil, 0
	}
	p.state, p.ended, p.begun = t.chunk.State, t.last, true
	p.caughtUp = p.caughtUp || p.ended || p.state == catalog.Drained
	p.scan.query.progress.bytesRead.Add(t.chunk.Bytes)
	p.head = nil
	p.scan.putTask(t)
	p.scan.query.lineup.freeSlot(p)
	if p.ended {
		p.scan.endedSplits++
	}
	p.scan.query.lineup.review(p)
}

func (p *split) releaseAll() {
	for ; p.peek() != nil; p.head = nil {
		p.head.release()
	}
}
