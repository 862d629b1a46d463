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

// tolerant is a filter or projection that rejects the rows for which its expressions fail, and goes on.
type tolerant struct {
	operator.Operator
	query *Query
	names []string
	// emitted tells a failure further on from one of the operator's own.
	emitted bool
}

// tolerantStateful is a tolerant that keeps the operator's state in checkpoints.
type tolerantStateful struct {
	*tolerant
	operator.Stateful
}

func (q *Query) newTolerant(env *operator.Env, p plan.Node, emit operator.Emit) (_ operator.Operator, err error) {
	switch n := p.(type) {
	case *plan.Filter, *plan.Project:
	case *plan.Aggregate:
		wider := *n
		return newOperator(env, &wider, q.rejectFailedGroups(&wider.Calls, &wider.Out, emit))
	case *plan.WindowAggregate:
		wider := *n
		return newOperator(env, &wider, q.rejectFailedGroups(&wider.Calls, &wider.Out, emit))
	default:
		return newOperator(env, p, emit)
	}
	t := &tolerant{query: q, names: namesOf(p.Inputs()[0].Columns())}
	t.Operator, err = newOperator(env, p, func(rows *vec.Batch) error {
		t.emitted = true
		return emit(rows)
	})
	if stateful, ok := t.Operator.(operator.Stateful); ok {
		return tolerantStateful{t, stateful}, err
	}
	return t, err
}

func (t *tolerant) Push(input int, rows *vec.Batch) error {
	t.emitted = false
	err := t.Operator.Push(input, rows)
	switch {
	case err == nil || t.emitted || !usererr.Is(err, usererr.Data):
		return err
	case rows.Len > 1:
		if err := t.Push(input, part(rows, 0, rows.Len/2)); err != nil {
			return err
		}
		return t.Push(input, part(rows, rows.Len/2, rows.Len))
	case rows.Op(0).Retracts():
		return nil // It was rejected when it came.
	}
	return t.query.reject(Rejected{Why: operator.Failed, Cause: err, Rows: rows, Names: t.names})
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

func part(rows *vec.Batch, from, to int) *vec.Batch {
	part := vec.NewBatch(rows.Types())
	part.AppendRange(rows, from, to)
	return part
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
