package bind

import (
	"slices"

	"github.com/pulsq/pulsq/exec/aggregate"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/exec/syntax/ast"
)

// boundCall is a call of an aggregate or window function whose operands are still expressions.
type boundCall struct {
	fn       *aggregate.Function
	args     []expr.Expr
	filter   expr.Expr
	distinct bool
	order    []sortTerm
	// result stands for the call in the expression around it.
	result plan.Column
}

// boundCall checks a call. Its operands are bound at c.
func (c site) boundCall(name string, x *ast.Call) (call *boundCall, err error) {
	if x.Star && name != "count" {
		return nil, c.errorf(x, "only count takes *")
	}
	call = &boundCall{distinct: x.Distinct}
	if call.args, err = c.bindAll(x.Args); err != nil {
		return nil, err
	}
	if call.filter, err = c.named("FILTER").condition(x.Filter); err != nil {
		return nil, err
	}
	if call.order, err = c.sortTerms(x.OrderBy, nil); err != nil {
		return nil, err
	}
	for i, term := range call.order {
		if x.Distinct && rel.IndexOf(call.args, term.x) < 0 {
			return nil, c.errorf(x.OrderBy[i].X, "with DISTINCT, what an aggregate's ORDER BY uses must be among its arguments")
		}
	}
	if name == "count" && len(call.args) == 1 && !x.Distinct {
		if constant, ok := call.args[0].(*expr.Constant); ok && !constant.IsNull() {
			call.args = nil
		}
	}
	if call.fn, err = aggregate.Resolve(name, rel.Map(call.args, expr.Expr.Type)); err != nil {
		return nil, c.placed(err, x)
	}
	if err := c.convert(x, call.args, call.fn.Args); err != nil {
		return nil, err
	}
	for i, arg := range call.args {
		if call.filter != nil && expr.CanFail(arg) {
			call.args[i] = rel.Op("if", call.filter, arg)
		}
	}
	call.result = c.NewColumn(name, call.fn.Result)
	return call, nil
}

// exprs lists the operands in the order that planCall expects their columns.
func (c *boundCall) exprs() []expr.Expr {
	exprs := slices.Concat(c.args, sortExprs(c.order))
	if c.filter != nil {
		exprs = append(exprs, c.filter)
	}
	return exprs
}

// planCall takes its operands from the start of columns, and returns the rest.
func (c *boundCall) planCall(columns []plan.Column) (plan.Call, []plan.Column) {
	call := plan.Call{Func: c.fn, Distinct: c.distinct, Args: rel.IDs(columns[:len(c.args)])}
	columns = columns[len(c.args):]
	call.Order, columns = sortKeys(c.order, columns), columns[len(c.order):]
	if c.filter != nil {
		call.Filter, columns = plan.Some(columns[0].ID), columns[1:]
	}
	return call, columns
}

func (c *boundCall) mapExprs(f func(expr.Expr) expr.Expr) {
	c.args, c.filter, c.order = rel.Map(c.args, f), mapOptional(c.filter, f), mapSortTerms(c.order, f)
}

func (c *boundCall) equal(o *boundCall) bool {
	return c.fn.Name == o.fn.Name && c.distinct == o.distinct && len(c.args) == len(o.args) && sameOrder(c.order, o.order) &&
		slices.EqualFunc(c.exprs(), o.exprs(), expr.Equal) && !slices.ContainsFunc(c.exprs(), expr.IsRandom)
}

func sameOrder(a, b []sortTerm) bool {
	return slices.EqualFunc(a, b, func(a, b sortTerm) bool {
		return a.descending == b.descending && a.nullsFirst == b.nullsFirst && expr.Equal(a.x, b.x)
	})
}

func (c site) groupCall(name string, x *ast.Call) (expr.Expr, error) {
	switch {
	case c.groups == nil && c.clause == "WHERE":
		return nil, c.errorf(x, "an aggregate cannot be used in WHERE").WithHint("filter groups with HAVING")
	case c.groups == nil:
		return nil, c.errorf(x, "an aggregate cannot be used in %s", c.clause)
	case x.IgnoreNulls:
		return nil, c.errorf(x, "IGNORE NULLS is only for lag, lead, first_value, last_value and nth_value")
	}
	call, err := c.groups.source.named("the argument of an aggregate").boundCall(name, x)
	if err != nil {
		return nil, err
	}
	return rel.Read(c.groups.add(call, call.exprs(), call.equal, call.result).result), nil
}

// callSet holds the different aggregate or window calls of one SELECT, in the order that they were written.
type callSet[C any] struct {
	calls      []C
	byOperands map[uint64][]C
	// results has the columns that stand for them.
	results rel.Set
}

// add returns the call in the set that equals the given one, which it adds if there is none.
func (s *callSet[C]) add(call C, operands []expr.Expr, equal func(C) bool, result plan.Column) C {
	key := expr.Hash(operands...)
	if at := slices.IndexFunc(s.byOperands[key], equal); at >= 0 {
		return s.byOperands[key][at]
	}
	if s.calls == nil {
		s.byOperands, s.results = map[uint64][]C{}, rel.Set{}
	}
	s.calls, s.byOperands[key] = append(s.calls, call), append(s.byOperands[key], call)
	s.results.Add(result.ID)
	return call
}
