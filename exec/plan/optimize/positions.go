package optimize

import (
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
)

// assignPositions turns every column ID into a position in its node's input.
func (o *optimizer) assignPositions(root plan.Node) {
	named := func(c plan.Column) plan.Column { return o.Column(c.ID) }
	plan.Walk(root, func(n plan.Node) {
		rel.MapColumns(n, named)
		var visible []plan.Column
		// An expression counts through both inputs of a join, and any other reference within its own.
		within, through := map[int]int{}, map[int]int{}
		note := func(columns []plan.Column) {
			for i, column := range columns {
				within[column.ID], through[column.ID] = i, len(visible)+i
			}
			visible = append(visible, columns...)
		}
		for _, input := range n.Inputs() {
			note(input.Columns())
		}
		switch n := n.(type) {
		case *plan.Scan:
			note(n.Out)
		case *plan.LookupJoin:
			note(n.Added)
		case *plan.Unnest:
			n.Out = rel.Map(n.Out, named)
		case *plan.TemporalJoin:
			markRight(visible, len(n.In[0].Columns()))
		case *plan.Join:
			markRight(visible, len(n.In[0].Columns()))
			n.Out = rel.Map(n.Out, named)
			picked := n.Out
			if n.Kind == plan.Mark {
				picked = picked[:len(picked)-1]
			}
			n.Output = rel.Map(picked, func(c plan.Column) int { return position(through, c.ID) })
		}
		rel.MapRefs(n, func(id int) int { return position(within, id) })
		rel.MapExprs(n, func(x expr.Expr) expr.Expr {
			return expr.Substitute(x, func(c *expr.Column) expr.Expr { return columnAt(visible, position(through, c.Index)) })
		})
	})
}

// markRight tells the right columns of a join from the left ones that have the same names.
func markRight(columns []plan.Column, width int) {
	left := make(map[string]bool, width)
	for _, column := range columns[:width] {
		left[column.Name] = true
	}
	for i, column := range columns[width:] {
		if left[column.Name] {
			columns[width+i].Name = "right." + column.Name
		}
	}
}

func position(positions map[int]int, id int) int {
	at, ok := positions[id]
	if !ok {
		panic("plan: a step reads a column that its input lacks")
	}
	return at
}

func columnAt(columns []plan.Column, at int) expr.Expr {
	return &expr.Column{Index: at, T: columns[at].Type, Name: columns[at].Name}
}

func columnsAt(columns []plan.Column, positions []int) []expr.Expr {
	return rel.Map(positions, func(at int) expr.Expr { return columnAt(columns, at) })
}

// allColumns returns an expression for each of a node's columns, by position.
func allColumns(n plan.Node) []expr.Expr {
	columns := n.Columns()
	return columnsAt(columns, plan.FirstColumns(len(columns)))
}
