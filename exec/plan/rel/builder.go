// Package rel builds and reshapes plans while they are being made, when columns are named by ID rather than position.
//
// A column keeps its ID through every node that passes it on unchanged, and no two columns of a tree share one. An
// expression may read a column of an enclosing query; any other reference is to a column of the node's inputs.
// Join conditions stay in Residual until the optimiser picks keys.
package rel

import (
	"slices"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// Builder gives out the column IDs of one statement.
type Builder struct {
	env     *expr.Env
	columns []plan.Column
	// repeated counts the columns of the parts that were copied or planned again.
	repeated int
}

// NewBuilder returns the Builder for a statement.
func NewBuilder(env *expr.Env) *Builder { return &Builder{env: env} }

// NewColumn returns a column with an ID of its own.
func (b *Builder) NewColumn(name string, t *types.Type) plan.Column {
	column := plan.Column{ID: len(b.columns), Name: name, Type: t}
	b.columns = append(b.columns, column)
	return column
}

// Column returns the column with an ID.
func (b *Builder) Column(id int) plan.Column { return b.columns[id] }

// Rename changes the name by which a finished plan knows a column.
func (b *Builder) Rename(id int, name string) { b.columns[id].Name = name }

// Count returns how many columns have been made, which measures the size of a statement.
func (b *Builder) Count() int { return len(b.columns) }

// Discard notes that the columns made since Count gave a number belong to a part that will be planned again.
func (b *Builder) Discard(since int) { b.repeated += b.Count() - since }

// CheckSize refuses a statement whose parts have multiplied, as some do at each level when they are nested.
func (b *Builder) CheckSize() error {
	const mostRepeated = 500_000
	if b.repeated <= mostRepeated {
		return nil
	}
	return usererr.Invalidf(usererr.Span{}, "the statement is too large once its nested queries are written out").
		WithHint("nest fewer recursive queries, correlated WITH queries, or comparisons of rows with IN")
}

// Fresh returns new columns with the names and types of the given ones.
func (b *Builder) Fresh(like []plan.Column) []plan.Column {
	out := make([]plan.Column, len(like))
	for i, c := range like {
		out[i] = b.NewColumn(b.Column(c.ID).Name, c.Type)
	}
	return out
}

// Read returns the expression for a column.
func Read(c plan.Column) *expr.Column { return &expr.Column{Index: c.ID, T: c.Type, Name: c.Name} }

// ReadAll returns the expression for each column.
func ReadAll(columns []plan.Column) []expr.Expr {
	out := make([]expr.Expr, len(columns))
	for i, c := range columns {
		out[i] = Read(c)
	}
	return out
}

// IDs returns the ID of each column.
func IDs(columns []plan.Column) []int {
	out := make([]int, len(columns))
	for i, c := range columns {
		out[i] = c.ID
	}
	return out
}

// Position returns the place of the column with an ID, or -1.
func Position(columns []plan.Column, id int) int {
	return slices.IndexFunc(columns, func(c plan.Column) bool { return c.ID == id })
}

// OneRow returns a relation of one row and no columns.
func OneRow() plan.Node { return &plan.Values{Rows: &vec.Batch{Len: 1}} }

// Empty returns a relation of no rows.
func Empty(columns []plan.Column) plan.Node {
	values := &plan.Values{Out: columns}
	values.Rows = vec.NewBatch(plan.Types(values))
	return values
}

// Filter returns the rows of n for which every term is true.
func Filter(n plan.Node, terms ...expr.Expr) plan.Node {
	condition := expr.And(terms...)
	if expr.IsTrue(condition) {
		return n
	}
	return &plan.Filter{Base: plan.On(n), Condition: condition}
}

// Project returns the columns out, computed from n by exprs.
func Project(n plan.Node, exprs []expr.Expr, out []plan.Column) *plan.Project {
	return &plan.Project{Base: plan.On(n), Exprs: exprs, Out: out}
}

// Pick returns the given columns of n, in order.
func Pick(n plan.Node, columns []plan.Column) *plan.Project {
	return Project(n, ReadAll(columns), slices.Clone(columns))
}

// Append returns n with more columns, computed by exprs.
func Append(n plan.Node, exprs []expr.Expr, added []plan.Column) plan.Node {
	if len(added) == 0 {
		return n
	}
	have := n.Columns()
	return Project(n, append(ReadAll(have), exprs...), slices.Concat(have, added))
}

// Extend returns n with a column for each expression, and those columns. It adds only the ones that n lacks.
func (b *Builder) Extend(n plan.Node, exprs ...expr.Expr) (plan.Node, []plan.Column) {
	have := Produced(n)
	out := make([]plan.Column, len(exprs))
	var computed expr.List
	var added []plan.Column
	for i, x := range exprs {
		if column, ok := x.(*expr.Column); ok && have.Has(column.Index) {
			out[i] = b.Column(column.Index)
			continue
		}
		if at := computed.Index(x); at >= 0 && !expr.IsRandom(x) {
			out[i] = added[at]
			continue
		}
		out[i] = b.NewColumn(Label(expr.Fold(x, b.env)), x.Type())
		computed.Add(x)
		added = append(added, out[i])
	}
	return Append(n, computed.Exprs, added), out
}

// Label names the column that holds an expression.
func Label(x expr.Expr) string {
	const longest = 60
	if expr.Size(x) > longest {
		return "expr"
	}
	if text := x.String(); len(text) <= longest {
		return text
	}
	return "expr"
}

// IndexOf returns the place of the first expression that equals x, or -1.
func IndexOf(list []expr.Expr, x expr.Expr) int {
	return slices.IndexFunc(list, func(other expr.Expr) bool { return expr.Equal(x, other) })
}

// Distinct returns the different values that the given columns take in n.
func Distinct(n plan.Node, columns []plan.Column) *plan.Aggregate {
	group := &plan.Aggregate{Base: plan.On(n)}
	AddKeys(group, columns)
	return group
}

// AddKeys makes an aggregate group by more columns.
func AddKeys(group *plan.Aggregate, columns []plan.Column) {
	var added []plan.Column
	keys := SetOf(group.Keys...)
	for _, c := range columns {
		if !keys.Has(c.ID) {
			keys.Add(c.ID)
			added = append(added, c)
		}
	}
	group.Out = slices.Insert(slices.Clone(group.Out), len(group.Keys), added...)
	group.Keys = slices.Concat(group.Keys, IDs(added))
}

// Join returns a join on the given terms.
func Join(kind plan.JoinKind, left, right plan.Node, terms ...expr.Expr) *plan.Join {
	return &plan.Join{Base: plan.On(left, right), Kind: kind, Residual: Condition(terms)}
}

// Condition joins terms with AND, and is nil if they always hold.
func Condition(terms []expr.Expr) expr.Expr {
	if condition := expr.And(terms...); !expr.IsTrue(condition) {
		return condition
	}
	return nil
}

// Op applies an operator or function to arguments that are known to suit it.
func Op(name string, args ...expr.Expr) expr.Expr {
	x, err := expr.Resolve(name, args, usererr.Span{})
	if err != nil {
		panic("plan: " + err.Error())
	}
	return x
}

// Replace substitutes the columns that are in the map.
func Replace(x expr.Expr, with map[int]expr.Expr) expr.Expr {
	return expr.Substitute(x, func(c *expr.Column) expr.Expr {
		if replacement, ok := with[c.Index]; ok {
			return replacement
		}
		return c
	})
}

// Definitions maps the ID of each of columns to the expression in the same place.
func Definitions(columns []plan.Column, exprs []expr.Expr) map[int]expr.Expr {
	out := make(map[int]expr.Expr, len(columns))
	for i, c := range columns {
		out[c.ID] = exprs[i]
	}
	return out
}

// Passes reports whether column i of a projection is an input column, unchanged and under its own ID.
func Passes(p *plan.Project, i int) bool {
	column, ok := p.Exprs[i].(*expr.Column)
	return ok && column.Index == p.Out[i].ID
}
