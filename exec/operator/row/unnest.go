package row

import (
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

type unnest struct {
	operator.Base
	node *plan.Unnest
	out  *vec.Batch
	// For each output row being gathered: its input row, its element in each list, and its position from 1 or else 0.
	sources   []int32
	elements  [][]int32
	positions []int64
	// copied counts the elements of the arrays and maps that those rows keep.
	copied int
	emit   operator.Emit
}

// NewUnnest returns the operator for an Unnest.
func NewUnnest(_ *operator.Env, node *plan.Unnest, emit operator.Emit) (operator.Operator, error) {
	return &unnest{node: node, out: vec.NewBatch(plan.Types(node)), elements: make([][]int32, len(node.Lists)), emit: emit}, nil
}

func (u *unnest) Push(_ int, rows *vec.Batch) error {
	for i := range rows.Len {
		longest := 0
		for _, c := range u.node.Lists {
			from, to := listRange(rows.Cols[c], i)
			longest = max(longest, to-from)
		}
		if longest == 0 && u.node.Outer {
			u.add(rows, i, -1)
		}
		elements := 0
		for _, c := range u.node.Keep {
			elements += function.CountElements(rows.Cols[c], i, i+1)
		}
		for position := range longest {
			u.add(rows, i, position)
			if u.copied += elements; len(u.sources) >= vec.BatchRows || u.copied > expr.MaxCopiedElements {
				if err := u.send(rows); err != nil {
					return err
				}
			}
		}
	}
	return u.send(rows)
}

func listRange(list *vec.Vector, i int) (from, to int) {
	if list.IsNull(i) {
		return 0, 0
	}
	return list.List(i)
}

func (u *unnest) add(rows *vec.Batch, i, position int) {
	u.sources, u.positions = append(u.sources, int32(i)), append(u.positions, int64(position+1))
	for l, c := range u.node.Lists {
		from, to := listRange(rows.Cols[c], i)
		element := int32(from + position)
		if position < 0 || from+position >= to {
			element = -1
		}
		u.elements[l] = append(u.elements[l], element)
	}
}

func (u *unnest) send(rows *vec.Batch) error {
	u.out.Reset()
	targets := u.out.Cols
	for _, c := range u.node.Keep {
		targets[0].RefRows(rows.Cols[c], u.sources)
		targets = targets[1:]
	}
	for l, c := range u.node.Lists {
		parts := rows.Cols[c].Children
		if len(parts) == 1 && parts[0].Type.Kind == types.KindRow {
			parts = parts[0].Children
		}
		for _, part := range parts {
			targets[0].RefRows(part, u.elements[l])
			targets = targets[1:]
		}
		u.elements[l] = u.elements[l][:0]
	}
	for i, source := range u.sources {
		u.out.EndRow(rows.Op(int(source)))
		if u.node.Ordinality {
			targets[0].AppendInt(u.positions[i])
			if u.positions[i] == 0 {
				targets[0].SetNull(i)
			}
		}
	}
	u.sources, u.positions, u.copied = u.sources[:0], u.positions[:0], 0
	return u.emit(u.out)
}
