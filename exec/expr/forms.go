package expr

import (
	"slices"
	"strings"

	"github.com/pulsq/pulsq/exec/expr/builtin"
	"github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
)

// check types a special form: a call that no signature describes, or that need not evaluate all its arguments.
type check func(args []Expr, span usererr.Span) (Expr, error)

func formCheck(name string, args []Expr) check {
	switch name {
	case OpAnd, OpOr:
		return func(args []Expr, span usererr.Span) (Expr, error) {
			terms, err := conditions(name, args, span)
			return connect(name, terms), err
		}
	case OpBetween:
		return checkBetween
	case OpIn:
		return checkIn
	case OpCase:
		return checkCase
	case OpCoalesce:
		return checkCoalesce
	case OpArray:
		return checkArray
	case OpTry:
		return taking(name, 1, 1, func(args []Expr, span usererr.Span) (Expr, error) {
			return &Call{Name: OpTry, Args: args, T: args[0].Type(), Span: span}, nil
		})
	case "if":
		return taking(name, 2, 3, func(args []Expr, span usererr.Span) (Expr, error) {
			return checkCase(slices.Concat(args, []Expr{Null(types.Unknown)})[:3], span)
		})
	case "nullif":
		return taking(name, 2, 2, checkNullIf)
	case "typeof":
		return taking(name, 1, 1, func(args []Expr, _ usererr.Span) (Expr, error) { return Text(args[0].Type().String()), nil })
	case OpSubscript:
		if args[0].Type().Kind == types.KindRow {
			return checkRowSubscript
		}
	case OpAdd:
		if len(args) == 1 {
			return checkPlus
		}
	}
	return nil
}

func taking(name string, fewest, most int, inner check) check {
	return func(args []Expr, span usererr.Span) (Expr, error) {
		if len(args) < fewest || len(args) > most {
			return nil, usererr.Invalidf(span, "%s does not take (%s)", name, typeList(args, ", "))
		}
		return inner(args, span)
	}
}

func conditions(what string, args []Expr, span usererr.Span) ([]Expr, error) {
	terms := make([]Expr, len(args))
	for i, arg := range args {
		if !CanCoerce(arg.Type(), types.Boolean) {
			return nil, usererr.Invalidf(span, "%s needs a boolean, not %s", what, arg.Type())
		}
		terms[i] = convert(arg, types.Boolean, span)
	}
	return terms, nil
}

// unify converts values to their common type.
func unify(what string, values []Expr, span usererr.Span) ([]Expr, error) {
	common := types.Unknown
	for _, value := range values {
		wider, ok := CommonType(common, value.Type())
		if !ok {
			return nil, withCastHint(usererr.Invalidf(span, "%s cannot mix %s and %s", what, common, value.Type()), values)
		}
		common = wider
	}
	converted := make([]Expr, len(values))
	for i, value := range values {
		converted[i] = convert(value, common, span)
	}
	return converted, nil
}

// share gives use a stand-in for x that it may repeat without x being computed again.
func share(x Expr, use func(x Expr) (Expr, error)) (Expr, error) {
	if !Any(x, func(e Expr) bool { _, isCall := e.(*Call); return isCall }) {
		return use(x)
	}
	param := &Param{Name: "it", T: x.Type()}
	body, err := use(param)
	if err != nil {
		return nil, err
	}
	return &Call{Name: OpLet, Args: []Expr{x, &Lambda{Params: []*Param{param}, Body: body}}, T: body.Type()}, nil
}

func checkBetween(args []Expr, span usererr.Span) (Expr, error) {
	within := func(x Expr) (Expr, error) {
		low, err := Resolve(OpGe, []Expr{x, args[1]}, span)
		if err != nil {
			return nil, err
		}
		high, err := Resolve(OpLe, []Expr{x, args[2]}, span)
		return And(low, high), err
	}
	// The planner looks for plain comparisons, so x is repeated unless that would be wrong or could compound.
	if IsRandom(args[0]) || Any(args[0], func(e Expr) bool { return AsCall(e, OpAnd) != nil }) {
		return share(args[0], within)
	}
	return within(args[0])
}

func checkIn(args []Expr, span usererr.Span) (Expr, error) {
	if len(args) == 2 && args[1].Type().Kind == types.KindArray && !args[0].Type().IsNested() && args[0].Type().Kind != types.KindUnknown {
		return nil, usererr.Invalidf(span, "IN cannot mix %s", typeList(args, " and ")).WithHint("use contains(array, value)")
	}
	args, err := unify("IN", args, span)
	return &Call{Name: OpIn, Args: args, T: types.Boolean, Span: span}, err
}

