package row

import (
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/vec"
)

type project struct {
	operator.Base
	evaluators
	out  vec.Batch
	emit operator.Emit
}

// NewProject returns the operator for a Project. Unless it remembers its values, it emits once for each Push.
func NewProject(env *operator.Env, node *plan.Project, emit operator.Emit) (operator.Operator, error) {
	compiled, err := compileAll(env, node.Exprs...)
	if err != nil {
		return nil, err
	}
	p := &project{evaluators: compiled, out: vec.Batch{Cols: make([]*vec.Vector, len(node.Exprs))}, emit: emit}
	if node.Remember {
		return newRemembering(env, p, plan.Types(node)), nil
	}
	return p, nil
}

func (p *project) Push(_ int, rows *vec.Batch) error {
	if err := p.evaluate(rows); err != nil {
		return err
	}
	return p.emit(&p.out)
}

func (p *project) evaluate(rows *vec.Batch) (err error) {
	if err := p.begin(rows.Len); err != nil {
		return err
	}
	p.out.Len, p.out.Ops = rows.Len, rows.Ops
	for i, e := range p.exprs {
		if p.out.Cols[i], err = e.Eval(rows); err != nil {
			return err
		}
	}
	return nil
}
