package rel

import (
	"slices"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/vec"
)

// The Map functions change one node in place. They never write through its slices and pointers,
// so a shallow copy of a node can be mapped without touching the original.

// MapExprs replaces each of a node's expressions over columns by what f makes of it.
func MapExprs(n plan.Node, f func(expr.Expr) expr.Expr) {
	optional := func(x expr.Expr) expr.Expr {
		if x == nil {
			return nil
		}
		return f(x)
	}
	switch n := n.(type) {
	case *plan.Scan:
		n.Computed = Map(n.Computed, f)
	case *plan.Filter:
		n.Condition = f(n.Condition)
	case *plan.Project:
		n.Exprs = Map(n.Exprs, f)
	case *plan.Join:
		n.Residual = optional(n.Residual)
	case *plan.TemporalJoin:
		n.Residual = optional(n.Residual)
	case *plan.LookupJoin:
		n.Residual = optional(n.Residual)
	case *plan.Sliding:
		n.From, n.Until = optional(n.From), optional(n.Until)
	}
}

// Exprs returns a node's expressions over columns.
func Exprs(n plan.Node) []expr.Expr {
	var out []expr.Expr
	MapExprs(n, func(x expr.Expr) expr.Expr { out = append(out, x); return x })
	return out
}

// MapRefs replaces each column that a node names outside its expressions by what f makes of it.
// It leaves out those that are chosen last, with the stream properties.
func MapRefs(n plan.Node, f func(int) int) {
	r := renamer(f)
	switch n := n.(type) {
	case *plan.Scan:
		n.EventTime, n.PublishTime = r.optional(n.EventTime), r.optional(n.PublishTime)
	case *plan.Unnest:
		n.Keep, n.Lists = Map(n.Keep, f), Map(n.Lists, f)
	case *plan.Aggregate:
		n.Keys, n.Calls = Map(n.Keys, f), Map(n.Calls, r.call)
	case *plan.Window:
		n.Windows = r.windows(n.Windows)
	case *plan.WindowAggregate:
		n.Windows, n.Keys, n.Calls = r.windows(n.Windows), Map(n.Keys, f), Map(n.Calls, r.call)
	case *plan.Join:
		n.LeftKeys, n.RightKeys = Map(n.LeftKeys, f), Map(n.RightKeys, f)
	case *plan.TemporalJoin:
		n.LeftKeys, n.Versions, n.Times = Map(n.LeftKeys, f), r.versions(n.Versions), r.pair(n.Times)
		n.Published = r.optional(n.Published)
	case *plan.LookupJoin:
		n.Keys = Map(n.Keys, f)
	case *plan.Sort:
		n.Order = r.order(n.Order)
	case *plan.TopN:
		n.Partition, n.Order = Map(n.Partition, f), r.order(n.Order)
	case *plan.Over:
		n.Partition, n.Order, n.Calls = Map(n.Partition, f), r.order(n.Order), Map(n.Calls, r.overCall)
	case *plan.Latest:
		n.Versions = r.versions(n.Versions)
	case *plan.Recent:
		n.Size = r.optional(n.Size)
	case *plan.Match:
		n.Partition, n.Order = Map(n.Partition, f), r.order(n.Order)
		n.Variables, n.Measures = Map(n.Variables, r.variable), Map(n.Measures, r.matchExpr)
	}
}

// Refs returns the columns that a node names outside its expressions.
func Refs(n plan.Node) []int {
	var out []int
	MapRefs(n, func(id int) int { out = append(out, id); return id })
	return out
}

// Uses returns every column that a node reads.
func Uses(n plan.Node) []int { return append(Refs(n), expr.Columns(Exprs(n)...)...) }

// MapColumns replaces each column that a node itself lists by what f makes of it.
func MapColumns(n plan.Node, f func(plan.Column) plan.Column) {
	if join, ok := n.(*plan.Join); ok && join.Kind == plan.Mark {
		join.Marker = f(join.Marker)
	}
	if list := listed(n); list != nil {
		*list = Map(*list, f)
	}
}

