package runtime

import (
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/operator"
)

// watermarks is what the driver knows of event time.
type watermarks struct {
	// reached is the time that every split has reached, less those that are quiet; heldBy is the one furthest behind.
	reached int64
	known   bool
	heldBy  *split
	// coasting is whether every split is quiet. Time then moves on from coastFrom at the speed of the clock.
	coasting   bool
	coastFrom  int64
	coastSince time.Time
	// due is when the clock will next change a watermark.
	due int64
	// watermarkEachRow is whether the watermark must move after every row, for the intermediate changes to be the
	// same however the input is cut into chunks.
	watermarkEachRow bool

	// drained has the splits that will be quiet unless a row comes, by when their last one came.
	drained splitHeap
	// quietSplits counts those that are quiet, and lastActive is when the last of them became so.
	quietSplits int
	lastActive  time.Time
}

// reviewActivity follows each change in a split of a watermarked scan. A quiet one is active again until the next reviewQuiet.
func (w *watermarks) reviewActivity(p *split) {
	s, gone := p.scan, p.ended || p.withdrawn
	if s.newest = max(s.newest, p.newest); p.quiet {
		p.quiet = false
		w.quietSplits--
	}
	if gone {
		s.active.remove(p)
	} else if !s.active.has(p) {
		s.active.set(p, p.newest, p.order)
	}
	if !gone && p.state == catalog.Drained && p.head == nil {
		w.drained.set(p, p.lastRow.UnixNano(), p.order)
	} else {
		w.drained.remove(p)
	}
}

// reviewQuiet finds the splits that have become quiet, and when the next will.
func (w *watermarks) reviewQuiet(now time.Time, idleTimeout time.Duration) {
	for w.due = operator.EndOfTime; w.drained.first() != nil; w.quietSplits++ {
		p := w.drained.first().split
		quietFrom := p.lastRow.Add(idleTimeout)
		if quietFrom.After(now) {
			w.due = quietFrom.Add(time.Microsecond - 1).UnixMicro()
			return
		}
		w.drained.remove(p)
		p.scan.active.remove(p)
		if p.quiet = true; quietFrom.After(w.lastActive) {
			w.lastActive = quietFrom
		}
	}
}

// slowest returns the active split that is furthest behind, or nil.
func (s *scan) slowest() *split {
	for first := s.active.first(); first != nil; first = s.active.first() {
		if first.at == first.split.newest {
			return first.split
		}
		s.active.set(first.split, first.split.newest, first.rank)
	}
	return nil
}

// advanceWatermarks gives each scan the least watermark of its splits that are not quiet. A scan with only quiet
// splits keeps up with the others, so that a table that rarely changes never holds back a join.
func (q *Query) advanceWatermarks(now time.Time) error {
	w := &q.watermarks
	q.lineup.update()
	w.reviewQuiet(now, q.config.Env.Settings.IdleTimeout)
	least, greatest := operator.EndOfTime, operator.NoWatermark
	w.heldBy = nil
	for _, s := range q.reading {
		if p := s.slowest(); p != nil && s.watermarkAt(p.newest) < least {
			least, w.heldBy = s.watermarkAt(p.newest), p
		}
		greatest = max(greatest, s.watermarkAt(s.newest), s.restoredWatermark)
	}
	switch {
	case w.heldBy != nil:
		w.coasting = false
	case greatest == operator.NoWatermark || w.quietSplits == 0:
		return nil
	default:
		least = w.coast(greatest, now)
	}
	if least != operator.NoWatermark && (!w.known || least > w.reached) {
		w.reached, w.known = least, true
	}
	return q.sendWatermarks(least)
}

func (w *watermarks) coast(greatest int64, now time.Time) int64 {
	if !w.coasting {
		w.coasting, w.coastFrom, w.coastSince = true, greatest, w.lastActive
	}
	w.due = now.Add(quietTick).UnixMicro()
	return w.coastFrom + now.Sub(w.coastSince).Microseconds()
}

func (q *Query) sendWatermarks(ofQuiet int64) error {
	for _, s := range q.reading {
		watermark := ofQuiet
		if p := s.slowest(); p != nil {
			watermark = s.watermarkAt(p.newest)
		}
		watermark = max(watermark, s.restoredWatermark)
		if !s.watermarked() || watermark <= s.node.watermark {
			continue
		}
		q.unflushed, q.unpaused = true, true
		if err := q.sendStaged(); err != nil {
			return err
		}
		q.journal.watermark(s, watermark)
		if err := s.node.advance(watermark); err != nil {
			return err
		}
	}
	return nil
}
