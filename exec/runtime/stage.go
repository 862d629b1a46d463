package runtime

import (
	"slices"

	"github.com/pulsq/pulsq/internal/vec"
)

// staged collects rows on their way from several chunks into the graph.
type staged struct {
	rows *vec.Batch
	// runs come after rows, and are still in their chunks. Count is the rows of both.
	runs  []run
	count int
	// copied is the size of the chunks that have gone since the first row came.
	copied int64
}

// maxStagedInput keeps large rows from piling up, and from being copied at all.
const maxStagedInput = 256 << 10

type run struct {
	columns  []*vec.Vector
	from, to int
}

// gather moves the runs into rows. A column at a time, the reads from many chunks can wait for memory together.
// Strings are copied if one of the chunks is about to go.
func (s *staged) gather(copyStrings bool) {
	for c, into := range s.rows.Cols {
		for _, r := range s.runs {
			from := r.columns[c]
			switch single := r.to-r.from == 1; {
			case single && into.Layout == vec.Ints && !from.IsNull(r.from):
				into.Ints = append(into.Ints, from.Ints[r.from])
			case single && into.Layout == vec.Strs && !copyStrings && !from.IsNull(r.from):
				into.AppendRef(from.Strs[r.from])
			case single:
				into.AppendRow(from, r.from)
			case copyStrings:
				into.AppendRange(from, r.from, r.to)
			default:
				into.RefRange(from, r.from, r.to)
			}
		}
	}
	s.rows.Len, s.runs = s.count, s.runs[:0]
}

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
	if s.staged.count == 0 {
		if err := q.makeWayFor(s); err != nil {
			return err
		}
		q.staging = append(q.staging, s)
	}
	s.staged.runs = append(s.staged.runs, run{rows.Cols, from, to})
	if s.staged.count += to - from; s.staged.count >= vec.BatchRows {
		return q.makeWayFor(s)
	}
	return nil
}

// letGo makes sure that no staged row needs a chunk any more.
func (q *Query) letGo(t *task) error {
	staged := &t.scan.staged
	if len(staged.runs) == 0 {
		return nil
	}
	if staged.copied += t.chunk.Bytes; staged.copied >= maxStagedInput {
		return q.sendStaged()
	}
	staged.gather(true)
	return nil
}

// makeWayFor sends the staged rows that have to go before the next rows of a scan.
func (q *Query) makeWayFor(s *scan) error {
	if q.interleaved || s.staged.count > 0 {
		return q.sendStaged()
	}
	return nil
}

func (q *Query) sendStaged() (err error) {
	for len(q.staging) > 0 && err == nil {
		s := q.staging[0]
		q.staging = slices.Delete(q.staging, 0, 1)
		s.staged.gather(false)
		err = q.send(s, s.staged.rows)
		s.staged.rows.Reset()
		s.staged.count, s.staged.copied = 0, 0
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
