package rel

import (
	"slices"

	"github.com/pulsq/pulsq/exec/aggregate"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/vec"
)

// Correlate returns the rows of a join whose right input may read the columns of its left one, as a plan in which
// it does not. The join must not be Right or Full. The result may have extra columns.
func (b *Builder) Correlate(join *plan.Join) (plan.Node, error) {
	left, right := join.In[0], join.In[1]
	outer := Produced(left)
	takesOneRow := join.Kind == plan.Single || join.Kind == plan.Inner || join.Kind == plan.Left && join.Residual == nil
	if takesOneRow && hasOneRow(right) {
		n, err := b.attachRow(left, right, outer)
		if err != nil {
			return nil, err
		}
		return Filter(n, join.Residual), nil
	}
	if !reads(right, outer) {
		return join, nil
	}
	// Lifting changes nodes as it goes, and may give up halfway.
	trial := b.Copy(right, right.Columns(), right.Columns())
	if lifted, terms, ok := b.lift(trial, outer); ok {
		join.In[1], join.Residual = lifted, Condition(append(terms, join.Residual))
		return join, nil
	}
	return b.joinByDomain(join)
}

// reads reports whether a tree reads any of the given columns.
func reads(n plan.Node, columns Set) bool {
	return slices.ContainsFunc(Exprs(n), columns.Touches) ||
		slices.ContainsFunc(n.Inputs(), func(input plan.Node) bool { return reads(input, columns) })
}

// hasOneRow reports whether n is only projections over exactly one row.
func hasOneRow(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Project:
		return hasOneRow(n.In[0])
	case *plan.Aggregate:
		return len(n.Keys) == 0
	case *plan.Values:
		return n.Rows.Len == 1
	}
	return false
}

// attachRow adds to each row of left the one row of right.
func (b *Builder) attachRow(left, right plan.Node, outer Set) (plan.Node, error) {
	if !reads(right, outer) {
		if len(right.Columns()) == 0 {
			return left, nil
		}
		return Join(plan.Inner, left, right), nil
	}
	if project, ok := right.(*plan.Project); ok {
		n, err := b.attachRow(left, project.In[0], outer)
		if err != nil {
			return nil, err
		}
		kept := left.Columns()
		return Project(n, append(ReadAll(kept), project.Exprs...), slices.Concat(kept, project.Out)), nil
	}
	group, _ := b.Copy(right, right.Columns(), right.Columns()).(*plan.Aggregate)
	results := group.Out
	if terms, ok := b.liftFromGroups(group, outer); ok {
		return b.orEmptyGroup(Join(plan.Left, left, group, terms...), group, results)
	}
	return b.joinByDomain(Join(plan.Inner, left, right))
}

// orEmptyGroup takes an outer join with group on its right, and gives the rows with no match the results of
// aggregating nothing: count is then 0, not NULL.
func (b *Builder) orEmptyGroup(join plan.Node, group *plan.Aggregate, results []plan.Column) (plan.Node, error) {
	var exprs []expr.Expr
	var columns []plan.Column
	group.Out = slices.Clone(group.Out)
	for i, call := range group.Calls {
		empty := vec.New(call.Func.Result)
		accumulator := call.Func.New(aggregate.Options{})
		accumulator.Grow(1)
		if err := accumulator.Result(empty, []int32{0}); err != nil {
			return nil, err
		}
		if empty.IsNull(0) {
			continue
		}
		matched := b.NewColumn(results[i].Name, results[i].Type)
		group.Out[len(group.Keys)+i] = matched
		exprs = append(exprs, Op(expr.OpCoalesce, Read(matched), &expr.Constant{Value: empty}))
		columns = append(columns, results[i])
	}
	return Append(join, exprs, columns), nil
}

