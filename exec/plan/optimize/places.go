package optimize

import (
	"slices"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
)

// placeViews gives each latest() and recent() the places of its rows, where those may not come in the order of the
// merge: live partitions race, a snapshot reads the tables of a union one after another, and a join that spills reorders.
func (o *optimizer) placeViews(root plan.Node) plan.Node {
	p := &placer{optimizer: o, columns: map[plan.Node]plan.Column{}}
	return rewriteGraph(root, func(n plan.Node) plan.Node {
		switch n := n.(type) {
		case *plan.Latest:
			n.Versions.Placed = p.placeInput(n)
		case *plan.Recent:
			shown := n.Columns()
			if n.Placed = p.placeInput(n); n.Placed {
				return rel.Pick(n, shown)
			}
		}
		return n
	})
}

type placer struct {
	*optimizer
	// columns has the column of places that each node has been given, and tables counts the scans among those.
	columns map[plan.Node]plan.Column
	tables  int
}

// placeInput makes places the last column of a view's input, if it needs them and can have them.
func (p *placer) placeInput(view plan.Node) bool {
	input := view.Inputs()[0]
	reordered := rel.IsLive(input) || rel.Contains(input, rel.Is[*plan.Union]) || rel.Contains(input, rel.Is[*plan.Join])
	if !reordered || !hasPlaces(input) {
		return false
	}
	before := input.Columns()
	view.Common().In[0] = rel.Pick(input, append(slices.Clip(before), p.place(input)))
	return true
}

// hasPlaces reports whether each row of a node comes, at once, from one message of a topic.
func hasPlaces(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Scan:
		return n.PublishTime.Set
	case *plan.Recent:
		return n.Placed
	case *plan.Union:
		return !slices.ContainsFunc(n.In, func(input plan.Node) bool { return !hasPlaces(input) })
	case *plan.Join:
		return n.Kind != plan.Right && n.Kind != plan.Full && n.Kind != plan.Mark && !rel.IsLive(n.In[1]) && hasPlaces(n.In[0])
	case *plan.Filter, *plan.Project, *plan.Sliding, *plan.Unnest, *plan.Window, *plan.LookupJoin:
		return hasPlaces(n.Inputs()[0])
	}
	return false
}

// place adds a column of places to a node that has them, and returns it. Other consumers do not see it, since only
// projections read a node that is shared.
func (p *placer) place(n plan.Node) plan.Column {
	column, done := p.columns[n]
	if !done {
		column = p.addPlace(n)
		p.columns[n] = column
	}
	return column
}

func (p *placer) addPlace(n plan.Node) plan.Column {
	fresh := func() plan.Column { return p.NewColumn("place", plan.Place{}.Expr().Type()) }
	with := func(columns []plan.Column, column plan.Column) []plan.Column {
		return append(slices.Clip(columns), column)
	}
	switch n := n.(type) {
	case *plan.Scan:
		p.tables++
		column, place := fresh(), plan.Place{ByEventTime: n.EventTime.Set, Table: p.tables}
		n.Computed, n.Out = append(slices.Clip(n.Computed), place.Expr()), with(n.Out, column)
		return column
	case *plan.Project:
		column := fresh()
		n.Exprs, n.Out = append(slices.Clip(n.Exprs), expr.Expr(rel.Read(p.place(n.In[0])))), with(n.Out, column)
		return column
	case *plan.Union:
		for i, input := range n.In {
			before := input.Columns()[:len(n.Out)]
			n.In[i] = rel.Pick(input, with(before, p.place(input)))
		}
		column := fresh()
		n.Out = with(n.Out, column)
		return column
	case *plan.Recent:
		return n.Columns()[len(n.Columns())-1]
	case *plan.Join:
		column := p.place(n.In[0])
		n.Out = with(n.Out, column)
		return column
	case *plan.Unnest:
		column := p.place(n.In[0])
		n.Keep, n.Out = slices.Insert(slices.Clone(n.Keep), 0, column.ID), slices.Insert(slices.Clone(n.Out), 0, column)
		return column
	}
	return p.place(n.Inputs()[0])
}
