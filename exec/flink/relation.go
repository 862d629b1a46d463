package flink

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/types"
)

// relation is a Flink table or view, or the select list of one that is yet to be defined.
type relation struct {
	name   string
	fields []plan.Column
	// columns has the SQL for each field.
	columns []string
	// times has, for each column of event time, a second column that is Flink's time attribute. Only the first may be
	// NULL, or take part in any query that Flink would refuse an attribute in.
	times map[int]attribute
	// order, if set, is a further column: text that sorts as pulsq merges the table's partitions.
	order string
	// origin is the source after which the dead letters of these rows are named.
	origin reading
}

// attribute is a time attribute. It equals its column or, if that ends a window, is a millisecond earlier.
type attribute struct {
	column string
	ends   bool
}

// as returns the relation with its columns qualified by an alias.
func (r relation) as(alias string) relation {
	out := relation{name: r.name + " AS " + alias, fields: r.fields, times: map[int]attribute{}, origin: r.origin}
	for _, column := range r.columns {
		out.columns = append(out.columns, alias+"."+column)
	}
	for i, time := range r.times {
		out.times[i] = attribute{alias + "." + time.column, time.ends}
	}
	return out
}

// and returns the relation with more columns.
func (r relation) and(fields []plan.Column, columns ...string) relation {
	r.fields, r.columns = slices.Concat(r.fields, fields), slices.Concat(r.columns, columns)
	return r
}

// only returns the relation with some of its columns.
func (r relation) only(columns []int) relation {
	times := map[int]attribute{}
	for i, column := range columns {
		if time, ok := r.times[column]; ok {
			times[i] = time
		}
	}
	r.fields, r.columns, r.times = pick(r.fields, columns), pick(r.columns, columns), times
	return r
}

// timeless returns the relation as it is after a step that keeps neither time nor order.
func (r relation) timeless() relation {
	r.times, r.order = nil, ""
	return r
}

func (r relation) column(i int) expr.Expr {
	return &expr.Column{Index: i, T: r.fields[i].Type, Name: r.fields[i].Name}
}

func (r relation) all() (columns []expr.Expr) {
	for i := range r.fields {
		columns = append(columns, r.column(i))
	}
	return columns
}

func field(name string, of *types.Type) []plan.Column { return []plan.Column{{Name: name, Type: of}} }

// columnNames returns names that need no quotes and are all different.
func columnNames(columns []plan.Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		letters := strings.Map(func(r rune) rune {
			if r >= 'a' && r <= 'z' || r == '_' {
				return r
			}
			return -1
		}, strings.ToLower(c.Name))
		names[i] = fmt.Sprintf("%.20s_%d", letters, i)
	}
	return names
}

func pick[T any](list []T, positions []int) []T {
	out := make([]T, len(positions))
	for i, at := range positions {
		out[i] = list[at]
	}
	return out
}

