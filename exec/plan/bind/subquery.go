package bind

import (
	"cmp"
	"slices"

	"github.com/pulsq/pulsq/exec/aggregate"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
)

// subquery is a query inside an expression. The expression reads its results as columns, which supply
// joins to the rows that the expression is evaluated on.
type subquery struct {
	// join is a Single or a Mark, and lacks its left input.
	join *plan.Join
	// probe is the left operand of a null-aware IN.
	probe   expr.Expr
	results []int
	at      usererr.Span
}

// mapExprs rewrites every expression that may read the enclosing query's columns.
func (s *subquery) mapExprs(f func(expr.Expr) expr.Expr) {
	if s.probe != nil {
		s.probe = f(s.probe)
	}
	rel.MapExprs(s.join, f)
	plan.Walk(s.join.In[1], func(n plan.Node) { rel.MapExprs(n, f) })
}

// supply joins to n the subqueries that the expressions, some of which may be nil, read.
func (b *binder) supply(n plan.Node, exprs ...expr.Expr) (plan.Node, error) {
	exprs = slices.DeleteFunc(slices.Clone(exprs), func(x expr.Expr) bool { return x == nil })
	for _, id := range expr.Columns(exprs...) {
		s := b.subqueries[id]
		if s == nil {
			continue
		}
		for _, result := range s.results {
			delete(b.subqueries, result)
		}
		var err error
		if n, err = b.supply(n, s.probe, s.join.Residual); err != nil {
			return nil, err
		}
		if s.probe != nil {
			var key []plan.Column
			n, key = b.Extend(n, s.probe)
			s.join.LeftKeys = rel.IDs(key)
		}
		s.join.In[0] = n
		if n, err = b.Correlate(s.join); err != nil {
			return nil, usererr.At(err, s.at)
		}
	}
	return n, nil
}

// compute returns n with a column for each expression, and those columns.
func (b *binder) compute(n plan.Node, exprs ...expr.Expr) (plan.Node, []plan.Column, error) {
	n, err := b.supply(n, exprs...)
	if err != nil {
		return nil, nil, err
	}
	n, columns := b.Extend(n, exprs...)
	return n, columns, nil
}

func (b *binder) hasSubquery(x expr.Expr) bool {
	return slices.ContainsFunc(expr.Columns(x), func(id int) bool { return b.subqueries[id] != nil })
}

// filter applies a condition, which may be nil. Its subqueries see only the rows that pass its other terms.
func (b *binder) filter(n plan.Node, condition expr.Expr) (plan.Node, error) {
	nested, plain := rel.Split(expr.Conjuncts(condition), b.hasSubquery)
	// A term that can fail stays behind the subqueries written before it.
	if first := slices.IndexFunc(expr.Conjuncts(condition), b.hasSubquery); first >= 0 {
		risky, safe := rel.Split(plain[first:], func(x expr.Expr) bool { return expr.CanFail(x) && len(expr.Columns(x)) < 2 })
		plain, nested = append(plain[:first], safe...), append(nested, risky...)
	}
	n = rel.Filter(n, plain...)
	for _, term := range nested {
		var err error
		if n, err = b.supply(n, term); err != nil {
			return nil, err
		}
		n = rel.Filter(n, term)
	}
	return n, nil
}

func (c site) nested(query *ast.Query) (plan.Node, []expr.Expr, error) {
	if c.noSubqueries {
		return nil, nil, c.errorf(query, "a subquery cannot be used in %s", c.clause)
	}
	// A subquery waits here until its clause has been bound.
	if len(c.subqueries) >= maxSteps {
		return nil, nil, c.errorf(query, "%s has more than %d subqueries", c.clause, maxSteps)
	}
	r, err := c.query(query, c.scope)
	if err = cmp.Or(err, c.CheckSize()); err != nil {
		return nil, nil, err
	}
	return r.node, valuesOf(only(r.fields, shown)), nil
}

func (c site) postpone(s *subquery, at ast.Node, results ...int) {
	s.results, s.at = results, at.Span()
	for _, id := range results {
		c.subqueries[id] = s
	}
}

func (c site) scalarQuery(x *ast.Subquery) (expr.Expr, error) {
	n, values, err := c.nested(x.Query)
	if err != nil {
		return nil, err
	}
	if len(values) != 1 {
		row, err := expr.Resolve(expr.OpRow, values, x.Span())
		if err != nil {
			return nil, err
		}
		values = []expr.Expr{row}
	}
	n, result := c.Extend(n, values[0])
	c.postpone(&subquery{join: rel.Join(plan.Single, nil, rel.Pick(n, result))}, x, result[0].ID)
	return rel.Read(result[0]), nil
}

// mark returns whether any row of n passes a test, which may be nil.
func (c site) mark(at ast.Node, n plan.Node, test expr.Expr) (*subquery, expr.Expr) {
	s := &subquery{join: rel.Join(plan.Mark, nil, n, test)}
	s.join.Marker = c.NewColumn("found", types.Boolean)
	c.postpone(s, at, s.join.Marker.ID)
	return s, rel.Read(s.join.Marker)
}

func (c site) exists(x *ast.Exists) (expr.Expr, error) {
	n, _, err := c.nested(x.Query)
	if err != nil {
		return nil, err
	}
	_, found := c.mark(x, anyRow(n), nil)
	return found, nil
}

// anyRow strips the steps that cannot change whether there is a row.
func anyRow(n plan.Node) plan.Node {
	switch top := n.(type) {
	case *plan.Project, *plan.Sort:
		return anyRow(n.Inputs()[0])
	case *plan.Limit:
		if top.Offset == 0 && top.Count != 0 {
			return anyRow(top.In[0])
		}
	case *plan.Aggregate:
		if len(top.Keys) == 0 {
			return rel.OneRow()
		}
		return anyRow(top.In[0])
	}
	return n
}

