package expr

import (
	"bytes"
	"slices"

	"github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/vec"
)

// Children returns the direct parts of e. The slice must not be changed.
func Children(e Expr) []Expr {
	switch e := e.(type) {
	case *Call:
		return e.Args
	case *Field:
		return []Expr{e.X}
	case *Lambda:
		return []Expr{e.Body}
	}
	return nil
}

// MapChildren returns e with each direct part replaced by what f makes of it, which must have the same type.
// It returns e itself if nothing changed.
func MapChildren(e Expr, f func(Expr) Expr) Expr {
	before := Children(e)
	after := make([]Expr, len(before))
	for i, child := range before {
		after[i] = f(child)
	}
	if slices.Equal(before, after) {
		return e
	}
	switch e := e.(type) {
	case *Call:
		changed := *e
		changed.Args = after
		return &changed
	case *Field:
		return &Field{X: after[0], Index: e.Index}
	case *Lambda:
		return &Lambda{Params: e.Params, Body: after[0]}
	}
	return e
}

// Walk calls visit on e and, if that returns true, walks its parts.
func Walk(e Expr, visit func(Expr) bool) {
	if visit(e) {
		for _, child := range Children(e) {
			Walk(child, visit)
		}
	}
}

// Any reports whether test holds for e or anything in it.
func Any(e Expr, test func(Expr) bool) bool {
	return test(e) || slices.ContainsFunc(Children(e), func(child Expr) bool { return Any(child, test) })
}

// Size counts the nodes of e.
func Size(e Expr) int { return countNodes(e, func(Expr) bool { return true }) }

// Rewrite works from the top down. Where replace returns an expression, that takes the node's place and is not
// entered; where it returns nil, the node's parts are rewritten.
func Rewrite(e Expr, replace func(Expr) Expr) Expr {
	if replacement := replace(e); replacement != nil {
		return replacement
	}
	return MapChildren(e, func(child Expr) Expr { return Rewrite(child, replace) })
}

// Transform works from the bottom up: f sees each node after its parts, and returns it or its replacement.
func Transform(e Expr, f func(Expr) Expr) Expr {
	return f(MapChildren(e, func(child Expr) Expr { return Transform(child, f) }))
}

// Substitute replaces each column by what f makes of it.
func Substitute(e Expr, f func(*Column) Expr) Expr {
	return Rewrite(e, func(e Expr) Expr {
		if column, ok := e.(*Column); ok {
			return f(column)
		}
		return nil
	})
}

// Columns returns the indexes of the columns that the expressions read, in ascending order, each once.
func Columns(exprs ...Expr) []int {
	var indexes []int
	for _, e := range exprs {
		Walk(e, func(e Expr) bool {
			if column, ok := e.(*Column); ok {
				indexes = append(indexes, column.Index)
			}
			return true
		})
	}
	slices.Sort(indexes)
	return slices.Compact(indexes)
}

// Equal reports whether two expressions have the same structure. Spans and the names of columns do not count.
func Equal(a, b Expr) bool {
	if a == b {
		return true
	}
	switch a := a.(type) {
	case *Column:
		b, ok := b.(*Column)
		return ok && a.Index == b.Index
	case *Constant:
		b, ok := b.(*Constant)
		return ok && a.Type().Equal(b.Type()) && vec.Compare(a.Value, 0, b.Value, 0) == 0 &&
			bytes.Equal(vec.Encode(nil, a.Value, 0), vec.Encode(nil, b.Value, 0))
	case *Field:
		b, ok := b.(*Field)
		return ok && a.Index == b.Index && Equal(a.X, b.X)
	case *Call:
		b, ok := b.(*Call)
		return ok && a.Name == b.Name && a.T.Equal(b.T) && slices.EqualFunc(a.Args, b.Args, Equal)
	case *Lambda:
		b, ok := b.(*Lambda)
		return ok && len(a.Params) == len(b.Params) && Equal(a.Body, Rewrite(b.Body, func(e Expr) Expr {
			if param, ok := e.(*Param); ok && slices.Contains(b.Params, param) {
				return a.Params[slices.Index(b.Params, param)]
			}
			return nil
		}))
	}
	return false
}

func hasVolatility(e Expr, volatility function.Volatility) bool {
	return Any(e, func(e Expr) bool {
		call, ok := e.(*Call)
		return ok && call.definition != nil && call.definition.Volatility == volatility
	})
}

// IsRandom reports whether e calls random(), uuid() or another function that differs from call to call.
func IsRandom(e Expr) bool { return hasVolatility(e, function.Random) }

// ReadsClock reports whether e calls now() or its kin. Fold removes such calls from a snapshot.
func ReadsClock(e Expr) bool { return hasVolatility(e, function.Clocked) }

// IsDeterministic reports whether e always gives the same value for the same row.
func IsDeterministic(e Expr) bool { return !IsRandom(e) && !ReadsClock(e) }

// CanFail reports whether some row might make e raise an error.
func CanFail(e Expr) bool {
	if call, ok := e.(*Call); ok {
		switch {
		case call.Name == OpTry:
			return false
		case (call.Name == OpCast || call.overload != nil) && implOf(call).Fails:
			return true
		}
	}
	return slices.ContainsFunc(Children(e), CanFail)
}

// IsStrict reports whether the call is NULL whenever one of its arguments is.
func (c *Call) IsStrict() bool {
	return c.Name == OpCast || c.Name == OpTryCast || c.overload != nil && !c.overload.TakesNulls
}
