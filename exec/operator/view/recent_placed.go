package view

import (
	"encoding/binary"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/operator/rowstore"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/vec"
)

// placedRecent keeps the rows with the last places, in whatever order they come. Each is queued with its size.
type placedRecent struct {
	operator.Base
	rowstore.Parts
	node *plan.Recent
	// fresh has the rows that have yet to be emitted, and shown the others. Their sizes add up to held.
	fresh, shown *rowstore.Queue
	held         int64
	// leftTime and leftTie are the place of the last row that left. One that belongs before it is outside, even if it would fit.
	leftTime, leftTie int64
	eager             bool
	out               *rowstore.Output
	encoded           []byte
}

func newPlacedRecent(env *operator.Env, node *plan.Recent, emit operator.Emit) *placedRecent {
	r := &placedRecent{
		node: node, fresh: rowstore.NewQueue(env, rowstore.SpanOfMicroseconds), shown: rowstore.NewQueue(env, rowstore.SpanOfMicroseconds),
		leftTime: operator.NoWatermark, eager: node.Updating && env.Settings.AllChanges(),
		out: rowstore.NewOutput(plan.Types(node), len(node.Columns()), emit),
	}
	r.Parts = rowstore.Parts{r.fresh, r.shown, rowstore.Numbers{&r.held, &r.leftTime, &r.leftTie}}
	return r
}

func tieNumber(tie []byte) int64 { return int64(binary.BigEndian.Uint64(tie)) }

func (r *placedRecent) Push(_ int, rows *vec.Batch) error {
	for i := range rows.Len {
		at, size := placeOf(rows, i), sizeOf(r.node, rows, i)
		if at.time < r.leftTime || at.time == r.leftTime && tieNumber(at.tie[:]) < r.leftTie {
			continue
		}
		r.encoded, r.held = vec.EncodeRow(r.encoded[:0], rows.Cols, i), r.held+size
		err := r.fresh.PutKeyed(at.time, at.tie[:], int32(size), r.encoded)
		for err == nil && r.held > r.node.Count {
			err = r.dropFirst()
		}
		if err == nil && r.eager {
			err = r.show()
		}
		if err != nil {
			return err
		}
	}
	return r.out.Flush()
}

func (r *placedRecent) dropFirst() error {
	first, err := r.fresh.Front()
	if err != nil {
		return err
	}
	shown, err := r.shown.Front()
	if err != nil {
		return err
	}
	from := r.fresh
	if first == 0 || shown != 0 && r.shown.Rows.Compare(shown, r.fresh.Rows.Row(first).Order, r.fresh.Rows.Key(first)) <= 0 {
		from, first = r.shown, shown
		r.out.Add(vec.Delete, from.Rows.Bytes(first))
	}
	row := from.Rows.Row(first)
	r.held, r.leftTime, r.leftTie = r.held-int64(row.Count), row.Order, tieNumber(from.Rows.Key(first))
	from.Pop(first)
	return nil
}

func (r *placedRecent) show() error {
	return r.fresh.Drain(func(id rowstore.ID) error {
		rows := &r.fresh.Rows
		if r.out.Add(vec.Insert, rows.Bytes(id)); !r.node.Live {
			return nil
		}
		return r.shown.PutKeyed(rows.Row(id).Order, rows.Key(id), rows.Row(id).Count, rows.Bytes(id))
	})
}

func (r *placedRecent) Flush(int64) error {
	if !r.node.Live {
		return nil
	}
	return r.End(0)
}

func (r *placedRecent) End(int) error {
	if err := r.show(); err != nil {
		return err
	}
	return r.out.Flush()
}
