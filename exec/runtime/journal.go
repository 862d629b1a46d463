package runtime

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/vec"
)

// The entries of a journal, which has all that entered the graph after a Save. Running them through the restored
// operators, with the output thrown away, gives the state of a later checkpoint at the cost of its input alone.
const (
	entryRows = iota + 1
	entryWatermark
	entryFlush
	entryPositions
)

type journal struct {
	out     *operator.Writer
	scratch []byte
}

// Record makes the query write a journal from here on, or no longer if w is nil. It follows a Save.
// It is right only for a plan whose operators make the same state from the same input.
func (c Checkpoint) Record(w *operator.Writer) {
	if c.query.journal = nil; w != nil {
		c.query.journal = &journal{out: w}
	}
}

// Extend makes the journal stand for this checkpoint. It reports false if there is none that can, and Save is needed.
func (c Checkpoint) Extend() bool {
	j := c.query.journal
	if j != nil {
		j.out.Int(entryPositions)
		c.savePositions(j.out)
	}
	return j != nil
}

// rows stores each column under a label, so that a plan that reads more or fewer columns can replay it.
func (j *journal) rows(s *scan, rows *vec.Batch) {
	if j == nil {
		return
	}
	j.out.Int(entryRows)
	j.out.Int(int64(slices.Index(s.query.scans, s)))
	j.out.Int(int64(rows.Len))
	j.out.Int(int64(len(rows.Cols)))
	for c, column := range rows.Cols {
		j.scratch = j.scratch[:0]
		for i := range rows.Len {
			j.scratch = vec.Encode(j.scratch, column, i)
		}
		j.out.Bytes(vec.Bytes(s.labels[c]))
		j.out.Bytes(j.scratch)
	}
}

func (j *journal) watermark(s *scan, watermark int64) {
	if j != nil && watermark > s.node.watermark {
		j.out.Int(entryWatermark)
		j.out.Int(int64(slices.Index(s.query.scans, s)))
		j.out.Int(watermark)
	}
}

func (j *journal) flush(now int64) {
	if j != nil {
		j.out.Int(entryFlush)
		j.out.Int(now)
	}
}

// labelsOf names a scan's columns by their paths and types.
func labelsOf(p *plan.Scan) (labels []string) {
	for _, field := range p.Fields {
		column := p.Table.Columns[field.Column]
		path, t := []string{column.Name}, column.Type
		for _, step := range field.Path {
			path, t = append(path, t.Fields[step].Name), t.Fields[step].Type
		}
		labels = append(labels, fmt.Sprintf("%q %s", path, field.Type))
	}
	for _, computed := range p.Computed {
		labels = append(labels, computed.String())
	}
	return labels
}

// muted stands in for a sink during a replay.
type muted struct{ operator.Base }

func (muted) Push(int, *vec.Batch) error { return nil }

func (q *Query) replay(r *operator.Reader) (err error) {
	q.replaying = true
	defer func() { q.replaying = false }()
	for _, sink := range q.sinks {
		defer func(op operator.Operator) { sink.op = op }(sink.op)
		sink.op = muted{}
	}
	for _, s := range q.scans {
		err = cmp.Or(err, s.node.advance(s.restoredWatermark))
	}
	for err == nil && r.More() {
		switch r.Int() {
		case entryRows:
			err = q.scans[r.Int()].replayRows(r)
		case entryWatermark:
			err = q.scans[r.Int()].node.advance(r.Int())
		case entryFlush:
			err = q.graph.flush(r.Int())
		case entryPositions:
			q.restorePositions(r)
		default:
			err = vec.ErrCorrupt
		}
		err = cmp.Or(err, q.graph.memory.relieve())
	}
	return cmp.Or(err, r.Err())
}

// replayRows gives NULL for the columns that were not recorded. No state depends on them.
func (s *scan) replayRows(r *operator.Reader) (err error) {
	rows := s.staged.rows
	defer rows.Reset()
	rows.Len = int(r.Int())
	for columns := r.Int(); columns > 0 && err == nil; columns-- {
		at := slices.Index(s.labels, vec.String(r.Bytes()))
		for values := r.Bytes(); at >= 0 && len(values) > 0 && err == nil; {
			values, err = vec.DecodeRow(rows.Cols[at:at+1], values)
		}
	}
	for _, column := range rows.Cols {
		for range rows.Len - column.Len() {
			column.AppendNull()
		}
	}
	if err = cmp.Or(err, r.Err()); err != nil {
		return err
	}
	return ignoreDone(s.node.emit(rows))
}
