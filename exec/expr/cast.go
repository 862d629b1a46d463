package expr

import (
	"strings"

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
		return nil, usererr.Invalidf(span, "expected %s, but %s is %s", to, x, x.Type())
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

var typeSynonyms = map[string]string{"int": "integer", "numeric": "decimal", "dec": "decimal", "string": "varchar"}

var typeNames = []string{
	"boolean", "tinyint", "smallint", "integer", "bigint", "real", "double", "decimal", "varchar", "varbinary",
	"date", "time", "timestamp", "uuid", "json", "array", "map", "row",
}

// TypeOf returns the type that was written.
func TypeOf(written *ast.Type) (*types.Type, error) {
	name, params, span := written.Name, written.Params, written.Span()
	if synonym, ok := typeSynonyms[name]; ok {
		name = synonym
	}
	switch name {
	case "decimal":
		return decimalType(params, span)
	case "time":
		return timeType(types.KindTime, params, span)
	case "timestamp":
		return timeType(types.KindTimestamp, params, span)
	case "timestamp with time zone":
		return timeType(types.KindTimestampTZ, params, span)
	case "array":
		return nestedType(types.KindArray, 1, written)
	case "map":
		return nestedType(types.KindMap, 2, written)
	case "row":
		return nestedType(types.KindRow, max(1, len(written.Fields)), written)
	case "char", "character":
		return nil, usererr.Invalidf(span, "the type CHAR is not supported").WithHint("use VARCHAR")
	case "time with time zone", "ipaddress", "hyperloglog":
		return nil, usererr.Invalidf(span, "the type %s is not supported", strings.ToUpper(name))
	}
	t := function.PlainType(name)
	switch {
	case t == nil:
		return nil, usererr.Invalidf(span, "unknown type %s", name).Suggest(name, typeNames)
	case len(params) > 1 || len(params) == 1 && t.Kind != types.KindVarchar:
		return nil, usererr.Invalidf(span, "too many parameters for the type %s", name)
	}
	return t, nil
}

func decimalType(params []int, span usererr.Span) (*types.Type, error) {
	shape := [...]int{types.MaxDecimal, 0}
	if copy(shape[:], params) < len(params) || shape[0] < 1 || shape[0] > types.MaxDecimal || shape[1] > shape[0] {
		return nil, usererr.Invalidf(span, "DECIMAL takes a precision from 1 to %d, and a scale no greater", types.MaxDecimal)
	}
	return types.Decimal(shape[0], shape[1]), nil
}

func timeType(kind types.Kind, params []int, span usererr.Span) (*types.Type, error) {
	precision := [...]int{3}
	if copy(precision[:], params) < len(params) || precision[0] > types.MaxTimePrecision {
		return nil, usererr.Invalidf(span, "%s takes a precision from 0 to %d", strings.ToUpper(kind.String()), types.MaxTimePrecision)
	}
	return &types.Type{Kind: kind, Precision: precision[0]}, nil
}

func nestedType(kind types.Kind, parts int, written *ast.Type) (*types.Type, error) {
	if len(written.Fields) != parts {
		return nil, usererr.Invalidf(written.Span(), "wrong number of types inside %s", strings.ToUpper(written.Name))
	}
	t := &types.Type{Kind: kind}
	for _, field := range written.Fields {
		inner, err := TypeOf(field.Type)
		if err != nil {
			return nil, err
		}
		t.Fields = append(t.Fields, types.Field{Name: field.Name.Text, Type: inner})
	}
	return t, nil
}
