package rel

import (
	"slices"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/usererr"
)

// domain is the different values that a subquery's outer columns take. Joining it to the subquery's leaves runs the
// subquery for all of them at once (Neumann and Kemper, "Unnesting Arbitrary Queries", 2015).
type domain struct {
	*Builder
	outer []plan.Column
	set   Set
	rows  func(as []plan.Column) plan.Node
}

func (b *Builder) joinByDomain(join *plan.Join) (plan.Node, error) {
	columns, free := join.In[0].Columns(), Free(join.In[1])
	left := b.Share(join.In[0], true)
	copied := b.Fresh(columns)
	var outer, values []plan.Column
	for i, c := range columns {
		if free.Has(c.ID) {
			outer, values = append(outer, c), append(values, copied[i])
		}
	}
	d := &domain{Builder: b, outer: outer, set: SetOf(IDs(outer)...), rows: b.Share(Distinct(left(copied), values), true)}
	right, inner, err := d.push(join.In[1])
	if err != nil {
		return nil, err
	}
	join.In = []plan.Node{left(columns), right}
	join.Residual = Condition(append(SameValues(outer, inner), join.Residual))
	return join, nil
}

// SameValues returns the terms that say that two lists of columns agree, NULLs included.
func SameValues(a, b []plan.Column) []expr.Expr {
	terms := make([]expr.Expr, len(a))
	for i := range a {
		terms[i] = Op(expr.OpNotDistinct, Read(a[i]), Read(b[i]))
	}
	return terms
}

// push returns the rows of n for each value of the domain, and the columns that hold that value.
func (d *domain) push(n plan.Node) (plan.Node, []plan.Column, error) {
	if !reads(n, d.set) {
		values := d.Fresh(d.outer)
		return Join(plan.Inner, n, d.rows(values)), values, nil
	}
	switch n := n.(type) {
	case *plan.Join:
		return d.pushJoin(n)
	case *plan.Union:
		return d.pushUnion(n)
	case *plan.Sort:
		return d.push(n.In[0])
	case *plan.Limit:
		return d.push(limitAsTopN(n))
	case *plan.Filter, *plan.Project, *plan.Unnest, *plan.Aggregate, *plan.TopN, *plan.Over, *plan.Window, *plan.LookupJoin:
		return d.pushThrough(n)
	}
	return nil, nil, usererr.Invalidf(usererr.Span{},
		"a column of an outer query cannot be used in a recursive query, data view, temporal join or MATCH_RECOGNIZE")
}

func (d *domain) pushThrough(n plan.Node) (plan.Node, []plan.Column, error) {
	input, values, err := d.push(n.Inputs()[0])
	if err != nil {
		return nil, nil, err
	}
	n.Common().In = []plan.Node{input}
	d.rebind(n, values)
	switch n := n.(type) {
	case *plan.Project:
		PassOn(n, IDs(values))
	case *plan.TopN:
		n.Partition = slices.Concat(n.Partition, IDs(values))
	case *plan.Over:
		n.Partition = slices.Concat(n.Partition, IDs(values))
	case *plan.Window:
		if n.Windows.Kind == plan.Session {
			n.Windows.Partition = slices.Concat(n.Windows.Partition, IDs(values))
		}
	case *plan.Aggregate:
		global, results := len(n.Keys) == 0, n.Out
		AddKeys(n, values)
		if global {
			all := d.Fresh(d.outer)
			filled, err := d.orEmptyGroup(Join(plan.Left, d.rows(all), n, SameValues(all, values)...), n, results)
			return filled, all, err
		}
	}
	return n, values, nil
}

// rebind makes a node read the domain's values in place of the outer columns.
func (d *domain) rebind(n plan.Node, values []plan.Column) {
	with := Definitions(d.outer, ReadAll(values))
	MapExprs(n, func(x expr.Expr) expr.Expr { return Replace(x, with) })
}

func (d *domain) pushUnion(n *plan.Union) (plan.Node, []plan.Column, error) {
	for i, input := range n.In {
		columns := input.Columns()
		pushed, values, err := d.push(input)
		if err != nil {
			return nil, nil, err
		}
		n.In[i] = Pick(pushed, slices.Concat(columns, values))
	}
	values := d.Fresh(d.outer)
	n.Out = slices.Concat(n.Out, values)
	return n, values, nil
}

func (d *domain) pushJoin(n *plan.Join) (plan.Node, []plan.Column, error) {
	needed := [2]bool{reads(n.In[0], d.set), reads(n.In[1], d.set) || n.Kind == plan.Right || n.Kind == plan.Full}
	needed[0] = needed[0] || !needed[1] || n.Kind != plan.Inner && n.Kind != plan.Right
	var sides [2][]plan.Column
	for i := range sides {
		if !needed[i] {
			continue
		}
		var err error
		if n.In[i], sides[i], err = d.push(n.In[i]); err != nil {
			return nil, nil, err
		}
	}
	values := sides[0]
	if !needed[0] || n.Kind == plan.Right {
		values = sides[1]
	}
	d.rebind(n, values)
	if needed[0] && needed[1] {
		n.Residual = Condition(append(SameValues(sides[0], sides[1]), n.Residual))
	}
	if n.Kind != plan.Full {
		return n, values, nil
	}
	either := make([]expr.Expr, len(values))
	for i := range either {
		either[i] = Op(expr.OpCoalesce, Read(sides[0][i]), Read(sides[1][i]))
	}
	merged, values := d.Extend(n, either...)
	return merged, values, nil
}
