package expr

import (
	"slices"

	"github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/vec"
)

// MaxCopiedElements bounds the elements of arrays and maps that are copied to give each row its own.
const MaxCopiedElements = 1 << 18

// mostWholeRows bounds the rows for which every part of an expression holds its values at once.
const mostWholeRows = 4 * vec.BatchRows

// CountElements returns the number of elements, at any depth, in rows from up to to of v.
func CountElements(v *vec.Vector, from, to int) (total int) {
	if v.Layout == vec.Lists {
		from, to = int(v.Offsets[from]), int(v.Offsets[to])
		total = to - from
	}
	for _, child := range v.Children {
		total += CountElements(child, from, to)
	}
	return total
}

func constantElements(exprs ...Expr) (total int) {
	for _, e := range exprs {
		if constant, ok := e.(*Constant); ok {
			total += CountElements(constant.Value, 0, 1)
		}
	}
	return total
}

// slicedClosure runs a closure on a few rows at a time where large arrays or maps must be copied for each.
type slicedClosure struct {
	*closure
	// constantElements counts the elements of the body's constants, which are repeated for each row.
	constantElements int
	// mostRows, if not zero, is the longest slice.
	mostRows int
	params   []*vec.Vector
	out      *vec.Vector
	share    function.Share
	all      counting
}

// newSlicedCall compiles a call that has a large constant among its arguments.
func newSlicedCall(call *Call, env *Env) *slicedClosure {
	c := &closure{}
	enclosed, _ := c.enclose(call, nil, env).(*Call)
	c.body = compileCall(enclosed, env)
	return &slicedClosure{closure: c, constantElements: constantElements(call.Args...), out: vec.New(call.T), share: env.NewShare()}
}

// newSlicedRoot compiles a whole expression, by compileBody, to run on BatchRows at a time.
func newSlicedRoot(e Expr, env *Env, compileBody func(Expr) node) *slicedClosure {
	c := &closure{}
	c.body = compileBody(c.enclose(e, nil, env))
	return &slicedClosure{closure: c, mostRows: vec.BatchRows, out: vec.New(e.Type()), share: env.NewShare()}
}

func newSlicedLambda(lambda *Lambda, env *Env) *slicedClosure {
	s := &slicedClosure{closure: newClosure(lambda.Body, lambda.Params, env), out: vec.New(lambda.Type()), share: env.NewShare()}
	for _, param := range lambda.Params {
		s.params = append(s.params, vec.New(param.T))
	}
	return s
}

// fitting returns how many of rows can be evaluated together.
func (s *slicedClosure) fitting(in *vec.Batch, rows []int32) int {
	if s.mostRows > 0 {
		rows = rows[:min(len(rows), s.mostRows)]
	}
	s.capture(in, nil)
	nested := slices.DeleteFunc(s.batch.Cols, func(v *vec.Vector) bool { return !v.Type.IsNested() })
	if len(nested) == 0 && s.constantElements == 0 {
		return len(rows)
	}
	total := 0
	for k, row := range rows {
		for _, v := range nested {
			total += CountElements(v, int(row), int(row)+1)
		}
		if total += s.constantElements; total > MaxCopiedElements {
			return k + 1
		}
	}
	return len(rows)
}

func (s *slicedClosure) eval(in *vec.Batch) (*vec.Vector, error) {
	return s.evalRows(in, s.all.upTo(in.Len))
}

func (s *slicedClosure) evalRows(in *vec.Batch, rows []int32, params ...*vec.Vector) (*vec.Vector, error) {
	if s.fitting(in, rows) == len(rows) {
		return s.closure.evalRows(in, rows, params...)
	}
	if s.out.Reset(); s.out.Memory() > function.MaxValueBytes {
		s.out = vec.New(s.out.Type)
	}
	s.share.Release()
	before := s.out.Memory() // Only growth counts, or one large batch would leave no room for any other.
	for from, to := 0, 0; from < len(rows); from = to {
		to += s.fitting(in, rows[from:])
		for i, param := range s.params {
			param.Reset()
			param.RefRange(params[i], from, to)
		}
		v, err := s.closure.evalRows(in, rows[from:to], s.params...)
		if err != nil {
			return nil, err
		}
		s.out.AppendRange(v, 0, to-from)
		if err := s.share.Raise(s.out.Memory() - before); err != nil {
			return nil, err
		}
	}
	return s.out, nil
}
