package runtime

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
)

const (
	// liveFlushInterval and historyFlushInterval pace flushes while the input does not pause.
	liveFlushInterval    = 100 * time.Millisecond
	historyFlushInterval = 250 * time.Millisecond
	// quietTick is how often the watermark moves while every split is quiet.
	quietTick = 200 * time.Millisecond
)

// driver is the part of a Query that only the goroutine in Run uses.
type driver struct {
	// reading is the scans being read: one table that is not followed, or all that are.
	reading []*scan
	// interleaved is whether the rows of different scans must enter the graph in the order of the merge.
	interleaved bool
	// staging lists the scans whose staged rows have yet to enter the graph.
	staging []*scan
	lineup  lineup

	caughtUp bool
	// unflushed and unpaused say that something has happened since the last flush and the last pause.
	unflushed, unpaused bool
	lastFlush           time.Time
	watermarks

	// valuesFed counts the Values nodes whose rows have entered the graph, before a restart too.
	valuesFed int64
	// unsaved says that something has happened since the last checkpoint.
	unsaved        bool
	lastCheckpoint time.Time
	stopping       atomic.Bool
	// following says that the leaves which end have all been read.
	following bool
	journal   *journal
	replaying bool
}

// errStopped leaves the driver's loop after Stop.
var errStopped = errors.New("stopped")

func (q *Query) untilCaughtUp() bool { return q.config.Env.Settings.Until == "caught_up" }

// drive reads the leaves that end one after another, so that a join's build side is whole before it is probed,
// and then merges the followed ones.
func (q *Query) drive(ctx context.Context) error {
	var followed []*scan
	scans, values := q.scans, int64(0)
	for _, n := range q.graph.nodes {
		var err error
		switch p := n.plan.(type) {
		case *plan.Values:
			if values++; values <= q.valuesFed {
				err = n.end() // the restored state has the rows
			} else {
				q.valuesFed, err = values, n.feed(p.Rows)
			}
		case *plan.Scan:
			if p.Live {
				followed = append(followed, scans[0])
			} else if scans[0].source != nil { // It has none if a checkpoint came after it.
				err = q.read(ctx, scans[:1])
			}
			scans = scans[1:]
		}
		if err != nil {
			return err
		}
	}
	// Ties go to the table that the query names first, and the graph lists a join's right side first.
	slices.SortStableFunc(followed, func(a, b *scan) int { return q.tableOrder(a) - q.tableOrder(b) })
	q.following = true
	return q.read(ctx, followed)
}

func (q *Query) tableOrder(s *scan) (order int) {
	visited := 0
	for _, target := range q.config.Targets {
		plan.Walk(target.Root, func(n plan.Node) {
			if visited++; n == s.node.plan && order == 0 {
				order = visited
			}
		})
	}
	return order
}

