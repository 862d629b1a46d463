package bind

import (
	"slices"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/types"
)

// block is the clauses of a SELECT that come after WHERE. They are first bound over the columns of FROM, with a
// stand-in column for each aggregate and window function.
type block struct {
	outputs         []field
	having, qualify expr.Expr
	order           []sortTerm
	groups          *grouping
	windows         *windowing
}

func (k *block) mapExprs(f func(expr.Expr) expr.Expr) {
	for i := range k.outputs {
		k.outputs[i].x = mapOptional(k.outputs[i].x, f)
	}
	k.having, k.qualify, k.order = mapOptional(k.having, f), mapOptional(k.qualify, f), mapSortTerms(k.order, f)
	for _, call := range k.windows.calls {
		call.mapExprs(f)
	}
}

func mapOptional(x expr.Expr, f func(expr.Expr) expr.Expr) expr.Expr {
	if x == nil {
		return nil
	}
	return f(x)
}

func (b *binder) selectBlock(x *ast.Select, orderBy []ast.SortItem, outer *scope) (*relation, error) {
	from := &relation{node: rel.OneRow()}
	err := b.checkListed(x, "SELECT", len(x.Items), maxListed)
	if err != nil {
		return nil, err
	}
	if x.From != nil {
		if from, err = b.table(x.From, outer); err != nil {
			return nil, err
		}
	}
	source := b.in(outer.nest(from.fields), "WHERE")
	source.aliases = rel.Map(x.Items, func(item ast.SelectItem) string { return item.Alias.Text })
	where, err := source.condition(x.Where)
	if err != nil {
		return nil, err
	}
	n, err := b.filter(from.node, where)
	if err != nil {
		return nil, err
	}
	firstOwn := b.Count()
	k, err := source.clauses(x, orderBy)
	if err != nil {
		return nil, err
	}
	if x.GroupBy != nil || x.Having != nil || k.groups.used() {
		if n, err = source.named("GROUP BY").group(n, x.GroupBy, k); err != nil {
			return nil, err
		}
	}
	if n, err = b.filter(n, k.having); err != nil {
		return nil, err
	}
	if n, err = b.applyWindows(n, k.windows); err != nil {
		return nil, err
	}
	if n, err = b.filter(n, k.qualify); err != nil {
		return nil, err
	}
	r, err := b.project(n, k, x.Distinct, orderBy)
	if err != nil {
		return nil, err
	}
	for _, f := range only(r.fields, shown) {
		if f.name != "" && f.id() >= firstOwn {
			b.Rename(f.id(), f.name)
		}
	}
	return r, nil
}

func (c site) clauses(x *ast.Select, orderBy []ast.SortItem) (k *block, err error) {
	k = &block{groups: &grouping{source: c}, windows: &windowing{named: x.Windows}}
	c.groups = k.groups
	if k.having, err = c.named("HAVING").condition(x.Having); err != nil {
		return nil, err
	}
	c.windows = k.windows
	for _, item := range x.Items {
		fields, err := c.named("SELECT").item(item)
		if err != nil {
			return nil, err
		}
		if k.outputs = append(k.outputs, fields...); len(k.outputs) > maxWidth {
			return nil, c.errorf(item, "SELECT gives more than %d columns", maxWidth)
		}
	}
	listed := only(k.outputs, shown)
	// In QUALIFY the columns of FROM hide the names given in SELECT; in ORDER BY it is the other way round.
	qualify := c.named("QUALIFY")
	qualify.scope = c.scope.parent.nest(listed).nest(c.scope.fields)
	if k.qualify, err = qualify.condition(x.Qualify); err != nil {
		return nil, err
	}
	c.scope = c.scope.nest(listed)
	k.order, err = c.named("ORDER BY").sortTerms(orderBy, append([]field{}, listed...))
	return k, err
}

func (c site) item(item ast.SelectItem) ([]field, error) {
	if !item.Star {
		f, err := c.reference(item.X)
		f.x, err = c.zonedResult(f.x, err)
		if !item.Alias.IsZero() {
			f.name = item.Alias.Text
		}
		return []field{f}, err
	}
	fields, err := c.star(item)
	if err != nil {
		return nil, err
	}
	for i, f := range fields {
		if f.role == shown && !c.PartsInUTC {
			fields[i].x = c.zoned(f.x)
		}
	}
	expanded := (&relation{fields: fields}).qualify()
	err = c.rename(expanded, item.Columns)
	return expanded.fields, err
}

