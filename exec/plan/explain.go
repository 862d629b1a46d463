package plan

import (
	"fmt"
	"strings"
	"time"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/internal/vec"
)

// Explain describes a plan as an indented tree. What annotate, which may be nil, returns is added to a node's line.
// A node with several consumers is numbered, and written out once. State that can grow for ever is listed last.
func Explain(p *Plan, annotate func(Node) string) string {
	consumers, numbers := Consumers(p.Root), map[Node]int{}
	var out strings.Builder
	var write func(n Node, indent string)
	write = func(n Node, indent string) {
		if number := numbers[n]; number > 0 {
			fmt.Fprintf(&out, "%s(the rows of #%d)\n", indent, number)
			return
		}
		line := describe(n)
		if consumers[n] > 1 {
			numbers[n] = len(numbers) + 1
			line = titled("#%d %s", numbers[n], line)
		}
		line.when(n.Stream().Updating, "updates")
		if annotate != nil {
			note := annotate(n)
			line.when(note != "", note)
		}
		out.WriteString(indent + string(line) + "\n")
		for _, input := range n.Inputs() {
			write(input, indent+"  ")
		}
	}
	write(p.Root, "")
	for _, state := range p.State {
		if !state.Bounded {
			fmt.Fprintf(&out, "Grows without bound: %s. To bound it, %s.\n", state.What, state.Advice)
		}
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// description is a node's name followed by details.
type description string

func (d *description) when(applies bool, detail string) {
	if applies {
		*d += description("; " + detail)
	}
}

func (d *description) list(label string, items []string) {
	d.when(len(items) > 0, label+" "+strings.Join(items, ", "))
}

func (d *description) expr(label string, x expr.Expr) {
	if x != nil {
		d.when(true, label+" "+x.String())
	}
}

func (d *description) column(label string, columns []Column, o Optional) {
	if o.Set {
		d.when(true, label+" "+columns[o.Column].Name)
	}
}

func titled(format string, args ...any) description { return description(fmt.Sprintf(format, args...)) }

func texts[T any](items []T, text func(T) string) []string {
	out := make([]string, len(items))
	for i, item := range items {
		out[i] = text(item)
	}
	return out
}

func names(columns []Column, positions []int) []string {
	return texts(positions, func(at int) string { return columns[at].Name })
}

func ordering(columns []Column, keys []vec.SortKey) []string {
	return texts(keys, func(key vec.SortKey) string {
		text := columns[key.Column].Name
		if key.Descending {
			text += " DESC"
		}
		if key.NullsFirst {
			text += " NULLS FIRST"
		}
		return text
	})
}

func duration(micros int64) string { return (time.Duration(micros) * time.Microsecond).String() }

func describe(n Node) (d description) {
	var in []Column
	if len(n.Inputs()) > 0 {
		in = n.Inputs()[0].Columns()
	}
	switch n := n.(type) {
	case *Scan:
		return describeScan(n)
	case *Values:
		return titled("Values; rows %d", n.Rows.Len)
	case *Filter:
		return titled("Filter %s", n.Condition)
	case *Project:
		d = description(strings.TrimSpace("Project " + strings.Join(texts(n.Exprs, expr.Expr.String), ", ")))
		d.when(n.Remember, "remembers its values")
	case *Limit:
		d = "Limit"
		d.rows(n.Offset, n.Count)
	case *Unnest:
		d = titled("Unnest %s", strings.Join(names(in, n.Lists), ", "))
		d.when(n.Outer, "keeps rows with nothing to expand")
	case *Union:
		return "Union"
	case *Recursive:
		d = "Recursive"
		d.when(n.Distinct, "distinct")
	case *WorkTable:
		return "WorkTable"
	case *Join, *TemporalJoin, *LookupJoin:
		return describeJoin(n, in)
	case *Latest:
		return titled("Latest by %s", strings.Join(names(in, n.Versions.Key), ", "))
	case *Recent:
		if n.Size.Set {
			return titled("Recent %d bytes", n.Count)
		}
		return titled("Recent %d rows", n.Count)
	case *Sliding:
		d = "Sliding"
		d.expr("from", n.From)
		d.expr("until", n.Until)
	default:
		return describeGrouping(n, in)
	}
	return d
}

func (d *description) rows(offset, count int64) {
	d.when(offset > 0, fmt.Sprint("skip ", offset))
	d.when(count != NoLimit, fmt.Sprint("keep ", count))
}

func describeGrouping(n Node, in []Column) (d description) {
	call := func(c Call) string { return describeCall(c, in) }
	switch n := n.(type) {
	case *Aggregate:
		d = "Aggregate"
		d.list("by", names(in, n.Keys))
		d.list("computes", texts(n.Calls, call))
		d.column("closes at", in, n.WindowEnd)
	case *Window:
		d = titled("Window %s", describeWindows(n.Windows, in))
	case *WindowAggregate:
		d = titled("WindowAggregate %s", describeWindows(n.Windows, in))
		d.list("by", names(in, n.Keys))
		d.list("computes", texts(n.Calls, call))
	case *Sort:
		d = titled("Sort %s", strings.Join(ordering(in, n.Order), ", "))
	case *TopN:
		d = titled("TopN by %s", [...]string{"row_number", "rank", "dense_rank"}[n.Ranking])
		d.list("partition", names(in, n.Partition))
		d.list("order", ordering(in, n.Order))
		d.rows(n.Offset, n.Count)
		d.column("closes at", in, n.WindowEnd)
	case *Over:
		d = titled("Over %s", strings.Join(texts(n.Calls, func(c OverCall) string { return call(c.Call) }), ", "))
		d.list("partition", names(in, n.Partition))
		d.list("order", ordering(in, n.Order))
	case *Match:
		d = titled("Match %s", strings.Join(texts(n.Variables, func(v Variable) string { return v.Name }), ", "))
		d.list("partition", names(in, n.Partition))
		d.list("order", ordering(in, n.Order))
		d.when(n.Within > 0, "within "+duration(n.Within))
	}
	return d
}

func describeCall(c Call, in []Column) string {
	args := strings.Join(names(in, c.Args), ", ")
	switch {
	case c.Distinct:
		args = "DISTINCT " + args
	case c.Func.Name == "count" && len(c.Args) == 0:
		args = "*"
	}
	if len(c.Order) > 0 {
		args += " ORDER BY " + strings.Join(ordering(in, c.Order), ", ")
	}
	if c.Filter.Set {
		return fmt.Sprintf("%s(%s) FILTER (WHERE %s)", c.Func.Name, args, in[c.Filter.Column].Name)
	}
	return c.Func.Name + "(" + args + ")"
}

func describeWindows(w Windowing, in []Column) string {
	args := []string{in[w.Time].Name}
	if w.Kind == Hop || w.Kind == Cumulate {
		args = append(args, duration(w.Slide))
	}
	if args = append(args, duration(w.Size)); w.Offset != 0 {
		args = append(args, duration(w.Offset))
	}
	return [...]string{"tumble", "hop", "cumulate", "session"}[w.Kind] + "(" + strings.Join(args, ", ") + ")"
}

func describeJoin(n Node, left []Column) (d description) {
	equalities := func(leftKeys []int, right []string, nullEqual []bool) {
		terms := names(left, leftKeys)
		for i := range terms {
			if nullEqual != nil && nullEqual[i] {
				terms[i] += " IS NOT DISTINCT FROM " + right[i]
			} else {
				terms[i] += " = " + right[i]
			}
		}
		d.list("keys", terms)
	}
	kind := map[bool]string{false: "inner", true: "left"}
	switch n := n.(type) {
	case *Join:
		right := n.In[1].Columns()
		d = titled("Join %s", [...]string{"inner", "left", "right", "full", "semi", "anti", "mark", "single"}[n.Kind])
		equalities(n.LeftKeys, names(right, n.RightKeys), n.NullEqual)
		d.expr("where", n.Residual)
		if i := n.Interval; i != nil {
			d.when(true, "expires by "+left[i.Left].Name+" and right."+right[i.Right].Name)
		}
		if n.WindowEnd != nil {
			d.column("closes at", left, Some(n.WindowEnd.Left))
		}
	case *TemporalJoin:
		d = titled("TemporalJoin %s; as of %s", kind[n.Outer], left[n.Times.Left].Name)
		equalities(n.LeftKeys, names(n.In[1].Columns(), n.Versions.Key), nil)
		d.expr("where", n.Residual)
	case *LookupJoin:
		d = titled("LookupJoin %s %s", kind[n.Outer], n.Table.Name)
		equalities(n.Keys, texts(n.KeyColumns, func(at int) string { return n.Table.Columns[at].Name }), nil)
		d.expr("where", n.Residual)
	}
	return d
}

func describeScan(n *Scan) description {
	d := titled("Scan %s", n.Table.Name)
	d.when(len(n.Fields) == 0, "reads no field")
	d.list("reads", texts(n.Out[:len(n.Fields)], func(c Column) string { return c.Name }))
	d.list("pushed", texts(n.Constraints, func(c catalog.Constraint) string { return describeConstraint(c, n.Table.Columns[c.Column].Name) }))
	d.when(n.Limit > 0, fmt.Sprint("limit ", n.Limit))
	d.when(n.Latest, "newest of each key")
	d.when(n.FromStart, "from the start")
	d.column("event time", n.Out, n.EventTime)
	d.when(n.Declared, "watermark delay "+duration(n.Delay))
	d.when(n.Ordered, "in order")
	d.when(n.Live, "followed")
	return d
}

func describeConstraint(c catalog.Constraint, name string) string {
	const mostShown = 5
	value := func(v *vec.Vector, i int) string { return expr.ValueAt(v, i).String() }
	switch {
	case c.In != nil && c.In.Len() > mostShown:
		return fmt.Sprintf("%s IN (%d values)", name, c.In.Len())
	case c.In != nil:
		values := make([]string, c.In.Len())
		for i := range values {
			values[i] = value(c.In, i)
		}
		return name + " IN (" + strings.Join(values, ", ") + ")"
	case c.Max == nil:
		return name + " >= " + value(c.Min, 0)
	case c.Min == nil:
		return name + " <= " + value(c.Max, 0)
	}
	return name + " BETWEEN " + value(c.Min, 0) + " AND " + value(c.Max, 0)
}
