package expr

import (
	"slices"

	"github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// Fold evaluates the constant parts of e and simplifies what is left. A part that would fail is left to fail when it runs.
// A comparison of a widened column with a constant becomes one in the column's own type.
func Fold(e Expr, env *Env) Expr {
	var failed map[Expr]bool
	return Transform(e, func(e Expr) Expr {
		switch e.(type) {
		case *Call, *Field:
		default:
			return e
		}
		if freeLeaf(e, nil, false) == nil && !IsRandom(e) && (!env.Following || !ReadsClock(e)) {
			// A failure may have been costly, and would only be met again.
			if failed == nil || !slices.ContainsFunc(AlwaysEvaluated(e), func(part Expr) bool { return failed[part] }) {
				if value, err := smallValue(e, env); err == nil {
					return value
				}
			}
			if failed == nil {
				failed = map[Expr]bool{}
			}
			failed[e] = true
		}
		if call, ok := e.(*Call); ok {
			return simplify(call, env)
		}
		return e
	})
}

// smallValue is Value, but gives up on results that are too large to be worth keeping in a plan.
// Once a statement has many large ones, only small ones are.
func smallValue(e Expr, env *Env) (*Constant, error) {
	const smallBytes, mostFoldedBytes = 64 << 10, function.MaxValueBytes
	frugal := *env
	frugal.Allowance = &function.Allowance{}
	frugal.Allowance.Begin(vec.BatchRows)
	if env.Folded == nil {
		return Value(e, &frugal)
	}
	if env.Folded.Load() > mostFoldedBytes {
		frugal.Allowance.Leave(smallBytes)
	}
	value, err := Value(e, &frugal)
	if err == nil {
		if bytes := function.Weight(value.Value, 0, 1); bytes > smallBytes {
			env.Folded.Add(bytes)
		}
	}
	return value, err
}

func isNullConstant(e Expr) bool {
	constant, ok := e.(*Constant)
	return ok && constant.IsNull()
}

func isConstant(e Expr) bool {
	_, ok := e.(*Constant)
	return ok
}

func simplify(call *Call, env *Env) Expr {
	if call.IsStrict() && slices.ContainsFunc(call.Args, isNullConstant) {
		return Null(call.T)
	}
	switch call.Name {
	case OpAnd, OpOr:
		return simplifyLogic(call)
	case OpCase:
		return simplifyCase(call)
	case OpCoalesce:
		return simplifyCoalesce(call)
	case OpEq, OpNe, OpLt, OpLe, OpGt, OpGe:
		return narrowComparison(call, env)
	case OpIn:
		return narrowIn(call, env)
	case OpNot:
		if inner := AsCall(call.Args[0], OpNot); inner != nil {
			return inner.Args[0]
		}
	}
	return call
}

func withArgs(call *Call, args []Expr) Expr {
	if len(args) == 1 {
		return args[0]
	}
	changed := *call
	changed.Args = args
	return &changed
}

func simplifyLogic(call *Call) Expr {
	var terms []Expr
	for _, term := range call.Args {
		if !isConstant(term) || isNullConstant(term) {
			terms = append(terms, term)
		} else if IsTrue(term) == (call.Name == OpOr) {
			return term
		}
	}
	return connect(call.Name, terms)
}

func simplifyCase(call *Call) Expr {
	var kept []Expr
	args := call.Args
	for ; len(args) > 1; args = args[2:] {
		if IsTrue(args[0]) {
			return withArgs(call, append(kept, args[1]))
		}
		if !isConstant(args[0]) {
			kept = append(kept, args[0], args[1])
		}
	}
	return withArgs(call, append(kept, args[0]))
}

func simplifyCoalesce(call *Call) Expr {
	args := slices.DeleteFunc(slices.Clone(call.Args), isNullConstant)
	if len(args) == 0 {
		return Null(call.T)
	}
	if last := slices.IndexFunc(args, isConstant); last >= 0 {
		args = args[:last+1]
	}
	return withArgs(call, args)
}

// Mirror returns the comparison that holds with the sides exchanged.
func Mirror(op string) string {
	switch op {
	case OpLt:
		return OpGt
	case OpLe:
		return OpGe
	case OpGt:
		return OpLt
	case OpGe:
		return OpLe
	}
	return op
}

// unwidened returns what e casts if the cast keeps distinct values distinct and in order, and otherwise nil.
func unwidened(e Expr) Expr {
	cast := AsCall(e, OpCast)
	if cast == nil {
		return nil
	}
	from, to := cast.Args[0].Type(), cast.T
	exact := from.IsNumber() && !from.IsFloat() && !to.IsFloat() ||
		from.IsTimestamp() && from.Kind == to.Kind || from.Kind == types.KindDate && to.Kind == types.KindTimestamp
	// A decimal of 38 digits may be widened to a type that cannot hold it all.
	rescaled := to.Kind == types.KindDecimal && to.Precision == types.MaxDecimal && to.Scale >= from.Scale
	if exact && (function.CanCoerce(from, to) || rescaled) {
		return cast.Args[0]
	}
	return nil
}

// nearest returns a value of type t next to a constant, and how it compares with the constant; or nil.
func nearest(e Expr, t *types.Type, env *Env) (value *Constant, order int) {
	constant, ok := e.(*Constant)
	if !ok {
		return nil, 0
	}
	value, err := Value(convert(constant, t, usererr.Span{}), env)
	if err != nil {
		return nil, 0
	}
	back, err := Value(convert(value, constant.Type(), usererr.Span{}), env)
	if err != nil {
		return nil, 0
	}
	return value, vec.Compare(back.Value, 0, constant.Value, 0)
}

func narrowComparison(call *Call, env *Env) Expr {
	op, left, right := call.Name, call.Args[0], call.Args[1]
	if isConstant(left) {
		op, left, right = Mirror(op), right, left
	}
	x := unwidened(left)
	if x == nil {
		return call
	}
	bound, order := nearest(right, x.Type(), env)
	below := op == OpLt || op == OpLe
	switch {
	case bound == nil, order != 0 && (op == OpEq || op == OpNe):
		return call
	case order > 0 && below:
		op = OpLt
	case order > 0:
		op = OpGe
	case order < 0 && below:
		op = OpLe
	case order < 0:
		op = OpGt
	}
	return simplify(AsCall(apply(op, x, bound), op), env)
}

func narrowIn(call *Call, env *Env) Expr {
	x := unwidened(call.Args[0])
	if x == nil {
		return call
	}
	args := []Expr{x}
	for _, item := range call.Args[1:] {
		value, order := nearest(item, x.Type(), env)
		if value == nil || order != 0 {
			return call
		}
		args = append(args, value)
	}
	return withArgs(call, args)
}
