package flink

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/operator/order"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// The bits by which the connector's step RANK is told an order.
const (
	descending = 1 << iota
	nullsFirst
	// nanLast puts NaN after the numbers in either direction, as min and max do.
	nanLast
)

// rank returns text that sorts as an order does. Flink's own order differs for text, floats and times with a zone.
func (t *translator) rank(in relation, keys []vec.SortKey, bits int64) expr.Expr {
	var args []expr.Expr
	for _, key := range keys {
		if of := in.fields[key.Column].Type; of.IsNested() {
			t.refuse("grouping, joining or ordering by %s, which is %s,", in.fields[key.Column].Name, of)
		}
		own := bits
		if key.Descending {
			own |= descending
		}
		if key.NullsFirst {
			own |= nullsFirst
		}
		args = append(args, in.column(key.Column), whole(own))
	}
	return step("RANK", types.Varchar, args...)
}

// withOrder returns the relation with its order, if it has one, as its last column.
func (r relation) withOrder() relation {
	if r.order == "" {
		return r
	}
	return r.and(field(orderColumn, types.Varchar), r.order)
}

// thenAsTheyCame settles the ties of an order where it can. The result is over the columns of withOrder.
func (r relation) thenAsTheyCame(keys []vec.SortKey) []vec.SortKey {
	if r.order == "" {
		return keys
	}
	return append(slices.Clone(keys), vec.SortKey{Column: len(r.fields)})
}

// findOrdered notes the scans whose order a node can see.
func (t *translator) findOrdered(n plan.Node) {
	var calls []plan.Call
	var keys []int
	switch n := n.(type) {
	case *plan.Aggregate:
		calls, keys = n.Calls, n.Keys
	case *plan.WindowAggregate:
		calls, keys = n.Calls, n.Keys
	}
	_, sees := n.(*plan.TopN)
	sees = sees || keys != nil && slices.ContainsFunc(pick(plan.Types(n.Inputs()[0]), keys), hasSpellings) || slices.ContainsFunc(calls, func(c plan.Call) bool {
		return slices.Contains([]string{"min_by", "max_by", "arbitrary", "array_agg", "listagg"}, c.Func.Name)
	})
	for sees {
		n = n.Inputs()[0]
		switch n := n.(type) {
		case *plan.Filter, *plan.Project, *plan.Window:
		case *plan.Scan:
			t.ordered[n], sees = true, false
		default:
			sees = false
		}
	}
}

// numbered returns the rows whose number, in an order and a partition, passes a test. It follows their columns if it is wanted.
func (t *translator) numbered(in relation, partition []string, by, test string, number []plan.Column) relation {
	clause := "ORDER BY " + by
	if len(partition) > 0 {
		clause = "PARTITION BY " + strings.Join(partition, ", ") + " " + clause
	}
	if len(number) > 0 {
		in = in.and(number, "place")
	}
	return t.view(in, fmt.Sprintf("(SELECT *, ROW_NUMBER() OVER (%s) AS place FROM %s)%s", clause, in.name, where("place "+test)))
}

// firstOfEach passes on the first row to come with each key, and never updates.
func (t *translator) firstOfEach(in relation, keys []int, number []plan.Column) relation {
	return t.numbered(in.timeless(), t.keys(in, keys), "PROCTIME()", "= 1", number)
}

func (t *translator) topN(n *plan.TopN) relation {
	in := t.relation(n.In[0])
	switch asTheyCome := !n.Updating && !n.WindowEnd.Set; {
	case n.Ranking != plan.RowNumber:
		t.refuse("a filter on rank or dense_rank, or WITH TIES,")
	case n.Count == plan.NoLimit:
		t.refuse("ORDER BY or OFFSET with no LIMIT")
	case asTheyCome && (n.Count != 1 || n.Offset != 0):
		t.refuse("a filter on row_number with no ORDER BY, other than for the first row,")
	case asTheyCome:
		return t.firstOfEach(in, n.Partition, n.Added)
	}
	keys := slices.Clone(n.Order)
	for _, tie := range order.TieBreakers(n.In[0], n.Order, n.Partition) {
		s := n.In[0].Stream()
		if s.Unique && !slices.ContainsFunc(s.Key, func(column int) bool { return !settles(keys, n.Partition, column) }) {
			break
		}
		keys = append(keys, tie)
	}
	sorted := in.withOrder()
	by := t.value(t.rank(sorted, in.thenAsTheyCame(keys), 0), sorted)
	partition, test := t.keys(in, n.Partition), fmt.Sprint("<= ", n.Offset+n.Count)
	if n.Offset > 0 {
		test += fmt.Sprint(" AND place > ", n.Offset)
	}
	if !n.WindowEnd.Set {
		return t.numbered(in.timeless(), partition, by, test, n.Added)
	}
	in = t.byWindow(in, n.WindowEnd.Column)
	return t.numbered(in.timeless(), append([]string{"window_start", "window_end"}, partition...), by, test, n.Added)
}

