package optimize

import (
	"slices"

	"github.com/pulsq/pulsq/exec/aggregate"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/vec"
)

// The nodes here keep rows. Each is append-only if a final watermark tells it when it has them all, and otherwise updates.

// windowEnd returns the one of the columns that ends a window which a final watermark closes.
func windowEnd(columns []int, s *plan.Properties, f facts) plan.Optional {
	if at := slices.IndexFunc(columns, f.isEnd); at >= 0 && s.Live && s.Final {
		return plan.Some(columns[at])
	}
	return plan.Optional{}
}

func (d *deriver) aggregate(n *plan.Aggregate, s *plan.Properties, f facts) facts {
	n.WindowEnd = windowEnd(n.Keys, s, f)
	f = f.through(columnsAt(n.In[0].Columns(), n.Keys), d.env).withKey(plan.FirstColumns(len(n.Keys)))
	f.summary = true
	switch {
	case n.WindowEnd.Set:
		return f.byWindow()
	case len(n.Calls) > 0 || len(n.Keys) == 0:
		s.Updating = true
		return f.timeless()
	}
	return f
}

// windowFacts returns the facts about window_start, window_end and window_time, the first of which is at start.
func windowFacts(w *plan.Windowing, columns []plan.Column, start int, in facts) (f facts) {
	if w.Watermarked = in.isTime(w.Time); w.Watermarked {
		f.times, f.ends = columnsAt(columns, []int{start + 1, start + 2}), columnsAt(columns, []int{start + 1})
	}
	return f
}

func (d *deriver) window(n *plan.Window, s *plan.Properties, in facts) facts {
	start := len(n.In[0].Columns())
	f := windowFacts(&n.Windows, n.Columns(), start, in)
	f.summary, f.keys = in.summary, in.keys
	if n.Windows.Kind == plan.Session {
		s.Updating = !s.Final || !n.Windows.Watermarked
		return f
	}
	if n.Windows.Kind != plan.Tumble {
		f.keys = rel.Map(in.keys, func(key []int) []int { return append(slices.Clip(key), start+1) })
	}
	f.times = append(f.times, in.times...)
	return f
}

func (d *deriver) windowAggregate(n *plan.WindowAggregate, s *plan.Properties, in facts) facts {
	start := len(n.Keys)
	f := windowFacts(&n.Windows, n.Out, start, in)
	s.Updating = !s.Final || !n.Windows.Watermarked
	f.summary, f.closed = true, !s.Updating
	// The start is listed first, as the key that is most often wanted; only cumulating windows share one.
	for bound := range 3 {
		if bound > 0 || n.Windows.Kind != plan.Cumulate {
			f.keys = append(f.keys, append(plan.FirstColumns(start), start+bound))
		}
	}
	return f
}

func (d *deriver) topN(n *plan.TopN, s *plan.Properties, f facts) facts {
	if n.Ranking == plan.RowNumber && len(n.Added) > 0 {
		f = f.withKey(append(slices.Clip(n.Partition), len(n.In[0].Columns())))
	}
	if n.Ranking == plan.RowNumber && n.Count == 1 {
		f = f.withKey(n.Partition)
	}
	if n.WindowEnd = windowEnd(n.Partition, s, f); n.WindowEnd.Set {
		return f.byWindow()
	}
	if len(n.Order) == 0 && n.Ranking == plan.RowNumber && !s.Updating {
		return f
	}
	s.Updating = true
	return f.timeless()
}

// inTimeOrder reports whether a final watermark tells when the rows before any other, in an order, have all come.
func inTimeOrder(order []vec.SortKey, s *plan.Properties, f facts) bool {
	return s.Final && len(order) > 0 && !order[0].Descending && f.isTime(order[0].Column)
}

func (d *deriver) over(n *plan.Over, s *plan.Properties, f facts) facts {
	width := len(n.In[0].Columns())
	for i, call := range n.Calls {
		if call.Func.Name == "row_number" {
			f.keys = append(slices.Clip(f.keys), append(slices.Clip(n.Partition), width+i))
		}
	}
	switch {
	case s.Updating || slices.ContainsFunc(n.Calls, looksAhead):
	case inTimeOrder(n.Order, s, f):
		f.times, f.ends = columnsAt(n.Columns(), []int{n.Order[0].Column}), nil
		return f
	case len(n.Order) == 0 && !slices.ContainsFunc(n.Calls, func(c plan.OverCall) bool { return c.Func.Name != "row_number" && c.Unit != ast.Rows }):
		return f
	}
	s.Updating = true
	return f.timeless()
}

