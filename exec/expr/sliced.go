package expr

import (
	"slices"

	"github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/vec"
)

// MaxCopiedElements bounds the elements of arrays and maps that are copied to give each row its own.
const MaxCopiedElements = 1 << 18

// longText is the length from which a constant counts as elements do.
const longText = 256

// mostWholeRows bounds the rows for which every part of an expression holds its values at once.
const mostWholeRows = 4 * vec.BatchRows

func constantElements(exprs ...Expr) (total int) {
	for _, e := range exprs {
		if constant, ok := e.(*Constant); ok {
			total += function.CountElements(constant.Value, 0, 1)
		}
	}
	return total
}

// slicedClosure runs a closure on a few rows at a time where large values must be copied for each.
type slicedClosure struct {
	*closure
	// constantElements counts the elements of the body's constants, which are repeated for each row.
	constantElements int
	// repeatsText says that a row's captured text is given to the body many times, each of which may copy it.
	repeatsText bool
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
	s.repeatsText = true
	Walk(lambda.Body, func(e Expr) bool {
		if constant, ok := e.(*Constant); ok && constant.Value.Layout == vec.Strs {
			s.constantElements += len(constant.Value.Strs[0]) / longText * (longText / function.ElementBytes)
		}
		return true
	})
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
	large := slices.DeleteFunc(s.batch.Cols, func(v *vec.Vector) bool { return !v.Type.IsNested() && (!s.repeatsText || v.Layout != vec.Strs) })
	if len(large) == 0 && s.constantElements == 0 {
		return len(rows)
	}
	total, each := 0, 0
	for k, row := range rows {
		if k == 0 || row != rows[k-1] {
			each = s.constantElements
			for _, v := range large {
				switch {
				case v.Layout == vec.Strs:
					each += len(v.Strs[row]) / function.ElementBytes
				case s.repeatsText:
					each += int(function.Weight(v, int(row), int(row)+1)/function.ElementBytes) - 1
				default:
					each += function.CountElements(v, int(row), int(row)+1)
				}
			}
		}
		if total += each; total > MaxCopiedElements {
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
	var held int64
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
		if v.Layout == vec.Strs || v.Type.IsNested() {
			held += function.Weight(v, 0, to-from)
		}
		if err := s.share.Raise(held); err != nil {
			return nil, err
		}
		s.out.AppendRange(v, 0, to-from)
	}
	return s.out, nil
}