func settles(keys []vec.SortKey, partition []int, column int) bool {
	return slices.Contains(partition, column) || slices.ContainsFunc(keys, func(key vec.SortKey) bool { return key.Column == column })
}

// over computes the calls of each frame in a step of their own, as Flink needs.
func (t *translator) over(n *plan.Over) relation {
	in := t.relation(n.In[0])
	if n.Updating || len(n.Order) != 1 {
		t.refuse("OVER that looks ahead, or is not ordered by a declared watermark's column alone,")
		return in
	}
	width, time := len(in.fields), n.Order[0].Column
	frames := mapped(n.Calls, func(call plan.OverCall) string { return t.frameOf(n, call) })
	output := upTo(width + len(n.Calls))
	for _, frame := range slices.Compact(slices.Sorted(slices.Values(frames))) {
		in = t.timely(in, time, rowByRow, "OVER")
		clause := "ORDER BY " + in.times[time].column + " " + frame
		if len(n.Partition) > 0 {
			clause = "PARTITION BY " + strings.Join(t.keys(in, n.Partition), ", ") + " " + clause
		}
		s := &summary{translator: t, in: in, out: in, frame: " OVER (" + clause + ")", retracts: !strings.Contains(frame, "UNBOUNDED")}
		s.out.times = map[int]attribute{time: in.times[time]}
		list, fields := in.all(), slices.Clone(in.fields)
		for i, call := range n.Calls {
			if frames[i] == frame {
				output[width+i] = len(list)
				list, fields = append(list, s.overCall(n, call)), append(fields, n.Added[i])
			}
		}
		in = s.define(list, fields)
	}
	return t.view(in.only(output), in.name)
}

func (t *translator) frameOf(n *plan.Over, call plan.OverCall) string {
	unit, start := "ROWS", "UNBOUNDED"
	switch {
	case call.Func.Name == "row_number":
	case call.Func.Name == "lag":
		start = fmt.Sprint(t.lagOf(n, call))
	case call.Unit == ast.Groups || call.End.Kind != ast.CurrentRow || call.Start.Kind > ast.Preceding || call.Start.Kind == ast.Preceding && !call.Start.Constant:
		t.refuse("a frame of OVER other than from a constant number of rows or a constant interval before the current row, up to that row,")
	case call.Unit == ast.Range:
		if unit = "RANGE"; call.Start.Kind == ast.Preceding {
			start = t.interval(call.Start.Offset)
		}
	case call.Start.Kind == ast.Preceding:
		start = fmt.Sprint(call.Start.Offset)
	}
	return unit + " BETWEEN " + start + " PRECEDING AND CURRENT ROW"
}

// lagOf returns how many rows a call of lag looks back.
func (t *translator) lagOf(n *plan.Over, call plan.OverCall) int64 {
	if len(call.Args) == 1 && !call.IgnoreNulls {
		return 1
	}
	if project, ok := n.In[0].(*plan.Project); ok && !call.IgnoreNulls {
		if rows, ok := project.Exprs[call.Args[1]].(*expr.Constant); ok && !rows.IsNull() && rows.Value.Ints[0] > 0 {
			return rows.Value.Ints[0]
		}
	}
	t.refuse("lag with IGNORE NULLS, or by other than a constant number of rows,")
	return 0
}

func (s *summary) overCall(n *plan.Over, call plan.OverCall) expr.Expr {
	s.terms, s.distinct = nil, false
	switch result := call.Func.Result; call.Func.Name {
	case "row_number":
		return s.add("COUNT", "1", result)
	case "lag":
		// Flink's own LAG gives rows of the same time the same value. The row keeps a NULL in the array.
		boxed, otherwise := types.Row(types.Field{Name: "item", Type: result}), expr.Expr(expr.Null(result))
		if len(call.Args) > 2 {
			otherwise = s.in.column(call.Args[2])
		}
		rows := s.add("ARRAY_AGG", s.value(step(expr.OpRow, boxed, s.in.column(call.Args[0])), s.in), types.Array(boxed))
		full := step(expr.OpGt, types.Boolean, step("cardinality", types.BigInt, rows), whole(s.lagOf(n, call)))
		return step(expr.OpCase, result, full, &expr.Field{X: step(expr.OpSubscript, boxed, rows, whole(1))}, otherwise)
	}
	return s.call(call.Call)
}
