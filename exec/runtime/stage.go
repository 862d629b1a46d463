package runtime

import (
	"slices"

	"github.com/pulsq/pulsq/internal/vec"
)

// stage queues rows for the graph. A whole chunk goes straight in.
func (q *Query) stage(s *scan, rows *vec.Batch, from, to int) error {
	if from == to || s.node.ended {
		return nil
	}
	if to-from == rows.Len && rows.Len >= vec.BatchRows/8 {
		if err := q.makeWayFor(s); err != nil {
			return err
		}
		return q.send(s, rows)
	}
	if s.staged.Len == 0 {
		if err := q.makeWayFor(s); err != nil {
			return err
		}
		q.staging = append(q.staging, s)
	}
	if s.staged.AppendRange(rows, from, to); s.staged.Len >= vec.BatchRows {
		return q.makeWayFor(s)
	}
	return nil
}

// makeWayFor sends the staged rows that have to go before the next rows of a scan.
func (q *Query) makeWayFor(s *scan) error {
	if q.interleaved || s.staged.Len > 0 {
		return q.sendStaged()
	}
	return nil
}

func (q *Query) sendStaged() (err error) {
	for len(q.staging) > 0 && err == nil {
		s := q.staging[0]
		q.staging = slices.Delete(q.staging, 0, 1)
		err = q.send(s, s.staged)
		s.staged.Reset()
	}
	return err
}

func (q *Query) send(s *scan, rows *vec.Batch) error {
	if s.node.ended {
		return nil
	}
	q.journal.rows(s, rows)
	return ignoreDone(s.node.emit(rows))
}
