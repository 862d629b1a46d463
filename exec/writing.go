package exec

import (
	"context"
	"errors"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/internal/vec"
)

// Records turns a write's rows into its sink's records, on one goroutine.
type Records struct {
	// Bytes holds Count records.
	Bytes []byte
	Count int

	write  *Write
	encode catalog.Encoder
	// encodeAll may be nil.
	encodeAll func([]byte, *vec.Batch) []byte
	ops       []vec.Op
	keys      []*vec.Vector
}

// NewRecords returns an empty Records.
func (w *Write) NewRecords() *Records {
	r := &Records{write: w, encode: w.Sink.NewEncoder()}
	if bulk, ok := w.Sink.(catalog.Bulk); ok {
		r.encodeAll = bulk.NewBulkEncoder()
	}
	return r
}

// Add appends the records for rows. It shows refuse each row that the sink cannot take, and goes on if that returns nil.
func (r *Records) Add(rows *vec.Batch, refuse func(row int, cause error) error) error {
	if r.write.deletes || r.write.Plan.Root.Stream().Updating {
		rows = r.asUpserts(rows)
	} else if r.encodeAll != nil {
		r.Bytes, r.Count = r.encodeAll(r.Bytes, rows), r.Count+rows.Len
		return nil
	}
	for i := range rows.Len {
		if rows.Op(i) == vec.UpdateBefore {
			continue
		}
		if longer, err := r.encode(r.Bytes, rows, i); err == nil {
			r.Bytes, r.Count = longer, r.Count+1
		} else if err := refuse(i, err); err != nil {
			return err
		}
	}
	return nil
}

// asUpserts makes a deletion of each old row that its replacement will not overwrite.
func (r *Records) asUpserts(rows *vec.Batch) *vec.Batch {
	r.ops, r.keys = r.ops[:0], rows.Pick(r.keys, r.write.Request.Key)
	for i := range rows.Len {
		op := rows.Op(i)
		if r.write.deletes || op == vec.UpdateBefore && vec.CompareRows(r.keys, i, r.keys, i+1) != 0 {
			op = vec.Delete
		}
		r.ops = append(r.ops, op)
	}
	return &vec.Batch{Cols: rows.Cols, Len: rows.Len, Ops: r.ops}
}

// interruptedFlush is how long an interrupted statement waits for the rows that it has already sent.
const interruptedFlush = 30 * time.Second

func (w *Write) run(ctx context.Context, tag string) (Summary, error) {
	// What has been sent is still confirmed after an interrupt, so that the count is true.
	patient, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(interruptedFlush, giveUp) })()
	out := &writing{ctx: patient, write: w}
	last, err := w.planner.run(ctx, out, false)
	if err == nil {
		err = out.open()
	}
	if out.writer != nil {
		if flushErr := errors.Join(out.Pause(), out.writer.Close()); err == nil {
			err = flushErr
		}
	}
	summary := last.summary()
	// A bare CREATE TABLE before an error would say that the table was made.
	if out.writer != nil || countsRows(tag) {
		summary.Tag, summary.Written = tag, out.stored
	}
	return summary, err
}

// writing is the Output of a statement that writes.
type writing struct {
	discard
	ctx          context.Context
	write        *Write
	writer       catalog.Writer
	records      *Records
	sent, stored int64
	failure      error
}

func (w *writing) Begin(Result) error {
	w.records = w.write.NewRecords()
	return nil
}

// open waits for the first good rows, so that a statement that fails at once has created nothing.
func (w *writing) open() error {
	if w.writer != nil {
		return nil
	}
	writer, err := w.write.Sink.Open(w.ctx, "")
	if err == nil {
		w.writer = writer
	}
	return err
}

func (w *writing) Rows(rows *vec.Batch) error {
	w.records.Bytes, w.records.Count = w.records.Bytes[:0], 0
	if err := w.records.Add(rows, func(_ int, cause error) error { return cause }); err != nil {
		return err
	}
	if err := w.open(); err != nil {
		return err
	}
	w.sent += int64(w.records.Count)
	w.failure = w.writer.Write(w.ctx, w.records.Bytes)
	return w.failure
}

func (w *writing) CaughtUp() error { return w.open() }

func (w *writing) Pause() error {
	if w.failure == nil && w.stored < w.sent {
		if w.failure = w.writer.Flush(w.ctx); w.failure == nil {
			w.stored = w.sent
		}
	}
	return w.failure
}
