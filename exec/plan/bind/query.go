package bind

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/vec"
)

func (b *binder) query(q *ast.Query, outer *scope) (*relation, error) {
	if err := cmp.Or(b.ctx.Err(), b.CheckSize()); err != nil {
		return nil, err
	}
	if err := cmp.Or(b.checkListed(q, "WITH", len(q.With), maxNamed), b.checkListed(q, "ORDER BY", len(q.OrderBy), maxListed)); err != nil {
		return nil, err
	}
	outer, err := b.with(q, outer)
	if err != nil {
		return nil, err
	}
	var r *relation
	if block, ok := q.Body.(*ast.Select); ok {
		r, err = b.selectBlock(block, q.OrderBy, outer)
	} else if r, err = b.body(q.Body, outer); err == nil && q.OrderBy != nil {
		err = b.orderResult(r, q.OrderBy, outer)
	}
	if err != nil {
		return nil, err
	}
	return r, b.sortAndLimit(r, q, outer)
}

func (b *binder) body(body ast.QueryBody, outer *scope) (*relation, error) {
	switch body := body.(type) {
	case *ast.Select:
		return b.selectBlock(body, nil, outer)
	case *ast.SetOp:
		return b.setOp(body, outer)
	case *ast.Values:
		return b.values(body, outer)
	}
	q, _ := body.(*ast.Query)
	return b.query(q, outer)
}

// sortTerm is a sort key that is still an expression.
type sortTerm struct {
	x                      expr.Expr
	descending, nullsFirst bool
}

// sortTerms binds an ordering. Integers in it are positions in outputs, unless that is nil.
func (c site) sortTerms(items []ast.SortItem, outputs []field) ([]sortTerm, error) {
	terms := make([]sortTerm, len(items))
	for i, item := range items {
		x, err := c.positional(item.X, outputs)
		if err != nil {
			return nil, err
		}
		if !expr.IsOrderable(x.Type()) {
			return nil, c.errorf(item.X, "values of type %s cannot be sorted", x.Type())
		}
		terms[i] = sortTerm{x, item.Desc, item.Nulls == ast.NullsFirst}
	}
	return terms, nil
}

// positional binds an expression, or takes the output that an integer counts to.
func (c site) positional(x ast.Expr, outputs []field) (expr.Expr, error) {
	literal, ok := x.(*ast.Literal)
	if !ok || literal.Kind != ast.IntegerLiteral || outputs == nil {
		return c.bind(x)
	}
	position, err := strconv.Atoi(literal.Text)
	if err != nil || position < 1 || position > len(outputs) {
		return nil, c.errorf(x, "%s position %s is not in the select list", c.clause, literal.Text)
	}
	return outputs[position-1].x, nil
}

func sortExprs(terms []sortTerm) []expr.Expr {
	return rel.Map(terms, func(t sortTerm) expr.Expr { return t.x })
}

func mapSortTerms(terms []sortTerm, f func(expr.Expr) expr.Expr) []sortTerm {
	return rel.Map(terms, func(t sortTerm) sortTerm { t.x = f(t.x); return t })
}

// sortKeys returns the keys for terms whose values are in columns.
func sortKeys(terms []sortTerm, columns []plan.Column) []vec.SortKey {
	var keys []vec.SortKey
	for i, term := range terms {
		keys = append(keys, vec.SortKey{Column: columns[i].ID, Descending: term.descending, NullsFirst: term.nullsFirst})
	}
	return keys
}

// orderResult binds an ORDER BY that can see only the columns of a result.
func (b *binder) orderResult(r *relation, items []ast.SortItem, outer *scope) error {
	terms, err := b.in(outer.nest(r.fields), "ORDER BY").sortTerms(items, only(r.fields, shown))
	if err != nil {
		return err
	}
	n, columns, err := b.compute(r.node, sortExprs(terms)...)
	if err == nil {
		r.node, r.order = n, sortKeys(terms, columns)
	}
	return err
}

func (b *binder) sortAndLimit(r *relation, q *ast.Query, outer *scope) error {
	offset, err := b.in(outer, "OFFSET").count(q.Offset, 0)
	if err != nil {
		return err
	}
	count, err := b.in(outer, "LIMIT").count(q.Limit, plan.NoLimit)
	if err != nil {
		return err
	}
	// No table has this many rows, and a sum of two such numbers fits in 64 bits.
	const everything = 1 << 61
	if count >= everything {
		count = plan.NoLimit
	}
	offset = min(offset, everything)
	switch {
	case q.WithTies && q.OrderBy == nil:
		return b.errorf(q.Limit, "WITH TIES needs an ORDER BY")
	case q.WithTies && count > 0:
		r.node = &plan.TopN{Base: plan.On(r.node), Order: r.order, Ranking: plan.Rank, Count: offset + count}
		if offset > 0 {
			r.node = &plan.TopN{Base: plan.On(r.node), Order: r.order, Offset: offset, Count: plan.NoLimit}
		}
	case q.OrderBy != nil && (offset > 0 || count != plan.NoLimit):
		r.node = &plan.TopN{Base: plan.On(r.node), Order: r.order, Offset: offset, Count: count}
	case q.OrderBy != nil:
		r.node = &plan.Sort{Base: plan.On(r.node), Order: r.order}
	case offset > 0 || count != plan.NoLimit:
		r.node = &plan.Limit{Base: plan.On(r.node), Offset: offset, Count: count}
	}
	return nil
}

// count evaluates a number of rows that may be absent.
func (c site) count(x ast.Expr, absent int64) (int64, error) {
	if x == nil {
		return absent, nil
	}
	value, err := c.constant(x)
	if err != nil {
		return 0, err
	}
	if !value.IsNull() && value.Type().IsInteger() && value.Value.Ints[0] >= 0 {
		return value.Value.Ints[0], nil
	}
	// A parameter given on the command line may be text.
	if text, ok := rel.TextOf(value); ok {
		if n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil && n >= 0 {
			return n, nil
		}
	}
	return 0, c.errorf(x, "%s needs a whole number that is not negative, not %s", c.clause, value)
}

// rename gives the shown fields of a relation new names, if there are any.
func (b *binder) rename(r *relation, names []ast.Ident) error {
	if names == nil {
		return nil
	}
	if have := len(only(r.fields, shown)); have != len(names) {
		return b.errorf(ast.Name(names), "the list has %s for %s", english.Plural(len(names), "column name", ""), english.Plural(have, "column", ""))
	}
	r.fields = without(r.fields, record, opening)
	for i := range r.fields {
		if r.fields[i].role == shown {
			if column, ok := r.fields[i].x.(*expr.Column); ok && b.Column(column.Index).Name == "" {
				b.Rename(column.Index, names[0].Text)
			}
			r.fields[i].name, names = names[0].Text, names[1:]
		}
	}
	return nil
}

// qualify makes a relation's fields belong to a table.
func (r *relation) qualify(table ...string) *relation {
	r.fields = slices.Clone(r.fields)
	for i := range r.fields {
		r.fields[i].table = table
	}
	return r
}
