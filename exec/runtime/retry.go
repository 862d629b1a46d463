package runtime

import (
	"errors"
	"math"

	"github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// retrying is a filter or projection that is given a batch again in parts when its expressions cannot take it whole.
type retrying struct {
	operator.Operator
	// reject, if set, takes each row for which an expression fails.
	reject func(row *vec.Batch, cause error) error
	// most is the longest part to try.
	most int
	// emitted tells a failure further on from one of the operator's own.
	emitted bool
}

// retryingStateful is a retrying that keeps the operator's state in checkpoints.
type retryingStateful struct {
	*retrying
	operator.Stateful
}

// newStrict returns an operator that fails if one of its rows does.
func newStrict(env *operator.Env, p plan.Node, emit operator.Emit) (operator.Operator, error) {
	switch p.(type) {
	case *plan.Filter, *plan.Project:
		return newRetrying(env, p, emit, nil)
	}
	return newOperator(env, p, emit)
}

func newRetrying(env *operator.Env, p plan.Node, emit operator.Emit, reject func(*vec.Batch, error) error) (_ operator.Operator, err error) {
	r := &retrying{reject: reject, most: math.MaxInt32}
	r.Operator, err = newOperator(env, p, func(rows *vec.Batch) error {
		r.emitted = true
		return emit(rows)
	})
	if stateful, ok := r.Operator.(operator.Stateful); ok {
		return retryingStateful{r, stateful}, err
	}
	return r, err
}

func (r *retrying) Push(input int, rows *vec.Batch) error {
	for from := 0; from < rows.Len; {
		some := rows
		if from > 0 || rows.Len > r.most {
			some = part(rows, from, from+min(r.most, rows.Len-from))
		}
		r.emitted = false
		err := r.Operator.Push(input, some)
		switch {
		case err == nil || r.emitted:
		case errors.Is(err, function.ErrTooManyRows):
			r.most = max(some.Len/4, 1)
			continue
		case r.reject != nil && usererr.Is(err, usererr.Data):
			err = r.isolate(input, some, err)
		}
		if err != nil {
			return err
		}
		from += some.Len
	}
	r.most = 2 * min(r.most, math.MaxInt32/2)
	return nil
}

// isolate finds the rows that fail by halving.
func (r *retrying) isolate(input int, rows *vec.Batch, cause error) error {
	if rows.Len == 1 {
		return r.reject(rows, cause)
	}
	if err := r.Push(input, part(rows, 0, rows.Len/2)); err != nil {
		return err
	}
	return r.Push(input, part(rows, rows.Len/2, rows.Len))
}

// part returns some of the rows, which share their bytes.
func part(rows *vec.Batch, from, to int) *vec.Batch {
	part := vec.NewBatch(rows.Types())
	part.Slice(rows, from, to)
	return part
}
