package runtime

import (
	"sync/atomic"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/clock"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// maxLead is how far an event time may be ahead of its publish time and still move the watermark.
const maxLead = int64(time.Hour / time.Microsecond)

// task is a chunk on its way through a worker, with the buffers that it needs there. Tasks are reused.
type task struct {
	scan  *scan
	split *split
	chunk catalog.Chunk
	// last marks the end of the split.
	last bool
	// ready hands the task from the worker to the driver.
	ready atomic.Bool
	err   error

	decoded  catalog.Decoded
	computed []*expr.Evaluator
	// arrival is what now() gives in a computed column, so that such a column never goes back within a split.
	arrival clock.Stopped
	// rows are the decoded columns, then the computed ones.
	rows vec.Batch
	// mergeTimes is empty in a scan that has no time.
	mergeTimes []int64
	// oldest and newest are the extremes of the event times; disordered says that some row is late behind an earlier one.
	oldest, newest int64
	disordered     bool

	// chain is this task's copy of the scan's chain. If chained, out is what the chain made of rows, which may be nil,
	// and counts has each step's rows. The first consumer's partial has then been prepared with out.
	chain   []operator.Operator
	chained bool
	out     *vec.Batch
	counts  []int64
	partial operator.Partial

	// next is the first row that the driver has not taken, and nextReject the first reject.
	next, nextReject int
}

func (t *task) run() {
	t.err = usererr.Recovering(t.process)
	q, p := t.scan.query, t.split // A task that is ready may soon be another split's.
	t.ready.Store(true)
	q.lineup.stir(p)
	q.signal()
}

// process is the worker's part.
func (t *task) process() error {
	s := t.scan
	if t.decoded.Rows == nil {
		if err := t.allocate(); err != nil {
			return err
		}
	}
	started := time.Now()
	t.decoded.Rows.Reset()
	if err := t.chunk.Payload.Decode(&t.decoded); err != nil {
		return err
	}
	t.rows.Len = t.decoded.Rows.Len
	copy(t.rows.Cols, t.decoded.Rows.Cols)
	t.sizePlaces()
	for i, computed := range t.computed {
		if computed == nil {
			continue // a place
		}
		at := len(s.plan.Fields) + i
		column, err := computed.Eval(t.decoded.Rows)
		if err != nil && s.query.config.Tolerant {
			column, err = t.computeEach(computed, s.plan.Out[at])
		}
		if t.rows.Cols[at] = column; err != nil {
			return err
		}
	}
	if t.findMergeTimes(); s.watermarked() {
		t.surveyTimes()
	}
	s.node.nanos.Add(int64(time.Since(started)))
	if t.rows.Len > 0 && len(t.decoded.Rejects) == 0 && !t.disordered && s.places == nil && !s.rowByRow.Load() {
		// After a failure the driver runs the rows again, so that the error comes in its turn or not at all.
		t.chained = t.runChain() == nil
	}
	return nil
}

func (t *task) allocate() error {
	s, env := t.scan, t.scan.query.graph.env
	columns := plan.Types(s.plan)
	t.decoded.Rows, t.rows.Cols = vec.NewBatch(columns[:len(s.plan.Fields)]), make([]*vec.Vector, len(columns))
	for _, e := range s.plan.Computed {
		if plan.IsPlace(e) {
			t.computed = append(t.computed, nil)
			continue
		}
		onArrival := *env.Expr
		onArrival.Clock = &t.arrival
		computed, err := expr.Compile(e, &onArrival)
		if err != nil {
			return err
		}
		t.computed = append(t.computed, computed)
	}
	for _, n := range s.chain {
		step, err := newOperator(env, n.plan, func(rows *vec.Batch) error {
			t.out = rows
			return nil
		})
		if err != nil {
			return err
		}
		t.chain = append(t.chain, step)
	}
	t.counts = make([]int64, len(t.chain))
	return nil
}

func (t *task) runChain() error {
	clear(t.counts)
	t.out = &t.rows
	for i, step := range t.chain {
		started, in := time.Now(), t.out
		t.out = nil
		if err := step.Push(0, in); err != nil || t.out == nil {
			return err
		}
		t.counts[i] = int64(t.out.Len)
		t.scan.chain[i].nanos.Add(int64(time.Since(started)))
	}
	if t.partial == nil {
		return nil
	}
	started := time.Now()
	err := t.partial.Prepare(t.out)
	t.scan.chainEnd().outputs[0].to.nanos.Add(int64(time.Since(started)))
	if err != nil {
		t.partial = nil
	}
	return err
}

// eventTime returns row i's event time, and whether it has one.
func (t *task) eventTime(i int) (int64, bool) {
	times := t.rows.Cols[t.scan.plan.EventTime.Column]
	return times.Ints[i], !times.IsNull(i)
}

// movesWatermark reports whether row i's event time is believable.
func (t *task) movesWatermark(i int, eventTime int64) bool {
	published := t.scan.plan.PublishTime
	return !published.Set || eventTime-maxLead <= t.rows.Cols[published.Column].Ints[i]
}

func (t *task) surveyTimes() {
	t.oldest, t.newest = operator.EndOfTime, operator.NoWatermark
	declared, watermark := t.scan.plan.Declared, operator.NoWatermark
	for i := range t.rows.Len {
		at, ok := t.eventTime(i)
		if !ok {
			continue
		}
		t.oldest = min(t.oldest, at)
		if at > t.newest && t.movesWatermark(i, at) {
			t.newest, watermark = at, t.scan.watermarkAt(at)
		} else if declared && at < watermark {
			t.disordered = true
		}
	}
}

// findMergeTimes puts a row with no time first, and one with an unbelievable time at its publish time.
func (t *task) findMergeTimes() {
	column := t.scan.timeColumn()
	if !column.Set {
		return
	}
	times := t.rows.Cols[column.Column]
	t.mergeTimes = append(t.mergeTimes, times.Ints[:t.rows.Len]...)
	for i, null := range times.Nulls[:min(len(times.Nulls), t.rows.Len)] {
		if null {
			t.mergeTimes[i] = operator.NoWatermark
		}
	}
	if published := t.scan.plan.PublishTime; published.Set && published != column {
		for i, at := range t.mergeTimes {
			if at != operator.NoWatermark && !t.movesWatermark(i, at) {
				t.mergeTimes[i] = t.rows.Cols[published.Column].Ints[i]
			}
		}
	}
}

// mergeTime returns the time by which row i is merged.
func (t *task) mergeTime(i int) int64 {
	if i < len(t.mergeTimes) {
		return t.mergeTimes[i]
	}
	return operator.NoWatermark
}

func (t *task) release() {
	if t.chunk.Payload != nil {
		t.chunk.Payload.Release()
	}
	t.chunk, t.err, t.out = catalog.Chunk{}, nil, nil
	t.rows.Len, t.next, t.nextReject, t.chained, t.disordered = 0, 0, 0, false, false
	t.decoded.Rejects, t.mergeTimes = t.decoded.Rejects[:0], t.mergeTimes[:0]
}
