package optimize

import (
	"reflect"
	"slices"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
)

// mergeProjects joins stacked projections where that computes nothing twice, and drops those that change nothing.
func mergeProjects(root plan.Node) plan.Node {
	consumers := plan.Consumers(root)
	return rewriteGraph(root, func(n plan.Node) plan.Node {
		upper, ok := n.(*plan.Project)
		if !ok {
			return n
		}
		if lower, ok := upper.In[0].(*plan.Project); ok && consumers[lower] == 1 && canInline(upper, lower) {
			upper.In = lower.In
			rel.MapExprs(upper, func(x expr.Expr) expr.Expr {
				return expr.Substitute(x, func(c *expr.Column) expr.Expr { return lower.Exprs[c.Index] })
			})
		}
		if input := upper.In[0]; slices.EqualFunc(upper.Exprs, allColumns(input), expr.Equal) {
			consumers[input] += consumers[upper] - 1
			return input
		}
		return upper
	})
}

func canInline(upper, lower *plan.Project) bool {
	reads := make([]int, len(lower.Exprs))
	var count func(x expr.Expr, times int)
	count = func(x expr.Expr, times int) {
		switch x := x.(type) {
		case *expr.Column:
			reads[x.Index] += times
		case *expr.Lambda:
			times = 2
		case *expr.Call:
			// TRY must not catch the errors of another query's expressions.
			if x.Name == expr.OpTry {
				times = 2
			}
		}
		for _, child := range expr.Children(x) {
			count(child, times)
		}
	}
	for _, x := range upper.Exprs {
		count(x, 1)
	}
	for i, x := range lower.Exprs {
		if column, _ := fieldPath(x); reads[i] > 1 && column == nil && !rel.IsConstant(x) {
			return false
		}
	}
	return true
}

// shareRepeats runs an aggregation or a latest() once if the query has it twice.
func shareRepeats(root plan.Node) plan.Node {
	if rel.Contains(root, rel.Is[*plan.Recursive]) {
		return root
	}
	// Nodes that give the same rows have the same hash.
	hashes, seen := map[plan.Node]uint64{}, map[uint64][]plan.Node{}
	return rewriteGraph(root, func(n plan.Node) plan.Node {
		const multiplier = 0x9e3779b97f4a7c15
		hash := expr.Hash(rel.Exprs(n)...)
		for _, ref := range rel.Refs(n) {
			hash = (hash + 1 + uint64(ref)) * multiplier
		}
		for _, input := range n.Inputs() {
			hash = (hash + 1 + hashes[input]) * multiplier
		}
		hashes[n] = hash
		if !rel.Is[*plan.Aggregate](n) && !rel.Is[*plan.WindowAggregate](n) && !rel.Is[*plan.Latest](n) {
			return n
		}
		if at := slices.IndexFunc(seen[hash], func(other plan.Node) bool { return sameRows(n, other) }); at >= 0 {
			return seen[hash][at]
		}
		seen[hash] = append(seen[hash], n)
		return n
	})
}

// sameRows reports whether two nodes are sure to give the same rows.
func sameRows(a, b plan.Node) bool {
	if a == b {
		return true
	}
	exprs := rel.Exprs(a)
	return reflect.TypeOf(a) == reflect.TypeOf(b) && slices.Equal(rel.Refs(a), rel.Refs(b)) && sameSettings(a, b) &&
		slices.EqualFunc(exprs, rel.Exprs(b), expr.Equal) && !slices.ContainsFunc(exprs, func(x expr.Expr) bool { return !expr.IsDeterministic(x) }) &&
		slices.EqualFunc(a.Inputs(), b.Inputs(), sameRows)
}

// sameSettings compares what two nodes of one type have besides their inputs, expressions and column references.
func sameSettings(a, b plan.Node) bool {
	switch a := a.(type) {
	case *plan.Filter, *plan.Project:
		return true
	case *plan.Scan:
		b, _ := b.(*plan.Scan)
		return a.Table == b.Table && reflect.DeepEqual(a.Fields, b.Fields) && a.Limit == b.Limit && a.Latest == b.Latest &&
			a.FromStart == b.FromStart && a.Ordered == b.Ordered && a.Interleaved == b.Interleaved && a.Declared == b.Declared && a.Delay == b.Delay
	case *plan.Aggregate:
		b, _ := b.(*plan.Aggregate)
		return slices.EqualFunc(a.Calls, b.Calls, sameCall)
	case *plan.WindowAggregate:
		b, _ := b.(*plan.WindowAggregate)
		return reflect.DeepEqual(a.Windows, b.Windows) && slices.EqualFunc(a.Calls, b.Calls, sameCall)
	case *plan.Latest:
		b, _ := b.(*plan.Latest)
		return reflect.DeepEqual(a.Versions, b.Versions)
	}
	return false
}

func sameCall(a, b plan.Call) bool {
	return a.Func.Name == b.Func.Name && a.Distinct == b.Distinct && a.Filter == b.Filter && slices.Equal(a.Args, b.Args) && slices.Equal(a.Order, b.Order)
}

// hoistRepeats computes once, in a projection below, each expression that a projection has several times.
func hoistRepeats(root plan.Node) plan.Node {
	return rewriteGraph(root, func(n plan.Node) plan.Node {
		project, ok := n.(*plan.Project)
		if !ok {
			return n
		}
		repeats := repeated(project.Exprs)
		if repeats.Exprs == nil {
			return n
		}
		input := project.In[0]
		exprs, columns := allColumns(input), slices.Clone(input.Columns())
		for _, x := range repeats.Exprs {
			exprs, columns = append(exprs, x), append(columns, plan.Column{Name: rel.Label(x), Type: x.Type()})
		}
		project.In = []plan.Node{rel.Project(input, exprs, columns)}
		rel.MapExprs(project, func(x expr.Expr) expr.Expr {
			return expr.Rewrite(x, func(x expr.Expr) expr.Expr {
				if at := repeats.Index(x); at >= 0 {
					return columnAt(columns, len(columns)-len(repeats.Exprs)+at)
				}
				return nil
			})
		})
		return project
	})
}

// repeated returns the largest calls that appear more than once, and are evaluated for every row at least once.
func repeated(exprs []expr.Expr) (repeats expr.List) {
	const largestSearched = 200
	var calls expr.List
	times := map[int]int{}
	exprs = slices.DeleteFunc(slices.Clone(exprs), func(x expr.Expr) bool { return expr.Size(x) > largestSearched })
	for _, x := range exprs {
		expr.Walk(x, func(x expr.Expr) bool {
			if _, ok := x.(*expr.Call); ok {
				first := calls.Index(x)
				if first < 0 {
					first = calls.Add(x)
				}
				times[first]++
			}
			return true
		})
	}
	for _, x := range exprs {
		walkCertain(x, func(x expr.Expr) bool {
			if times[calls.Index(x)] < 2 || !expr.IsDeterministic(x) {
				return true
			}
			if repeats.Index(x) < 0 {
				repeats.Add(x)
			}
			return false
		})
	}
	return repeats
}

// walkCertain is expr.Walk over the parts that every row evaluates, and whose errors nothing catches.
func walkCertain(x expr.Expr, visit func(expr.Expr) bool) {
	if visit(x) {
		for _, part := range expr.AlwaysEvaluated(x) {
			walkCertain(part, visit)
		}
	}
}
