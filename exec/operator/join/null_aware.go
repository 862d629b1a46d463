package join

import (
	"slices"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/operator/rowstore"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// nullAware is the three-valued mark of IN, as two plain marks in a row. The first says whether a right row is equal.
// The second says whether one might be, by a key that takes the place of the last: on the left it says that the last
// key is NULL, and on the right every row has it true, while a row whose last key is NULL also has it false.
type nullAware struct {
	rowstore.Parts
	*spec
	equal, unsure *hashJoin
	emit          operator.Emit

	tag, mark  *vec.Vector
	tagged     vec.Batch
	nulls, out *vec.Batch
	chosen     []int32
}

func newNullAware(env *operator.Env, s *spec, emit operator.Emit) (_ operator.Operator, err error) {
	n := &nullAware{spec: s, emit: emit, tag: vec.New(types.Boolean), mark: vec.New(types.Boolean), out: &vec.Batch{}}
	l, r, last := s.in[left], s.in[right], len(s.in[left].keys)-1
	width := len(l.columns)
	first := *s
	first.timed, first.output = false, plan.FirstColumns(width)

	second := first
	second.output = append(slices.Clone(s.output), width)
	second.nullEqual = s.nullEqual[:min(last, len(s.nullEqual))]
	second.in[left].columns = append(slices.Clone(l.columns), types.Boolean, types.Boolean)
	second.in[left].keys = append(slices.Clone(l.keys[:last]), width+1)
	second.in[left].live, second.in[left].updating = l.live || r.live, l.updating || r.live
	second.in[right].columns = append(slices.Clone(r.columns), types.Boolean)
	second.in[right].keys = append(slices.Clone(r.keys[:last]), len(r.columns))
	if s.residual != nil {
		second.residual = expr.Substitute(s.residual, func(c *expr.Column) expr.Expr {
			if c.Index < width {
				return c
			}
			return &expr.Column{Index: c.Index + 2, T: c.T, Name: c.Name}
		})
	}
	n.nulls = vec.NewBatch(r.columns)
	if n.equal, err = newHashJoin(env, &first, 0, n.pushMarked); err != nil {
		return nil, err
	}
	if n.unsure, err = newHashJoin(env, &second, 0, n.emitMarked); err != nil {
		return nil, err
	}
	n.Parts = rowstore.Parts{n.equal, n.unsure}
	return n, nil
}

func (n *nullAware) lastKey(side int, rows *vec.Batch) *vec.Vector {
	return rows.Cols[n.in[side].keys[len(n.in[side].keys)-1]]
}

func (n *nullAware) pushTagged(side int, rows *vec.Batch, tag func(i int) bool) error {
	n.tag.Bools = state.Sized(n.tag.Bools, rows.Len)
	for i := range n.tag.Bools {
		n.tag.Bools[i] = tag(i)
	}
	n.tagged = vec.Batch{Cols: append(append(n.tagged.Cols[:0], rows.Cols...), n.tag), Len: rows.Len, Ops: rows.Ops}
	return n.unsure.Push(side, &n.tagged)
}

func (n *nullAware) pushMarked(rows *vec.Batch) error {
	return n.pushTagged(left, rows, n.lastKey(left, rows).IsNull)
}

func (n *nullAware) emitMarked(rows *vec.Batch) error {
	width := len(n.output)
	equal, unsure := rows.Cols[width].Bools, rows.Cols[width+1].Bools
	n.mark.Reset()
	for i := range rows.Len {
		if unsure[i] && !equal[i] {
			n.mark.AppendNull()
		} else {
			n.mark.AppendBool(equal[i])
		}
	}
	n.out.Cols, n.out.Len, n.out.Ops = append(append(n.out.Cols[:0], rows.Cols[:width]...), n.mark), rows.Len, rows.Ops
	return n.emit(n.out)
}

func (n *nullAware) Push(side int, rows *vec.Batch) error {
	if err := n.equal.Push(side, rows); err != nil || side == left {
		return err
	}
	if err := n.pushTagged(right, rows, func(int) bool { return true }); err != nil {
		return err
	}
	n.chosen = n.chosen[:0]
	for i, key := 0, n.lastKey(right, rows); i < rows.Len; i++ {
		if key.IsNull(i) {
			n.chosen = append(n.chosen, int32(i))
		}
	}
	n.nulls.Gather(rows, n.chosen)
	return n.pushTagged(right, n.nulls, func(int) bool { return false })
}

func (n *nullAware) Advance(side int, watermark int64) (int64, error) {
	return n.equal.Advance(side, watermark)
}

func (n *nullAware) Flush(now int64) error {
	if err := n.equal.Flush(now); err != nil {
		return err
	}
	return n.unsure.Flush(now)
}

func (n *nullAware) End(side int) error {
	if side == right {
		if err := n.unsure.End(right); err != nil {
			return err
		}
	}
	if err := n.equal.End(side); err != nil || !n.equal.hasEnded(opposite(side)) {
		return err
	}
	return n.unsure.End(left)
}

func (n *nullAware) Due() int64 { return min(n.equal.Due(), n.unsure.Due()) }
