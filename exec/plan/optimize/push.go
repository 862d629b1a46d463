package optimize

import (
	"slices"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
)

// push returns the rows of n that pass the terms, none of which is random, with every filter as low as it can go.
// It folds constants and orders joins on the way. A node that sets its own columns keeps their order.
func (o *optimizer) push(n plan.Node, terms []expr.Expr) plan.Node {
	switch {
	case slices.ContainsFunc(terms, isNever):
		return rel.Empty(n.Columns())
	case o.pushed[n]:
		return rel.Filter(n, terms...)
	}
	rel.MapExprs(n, func(x expr.Expr) expr.Expr { return expr.Fold(x, o.env) })
	switch n := n.(type) {
	case *plan.Filter:
		random, own := rel.Split(o.terms(n.Condition), expr.IsRandom)
		if random != nil {
			down, stay := moveDown(terms, rel.Produced(n))
			return rel.Filter(o.push(n.In[0], addTerms(own, down...)), append(random, stay...)...)
		}
		return o.push(n.In[0], addTerms(own, terms...))
	case *plan.Project:
		return o.pushProject(n, terms)
	case *plan.Join:
		return o.pushJoin(n, terms)
	case *plan.Union:
		return o.pushUnion(n, terms)
	case *plan.Limit:
		return rel.Filter(o.pushLimit(n), terms...)
	case *plan.Scan:
		n.Constraints = o.constraints(n, terms)
	case *plan.Over:
		if top, rest := asTopN(n, terms); top != nil {
			return o.push(top, rest)
		}
	}
	down, stay := passable(n, terms)
	for i, input := range n.Inputs() {
		n.Common().In[i], down = o.push(input, down), nil
	}
	return rel.Filter(n, stay...)
}

// passable splits terms into those that can go to a node's first input, and the rest.
func passable(n plan.Node, terms []expr.Expr) (down, stay []expr.Expr) {
	switch n := n.(type) {
	case *plan.Sort:
		return terms, nil
	case *plan.Unnest, *plan.Sliding, *plan.TemporalJoin, *plan.LookupJoin:
		return moveDown(terms, rel.Produced(n.Inputs()[0]))
	case *plan.Aggregate:
		if len(n.Keys) > 0 {
			return keyTerms(terms, n.Keys)
		}
	case *plan.Over:
		return keyTerms(terms, n.Partition)
	case *plan.TopN:
		return keyTerms(terms, n.Partition)
	case *plan.Window:
		if n.Windows.Kind == plan.Session {
			return keyTerms(terms, n.Windows.Partition)
		}
		return rel.Split(terms, rel.Produced(n.In[0]).Covers)
	case *plan.Latest:
		// A tombstone finds its row by message key, so a filter on any other key could part the two.
		if v := n.Versions; !v.Tombstone.Set || slices.Equal(v.Key, []int{v.MessageKey.Column}) {
			return moveDown(terms, rel.SetOf(v.Key...))
		}
	}
	return nil, terms
}

// keyTerms splits off the terms that keep or drop whole groups. A risky one does not overtake a term that stays.
func keyTerms(terms []expr.Expr, keys []int) (down, stay []expr.Expr) {
	set := rel.SetOf(keys...)
	for _, term := range terms {
		if set.Covers(term) && (stay == nil || !isRisky(term)) {
			down = append(down, term)
		} else {
			stay = append(stay, term)
		}
	}
	return down, stay
}

func (o *optimizer) pushProject(n *plan.Project, terms []expr.Expr) plan.Node {
	const largestTerm = 500
	definitions := rel.Definitions(n.Out, n.Exprs)
	var down, stay []expr.Expr
	for _, term := range terms {
		below := rel.Replace(term, definitions)
		if expr.IsRandom(below) || expr.Size(below) > max(largestTerm, expr.Size(term)) || stay != nil && isRisky(term) {
			stay = append(stay, term)
		} else {
			down = append(down, o.terms(below)...)
		}
	}
	n.In[0] = o.push(n.In[0], down)
	return rel.Filter(n, stay...)
}

func (o *optimizer) pushUnion(n *plan.Union, terms []expr.Expr) plan.Node {
	var inputs []plan.Node
	for _, input := range n.In {
		own := rel.Definitions(n.Out, rel.ReadAll(input.Columns()))
		input = o.push(input, rel.Map(terms, func(term expr.Expr) expr.Expr { return rel.Replace(term, own) }))
		if !isEmpty(input) {
			inputs = append(inputs, input)
		}
	}
	switch n.In = inputs; len(inputs) {
	case 0:
		return rel.Empty(n.Out)
	case 1:
		return rel.Project(inputs[0], rel.ReadAll(inputs[0].Columns()), n.Out)
	}
	return n
}

func isEmpty(n plan.Node) bool {
	if project, ok := n.(*plan.Project); ok {
		return isEmpty(project.In[0])
	}
	values, ok := n.(*plan.Values)
	return ok && values.Rows.Len == 0
}

// pushLimit moves a limit below projections, to the sort or scan that can use it.
func (o *optimizer) pushLimit(n *plan.Limit) plan.Node {
	if n.Count == 0 {
		return rel.Empty(n.Columns())
	}
	top := o.push(n.In[0], nil)
	slot := &top
	for rel.Is[*plan.Project](*slot) {
		slot = &(*slot).Common().In[0]
	}
	switch below := (*slot).(type) {
	case *plan.Sort:
		*slot = &plan.TopN{Base: below.Base, Order: below.Order, Offset: n.Offset, Count: n.Count}
		return top
	case *plan.Scan:
		if n.Count != plan.NoLimit {
			below.Limit = n.Offset + n.Count
		}
	}
	n.In[0], *slot = *slot, n
	return top
}

// asTopN recognises a ranking of which only the first places are wanted. It returns the terms still to apply.
func asTopN(n *plan.Over, terms []expr.Expr) (*plan.TopN, []expr.Expr) {
	ranking, ok := map[string]plan.Ranking{"row_number": plan.RowNumber, "rank": plan.Rank, "dense_rank": plan.DenseRank}[n.Calls[0].Func.Name]
	if !ok || len(n.Calls) > 1 {
		return nil, nil
	}
	for i, term := range terms {
		most, exact, ok := rel.UpperBound(term, n.Added[0].ID)
		if !ok || most == 0 {
			continue
		}
		if exact {
			terms = slices.Delete(slices.Clone(terms), i, i+1)
		}
		return &plan.TopN{Base: n.Base, Partition: n.Partition, Order: n.Order, Ranking: ranking, Count: most, Added: n.Added}, terms
	}
	return nil, nil
}
