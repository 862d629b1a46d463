package rel

import (
	"math"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/internal/types"
)

// Comparison reads x as left op right, where op is =, <, <=, > or >= and left is the operand that passes a test.
func Comparison(x expr.Expr, isLeft func(expr.Expr) bool) (left expr.Expr, op string, right expr.Expr, ok bool) {
	call, _ := x.(*expr.Call)
	switch {
	case call == nil || !IsOrdering(call.Name):
		return nil, "", nil, false
	case isLeft(call.Args[0]):
		return call.Args[0], call.Name, call.Args[1], true
	}
	return call.Args[1], expr.Mirror(call.Name), call.Args[0], isLeft(call.Args[1])
}

// IsOrdering reports whether op is one of Comparison's.
func IsOrdering(op string) bool { return op == expr.OpEq || expr.Mirror(op) != op }

// IsEquality reports whether x is an = or an IS NOT DISTINCT FROM.
func IsEquality(x expr.Expr) bool {
	return expr.AsCall(x, expr.OpEq) != nil || expr.AsCall(x, expr.OpNotDistinct) != nil
}

// IsColumn reports whether x is a column.
func IsColumn(x expr.Expr) bool {
	_, ok := x.(*expr.Column)
	return ok
}

// IsConstant reports whether x is a constant.
func IsConstant(x expr.Expr) bool {
	_, ok := x.(*expr.Constant)
	return ok
}

// TextOf returns the value of x if it is a VARCHAR constant other than NULL.
func TextOf(x expr.Expr) (string, bool) {
	constant, ok := x.(*expr.Constant)
	if !ok || constant.Type().Kind != types.KindVarchar || constant.IsNull() {
		return "", false
	}
	return constant.Value.Strs[0], true
}

// UpperBound returns the most that a folded term lets a rank be, and whether it lets every rank up to that through.
func UpperBound(term expr.Expr, rank int) (most int64, exact, ok bool) {
	_, op, right, ok := Comparison(term, func(x expr.Expr) bool {
		column, ok := x.(*expr.Column)
		return ok && column.Index == rank
	})
	limit, _ := right.(*expr.Constant)
	if !ok || limit == nil || limit.IsNull() || !limit.Type().IsInteger() || limit.Value.Ints[0] > math.MaxInt32 {
		return 0, false, false
	}
	most = max(limit.Value.Ints[0], 0)
	if op == expr.OpLt {
		return max(most-1, 0), true, true
	}
	return most, op == expr.OpLe || most == 1, op == expr.OpLe || op == expr.OpEq
}