func (q *Query) read(ctx context.Context, scans []*scan) error {
	q.reading, q.lastFlush = slices.Clone(scans), q.config.Env.Clock.Now()
	q.lineup.spareSlots = q.graph.env.Workers
	for i, s := range scans {
		s.order = i
		if err := s.start(); err != nil {
			return err
		}
	}
	for {
		if err := q.reviewScans(); err != nil || len(q.reading) == 0 {
			return err
		}
		busy, err := q.takeNext()
		if err == nil && q.reading[0].plan.Live {
			err = q.keepTime(!busy && !q.lineup.has(undrained))
		}
		if err == nil {
			err = cmp.Or(q.deliverReady(), q.graph.memory.relieve())
		}
		if err == nil {
			err = q.keepSaved()
		}
		if err == nil && !busy {
			err = q.wait(ctx)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		q.publishProgressIfDue()
	}
}

// reviewScans adopts new splits, and ends the scans that are exhausted or no longer wanted.
func (q *Query) reviewScans() error {
	for i := 0; i < len(q.reading); i++ {
		s := q.reading[i]
		exhausted := s.isComplete() && s.endedSplits == len(s.splits)
		if !exhausted && !s.node.ended {
			s.adopt()
			continue
		}
		s.stop()
		for _, p := range s.splits {
			p.withdrawn = true
			q.lineup.review(p)
		}
		q.journal = nil
		if err := cmp.Or(q.sendStaged(), s.node.end()); err != nil {
			return err
		}
		q.reading, q.unflushed, q.unpaused = slices.Delete(q.reading, i, i+1), true, true
		i = -1 // ending one scan may have made others unwanted
	}
	q.interleaved = len(q.reading) > 1 && slices.ContainsFunc(q.reading, func(s *scan) bool { return s.plan.Ordered && s.plan.Interleaved })
	q.watermarkEachRow = q.config.Env.Settings.AllChanges() && slices.ContainsFunc(q.reading, (*scan).watermarked)
	eachRow := q.interleaved || q.watermarkEachRow
	for _, s := range q.reading {
		s.rowByRow.Store(eachRow || s.plan.Ordered && len(s.splits) > 1)
		s.startReaders()
	}
	return nil
}

// keepTime moves the watermarks of a followed query, and flushes it when that is due.
func (q *Query) keepTime(drained bool) error {
	now := q.config.Env.Clock.Now()
	if err := q.advanceWatermarks(now); err != nil {
		return err
	}
	justCaughtUp := !q.caughtUp && !q.untilCaughtUp() && !q.lineup.has(inHistory)
	q.caughtUp = q.caughtUp || justCaughtUp
	since := now.Sub(q.lastFlush)
	switch {
	case justCaughtUp:
	case q.caughtUp && q.unflushed && (drained || since >= liveFlushInterval):
	case q.caughtUp && earliest(q.graph, operator.Timed.Due) <= now.UnixMicro():
	case q.config.Progressive && q.unflushed && since >= historyFlushInterval:
	default:
		return nil
	}
	if err := q.flush(now); err != nil {
		return err
	}
	if justCaughtUp {
		q.publishProgress()
		if err := q.config.Events.CaughtUp(); err != nil {
			return err
		}
	}
	q.unpaused = false
	return q.config.Events.Pause(true)
}

// keepSaved takes a checkpoint when one is due.
func (q *Query) keepSaved() error {
	if q.stopping.Load() {
		return errStopped
	}
	if due := q.checkpointDue(); due != operator.EndOfTime {
		if now := q.config.Env.Clock.Now(); due <= now.UnixMicro() {
			return q.checkpoint(now)
		}
	}
	return nil
}

func (q *Query) flush(now time.Time) error {
	q.unflushed, q.unsaved, q.lastFlush = false, true, now
	if err := q.sendStaged(); err != nil {
		return err
	}
	q.journal.flush(now.UnixMicro())
	return q.graph.flush(now.UnixMicro())
}

// wait sleeps until a chunk is ready or the clock has something to change.
func (q *Query) wait(ctx context.Context) error {
	if q.finished() {
		return nil
	}
	working := q.lineup.has(decoding)
	if !working {
		if err := q.pause(); err != nil || q.finished() {
			return err
		}
		q.publishProgress()
	}
	var alarm <-chan time.Time
	if due := q.nextAlarm(); due != operator.EndOfTime {
		alarm = q.config.Env.Clock.At(time.UnixMicro(due))
	}
	q.progress.idle.Store(!working)
	defer q.progress.idle.Store(false)
	select {
	case <-q.wake:
	case <-alarm:
	case <-ctx.Done():
	}
	return nil
}

// finished reports whether some scan has ended since reviewScans last looked.
func (q *Query) finished() bool {
	return slices.ContainsFunc(q.reading, func(s *scan) bool { return s.node.ended })
}

func (q *Query) pause() error {
	if err := cmp.Or(q.sendStaged(), q.deliver()); err != nil || !q.unpaused {
		return err
	}
	q.unpaused = false
	return q.config.Events.Pause(false)
}

func (q *Query) nextAlarm() int64 {
	due := q.checkpointDue()
	if !q.reading[0].plan.Live {
		return due
	}
	due = min(due, q.due)
	if q.caughtUp {
		// An operator that is always due must not keep a core busy.
		due = min(due, max(earliest(q.graph, operator.Timed.Due), q.lastFlush.Add(10*time.Millisecond).UnixMicro()))
		if q.unflushed {
			due = min(due, q.lastFlush.Add(liveFlushInterval).UnixMicro())
		}
	}
	return due
}