func checkCoalesce(args []Expr, span usererr.Span) (Expr, error) {
	if len(args) == 0 {
		return nil, usererr.Invalidf(span, "coalesce needs arguments")
	}
	args, err := unify(OpCoalesce, args, span)
	if err != nil {
		return nil, err
	}
	return &Call{Name: OpCoalesce, Args: args, T: args[0].Type(), Span: span}, nil
}

func checkArray(args []Expr, span usererr.Span) (Expr, error) {
	args, err := unify("ARRAY", args, span)
	if err != nil {
		return nil, err
	}
	return ResolveWith(builtin.Lookup(OpArray), args, span)
}

func checkCase(args []Expr, span usererr.Span) (Expr, error) {
	var whens, values []Expr
	for ; len(args) > 1; args = args[2:] {
		whens, values = append(whens, args[0]), append(values, args[1])
	}
	whens, err := conditions("a condition", whens, span)
	if err != nil {
		return nil, err
	}
	if values, err = unify("the results of CASE", append(values, args[0]), span); err != nil {
		return nil, err
	}
	call := &Call{Name: OpCase, T: values[0].Type(), Span: span}
	for i, when := range whens {
		call.Args = append(call.Args, when, values[i])
	}
	call.Args = append(call.Args, values[len(whens)])
	return call, nil
}

// Case checks CASE [operand] WHEN whens[i] THEN thens[i] … [ELSE otherwise] END. Operand and otherwise may be nil.
func Case(operand Expr, whens, thens []Expr, otherwise Expr, span usererr.Span) (Expr, error) {
	if otherwise == nil {
		otherwise = Null(types.Unknown)
	}
	build := func(operand Expr) (_ Expr, err error) {
		var args []Expr
		for i, when := range whens {
			if operand != nil {
				if when, err = Resolve(OpEq, []Expr{operand, when}, span); err != nil {
					return nil, err
				}
			}
			args = append(args, when, thens[i])
		}
		return checkCase(append(args, otherwise), span)
	}
	if operand == nil {
		return build(nil)
	}
	return share(operand, build)
}

func checkNullIf(args []Expr, span usererr.Span) (Expr, error) {
	return share(args[0], func(x Expr) (Expr, error) { return Case(x, args[1:], []Expr{Null(x.Type())}, x, span) })
}

func checkPlus(args []Expr, span usererr.Span) (Expr, error) {
	if _, err := Resolve(OpSub, args, span); err != nil {
		return nil, usererr.Invalidf(span, "cannot apply + to %s", args[0].Type())
	}
	return args[0], nil
}

func checkRowSubscript(args []Expr, span usererr.Span) (Expr, error) {
	fields := len(args[0].Type().Fields)
	index, ok := args[1].(*Constant)
	if !ok || !index.Type().IsInteger() || index.IsNull() || index.Value.Ints[0] < 1 || index.Value.Ints[0] > int64(fields) {
		return nil, usererr.Invalidf(span, "the subscript of this row must be a constant from 1 to %d", fields)
	}
	return &Field{X: args[0], Index: int(index.Value.Ints[0]) - 1}, nil
}

var extractable = []string{
	"year", "quarter", "month", "week", "day", "day_of_month", "day_of_week", "dow", "day_of_year", "doy",
	"year_of_week", "yow", "hour", "minute", "second", "millisecond", "timezone_hour", "timezone_minute",
}

// Extract checks EXTRACT(unit FROM x).
func Extract(unit string, x Expr, span usererr.Span) (Expr, error) {
	unit = strings.ToLower(unit)
	if !slices.Contains(extractable, unit) {
		err := usererr.Invalidf(span, "EXTRACT has no field %s", unit).Suggest(unit, extractable)
		if unit == "epoch" {
			err = err.WithHint("use to_unixtime(x)")
		}
		return nil, err
	}
	return Resolve(unit, []Expr{x}, span)
}

// apply resolves an operator whose arguments are known to fit it.
func apply(op string, args ...Expr) Expr {
	e, err := Resolve(op, args, usererr.Span{})
	if err != nil {
		panic(err)
	}
	return e
}

// Not negates a boolean.
func Not(x Expr) Expr { return apply(OpNot, x) }

// IsNull returns x IS NULL.
func IsNull(x Expr) Expr { return apply(OpIsNull, x) }

// IsOrderable reports whether values of a type can be sorted.
func IsOrderable(t *types.Type) bool { return function.IsOrderable(t) }
