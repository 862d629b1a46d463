package runtime

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/operator/group"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// newTolerant returns an operator that rejects the rows or groups for which its expressions fail, and goes on.
func (q *Query) newTolerant(env *operator.Env, p plan.Node, emit operator.Emit) (operator.Operator, error) {
	switch n := p.(type) {
	case *plan.Filter, *plan.Project:
		names := namesOf(p.Inputs()[0].Columns())
		return newRetrying(env, p, emit, func(row *vec.Batch, cause error) error {
			if row.Op(0).Retracts() {
				return nil // It was rejected when it came.
			}
			return q.reject(Rejected{Why: operator.Failed, Cause: cause, Rows: row, Names: names})
		})
	case *plan.Aggregate:
		wider := *n
		return newOperator(env, &wider, q.rejectFailedGroups(&wider.Calls, &wider.Out, emit))
	case *plan.WindowAggregate:
		wider := *n
		return newOperator(env, &wider, q.rejectFailedGroups(&wider.Calls, &wider.Out, emit))
	}
	return newOperator(env, p, emit)
}

func namesOf(columns []plan.Column) (names []string) {
	for _, column := range columns {
		names = append(names, column.Name)
	}
	return names
}

// rejectFailedGroups adds group.Failure to an aggregate's calls and columns. It returns what takes that column off
// again, and rejects the rows that have a reason in it.
func (q *Query) rejectFailedGroups(calls *[]plan.Call, columns *[]plan.Column, emit operator.Emit) operator.Emit {
	if len(*calls) == 0 {
		return emit
	}
	names := namesOf(*columns)
	*calls = append(slices.Clip(*calls), plan.Call{Func: group.Failure})
	*columns = append(slices.Clip(*columns), plan.Column{Type: group.Failure.Result})
	return func(wider *vec.Batch) error {
		rows, reasons := &vec.Batch{Cols: wider.Cols[:len(names)], Len: wider.Len, Ops: wider.Ops}, wider.Cols[len(names)]
		if len(reasons.Nulls) >= rows.Len && !slices.Contains(reasons.Nulls, false) {
			return emit(rows)
		}
		sound := vec.NewBatch(rows.Types())
		for i := range rows.Len {
			if reasons.IsNull(i) {
				sound.AppendRow(rows, i, rows.Op(i))
			} else if !rows.Op(i).Retracts() {
				cause := usererr.Dataf("%s", reasons.Strs[i])
				if err := q.reject(Rejected{Why: operator.Failed, Cause: cause, Rows: rows, Row: i, Names: names}); err != nil {
					return err
				}
			}
		}
		return emit(sound)
	}
}

// computeEach evaluates a scan's computed column row by row, and makes a bad message of each row for which it fails.
func (t *task) computeEach(computed *expr.Evaluator, column plan.Column) (*vec.Vector, error) {
	out, rejects := vec.New(column.Type), t.decoded.Rejects
	for i := range t.rows.Len {
		row := part(t.decoded.Rows, i, i+1)
		value, err := computed.Eval(row)
		if err == nil {
			out.AppendRow(value, 0)
			continue
		} else if !usererr.Is(err, usererr.Data) {
			return nil, err
		}
		out.AppendNull()
		if at, found := slices.BinarySearchFunc(rejects, i, func(r catalog.Reject, row int) int { return cmp.Compare(r.Row, row) }); !found {
			rejects = slices.Insert(rejects, at, catalog.Reject{Row: i, ID: "a row", Reason: fmt.Sprintf("%s: %v", column.Name, err)})
		}
	}
	t.decoded.Rejects = rejects
	return out, nil
}
