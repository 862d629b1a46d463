package expr

import (
	"github.com/pulsq/pulsq/exec/expr/builtin"
	"github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
)

// CommonType returns the narrowest type to which both a and b convert by themselves, and whether there is one.
func CommonType(a, b *types.Type) (*types.Type, bool) { return function.CommonType(a, b) }

// CanCoerce reports whether values of one type convert to another by themselves.
func CanCoerce(from, to *types.Type) bool { return function.CanCoerce(from, to) }

// Coerce converts x to a type, if it converts by itself.
func Coerce(x Expr, to *types.Type, span usererr.Span) (Expr, error) {
	if !CanCoerce(x.Type(), to) {
		return nil, usererr.Invalidf(span, "expected %s, not %s", to, x.Type())
	}
	return convert(x, to, span), nil
}

// convert applies a cast that is known to exist.
func convert(x Expr, to *types.Type, span usererr.Span) Expr {
	if x.Type().Equal(to) {
		return x
	}
	if constant, ok := x.(*Constant); ok && constant.IsNull() {
		return Null(to)
	}
	return &Call{Name: OpCast, Args: []Expr{x}, T: to, Span: span}
}

// Cast checks CAST(x AS to). It returns x if that has the type already.
func Cast(x Expr, to *types.Type, span usererr.Span) (Expr, error) {
	if _, ok := builtin.Cast(x.Type(), to); !ok {
		err := usererr.Invalidf(span, "cannot cast %s to %s", x.Type(), to)
		return nil, err.WithHint("%s", builtin.InsteadOfCast(x.Type(), to))
	}
	return convert(x, to, span), nil
}

// CastAs checks a CAST or TRY_CAST as it was written, where VARCHAR(n) shortens the text.
func CastAs(x Expr, written *ast.Cast) (Expr, error) {
	if written.Type.Name == "char" && x.Type().Kind == types.KindUnknown {
		return Null(types.Varchar), nil // how JDBC drivers send a parameter after setNull(CHAR)
	}
	to, err := TypeOf(written.Type)
	if err != nil {
		return nil, err
	}
	cast, err := Cast(x, to, written.Span())
	if err != nil {
		return nil, err
	}
	if call := AsCall(cast, OpCast); written.Try && call != nil && cast != x {
		call.Name = OpTryCast
	}
	if to.Kind != types.KindVarchar || len(written.Type.Params) == 0 {
		return cast, nil
	}
	length := Int(types.BigInt, int64(written.Type.Params[0]))
	if x.Type().Kind == types.KindVarchar {
		return Resolve("substring", []Expr{cast, Int(types.BigInt, 1), length}, written.Span())
	}
	return Resolve(builtin.FitText, []Expr{cast, length, Bool(written.Try)}, written.Span())
}
