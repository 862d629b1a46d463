package optimize

import (
	"maps"
	"slices"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
)

// pruner drops the columns, and the steps, whose results are not used.
type pruner struct {
	*optimizer
	// last is set on the final run, when it is known which columns are left.
	last bool
	// wanted holds the columns that the uses of each shared tree read.
	wanted map[*rel.Shared]rel.Set
	uses   map[*rel.Shared][]*rel.Use
}

func (o *optimizer) prune(last bool) {
	query := o.trees[len(o.trees)-1]
	p := &pruner{optimizer: o, last: last, uses: map[*rel.Shared][]*rel.Use{}}
	p.wanted = map[*rel.Shared]rel.Set{query: rel.SetOf(rel.IDs(query.Columns)...)}
	for _, tree := range slices.Backward(o.trees) {
		wanted := p.wanted[tree]
		if wanted == nil {
			continue
		}
		for _, use := range p.uses[tree] {
			use.Out = alongside(use.Out, tree.Columns, wanted)
		}
		tree.Root, tree.Columns = p.keep(tree.Root, wanted), alongside(tree.Columns, tree.Columns, wanted)
	}
	o.trees = slices.DeleteFunc(o.trees, func(tree *rel.Shared) bool { return p.wanted[tree] == nil })
}

// alongside returns the items whose places in columns hold a wanted column. It is never nil.
func alongside[T any](items []T, columns []plan.Column, wanted rel.Set) []T {
	out := []T{}
	for i, item := range items {
		if wanted.Has(columns[i].ID) {
			out = append(out, item)
		}
	}
	return out
}

// keep returns a node that has at least those of the wanted columns that n has.
func (p *pruner) keep(n plan.Node, wanted rel.Set) plan.Node {
	passesOn := true
	switch n := n.(type) {
	case *rel.Use:
		p.use(n, wanted)
		return n
	case *plan.Scan:
		p.scan(n, wanted)
		return n
	case *plan.Union:
		for i, input := range n.In {
			n.In[i] = p.exactly(input, alongside(input.Columns(), n.Out, wanted))
		}
		n.Out = alongside(n.Out, n.Out, wanted)
		return n
	case *plan.Recursive:
		return rel.MapInputs(n, func(input plan.Node) plan.Node { return p.exactly(input, input.Columns()) })
	case *plan.Project, *plan.Aggregate, *plan.WindowAggregate, *plan.Match:
		passesOn = false
	}
	if bypass := dropResults(n, wanted); bypass {
		return p.keep(n.Inputs()[0], wanted)
	}
	needed := rel.SetOf(rel.Uses(n)...)
	if match, ok := n.(*plan.Match); passesOn || ok && match.AllRows {
		needed.AddAll(wanted)
	}
	rel.MapInputs(n, func(input plan.Node) plan.Node { return p.keepFor(n, input, needed) })
	p.settle(n, wanted)
	return n
}

// keepFor prunes an input. A node that stores or copies whole rows gets no column that it does not need.
func (p *pruner) keepFor(n, input plan.Node, needed rel.Set) plan.Node {
	own := rel.Produced(input).Intersection(needed)
	input = p.keep(input, own)
	switch n.(type) {
	case *plan.Project, *plan.Filter, *plan.Limit, *plan.Aggregate, *plan.WindowAggregate, *plan.Unnest:
		return input
	case *plan.Join:
		if maps.Equal(rel.Produced(input), own) {
			return input
		}
	}
	// Columns break ties in the order that they come, which must not depend on the order of joins.
	return rel.Pick(input, rel.Map(own.Sorted(), p.Column))
}

func (p *pruner) exactly(n plan.Node, columns []plan.Column) plan.Node {
	if n = p.keep(n, rel.SetOf(rel.IDs(columns)...)); slices.Equal(rel.IDs(n.Columns()), rel.IDs(columns)) && rel.Is[*plan.Project](n) {
		return n
	}
	return rel.Pick(n, columns)
}

func (p *pruner) use(n *rel.Use, wanted rel.Set) {
	if p.wanted[n.Shared] == nil {
		p.wanted[n.Shared] = rel.Set{}
	}
	p.wanted[n.Shared].Add(rel.IDs(alongside(n.Shared.Columns, n.Out, wanted))...)
	p.uses[n.Shared] = append(p.uses[n.Shared], n)
}

// dropResults removes what a node computes and nobody wants. It reports whether the node has no effect left.
func dropResults(n plan.Node, wanted rel.Set) (bypass bool) {
	switch n := n.(type) {
	case *plan.Project:
		n.Exprs, n.Out = alongside(n.Exprs, n.Out, wanted), alongside(n.Out, n.Out, wanted)
	case *plan.Aggregate:
		n.Calls, n.Out = dropCalls(n.Calls, n.Out, wanted)
	case *plan.WindowAggregate:
		n.Calls, n.Out = dropCalls(n.Calls, n.Out, wanted)
	case *plan.Over:
		n.Calls, n.Added = dropCalls(n.Calls, n.Added, wanted)
		return len(n.Calls) == 0
	case *plan.TopN:
		n.Added = alongside(n.Added, n.Added, wanted)
	case *plan.Join:
		n.Out = nil
		return n.Kind == plan.Mark && !wanted.Has(n.Marker.ID)
	case *plan.Unnest:
		n.Out = nil
	case *plan.LookupJoin:
		needed := rel.SetOf(rel.Uses(n)...)
		needed.AddAll(wanted)
		n.Fields, n.Added = alongside(n.Fields, n.Added, needed), alongside(n.Added, n.Added, needed)
	}
	return false
}

// dropCalls keeps the wanted calls, whose results are the last of columns.
func dropCalls[T any](calls []T, columns []plan.Column, wanted rel.Set) ([]T, []plan.Column) {
	first := len(columns) - len(calls)
	results := columns[first:]
	return alongside(calls, results, wanted), slices.Concat(columns[:first], alongside(results, results, wanted))
}

// settle fixes the columns of a node whose inputs have been pruned.
func (p *pruner) settle(n plan.Node, wanted rel.Set) {
	switch n := n.(type) {
	case *plan.Match:
		if n.AllRows {
			n.Out = slices.Concat(n.In[0].Columns(), n.Out[len(n.Out)-len(n.Measures):])
		}
	case *plan.Join:
		if columns := n.Columns(); p.last {
			n.Out = alongside(columns, columns, wanted)
		}
	case *plan.Unnest:
		if columns := n.In[0].Columns(); p.last {
			kept := alongside(columns, columns, wanted)
			n.Keep, n.Out = rel.IDs(kept), slices.Concat(kept, n.Added)
		}
	}
}

func (p *pruner) scan(n *plan.Scan, wanted rel.Set) {
	needed := rel.SetOf(rel.Refs(n)...)
	needed.AddAll(wanted)
	for i, field := range n.Fields {
		if p.whole[n.Table] && n.Table.Columns[field.Column].Name == catalog.ColUnlisted {
			needed.Add(n.Out[i].ID)
		}
	}
	n.Computed = alongside(n.Computed, n.Out[len(n.Fields):], needed)
	needed.Add(expr.Columns(n.Computed...)...)
	n.Fields, n.Out = alongside(n.Fields, n.Out, needed), alongside(n.Out, n.Out, needed)
}
