package optimize

import (
	"slices"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/internal/types"
)

// terms returns the simplest terms that are all true exactly when a condition, which may be nil, is.
func (o *optimizer) terms(condition expr.Expr) []expr.Expr {
	if condition == nil {
		return nil
	}
	return expr.Conjuncts(simplify(expr.Fold(condition, o.env)))
}

// simplify rewrites a condition in a place where NULL and FALSE mean the same.
func simplify(x expr.Expr) expr.Expr {
	if isNever(x) {
		return expr.Bool(false)
	}
	call, _ := x.(*expr.Call)
	switch {
	case call == nil:
		return x
	case call.Name == expr.OpAnd:
		args := slices.DeleteFunc(rel.Map(call.Args, simplify), expr.IsTrue)
		if slices.ContainsFunc(args, isNever) {
			return expr.Bool(false)
		}
		return expr.And(args...)
	case call.Name == expr.OpOr:
		return factor(slices.DeleteFunc(rel.Map(call.Args, simplify), isNever))
	case call.Name == expr.OpEq:
		left, right := expr.AsCall(call.Args[0], expr.OpRow), expr.AsCall(call.Args[1], expr.OpRow)
		if left != nil && right != nil {
			fields := make([]expr.Expr, len(left.Args))
			for i := range fields {
				fields[i] = simplify(rel.Op(expr.OpEq, left.Args[i], right.Args[i]))
			}
			return expr.And(fields...)
		}
	}
	return x
}

func isNever(x expr.Expr) bool { return rel.IsConstant(x) && !expr.IsTrue(x) }

// factor joins alternatives with OR, taking out the terms that they all have.
func factor(alternatives []expr.Expr) expr.Expr {
	if len(alternatives) < 2 {
		return expr.Or(alternatives...)
	}
	lists := rel.Map(alternatives, expr.Conjuncts)
	common, _ := rel.Split(lists[0], func(term expr.Expr) bool {
		return !expr.IsRandom(term) && !expr.CanFail(term) &&
			!slices.ContainsFunc(lists[1:], func(list []expr.Expr) bool { return !hasTerm(list, term) })
	})
	rest := rel.Map(lists, func(list []expr.Expr) expr.Expr {
		return expr.And(slices.DeleteFunc(list, func(term expr.Expr) bool { return hasTerm(common, term) })...)
	})
	if slices.ContainsFunc(rest, expr.IsTrue) {
		return expr.And(common...)
	}
	return expr.And(append(common, expr.Or(rest...))...)
}

// hasTerm reports whether a list has a term, or the same equality written the other way round.
func hasTerm(list []expr.Expr, term expr.Expr) bool {
	equality := expr.AsCall(term, expr.OpEq)
	return slices.ContainsFunc(list, func(other expr.Expr) bool {
		mirrored := expr.AsCall(other, expr.OpEq)
		return expr.Equal(term, other) || equality != nil && mirrored != nil &&
			expr.Equal(equality.Args[0], mirrored.Args[1]) && expr.Equal(equality.Args[1], mirrored.Args[0])
	})
}

// addTerms appends the terms that a list does not have yet.
func addTerms(list []expr.Expr, more ...expr.Expr) []expr.Expr {
	const longestSearched = 256
	list = slices.Clip(list)
	for _, term := range more {
		if len(list) > longestSearched || !hasTerm(list, term) {
			list = append(list, term)
		}
	}
	return list
}

// isRisky reports whether a term could raise an error if it saw rows that the query does not ask it about.
func isRisky(term expr.Expr) bool { return expr.CanFail(term) && !expr.ReadsClock(term) }

// moveDown splits off the terms that read only the given columns, to go below a step that drops rows. A risky one
// stays too: what goes down is a copy that lets through the rows on which it fails.
func moveDown(terms []expr.Expr, columns rel.Set) (down, stay []expr.Expr) {
	for _, term := range terms {
		switch {
		case !columns.Covers(term) || expr.IsRandom(term):
			stay = append(stay, term)
		case isRisky(term):
			down, stay = append(down, lenient(term)), append(stay, term)
		default:
			down = append(down, term)
		}
	}
	return down, stay
}

func lenient(term expr.Expr) expr.Expr {
	// TRY alone would not tell a failure from NULL, which the term rightly drops.
	return rel.Op(expr.OpCoalesce, rel.Op(expr.OpTry, rel.Op(expr.OpCoalesce, term, expr.Bool(false))), expr.Bool(true))
}

// implied returns what an OR says of the given columns alone, or nil.
func implied(term expr.Expr, columns rel.Set) expr.Expr {
	or := expr.AsCall(term, expr.OpOr)
	if or == nil || columns.Covers(or) {
		return nil
	}
	var alternatives []expr.Expr
	for _, alternative := range or.Args {
		own, _ := rel.Split(expr.Conjuncts(alternative), func(x expr.Expr) bool {
			return columns.Covers(x) && expr.IsDeterministic(x) && !expr.CanFail(x)
		})
		if own == nil {
			return nil
		}
		alternatives = append(alternatives, expr.And(own...))
	}
	return expr.Or(alternatives...)
}

// rejectsNulls reports whether a term cannot be true when the given columns are all NULL.
func rejectsNulls(term expr.Expr, columns rel.Set) bool {
	rejects := func(x expr.Expr) bool { return rejectsNulls(x, columns) }
	call, _ := term.(*expr.Call)
	switch {
	case call == nil:
	case call.Name == expr.OpAnd:
		return slices.ContainsFunc(call.Args, rejects)
	case call.Name == expr.OpOr:
		return !slices.ContainsFunc(call.Args, func(x expr.Expr) bool { return !rejects(x) })
	case call.Name == expr.OpNot && expr.AsCall(call.Args[0], expr.OpIsNull) != nil:
		return becomesNull(expr.Children(call.Args[0])[0], columns)
	}
	return becomesNull(term, columns)
}

func becomesNull(x expr.Expr, columns rel.Set) bool {
	switch x := x.(type) {
	case *expr.Column:
		return columns.Has(x.Index)
	case *expr.Field:
		return becomesNull(x.X, columns)
	case *expr.Call:
		if x.Name == expr.OpNot || x.Name == expr.OpIn {
			return becomesNull(x.Args[0], columns)
		}
		// A JSON null is not SQL's, and some casts to JSON make one.
		return x.IsStrict() && x.T.Kind != types.KindJSON &&
			slices.ContainsFunc(x.Args, func(arg expr.Expr) bool { return becomesNull(arg, columns) })
	}
	return false
}
