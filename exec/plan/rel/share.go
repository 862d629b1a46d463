package rel

import (
	"reflect"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
)

// Shared is a tree whose rows several parts of a query read. It reads no column of an enclosing query.
type Shared struct {
	Root plan.Node
	// Columns are those of Root that its uses can read.
	Columns []plan.Column
	// Pinned says that the tree must run once, however cheap it would be to run it for each use.
	Pinned bool
}

// Use is a leaf that reads a Shared tree, under IDs of its own.
type Use struct {
	plan.Base
	Shared *Shared
	// Out matches Shared.Columns.
	Out []plan.Column
	// Inlined says that a copy of the tree is to take its place. Copying the Use makes that copy.
	Inlined bool
}

// Columns implements plan.Node.
func (n *Use) Columns() []plan.Column { return n.Out }

// Share returns a function that gives the rows of n any number of times, each under the columns it is given,
// which match n's. The caller must not use n itself again.
func (b *Builder) Share(n plan.Node, pinned bool) func(as []plan.Column) plan.Node {
	if len(Free(n)) > 0 || readsOuterWork(n) {
		return func(as []plan.Column) plan.Node { return b.Copy(n, n.Columns(), as) }
	}
	columns := b.Fresh(n.Columns())
	shared := &Shared{Root: b.Copy(n, n.Columns(), columns), Columns: columns, Pinned: pinned}
	return func(as []plan.Column) plan.Node { return &Use{Shared: shared, Out: as} }
}

// Inline returns a copy of the tree that a Use reads, to take its place.
func (b *Builder) Inline(use *Use) plan.Node {
	return b.Copy(use.Shared.Root, use.Shared.Columns, use.Out)
}

// readsOuterWork reports whether n reads the work table of a recursive query that encloses it.
func readsOuterWork(root plan.Node) bool {
	open := map[*plan.WorkTable]bool{}
	plan.Walk(root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.WorkTable:
			open[n] = true
		case *plan.Recursive:
			delete(open, n.Work)
		}
	})
	return len(open) > 0
}

// Copy returns a copy of a tree in which the columns from become to, and all its other columns have new IDs.
func (b *Builder) Copy(root plan.Node, from, to []plan.Column) plan.Node {
	c := b.newCopier()
	for i := range from {
		c.ids[from[i].ID] = to[i].ID
	}
	return c.copy(root)
}

type copier struct {
	*Builder
	ids   map[int]int
	works map[*plan.WorkTable]*plan.WorkTable
	// Inside an inlined Use, exported gives for each of the tree's columns the Use's own, which outer copies.
	outer    *copier
	exported map[int]plan.Column
}

func (b *Builder) newCopier() *copier {
	return &copier{Builder: b, ids: map[int]int{}, works: map[*plan.WorkTable]*plan.WorkTable{}}
}

func (c *copier) copyInlined(use *Use) plan.Node {
	inner := c.newCopier()
	inner.outer, inner.exported = c, make(map[int]plan.Column, len(use.Out))
	for i, column := range use.Shared.Columns {
		inner.exported[column.ID] = use.Out[i]
	}
	return inner.copy(use.Shared.Root)
}

func (c *copier) copy(original plan.Node) plan.Node {
	if work, ok := original.(*plan.WorkTable); ok {
		if copied := c.works[work]; copied != nil {
			return copied
		}
		return work
	}
	if use, ok := original.(*Use); ok && use.Inlined {
		return c.copyInlined(use)
	}
	value := reflect.New(reflect.TypeOf(original).Elem())
	value.Elem().Set(reflect.ValueOf(original).Elem())
	n, _ := reflect.TypeAssert[plan.Node](value)
	if recursive, ok := n.(*plan.Recursive); ok {
		work := &plan.WorkTable{Out: Map(recursive.Work.Out, c.column)}
		c.works[recursive.Work], recursive.Work = work, work
	}
	MapInputs(n, c.copy)
	MapColumns(n, c.column)
	MapRefs(n, func(id int) int { return c.ids[id] })
	MapExprs(n, func(x expr.Expr) expr.Expr {
		return expr.Substitute(x, func(column *expr.Column) expr.Expr {
			if id, ok := c.ids[column.Index]; ok {
				return Read(c.Column(id))
			}
			return column
		})
	})
	return n
}

func (c *copier) column(old plan.Column) plan.Column {
	if id, ok := c.ids[old.ID]; ok {
		return c.Column(id)
	}
	column, exported := c.exported[old.ID]
	if exported {
		column = c.outer.column(column)
	} else {
		column = c.NewColumn(c.Column(old.ID).Name, old.Type)
		c.repeated++
	}
	c.ids[old.ID] = column.ID
	return column
}