// operands binds the two sides of a comparison with a subquery, as lists of the same length.
func (c site) operands(at ast.Node, left ast.Expr, query *ast.Query) (n plan.Node, probes, values []expr.Expr, err error) {
	probe, err := c.bind(left)
	if err != nil {
		return nil, nil, nil, err
	}
	if n, values, err = c.nested(query); err != nil {
		return nil, nil, nil, err
	}
	probes = []expr.Expr{probe}
	if row := expr.AsCall(probe, expr.OpRow); row != nil && len(values) > 1 {
		probes = slices.Clone(row.Args)
	} else if probe.Type().Kind == types.KindRow && len(values) > 1 {
		probes = valuesOf(members(field{x: probe}))
	}
	if len(probes) != len(values) {
		return nil, nil, nil, c.errorf(at, "the subquery gives %d columns, but is compared with %d", len(values), len(probes))
	}
	for i := range probes {
		if probes[i], values[i], err = c.unify(at, probes[i], values[i]); err != nil {
			return nil, nil, nil, err
		}
	}
	return n, probes, values, nil
}

// unify converts two values to their common type.
func (b *binder) unify(at ast.Node, x, y expr.Expr) (_, _ expr.Expr, err error) {
	t, ok := expr.CommonType(x.Type(), y.Type())
	if !ok {
		return nil, nil, b.errorf(at, "cannot compare %s with %s", x.Type(), y.Type())
	}
	if x, err = expr.Coerce(x, t, at.Span()); err != nil {
		return nil, nil, err
	}
	y, err = expr.Coerce(y, t, at.Span())
	return x, y, err
}

func (c site) inQuery(at ast.Node, left ast.Expr, query *ast.Query) (expr.Expr, error) {
	n, probes, values, err := c.operands(at, left, query)
	if err != nil {
		return nil, err
	}
	n, keys := c.Extend(n, values...)
	if len(keys) == 1 && !keys[0].Type.IsNested() {
		s, found := c.mark(at, rel.Pick(n, keys), nil)
		s.probe, s.join.RightKeys, s.join.NullEqual, s.join.NullAware = probes[0], rel.IDs(keys), []bool{false}, true
		return found, nil
	}
	// Rows can be unknown to be equal in more ways than a hash table can tell, so that is asked apart.
	terms := make([]expr.Expr, len(keys))
	for i, key := range keys {
		terms[i] = rel.Op(expr.OpEq, probes[i], rel.Read(key))
	}
	equal, columns := expr.And(terms...), n.Columns()
	copied := c.Fresh(columns)
	again := c.Copy(n, columns, copied)
	_, found := c.mark(at, n, equal)
	_, unknown := c.mark(at, again, expr.IsNull(rel.Replace(equal, rel.Definitions(columns, rel.ReadAll(copied)))))
	return expr.Or(found, expr.And(unknown, expr.Null(types.Boolean))), nil
}

func (c site) quantified(x *ast.Quantified) (expr.Expr, error) {
	if x.Op == ast.Eq && !x.All || x.Op == ast.Ne && x.All {
		return negateIf(x.All)(c.inQuery(x, x.X, x.Query))
	}
	op := x.Op
	if !x.All {
		op = map[ast.Op]ast.Op{ast.Ne: ast.Eq, ast.Lt: ast.Ge, ast.Le: ast.Gt, ast.Gt: ast.Le, ast.Ge: ast.Lt}[op]
	}
	return negateIf(!x.All)(c.compareWithAll(x, op))
}

// compareWithAll answers x op ALL (query) from the extremes and counts of the query's values.
func (c site) compareWithAll(x *ast.Quantified, op ast.Op) (expr.Expr, error) {
	n, probes, values, err := c.operands(x, x.X, x.Query)
	if err != nil {
		return nil, err
	}
	if len(values) != 1 {
		return nil, c.errorf(x, "a subquery after %s ANY or %s ALL must give one column", x.Op, x.Op)
	}
	n, value := c.Extend(n, values[0])
	group := &plan.Aggregate{Base: plan.On(n)}
	for i, name := range []string{"count", "count", "min", "max"} {
		args := value[:min(i, 1)]
		fn, err := aggregate.Resolve(name, rel.Map(args, func(c plan.Column) *types.Type { return c.Type }))
		if err != nil {
			return nil, c.placed(err, x)
		}
		group.Calls = append(group.Calls, plan.Call{Func: fn, Args: rel.IDs(args)})
		group.Out = append(group.Out, c.NewColumn(name, fn.Result))
	}
	c.postpone(&subquery{join: rel.Join(plan.Single, nil, group)}, x, rel.IDs(group.Out)...)
	results := rel.ReadAll(group.Out)
	rows, present, extremes := results[0], results[1], results[2:]
	switch op {
	case ast.Lt, ast.Le:
		extremes = extremes[:1]
	case ast.Gt, ast.Ge:
		extremes = extremes[1:]
	}
	terms := []expr.Expr{expr.Or(rel.Op(expr.OpEq, rows, present), expr.Null(types.Boolean))}
	for _, extreme := range extremes {
		term, err := expr.Resolve(string(op), []expr.Expr{probes[0], extreme}, x.Span())
		if err != nil {
			return nil, err
		}
		terms = append(terms, term)
	}
	return expr.Or(rel.Op(expr.OpEq, rows, expr.Int(types.BigInt, 0)), expr.And(terms...)), nil
}
