package bind

import (
	"errors"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// namedQuery is a query of a WITH clause, in a list of those in scope, innermost first.
type namedQuery struct {
	name string
	use  func() *relation
	next *namedQuery
}

func (s *scope) define(name ast.Ident, use func() *relation) *scope {
	inner := s.nest(nil)
	inner.with = &namedQuery{name: name.Text, use: use, next: s.with}
	return inner
}

func (s *scope) namedQuery(name ast.Name) *namedQuery {
	for q := s.with; q != nil && len(name) == 1; q = q.next {
		if strings.EqualFold(q.name, name[0].Text) {
			return q
		}
	}
	return nil
}

// with returns the scope in which a query's WITH clause is known.
func (b *binder) with(q *ast.Query, s *scope) (*scope, error) {
	for i, cte := range q.With {
		if slices.ContainsFunc(q.With[:i], func(other ast.CTE) bool { return strings.EqualFold(other.Name.Text, cte.Name.Text) }) {
			return nil, b.errorf(cte.Name, "WITH query %q is defined twice", cte.Name.Text)
		}
		var r *relation
		var err error
		if q.Recursive && mentions(cte.Query, cte.Name) {
			r, err = b.recursive(cte, s)
		} else if r, err = b.query(cte.Query, s); err == nil {
			err = b.rename(r, cte.Columns)
		}
		if err != nil {
			return nil, withRecursionHint(err, q, cte)
		}
		columns, rows := r.node.Columns(), b.Share(r.node, false)
		s = s.define(cte.Name, func() *relation { return b.reread(r, columns, rows) })
	}
	return s, nil
}

// withRecursionHint explains an error at a WITH query's own name, which only RECURSIVE lets it read.
func withRecursionHint(err error, q *ast.Query, cte ast.CTE) error {
	if e, ok := errors.AsType[*usererr.Error](err); ok && !q.Recursive {
		ast.Inspect(cte.Query, func(n ast.Node) bool {
			if table, ok := n.(*ast.TableName); ok && table.At == e.Span && strings.EqualFold(table.Name.String(), cte.Name.Text) {
				e.Hint = "for a query to read itself, write WITH RECURSIVE"
			}
			return true
		})
	}
	return err
}

// reread returns a relation like r whose rows, which have the given columns in r, come under new IDs.
func (b *binder) reread(r *relation, columns []plan.Column, rows func(as []plan.Column) plan.Node) *relation {
	fresh := b.Fresh(columns)
	with := rel.Definitions(columns, rel.ReadAll(fresh))
	return &relation{
		node: rows(fresh),
		fields: rel.Map(r.fields, func(f field) field {
			if f.x != nil {
				f.x = with[f.id()]
			}
			return f
		}),
		order: rel.Map(r.order, func(key vec.SortKey) vec.SortKey {
			key.Column = fresh[rel.Position(columns, key.Column)].ID
			return key
		}),
	}
}

func mentions(n ast.Node, table ast.Ident) bool {
	found := false
	ast.Inspect(n, func(n ast.Node) bool {
		name, ok := n.(*ast.TableName)
		found = found || ok && len(name.Name) == 1 && strings.EqualFold(name.Name[0].Text, table.Text)
		return !found
	})
	return found
}

func (b *binder) recursive(cte ast.CTE, outer *scope) (*relation, error) {
	q := cte.Query
	union, ok := q.Body.(*ast.SetOp)
	switch {
	case !ok || union.Op != ast.Union || mentions(union.Left, cte.Name):
		return nil, b.errorf(cte.Name, "recursive query %q must be a UNION whose first part does not read it", cte.Name.Text)
	case q.OrderBy != nil || q.Limit != nil || q.Offset != nil:
		return nil, b.errorf(cte.Name, "recursive query %q cannot have ORDER BY, LIMIT or OFFSET", cte.Name.Text)
	}
	outer, err := b.with(q, outer)
	if err != nil {
		return nil, err
	}
	anchor, err := b.body(union.Left, outer)
	if err == nil {
		err = b.rename(anchor, cte.Columns)
	}
	if err != nil {
		return nil, err
	}
	// The first try finds the types that fit both parts.
	before := b.Count()
	_, step, err := b.recursiveStep(cte.Name, union.Right, anchor, typesOf(only(anchor.fields, shown)), outer)
	if err != nil {
		return nil, err
	}
	b.Discard(before)
	common, err := b.commonTypes(union, []*relation{anchor, step})
	if err != nil {
		return nil, err
	}
	node := &plan.Recursive{Distinct: !union.All, Out: b.columnsLike(anchor, common)}
	if node.Work, step, err = b.recursiveStep(cte.Name, union.Right, anchor, common, outer); err != nil {
		return nil, err
	}
	if node.In, err = b.convertAll(union, []*relation{anchor, step}, common); err != nil {
		return nil, err
	}
	return &relation{node: node, fields: fieldsOf(node.Out)}, nil
}

func (b *binder) recursiveStep(name ast.Ident, step ast.QueryBody, anchor *relation, as []*types.Type, outer *scope) (*plan.WorkTable, *relation, error) {
	work := &plan.WorkTable{Out: b.columnsLike(anchor, as)}
	r, err := b.body(step, outer.define(name, func() *relation {
		columns := b.Fresh(work.Out)
		return &relation{node: rel.Project(work, rel.ReadAll(work.Out), columns), fields: fieldsOf(columns)}
	}))
	return work, r, err
}

func typesOf(fields []field) []*types.Type { return rel.Map(valuesOf(fields), expr.Expr.Type) }