func looksAhead(call plan.OverCall) bool {
	switch name := call.Func.Name; {
	case name == "row_number" || name == "rank" || name == "dense_rank" || name == "lag":
		return false
	case aggregate.IsWindow(name) && name != "first_value" && name != "last_value" && name != "nth_value":
		return true
	}
	return call.End.Kind > ast.CurrentRow
}

func (d *deriver) match(n *plan.Match, s *plan.Properties, f facts) facts {
	if s.Live && !inTimeOrder(n.Order, s, f) {
		d.refuse("MATCH_RECOGNIZE without a declared watermark on its first ORDER BY column",
			"declare the table with CREATE TABLE and WATERMARK FOR that column")
	}
	return facts{}
}

func (d *deriver) temporalJoin(n *plan.TemporalJoin, s *plan.Properties, f facts) facts {
	left, right := n.In[0].Stream(), n.In[1].Stream()
	if right.Updating || right.Live && !d.facts[n.In[1]].isTime(n.Times.Right) {
		d.refuse("a temporal join with a table whose versions are not ordered by its event time",
			"use latest() directly on a table, and declare its WATERMARK on the version's time")
	}
	n.Watermarked = f.isTime(n.Times.Left)
	s.Updating = left.Updating || right.Live && (!s.Final || left.Live && !n.Watermarked)
	if right.Live {
		f = f.timeless()
	}
	if n.Watermarked {
		f.times = addTerms(f.times, columnAt(n.Columns(), n.Times.Left))
	}
	return f
}

func (d *deriver) join(n *plan.Join, s *plan.Properties) facts {
	left, right := d.facts[n.In[0]], d.facts[n.In[1]]
	both := slices.Concat(n.In[0].Columns(), n.In[1].Columns())
	width := len(n.In[0].Columns())
	if n.Kind == plan.Single && right.isUnique(n.RightKeys) {
		n.Kind = plan.Left
	}
	d.expiry(n, s)
	f := facts{keys: joinKeys(n, left, right, width), summary: left.summary && right.summary}
	leftLive, rightLive := n.In[0].Stream().Live, n.In[1].Stream().Live
	switch {
	case n.WindowEnd != nil:
		f.ends = columnsAt(both, []int{n.WindowEnd.Left, width + n.WindowEnd.Right})
		f.times, f.closed = f.ends, left.closed && right.closed
	case n.Interval != nil && n.Interval.IsClosed():
		f.times = columnsAt(both, []int{n.Interval.Left, width + n.Interval.Right})
	case !rightLive:
		f.times, f.ends, f.summary, f.closed = left.times, left.ends, left.summary, left.closed
	}
	// A row that says "no match" is wrong once one comes, unless time has ruled that out.
	closes := s.Final && (n.WindowEnd != nil || n.Interval != nil)
	padsLeft, padsRight := n.Kind != plan.Inner && n.Kind != plan.Right && n.Kind != plan.Semi, n.Kind == plan.Right || n.Kind == plan.Full
	s.Updating = s.Updating || !closes && (padsLeft && rightLive || padsRight && leftLive)
	if !expr.IsDeterministic(expr.And(n.Residual)) && s.Updating {
		d.refuse("a join that updates and has now() or random() in its condition", "compute the value in a subquery, or compare it in WHERE")
	}
	return f.through(columnsAt(both, n.Output), d.env)
}

// joinKeys returns the unique keys of a join, over the left columns followed by the right ones.
func joinKeys(n *plan.Join, left, right facts, width int) [][]int {
	switch n.Kind {
	case plan.Semi, plan.Anti, plan.Mark, plan.Single:
		return left.keys
	case plan.Full:
		return nil
	}
	var keys [][]int
	moved := right.shifted(width).keys
	if n.Kind != plan.Right && right.isUnique(n.RightKeys) {
		keys = append(keys, left.keys...)
	}
	if n.Kind != plan.Left && left.isUnique(n.LeftKeys) {
		keys = append(keys, moved...)
	}
	for _, l := range left.keys {
		for _, r := range moved {
			keys = append(keys, slices.Concat(l, r))
		}
	}
	if n.Kind != plan.Inner {
		return keys
	}
	// Either of two equal columns can stand in a key, and only one of them may be output.
	return rel.Map(keys, func(key []int) []int {
		return rel.SetOf(rel.Map(key, func(column int) int {
			for i, l := range n.LeftKeys {
				if r := width + n.RightKeys[i]; !slices.Contains(n.Output, column) && (column == l || column == r) {
					return l + r - column
				}
			}
			return column
		})...).Sorted()
	})
}
