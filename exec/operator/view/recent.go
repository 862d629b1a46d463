package view

import (
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/operator/rowstore"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/vec"
)

// recent keeps the last rows to come. Each is queued under the total size of the rows before it, where a size is 1 if rows are counted.
type recent struct {
	operator.Base
	rowstore.Parts
	node *plan.Recent
	// fresh has the rows that have yet to be emitted, and shown the others.
	fresh, shown *rowstore.Queue
	total        int64
	eager        bool
	out          *rowstore.Output
}

// NewRecent returns the operator for a Recent.
func NewRecent(env *operator.Env, node *plan.Recent, emit operator.Emit) (operator.Operator, error) {
	if node.Placed {
		return newPlacedRecent(env, node, emit), nil
	}
	var span uint = rowstore.SpanOfRows
	if node.Size.Set {
		span = rowstore.SpanOfBytes
	}
	r := &recent{
		node: node, fresh: rowstore.NewQueue(env, span), shown: rowstore.NewQueue(env, span),
		eager: node.Updating && env.Settings.AllChanges(), out: rowstore.NewOutput(plan.Types(node), len(node.Columns()), emit),
	}
	r.Parts = rowstore.Parts{r.fresh, r.shown, rowstore.Numbers{&r.total}}
	return r, nil
}

// outside returns the last place that is no longer in the window.
func (r *recent) outside() int64 { return r.total - r.node.Count - 1 }

func sizeOf(node *plan.Recent, rows *vec.Batch, i int) int64 {
	switch size := node.Size; {
	case !size.Set:
		return 1
	case rows.Cols[size.Column].IsNull(i):
		return 0
	default:
		return rows.Cols[size.Column].Ints[i]
	}
}

func (r *recent) Push(_ int, rows *vec.Batch) error {
	var toCome int64
	for i := 0; i < rows.Len && !r.eager; i++ {
		toCome += sizeOf(r.node, rows, i)
	}
	for i := range rows.Len {
		size := sizeOf(r.node, rows, i)
		if toCome <= r.node.Count {
			if err := r.fresh.Put(r.total, rows, i); err != nil {
				return err
			}
		}
		if r.total, toCome = r.total+size, toCome-size; r.eager {
			if err := r.settle(); err != nil {
				return err
			}
		}
	}
	if err := r.dropUnseen(); err != nil {
		return err
	}
	return r.out.Flush()
}

func (r *recent) dropUnseen() error {
	return r.fresh.Take(r.outside(), func(int64, vec.Op, []byte) error { return nil })
}

func (r *recent) settle() error {
	if err := r.dropUnseen(); err != nil {
		return err
	}
	if err := r.shown.Take(r.outside(), func(_ int64, _ vec.Op, encoded []byte) error {
		r.out.Add(vec.Delete, encoded)
		return nil
	}); err != nil {
		return err
	}
	return r.fresh.Take(operator.EndOfTime, func(place int64, _ vec.Op, encoded []byte) error {
		if r.out.Add(vec.Insert, encoded); !r.node.Live {
			return nil
		}
		return r.shown.PutEncoded(place, vec.Insert, encoded)
	})
}

func (r *recent) Flush(int64) error {
	if !r.node.Live {
		return nil
	}
	return r.End(0)
}

func (r *recent) End(int) error {
	if err := r.settle(); err != nil {
		return err
	}
	return r.out.Flush()
}
