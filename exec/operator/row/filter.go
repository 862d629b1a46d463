// Package row holds the operators that take rows one by one, without grouping or joining them.
package row

import (
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/vec"
)

type filter struct {
	operator.Base
	evaluators
	kept *vec.Batch
	emit operator.Emit
}

// NewFilter returns the operator for a Filter. It emits at most once for each Push.
func NewFilter(env *operator.Env, node *plan.Filter, emit operator.Emit) (operator.Operator, error) {
	compiled, err := compileAll(env, node.Condition)
	return &filter{evaluators: compiled, kept: vec.NewBatch(plan.Types(node)), emit: emit}, err
}

func (f *filter) Push(_ int, rows *vec.Batch) error {
	if err := f.begin(rows.Len); err != nil {
		return err
	}
	selected, err := f.exprs[0].Select(rows)
	switch {
	case err != nil || len(selected) == 0:
		return err
	case len(selected) == rows.Len:
		return f.emit(rows)
	}
	f.kept.Gather(rows, selected)
	return f.emit(f.kept)
}