// lift rewrites n as a filter, on the terms it returns, over a tree that reads no outer column, if it can.
func (b *Builder) lift(n plan.Node, outer Set) (_ plan.Node, terms []expr.Expr, ok bool) {
	if !reads(n, outer) {
		return n, nil, true
	}
	switch n := n.(type) {
	case *plan.Filter:
		input, terms, ok := b.lift(n.In[0], outer)
		if !ok {
			return nil, nil, false
		}
		var local []expr.Expr
		for _, term := range expr.Conjuncts(n.Condition) {
			// A term that can fail must not see the rows that a lifted one would have dropped.
			if outer.Touches(term) || len(terms) > 0 && b.canFail(term) {
				terms = append(terms, term)
			} else {
				local = append(local, term)
			}
		}
		return Filter(input, local...), terms, true
	case *plan.Project:
		if slices.ContainsFunc(n.Exprs, outer.Touches) || slices.ContainsFunc(n.Exprs, b.canFail) {
			return nil, nil, false
		}
		if n.In[0], terms, ok = b.lift(n.In[0], outer); !ok {
			return nil, nil, false
		}
		PassOn(n, expr.Columns(terms...))
		return n, terms, true
	case *plan.Sort:
		return b.lift(n.In[0], outer)
	case *plan.Aggregate:
		if len(n.Keys) == 0 {
			return nil, nil, false
		}
		terms, ok = b.liftFromGroups(n, outer)
		return n, terms, ok
	case *plan.TopN:
		var keys []plan.Column
		n.In[0], keys, terms, ok = b.liftEqualities(n.In[0], outer)
		n.Partition = slices.Concat(n.Partition, IDs(keys))
		return n, terms, ok
	case *plan.Limit:
		return b.lift(limitAsTopN(n), outer)
	case *plan.Join:
		return b.liftFromJoin(n, outer)
	}
	return nil, nil, false
}

func (b *Builder) canFail(x expr.Expr) bool { return expr.CanFail(expr.Fold(x, b.env)) }

func limitAsTopN(n *plan.Limit) *plan.TopN {
	return &plan.TopN{Base: plan.On(n.In[0]), Offset: n.Offset, Count: n.Count}
}

// PassOn makes a projection also give those of the columns that its input has.
func PassOn(p *plan.Project, ids []int) {
	input := p.In[0].Columns()
	for _, id := range ids {
		if at := Position(input, id); at >= 0 && Position(p.Out, id) < 0 {
			p.Exprs, p.Out = append(slices.Clip(p.Exprs), Read(input[at])), append(slices.Clip(p.Out), input[at])
		}
	}
}

func (b *Builder) liftFromJoin(n *plan.Join, outer Set) (_ plan.Node, terms []expr.Expr, ok bool) {
	if n.Kind == plan.Right || n.Kind == plan.Full ||
		n.Kind != plan.Inner && (outer.Touches(n.Residual) || reads(n.In[1], outer)) {
		return nil, nil, false
	}
	for i, input := range n.In {
		lifted, more, ok := b.lift(input, outer)
		if !ok {
			return nil, nil, false
		}
		n.In[i], terms = lifted, append(terms, more...)
	}
	correlated, local := Split(expr.Conjuncts(n.Residual), outer.Touches)
	n.Residual = Condition(local)
	// A Single join must not fail on rows that the lifted terms would have dropped.
	return n, append(terms, correlated...), n.Kind != plan.Single
}

func (b *Builder) liftFromGroups(group *plan.Aggregate, outer Set) ([]expr.Expr, bool) {
	input, keys, terms, ok := b.liftEqualities(group.In[0], outer)
	if !ok || len(keys) == 0 && len(group.Keys) == 0 {
		return nil, false
	}
	group.In[0] = input
	AddKeys(group, keys)
	return terms, true
}

// liftEqualities is lift where each term reads no column of n, or equates one of keys with something that reads none.
func (b *Builder) liftEqualities(n plan.Node, outer Set) (_ plan.Node, keys []plan.Column, terms []expr.Expr, ok bool) {
	if n, terms, ok = b.lift(n, outer); !ok {
		return nil, nil, nil, false
	}
	inner := Produced(n)
	for i, term := range terms {
		if expr.IsRandom(term) {
			return nil, nil, nil, false
		}
		if !inner.Touches(term) {
			continue
		}
		call, _ := term.(*expr.Call)
		if !IsEquality(term) {
			return nil, nil, nil, false
		}
		mine, theirs := call.Args[0], call.Args[1]
		if inner.Touches(theirs) {
			mine, theirs = theirs, mine
		}
		if inner.Touches(theirs) || !inner.Covers(mine) || !mine.Type().Equal(theirs.Type()) {
			return nil, nil, nil, false
		}
		var key []plan.Column
		n, key = b.Extend(n, mine)
		keys, terms[i] = append(keys, key[0]), Op(call.Name, theirs, Read(key[0]))
	}
	return n, keys, terms, true
}
