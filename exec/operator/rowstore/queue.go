package rowstore

import (
	"encoding/binary"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// The sizes of the spans in which a Queue moves to disk, as powers of two.
const (
	SpanOfMicroseconds = 20
	SpanOfBytes        = 20
	SpanOfRows         = 12
)

// Queue holds rows in order of a time, then of arrival. Each span of time is a key, so a Queue can spill.
type Queue struct {
	*Keyed
	spanBits uint
	span     *vec.Batch
	// recent is the id of the span in span, or -1.
	recent  int32
	scratch []byte
}

// NewQueue returns an empty Queue.
func NewQueue(env *operator.Env, spanBits uint) *Queue {
	key := []*types.Type{types.BigInt}
	q := &Queue{Keyed: NewKeyed(env, key, 1, false), spanBits: spanBits, span: vec.NewBatch(key), recent: -1}
	q.span.Cols[0].AppendInt(0)
	q.span.Len = 1
	return q
}

// Put adds a copy of row i of rows, with its kind of change.
func (q *Queue) Put(time int64, rows *vec.Batch, i int) error {
	q.scratch = vec.EncodeRow(q.scratch[:0], rows.Cols, i)
	return q.PutEncoded(time, rows.Op(i), q.scratch)
}

// PutEncoded adds a copy of an encoded row.
func (q *Queue) PutEncoded(time int64, op vec.Op, encoded []byte) error {
	return q.put(Stored{Order: time, Flags: uint32(op), Row: encoded})
}

// PutCancellable is PutEncoded for a Queue in which Cancel must be quick. Rows of the same time lose their order.
func (q *Queue) PutCancellable(time int64, op vec.Op, encoded []byte) error {
	return q.put(Stored{Order: time, Flags: uint32(op), Key: q.hash(encoded), Row: encoded})
}

// PutKeyed adds a copy of an encoded row, in order of time, then of key, then of arrival. Count is kept with it.
func (q *Queue) PutKeyed(time int64, key []byte, count int32, encoded []byte) error {
	return q.put(Stored{Order: time, Count: count, Key: key, Row: encoded})
}

func (q *Queue) hash(encoded []byte) []byte {
	q.scratch = binary.LittleEndian.AppendUint64(q.scratch[:0], vec.HashString(0, vec.String(encoded)))
	return q.scratch
}

func (q *Queue) put(row Stored) error {
	row.Order = min(row.Order, operator.EndOfTime-1)
	if err := q.open(row.Order); err != nil {
		return err
	}
	q.Rows.insertStored(q.recent, &row)
	q.WakeBy(q.recent, row.Order)
	return nil
}

// Cancel removes a row that PutCancellable added, if it is there.
func (q *Queue) Cancel(time int64, encoded []byte) error {
	if err := q.open(time); err != nil {
		return err
	}
	if id := q.Rows.Find(q.recent, time, q.hash(encoded), encoded); id != 0 {
		q.Rows.Remove(id)
	}
	q.WakeBy(q.recent, time) // so that an empty span is dropped
	return nil
}

// open makes recent the span of a time.
func (q *Queue) open(time int64) error {
	span := q.span.Cols[0].Ints
	if q.recent >= 0 && span[0] == time>>q.spanBits {
		return nil
	}
	span[0] = time >> q.spanBits
	ids, err := q.Add(q.span, []int{0})
	if q.recent = -1; err == nil {
		q.recent = ids[0]
	}
	return err
}

// Take removes the rows up to and including a time, and lends each to use, in order.
func (q *Queue) Take(upTo int64, use func(time int64, op vec.Op, encoded []byte) error) error {
	return q.take(upTo, func(id ID) error { return use(q.Rows.Row(id).Order, vec.Op(q.Rows.Row(id).Flags), q.Rows.Bytes(id)) })
}

func (q *Queue) take(upTo int64, use func(ID) error) error {
	return q.Wake(upTo, func(spans []int32) error {
		q.recent = -1
		for _, span := range spans {
			for id := q.Rows.First(span); id != 0; id = q.Rows.First(span) {
				row := q.Rows.Row(id)
				if row.Order > upTo {
					q.SetTimer(span, row.Order)
					break
				}
				if err := use(id); err != nil {
					return err
				}
				q.Rows.Remove(id)
			}
			q.DropIfEmpty(span)
		}
		return nil
	})
}

// Front returns the first row, or zero if there is none. The ID is valid until the Queue next changes.
func (q *Queue) Front() (ID, error) {
	for time := q.NextTimer(); time != operator.EndOfTime; time = q.NextTimer() {
		if err := q.open(time); err != nil {
			return 0, err
		}
		if first := q.Rows.First(q.recent); first != 0 && q.Rows.Row(first).Order == time {
			return first, nil
		}
		// With spans on disk the time is only a bound. Taking the rows up to it, of which there are none, raises it.
		q.DropIfEmpty(q.recent)
		q.recent = -1
		if err := q.take(time, nil); err != nil {
			return 0, err
		}
	}
	return 0, nil
}

// Pop removes the row that Front returned.
func (q *Queue) Pop(front ID) {
	q.Rows.Remove(front)
	if next := q.Rows.First(q.recent); next != 0 {
		q.SetTimer(q.recent, q.Rows.Row(next).Order)
		return
	}
	q.Delete(q.recent)
	q.recent = -1
}

// Drain removes every row, and lends each to use, in order.
func (q *Queue) Drain(use func(ID) error) error { return q.take(operator.EndOfTime, use) }

// Release is Take into batches, which never part two rows of the same time.
func (q *Queue) Release(upTo int64, out *Output) error {
	var last int64
	if err := q.Take(upTo, func(time int64, op vec.Op, encoded []byte) (err error) {
		if time != last && out.Full() {
			err = out.Flush()
		}
		last = time
		out.Hold(op, encoded)
		return err
	}); err != nil {
		return err
	}
	return out.Flush()
}

// Spill moves every row to disk.
func (q *Queue) Spill() error {
	q.recent = -1
	return q.Keyed.Spill()
}
