package runtime

import (
	"cmp"
	"errors"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/internal/vec"
)

// takeNext moves the next rows in the merge order into the graph. It reports false if it has to wait for them.
func (q *Query) takeNext() (bool, error) {
	taken := 0
	defer func() { q.progress.rowsRead.Add(int64(taken)) }()
	for {
		p, until := q.lineup.next()
		if p == nil {
			return taken > 0, nil
		}
		t := p.head
		from := t.next
		if err := q.take(p, until); err != nil {
			return true, err
		}
		taken += t.next - from
		if t.next == t.rows.Len {
			err := q.letGo(t)
			p.pop()
			return true, err
		}
		if q.lineup.moveOn(p); taken >= vec.BatchRows || q.finished() {
			return true, nil
		}
	}
}

// take moves rows of a split's head into the graph: all of them or, when merging row by row, those up to a time.
func (q *Query) take(p *split, until int64) error {
	s, t := p.scan, p.head
	if t.err != nil || t.rows.Len == 0 {
		return t.err
	}
	q.unflushed, q.unpaused, q.unsaved = true, true, true
	if t.next == 0 {
		p.lastRow = q.config.Env.Clock.Now()
		if len(t.decoded.Rejects) > 0 {
			// What can be done about them depends on whether rows have left.
			if err := q.deliver(); err != nil {
				return err
			}
			if err := q.config.Events.BadMessages(s.plan.Table, t.decoded.Rejects); err != nil {
				return err
			}
		}
	}
	rowByRow := s.rowByRow.Load()
	late := s.watermarked() && s.plan.Declared && t.oldest < s.watermarkAt(p.newest)
	if t.chained && !rowByRow && !late && p.skip == 0 {
		return q.takeChained(p)
	}
	if t.chained {
		t.chained, t.partial = false, nil // the partial holds rows that it must not merge
	}
	to := t.rows.Len
	if rowByRow {
		for to = t.next + 1; to < t.rows.Len && t.mergeTime(to) <= until; {
			to++
		}
	}
	return q.takeRows(p, to)
}

// takeChained takes a chunk that a worker has run through the scan's chain.
func (q *Query) takeChained(p *split) error {
	s, t := p.scan, p.head
	if err := q.makeWayFor(s); err != nil {
		return err
	}
	t.next, p.used = t.rows.Len, p.used+int64(t.rows.Len)
	if s.watermarked() {
		p.newest = max(p.newest, t.newest)
	}
	q.journal.rows(s, &t.rows)
	end := s.chainEnd()
	if end != s.node {
		s.node.rows.Add(int64(t.rows.Len))
		for i, n := range s.chain[:len(s.chain)-1] {
			n.rows.Add(t.counts[i])
		}
	}
	if t.out == nil || end.ended {
		return nil
	}
	if t.partial != nil {
		end.rows.Add(int64(t.out.Len))
		return end.outputs[0].to.call(t.partial.Merge)
	}
	// The task gets a partial for its next chunk. It is made here because operators are the driver's.
	if splitter, ok := end.outputs[0].to.op.(operator.Splitter); ok && len(end.outputs) == 1 {
		t.partial = splitter.NewPartial(end.outputs[0].input)
	}
	return ignoreDone(end.emit(t.out))
}

func ignoreDone(err error) error {
	if errors.Is(err, operator.ErrDone) {
		return nil
	}
	return err
}

// takeRows stages the head's rows up to to, leaving out those that are late, skipped or unwanted for being bad.
func (q *Query) takeRows(p *split, to int) error {
	s, t := p.scan, p.head
	skipped := int(min(p.skip, int64(to-t.next)))
	p.skip, p.used = p.skip-int64(skipped), p.used+int64(to-t.next)
	from, eachRow := t.next+skipped, q.watermarkEachRow
	for t.nextReject < len(t.decoded.Rejects) && t.decoded.Rejects[t.nextReject].Row < from {
		t.nextReject++
	}
	t.next = to
	p.fillPlaces(from, to)
	if len(t.decoded.Rejects) == 0 && !s.watermarked() && !eachRow {
		return q.stage(s, &t.rows, from, to)
	}
	for i := from; i < to && !s.node.ended; i++ {
		bad := t.nextReject < len(t.decoded.Rejects) && t.decoded.Rejects[t.nextReject].Row == i
		late := s.watermarked() && p.observe(i)
		if !bad && !late && !eachRow {
			continue
		}
		if err := q.stage(s, &t.rows, from, i); err != nil {
			return err
		}
		keep, err := q.judge(p, i, bad, late)
		if from = i; !keep {
			from++
		}
		if err == nil && eachRow {
			err = cmp.Or(q.stage(s, &t.rows, from, i+1), q.advanceWatermarks(p.lastRow))
			from = i + 1
		}
		if err != nil {
			return err
		}
	}
	return q.stage(s, &t.rows, from, to)
}

// observe moves the split's time on by row i of its head, and reports whether that row is late.
func (p *split) observe(i int) bool {
	at, ok := p.head.eventTime(i)
	if ok && at > p.newest && p.head.movesWatermark(i, at) {
		p.newest = at
	}
	return ok && p.scan.plan.Declared && at < p.scan.watermarkAt(p.newest)
}
