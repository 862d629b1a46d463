package bind

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/optimize"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// Limits on a statement once its views and functions are written out.
const (
	maxDefinitionDepth = 100
	maxColumns         = 2_000_000
	maxExpansions      = 10_000
)

// Limits that keep planning quick.
const (
	// maxListed limits the items of one SELECT, GROUP BY or ORDER BY, and maxWidth the columns once * is written out.
	maxListed = 20_000
	maxWidth  = 100_000
	// maxSteps limits the joins, the subqueries and the different windows of one SELECT, and maxNamed the queries of one WITH.
	maxSteps = 500
	maxNamed = 1000
	// maxLambdas counts each time that a lambda is typed, which in nested calls of reduce doubles at every level.
	maxLambdas = 50_000
)

// binder holds what one statement's queries have in common.
type binder struct {
	Options
	*rel.Builder
	ctx context.Context
	// subqueries are those not yet joined to their query, by the IDs of the columns that stand for their results.
	subqueries map[int]*subquery
	// written gives the name by which each column reference was made.
	written map[*expr.Column]ast.Node
	// whole holds the tables given to readWhole.
	whole map[*catalog.Table]bool
	// depth counts the views and functions being bound.
	depth   int
	inlined int
	lambdas int
}

func newBinder(ctx context.Context, options Options) (*binder, *scope) {
	b := &binder{
		Options: options, Builder: rel.NewBuilder(options.Env), ctx: ctx,
		subqueries: map[int]*subquery{}, written: map[*expr.Column]ast.Node{}, whole: map[*catalog.Table]bool{},
	}
	return b, &scope{resolver: options.Resolver}
}

// Query checks and optimises a query. Among its errors are *plan.NotFollowable and *plan.UnknownField.
func Query(ctx context.Context, query *ast.Query, options Options) (*plan.Plan, error) {
	b, root := newBinder(ctx, options)
	r, err := b.query(query, root)
	if err != nil {
		return nil, err
	}
	result := &plan.Plan{}
	var exprs []expr.Expr
	var columns []plan.Column
	for _, f := range b.resultFields(r.fields) {
		name := f.name
		if name == "" {
			name = "_col" + strconv.Itoa(f.position)
		}
		exprs, columns = append(exprs, f.x), append(columns, b.NewColumn(name, f.x.Type()))
		result.Outputs = append(result.Outputs,
			plan.Output{Name: name, Type: f.x.Type(), Spread: f.role == record, OnlyIfSet: f.role == failure, Members: f.members})
	}
	outputs := expr.ListOf(exprs)
	for _, key := range r.order {
		at := outputs.Index(rel.Read(b.Column(key.Column)))
		if at < 0 {
			break
		}
		result.Order = append(result.Order, vec.SortKey{Column: at, Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	result.Root = rel.Project(r.node, exprs, columns)
	if err := optimize.Finish(result, b.Builder, options.Settings, options.Env, b.whole, options.FirstPlanning); err != nil {
		return nil, usererr.At(err, query.Span())
	}
	return result, nil
}

type resultField struct {
	field
	// position counts the columns that the query's text gives before this one.
	position int
	// members names the columns that a record stands for.
	members []string
}

// resultFields picks the fields that are written out.
func (b *binder) resultFields(fields []field) []resultField {
	var out []resultField
	var spread []expr.Expr
	var records []int
	position := 0
	for _, f := range fields {
		switch {
		case f.role == record && b.KeepFields:
			spread, records = append(spread, f.inRecord), append(records, len(out))
			out = append(out, resultField{field: f})
		case f.role == failure && b.KeepFields:
			out = append(out, resultField{field: f})
		case f.role == shown:
			if at := slices.Index(spread, f.inRecord); at < 0 {
				out = append(out, resultField{field: f, position: position})
			} else if whole := &out[records[at]]; !slices.Contains(whole.members, f.name) {
				whole.members = append(whole.members, f.name)
			}
			position++
		}
	}
	b.readWhole(slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return slices.Contains(spread, f.inRecord) }))
	return out
}

// readWhole notes that all the columns of the inferred tables behind a * matter, even those that were not seen.
func (b *binder) readWhole(fields []field) {
	for _, f := range only(fields, opening) {
		b.whole[f.origin.Table] = true
	}
}

// Expression checks and folds an expression over the given columns, which may be none. It refuses subqueries and aggregates.
func Expression(ctx context.Context, x ast.Expr, columns []plan.Column, options Options) (expr.Expr, error) {
	b, root := newBinder(ctx, options)
	// A new Builder numbers its columns from zero, so these IDs are also positions.
	fields := fieldsOf(rel.Map(columns, func(c plan.Column) plan.Column { return b.NewColumn(c.Name, c.Type) }))
	bound, err := b.in(root.nest(fields), "this expression").withoutSubqueries().bind(x)
	if err != nil {
		return nil, err
	}
	return expr.Fold(bound, options.Env), nil
}

func (b *binder) errorf(n ast.Node, format string, args ...any) *usererr.Error {
	return usererr.Invalidf(n.Span(), format, args...)
}

func (b *binder) checkListed(at ast.Node, clause string, items, most int) error {
	if items > most {
		return b.errorf(at, "%s has more than %d items", clause, most)
	}
	return nil
}

// countParts returns the number of columns that a type is stored in, or some number above most.
func countParts(t *types.Type, most int) int {
	count := 1
	for i := 0; i < len(t.Fields) && count <= most; i++ {
		count += countParts(t.Fields[i].Type, most-count)
	}
	return count
}

// expand runs bind on the text of a view, table or function, and says so in its errors.
func (b *binder) expand(kind string, name ast.Node, shownAs string, bind func() error) error {
	b.inlined++
	switch {
	case b.depth == maxDefinitionDepth:
		return b.errorf(name, "%s %s refers to itself, or definitions are nested more than %d deep", kind, shownAs, maxDefinitionDepth)
	case b.Count() > maxColumns || b.inlined > maxExpansions:
		return b.errorf(name, "the statement is too large once its views and functions are written out")
	}
	b.depth++
	err := bind()
	b.depth--
	if e, ok := errors.AsType[*usererr.Error](err); ok && b.depth == 0 {
		e.Message = "in " + kind + " " + shownAs + ": " + e.Message
	}
	return err
}
