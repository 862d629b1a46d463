package optimize

import (
	"slices"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/internal/vec"
)

// specialize replaces general nodes by those that do their case better, once filters are in place.
func (o *optimizer) specialize(root plan.Node) plan.Node {
	return rewriteGraph(root, func(n plan.Node) plan.Node {
		switch n := n.(type) {
		case *plan.Join:
			o.pickKeys(n)
		case *plan.Aggregate:
			if fused := o.fuseWindow(n); fused != nil {
				return fused
			}
		case *plan.Limit:
			if key := rowKey(n.In[0]); len(key) > 0 {
				return &plan.TopN{Base: n.Base, Order: ascending(key), Offset: n.Offset, Count: n.Count}
			}
		}
		return n
	})
}

// rowKey returns the key of rows that have no order of their own, by which a LIMIT picks the same ones every time.
func rowKey(n plan.Node) []int {
	switch n := n.(type) {
	case *plan.Filter:
		return rowKey(n.In[0])
	case *plan.Latest:
		return n.Versions.Key
	case *plan.Aggregate:
		if len(n.Calls) > 0 {
			return n.Keys
		}
	}
	return nil
}

func ascending(columns []int) []vec.SortKey {
	return rel.Map(columns, func(column int) vec.SortKey { return vec.SortKey{Column: column} })
}

// fuseWindow returns a WindowAggregate that does the work of an aggregate by window, or nil.
func (o *optimizer) fuseWindow(group *plan.Aggregate) plan.Node {
	var between []plan.Node
	n := group.In[0]
	for rel.Is[*plan.Project](n) || rel.Is[*plan.Filter](n) {
		between, n = append(between, n), n.Inputs()[0]
	}
	window, ok := n.(*plan.Window)
	if !ok {
		return nil
	}
	bounds := rel.SetOf(rel.IDs(window.Added)...)
	keys := slices.DeleteFunc(slices.Clone(group.Keys), bounds.Has)
	if !groupsByWindow(group, window) || !rel.SetOf(rel.Refs(&plan.Aggregate{Calls: group.Calls})...).Disjoint(bounds) {
		return nil
	}
	input := window.In[0]
	var above []expr.Expr
	for _, step := range slices.Backward(between) {
		switch step := step.(type) {
		case *plan.Filter:
			onBounds, onRows := rel.Split(expr.Conjuncts(step.Condition), bounds.Touches)
			if !bounds.Covers(expr.And(onBounds...)) || onRows != nil && window.Windows.Kind == plan.Session || expr.IsRandom(step.Condition) {
				return nil
			}
			input, above = rel.Filter(input, onRows...), append(above, onBounds...)
		case *plan.Project:
			for i, x := range step.Exprs {
				switch {
				case rel.Passes(step, i):
				case bounds.Touches(x) || expr.IsRandom(x):
					return nil
				default:
					input = rel.Append(input, step.Exprs[i:i+1], step.Out[i:i+1])
				}
			}
		}
	}
	out := slices.Concat(rel.Map(keys, o.Column), window.Added, group.Out[len(group.Keys):])
	fused := &plan.WindowAggregate{Base: plan.On(input), Windows: window.Windows, Keys: keys, Calls: group.Calls, Out: out}
	return rel.Pick(rel.Filter(fused, above...), group.Out)
}

// groupsByWindow reports whether an aggregate's keys tell every window from every other.
func groupsByWindow(group *plan.Aggregate, window *plan.Window) bool {
	keys := rel.SetOf(group.Keys...)
	start, end := keys.Has(window.Added[0].ID), keys.Has(window.Added[1].ID) || keys.Has(window.Added[2].ID)
	return (end || start && window.Windows.Kind != plan.Cumulate) && keys.HasAll(window.Windows.Partition)
}
