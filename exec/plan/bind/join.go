package bind

import (
	"slices"
	"strings"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/exec/syntax/ast"
)

func joinKind(kind ast.JoinKind) plan.JoinKind {
	return [...]plan.JoinKind{
		ast.CrossJoin: plan.Inner, ast.InnerJoin: plan.Inner, ast.LeftJoin: plan.Left, ast.RightJoin: plan.Right, ast.FullJoin: plan.Full,
	}[kind]
}

// unalias splits a table into what is aliased and its alias, which may be nil.
func unalias(t ast.Table) (ast.Table, *ast.Aliased) {
	if alias, ok := t.(*ast.Aliased); ok {
		return alias.Table, alias
	}
	return t, nil
}

func countJoins(t ast.Table) int {
	if join, ok := t.(*ast.Join); ok {
		return 1 + countJoins(join.Left) + countJoins(join.Right)
	}
	return 0
}

func (b *binder) join(t *ast.Join, outer *scope) (*relation, error) {
	if countJoins(t) > maxSteps {
		return nil, b.errorf(t, "FROM has more than %d joins", maxSteps)
	}
	left, err := b.table(t.Left, outer)
	if err != nil {
		return nil, err
	}
	kind, rightScope := joinKind(t.Kind), outer
	bare, alias := unalias(t.Right)
	switch bare := bare.(type) {
	case *ast.AsOf:
		return b.temporalJoin(t, left, bare, alias, outer)
	case *ast.Derived:
		if bare.Lateral {
			rightScope = outer.nest(left.fields)
		}
	case *ast.Unnest:
		rightScope = outer.nest(left.fields)
		if on, ok := t.On.(*ast.Literal); t.Kind == ast.CrossJoin || ok && on.Kind == ast.BoolLiteral && on.Text == "true" && kind <= plan.Left {
			right, err := b.unnest(bare, left.node, rightScope, kind == plan.Left)
			if err != nil {
				return nil, err
			}
			err = b.alias(right, alias)
			return &relation{node: right.node, fields: slices.Concat(left.fields, right.fields)}, err
		}
	}
	right, err := b.table(t.Right, rightScope)
	if err != nil {
		return nil, err
	}
	condition, fields, err := b.joinCondition(t, left, right, outer)
	if err != nil {
		return nil, err
	}
	n, err := b.joinNodes(t, left.node, right.node, condition, rightScope != outer)
	if err != nil {
		return nil, err
	}
	return b.withColumns(n, fields), nil
}

// withColumns returns a relation in which each of the fields, some of which may be computed, has a column.
func (b *binder) withColumns(n plan.Node, fields []field) *relation {
	for i, f := range fields {
		if f.x != nil && !rel.IsColumn(f.x) {
			column := b.NewColumn(f.name, f.x.Type())
			n, fields[i].x = rel.Append(n, []expr.Expr{f.x}, []plan.Column{column}), rel.Read(column)
		}
	}
	return &relation{node: n, fields: fields}
}

func (b *binder) joinNodes(t *ast.Join, left, right plan.Node, condition expr.Expr, lateral bool) (n plan.Node, err error) {
	join := rel.Join(joinKind(t.Kind), left, right, condition)
	if join.Kind == plan.Inner {
		n, join.Residual = join, nil
		if lateral {
			if n, err = b.Correlate(join); err != nil {
				return nil, b.placed(err, t.Right)
			}
		}
		return b.filter(n, condition)
	}
	if err := b.supplySides(t, join); err != nil {
		return nil, err
	}
	if !lateral || rel.Produced(left).Disjoint(rel.Free(right)) {
		return join, nil
	}
	if join.Kind != plan.Left {
		return nil, b.errorf(t.Right, "the right side of a RIGHT or FULL JOIN cannot use columns of the left side")
	}
	if n, err = b.Correlate(join); err != nil {
		return nil, b.placed(err, t.Right)
	}
	return n, nil
}

// supplySides joins each subquery in an outer join's condition to the side that it reads.
func (b *binder) supplySides(t *ast.Join, join *plan.Join) (err error) {
	if join.Residual == nil {
		return nil
	}
	for _, id := range expr.Columns(join.Residual) {
		if b.subqueries[id] == nil {
			continue
		}
		reads, side := b.subqueryReads(id), 0
		if !reads.Disjoint(rel.Produced(join.In[1])) {
			if side = 1; !reads.Disjoint(rel.Produced(join.In[0])) {
				return b.errorf(t.On, "a subquery in the condition of an outer join cannot use columns of both sides")
			}
		}
		if join.In[side], err = b.supply(join.In[side], rel.Read(b.Column(id))); err != nil {
			return err
		}
	}
	return nil
}

// subqueryReads returns the columns that the subquery which gives a column reads.
func (b *binder) subqueryReads(id int) rel.Set {
	reads := rel.Set{}
	b.subqueries[id].mapExprs(func(x expr.Expr) expr.Expr {
		reads.Add(expr.Columns(x)...)
		return x
	})
	for _, read := range reads.Sorted() {
		if inner := b.subqueries[read]; inner != nil && inner != b.subqueries[id] {
			reads.Add(b.subqueryReads(read).Sorted()...)
		}
	}
	return reads
}

// joinCondition returns a join's condition, which may be nil, and its fields, some of which may be computed.
func (b *binder) joinCondition(t *ast.Join, left, right *relation, outer *scope) (expr.Expr, []field, error) {
	sides := [2][]field{left.fields, right.fields}
	using := t.Using
	if t.Natural {
		for _, f := range only(left.fields, shown) {
			name := ast.Ident{Pos: t.Pos, Text: f.name}
			if f.name != "" && len(named(only(right.fields, shown), nil, name)) > 0 {
				using = append(using, name)
			}
		}
	}
	if using != nil {
		return b.using(t.Kind, using, [2][]field{without(sides[0], record), without(sides[1], record)})
	}
	fields := slices.Concat(sides[0], sides[1])
	condition, err := b.in(outer.nest(fields), "ON").condition(t.On)
	return condition, fields, err
}

func (b *binder) using(kind ast.JoinKind, names []ast.Ident, sides [2][]field) (expr.Expr, []field, error) {
	var terms []expr.Expr
	var merged []field
	for i, name := range names {
		if slices.ContainsFunc(names[:i], func(other ast.Ident) bool { return strings.EqualFold(other.Text, name.Text) }) {
			return nil, nil, b.errorf(name, "column %q is in USING twice", name.Text)
		}
		var pair [2]field
		for side, fields := range sides {
			var err error
			if pair[side], _, err = b.in(&scope{fields: fields}, "USING").find(ast.Name{name}); err != nil {
				return nil, nil, err
			}
			for i, f := range fields {
				if f.x == pair[side].x && f.name == pair[side].name && !f.travelsWithStar() {
					fields[i].role = qualified
				}
			}
		}
		first, second, err := b.unify(name, pair[0].x, pair[1].x)
		if err != nil {
			return nil, nil, err
		}
		terms = append(terms, rel.Op(expr.OpEq, first, second))
		switch kind {
		case ast.RightJoin:
			first = second
		case ast.FullJoin:
			first = rel.Op(expr.OpCoalesce, first, second)
		}
		merged = append(merged, field{name: pair[0].name, x: first})
	}
	return expr.And(terms...), slices.Concat(merged, sides[0], sides[1]), nil
}
