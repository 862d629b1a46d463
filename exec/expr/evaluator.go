package expr

import (
	"slices"

	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// Evaluator computes one expression. It belongs to one goroutine.
type Evaluator struct {
	source Expr
	env    *Env
	// Each form is compiled when it is first used.
	value  node
	filter *filter
	all    counting
	// A batch of many rows is taken in slices if the expression is large or costly.
	sliced                    bool
	slicedValue, slicedFilter node
	chosen                    []int32
	// operands counts the values that the calls hold for one row.
	operands int
}

// Compile prepares e for evaluation.
func Compile(e Expr, env *Env) (*Evaluator, error) {
	if free := freeLeaf(e, nil, true); free != nil {
		return nil, usererr.Failedf("%s cannot be evaluated here", free)
	}
	const manyNodes = 32
	e = Fold(e, env)
	compiled := &Evaluator{source: e, env: env, sliced: isCostly(e) || Size(e) > manyNodes}
	Walk(e, func(e Expr) bool {
		if call, ok := e.(*Call); ok && call.Name != OpIn {
			compiled.operands += len(call.Args)
		}
		return true
	})
	return compiled, nil
}

// Values returns about how many values are held while so many rows are evaluated.
func (e *Evaluator) Values(rows int) int {
	if _, isColumn := e.source.(*Column); isColumn {
		return 0
	}
	if e.sliced && rows > mostWholeRows {
		return rows + e.operands*vec.BatchRows
	}
	return rows + e.operands*rows
}

// Eval returns the value for each row. The result may be a column of rows. It must not be changed, and is
// borrowed until the next call and while rows is.
func (e *Evaluator) Eval(rows *vec.Batch) (*vec.Vector, error) {
	if e.sliced && rows.Len > mostWholeRows {
		if e.slicedValue == nil {
			e.slicedValue = newSlicedRoot(e.source, e.env, func(body Expr) node { return compile(shareRepeats(body), e.env) })
		}
		return e.slicedValue.eval(rows)
	}
	if e.value == nil {
		e.value = compile(shareRepeats(e.source), e.env)
	}
	return e.value.eval(rows)
}

// Select returns, in order, the rows for which a predicate is true. The result is borrowed until the next call.
func (e *Evaluator) Select(rows *vec.Batch) ([]int32, error) {
	if e.sliced && rows.Len > mostWholeRows {
		return e.selectSliced(rows)
	}
	if e.filter == nil {
		e.filter = newFilter(e.source, e.env)
	}
	return e.filter.choose(rows, e.all.upTo(rows.Len))
}

func (e *Evaluator) selectSliced(rows *vec.Batch) ([]int32, error) {
	if e.slicedFilter == nil {
		e.slicedFilter = newSlicedRoot(e.source, e.env, func(body Expr) node {
			return &filterNode{filter: newFilter(body, e.env), out: vec.New(types.Boolean)}
		})
	}
	passed, err := e.slicedFilter.eval(rows)
	if err != nil {
		return nil, err
	}
	all := e.all.upTo(rows.Len)
	e.chosen = keepTrue(slices.Grow(e.chosen[:0], rows.Len)[:rows.Len], all, passed, all)
	return e.chosen, nil
}

// Value evaluates an expression that reads no column.
func Value(e Expr, env *Env) (*Constant, error) {
	if free := freeLeaf(e, nil, false); free != nil {
		return nil, usererr.Invalidf(usererr.Span{}, "%s is not a constant", free)
	}
	v, err := compile(e, env).eval(&vec.Batch{Len: 1})
	if err != nil {
		return nil, err
	}
	return ValueAt(v, 0), nil
}

// freeLeaf returns a leaf of e that has no value, or nil.
func freeLeaf(e Expr, bound []*Param, hasColumns bool) Expr {
	switch leaf := e.(type) {
	case *Constant, *Call, *Field:
	case *Lambda:
		bound = slices.Concat(bound, leaf.Params)
	case *Param:
		if !slices.Contains(bound, leaf) {
			return e
		}
	case *Column:
		if !hasColumns {
			return e
		}
	default:
		return e
	}
	for _, child := range Children(e) {
		if free := freeLeaf(child, bound, hasColumns); free != nil {
			return free
		}
	}
	return nil
}
