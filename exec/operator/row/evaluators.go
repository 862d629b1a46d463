package row

import (
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/exec/operator"
)

// maxValues bounds the values that an operator's expressions hold at once, at 8 or 16 bytes each.
const maxValues = 1 << 23

// evaluators are the expressions of one operator. They fail with function.ErrTooManyRows rather than take much memory.
type evaluators struct {
	exprs     []*expr.Evaluator
	allowance *function.Allowance
}

func compileAll(env *operator.Env, exprs ...expr.Expr) (evaluators, error) {
	own := *env.Expr
	own.Allowance = &function.Allowance{}
	e := evaluators{allowance: own.Allowance}
	for _, x := range exprs {
		compiled, err := expr.Compile(x, &own)
		if err != nil {
			return e, err
		}
		e.exprs = append(e.exprs, compiled)
	}
	return e, nil
}

// begin comes before each batch.
func (e evaluators) begin(rows int) error {
	values := 0
	for _, x := range e.exprs {
		values += x.Values(rows)
	}
	if values > maxValues && rows > 1 {
		return function.ErrTooManyRows
	}
	e.allowance.Begin(rows)
	return nil
}