func (c site) star(item ast.SelectItem) ([]field, error) {
	if item.X == nil {
		if len(c.scope.fields) == 0 {
			return nil, c.errorf(item, "SELECT * needs a FROM clause")
		}
		return c.starOf(item, c.scope.fields), nil
	}
	if table, ok := item.X.(*ast.Column); ok {
		for s := c.scope; s != nil; s = s.parent {
			if fields := tableFields(s.fields, table.Name); len(fields) > 0 {
				return c.starOf(item, fields), nil
			}
		}
	}
	row, err := c.reference(item.X)
	if err != nil {
		return nil, err
	}
	if row.x.Type().Kind != types.KindRow {
		return nil, c.errorf(item, ".* needs a table or a row, not %s", row.x.Type())
	}
	return members(row), nil
}

func (c site) starOf(item ast.SelectItem, fields []field) []field {
	if c.Settings.ShowInternalColumns {
		fields = without(fields, failure)
	}
	var out []field
	for _, f := range fields {
		if f.role == internal && c.Settings.ShowInternalColumns {
			f.role = shown
		}
		if f.role == shown || f.travelsWithStar() {
			f.x = c.remember(f.x, item)
			out = append(out, f)
		}
	}
	return out
}

func members(row field) []field {
	out := make([]field, len(row.x.Type().Fields))
	for i := range out {
		out[i] = memberAt(row, i)
	}
	return out
}

// project computes the select list, applies DISTINCT, and computes the sort keys.
func (b *binder) project(n plan.Node, k *block, distinct bool, orderBy []ast.SortItem) (*relation, error) {
	fields := k.outputs
	if distinct {
		b.readWhole(fields)
		fields = only(fields, shown, opening)
	}
	exprs := valuesOf(without(fields, opening))
	n, columns, err := b.compute(n, exprs...)
	if err != nil {
		return nil, err
	}
	rest := columns
	for i := range fields {
		if fields[i].role != opening {
			fields[i].x, rest = rel.Read(rest[0]), rest[1:]
		}
	}
	order := readOutputs(k.order, exprs, columns)
	if distinct {
		available := rel.Produced(n)
		n = distinctRows(n, columns)
		kept := rel.Produced(n)
		for i, term := range order {
			if slices.ContainsFunc(expr.Columns(term.x), func(id int) bool { return available.Has(id) && !kept.Has(id) || b.subqueries[id] != nil }) {
				return nil, b.errorf(orderBy[i].X, "with SELECT DISTINCT, what ORDER BY uses must be in the select list")
			}
		}
	}
	n, keys, err := b.compute(n, sortExprs(order)...)
	if err != nil {
		return nil, err
	}
	return &relation{node: rel.Pick(n, unique(slices.Concat(columns, keys))), fields: fields, order: sortKeys(order, keys)}, nil
}

// readOutputs makes an ordering read the columns that hold exprs, wherever it has one of those.
func readOutputs(order []sortTerm, exprs []expr.Expr, columns []plan.Column) []sortTerm {
	if len(order) == 0 {
		return nil
	}
	// An alias is the very expression of its output, which matters if that is random.
	aliased, outputs := map[expr.Expr]int{}, expr.ListOf(exprs)
	for at, x := range slices.Backward(exprs) {
		aliased[x] = at
	}
	return mapSortTerms(order, func(x expr.Expr) expr.Expr {
		return expr.Rewrite(x, func(x expr.Expr) expr.Expr {
			at, isAlias := aliased[x]
			if !isAlias {
				at = outputs.Index(x)
			}
			if at < 0 || rel.IsConstant(x) {
				return nil
			}
			return rel.Read(columns[at])
		})
	})
}

func unique(columns []plan.Column) []plan.Column {
	seen := rel.Set{}
	return slices.DeleteFunc(slices.Clone(columns), func(c plan.Column) bool {
		repeated := seen.Has(c.ID)
		seen.Add(c.ID)
		return repeated
	})
}