func listed(n plan.Node) *[]plan.Column {
	switch n := n.(type) {
	case *plan.Scan:
		return &n.Out
	case *plan.Values:
		return &n.Out
	case *plan.Project:
		return &n.Out
	case *plan.Unnest:
		return &n.Added
	case *plan.Union:
		return &n.Out
	case *plan.Recursive:
		return &n.Out
	case *plan.WorkTable:
		return &n.Out
	case *plan.Aggregate:
		return &n.Out
	case *plan.Window:
		return &n.Added
	case *plan.WindowAggregate:
		return &n.Out
	case *plan.LookupJoin:
		return &n.Added
	case *plan.TopN:
		return &n.Added
	case *plan.Over:
		return &n.Added
	case *plan.Match:
		return &n.Out
	case *Use:
		return &n.Out
	}
	return nil
}

// MapInputs replaces each input of a node by what f makes of it, and returns the node.
func MapInputs(n plan.Node, f func(plan.Node) plan.Node) plan.Node {
	n.Common().In = Map(n.Inputs(), f)
	return n
}

// Contains reports whether a test holds for n or a node under it, shared trees included.
func Contains(n plan.Node, test func(plan.Node) bool) bool {
	seen := map[plan.Node]bool{}
	var search func(plan.Node) bool
	search = func(n plan.Node) bool {
		if seen[n] {
			return false
		}
		seen[n] = true
		if use, ok := n.(*Use); ok {
			return test(n) || search(use.Shared.Root)
		}
		return test(n) || slices.ContainsFunc(n.Inputs(), search)
	}
	return search(n)
}

// Is reports whether a node has type T.
func Is[T plan.Node](n plan.Node) bool {
	_, ok := n.(T)
	return ok
}

// Free returns the columns of enclosing queries that a tree reads.
func Free(root plan.Node) Set {
	free, bound := Set{}, Set{}
	plan.Walk(root, func(n plan.Node) {
		free.Add(expr.Columns(Exprs(n)...)...)
		MapColumns(n, func(c plan.Column) plan.Column { bound.Add(c.ID); return c })
	})
	return SetOf(slices.DeleteFunc(free.Sorted(), bound.Has)...)
}

type renamer func(int) int

func (r renamer) optional(o plan.Optional) plan.Optional {
	if o.Set {
		o.Column = r(o.Column)
	}
	return o
}

func (r renamer) pair(p plan.Pair) plan.Pair { return plan.Pair{Left: r(p.Left), Right: r(p.Right)} }

func (r renamer) order(keys []vec.SortKey) []vec.SortKey {
	return Map(keys, func(key vec.SortKey) vec.SortKey { key.Column = r(key.Column); return key })
}

func (r renamer) call(c plan.Call) plan.Call {
	c.Args, c.Filter, c.Order = Map(c.Args, r), r.optional(c.Filter), r.order(c.Order)
	return c
}

func (r renamer) overCall(c plan.OverCall) plan.OverCall {
	c.Call = r.call(c.Call)
	for _, bound := range []*plan.Bound{&c.Start, &c.End} {
		if bound.Kind != ast.Preceding && bound.Kind != ast.Following {
			continue
		}
		bound.Column = r(bound.Column)
		if c.Unit == ast.Range {
			bound.Key = r(bound.Key)
		}
	}
	return c
}

func (r renamer) windows(w plan.Windowing) plan.Windowing {
	w.Time, w.Partition = r(w.Time), Map(w.Partition, r)
	return w
}

func (r renamer) versions(v plan.Versions) plan.Versions {
	v.Key, v.Tombstone = Map(v.Key, r), r.optional(v.Tombstone)
	v.MessageKey, v.Error = r.optional(v.MessageKey), r.optional(v.Error)
	return v
}

func (r renamer) variable(v plan.Variable) plan.Variable {
	if v.Define != nil {
		v.Define = new(r.matchExpr(*v.Define))
	}
	return v
}

func (r renamer) matchExpr(x plan.MatchExpr) plan.MatchExpr {
	x.Reads = Map(x.Reads, func(read plan.Read) plan.Read {
		switch read.Kind {
		case plan.ReadFirst, plan.ReadLast:
			read.Column = r(read.Column)
		case plan.ReadAggregate:
			read.Call = r.call(read.Call)
		}
		return read
	})
	return x
}