func upTo(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// view defines a view from a select list and the rest of a query.
func (t *translator) view(list relation, from string) relation {
	r := relation{name: fmt.Sprint("step_", len(t.definitions)+1), fields: list.fields, columns: columnNames(list.fields), times: map[int]attribute{}, origin: list.origin}
	var items []string
	add := func(value, name string) {
		if value != name {
			value += " AS " + name
		}
		items = append(items, value)
	}
	for i, value := range list.columns {
		add(value, r.columns[i])
	}
	for _, i := range slices.Sorted(maps.Keys(list.times)) {
		r.times[i] = attribute{fmt.Sprint(timeColumn, i+1), list.times[i].ends}
		add(list.times[i].column, r.times[i].column)
	}
	if list.order != "" {
		r.order = orderColumn
		add(list.order, r.order)
	}
	if len(items) == 0 {
		add("TRUE", "present")
	}
	t.definitions = append(t.definitions, fmt.Sprintf("CREATE TEMPORARY VIEW %s AS\n  SELECT %s\n  FROM %s", r.name, strings.Join(items, ", "), from))
	return r
}

func where(terms ...string) string {
	if len(terms) == 0 {
		return ""
	}
	return "\n  WHERE " + strings.Join(terms, " AND ")
}

func (t *translator) relation(n plan.Node) relation {
	r, done := t.relations[n]
	if !done {
		if r = t.translate(n); t.refusal != nil {
			r = relation{fields: n.Columns(), columns: columnNames(n.Columns()), origin: noSource}
		}
		t.relations[n] = r
	}
	return r
}

// translate may return anything once it has refused.
func (t *translator) translate(n plan.Node) relation {
	switch n := n.(type) {
	case *plan.Scan:
		in := t.source(n, versioning{ordered: t.ordered[n]})
		out := t.project(in, append(in.all(), n.Computed...), n.Out)
		if time, ok := in.times[n.EventTime.Column]; ok && n.EventTime.Column >= len(n.Fields) {
			out.times[n.EventTime.Column] = time
		}
		return t.view(out, out.name)
	case *plan.Filter:
		in := t.relation(n.In[0])
		return t.view(in, in.name+where(t.condition(n.Condition, in)))
	case *plan.Project:
		out := t.project(t.relation(n.In[0]), n.Exprs, n.Out)
		return t.view(out, out.name)
	case *plan.Union:
		return t.union(mapped(n.In, t.relation))
	case *plan.Unnest:
		return t.unnest(n)
	case *plan.Aggregate:
		return t.aggregate(n)
	case *plan.Window:
		return t.window(n)
	case *plan.WindowAggregate:
		return t.windowAggregate(n)
	case *plan.TopN:
		return t.topN(n)
	case *plan.Over:
		return t.over(n)
	case *plan.Join:
		return t.join(n)
	case *plan.TemporalJoin:
		return t.temporalJoin(n)
	case *plan.Latest:
		return t.latest(n)
	}
	t.refuse("%s", featureOf(n))
	return relation{}
}

func mapped[T, U any](list []T, f func(T) U) []U {
	out := make([]U, len(list))
	for i, item := range list {
		out[i] = f(item)
	}
	return out
}

func featureOf(n plan.Node) string {
	switch n.(type) {
	case *plan.Values:
		return "VALUES, or a query with no table,"
	case *plan.Limit:
		return "LIMIT or OFFSET with no ORDER BY"
	case *plan.Recent, *plan.Sliding:
		return "recent(), or a comparison with now(),"
	case *plan.LookupJoin:
		return "a lookup join"
	case *plan.Match:
		return "MATCH_RECOGNIZE"
	case *plan.Recursive:
		return "WITH RECURSIVE"
	}
	return "ORDER BY"
}

// project returns a select list. Its name is the rest of the query, which leaves out the rows for which a value fails.
func (t *translator) project(in relation, list []expr.Expr, fields []plan.Column) relation {
	values, guards := t.guarded(list, in)
	out := relation{name: in.name + where(guards...), fields: fields, columns: values, times: map[int]attribute{}, order: in.order, origin: in.origin}
	for i, x := range list {
		if column, ok := x.(*expr.Column); ok && in.times[column.Index].column != "" {
			out.times[i] = in.times[column.Index]
		}
	}
	return out
}

// union keeps the time attributes that all its inputs have.
func (t *translator) union(inputs []relation) relation {
	out := inputs[0].timeless()
	out.times = maps.Clone(inputs[0].times)
	maps.DeleteFunc(out.times, func(i int, first attribute) bool {
		return slices.ContainsFunc(inputs, func(in relation) bool { return in.times[i].column == "" || in.times[i].ends != first.ends })
	})
	parts := mapped(inputs, func(in relation) string {
		columns := slices.Clone(in.columns)
		for _, i := range slices.Sorted(maps.Keys(out.times)) {
			columns = append(columns, in.times[i].column)
		}
		return "SELECT " + strings.Join(append(columns, "TRUE AS present"), ", ") + " FROM " + in.name
	})
	return t.view(out, "("+strings.Join(parts, " UNION ALL ")+")")
}

func (t *translator) unnest(n *plan.Unnest) relation {
	in, added := t.relation(n.In[0]), n.Out[len(n.Keep):]
	names := mapped(upTo(len(added)), func(i int) string { return fmt.Sprint("element", i) })
	row := rowOf(added)
	for i := range row.Fields {
		row.Fields[i].Name = names[i]
	}
	rows := step("UNNEST", types.Array(row), append([]expr.Expr{expr.Bool(n.Outer), expr.Bool(n.Ordinality)}, pick(in.all(), n.Lists)...)...)
	out := in.only(n.Keep).and(added, names...)
	out.order = ""
	return t.view(out, fmt.Sprintf("%s, LATERAL TABLE(%s) AS u(%s)", in.name, t.run("Expand", rows, in, expr.Columns(rows)), strings.Join(names, ", ")))
}
