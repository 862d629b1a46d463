package flink

import (
	"slices"
	"strings"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// summary collects a select list of Flink's aggregates, from which expressions then make pulsq's.
type summary struct {
	*translator
	in, out relation
	// by has the SQL of the keys, and frame that of the OVER clause if there is one in their place.
	by    []string
	frame string
	// retracts is whether rows leave a group.
	retracts bool
	// always has conditions that every aggregate's rows must meet, and terms those of the current call too.
	always, terms []string
	distinct      bool
}

// groupBy starts a summary with its keys.
func (t *translator) groupBy(in relation, keys []int) *summary {
	s := &summary{translator: t, in: in, out: in.only(keys), by: t.keys(in, keys)}
	s.out.order = ""
	for i, key := range keys {
		if hasSpellings(in.fields[key].Type) {
			// The group shows the spelling that came first.
			ranked := relation{fields: field("first", types.Varchar), columns: []string{"MIN(" + t.value(s.ranked(nil, key), s.in.withOrder()) + ")"}}
			s.out.columns[i] = t.value(step("UNRANKED", in.fields[key].Type, ranked.column(0)), ranked)
		}
	}
	return s
}

// keys returns SQL that has the same bytes where columns are not distinct.
func (t *translator) keys(in relation, columns []int) []string {
	return mapped(columns, func(column int) string {
		if of := in.fields[column].Type; hasSpellings(of) || of.IsNested() {
			return t.value(t.rank(in, []vec.SortKey{{Column: column}}, 0), in)
		}
		return in.columns[column]
	})
}

func (t *translator) aggregate(n *plan.Aggregate) relation {
	in := t.relation(n.In[0])
	switch {
	case n.WindowEnd.Set:
		s := t.groupBy(t.byWindow(in, n.WindowEnd.Column), n.Keys)
		s.by = append(s.by, flinkWindow...)
		return s.finish(n.Calls, n.Out)
	case !n.Updating:
		return t.firstOfEach(in.only(n.Keys), upTo(len(n.Keys)), nil)
	}
	var always []string
	if in.times = nil; len(n.Keys) == 0 {
		in = t.seeded(in)
		always = in.columns[len(in.columns)-1:]
	}
	s := t.groupBy(in, n.Keys)
	s.retracts, s.always = n.In[0].Stream().Updating, always
	return s.finish(n.Calls, n.Out)
}

// seeded adds a row, since Flink's aggregates give no row for none. The last column is false in that row alone.
func (t *translator) seeded(in relation) relation {
	rows, counted := in.withOrder().timeless(), field("counted", types.Boolean)
	seed := rows
	seed.name, seed.columns = "(VALUES (1))", mapped(rows.fields, func(c plan.Column) string { return "CAST(NULL AS " + t.typeName(c.Type) + ")" })
	out := t.union([]relation{t.view(rows.and(counted, "TRUE"), in.name), seed.and(counted, "FALSE")})
	if in.order != "" {
		out.order = out.columns[len(in.columns)]
	}
	return out
}

// finish defines the summary's view. Its columns are those so far, then the calls.
func (s *summary) finish(calls []plan.Call, fields []plan.Column) relation {
	list := s.out.all()
	for _, call := range calls {
		list = append(list, s.call(call))
	}
	return s.define(list, fields)
}

func (s *summary) define(list []expr.Expr, fields []plan.Column) relation {
	from := s.in.name
	if len(s.by) > 0 {
		from += "\n  GROUP BY " + strings.Join(s.by, ", ")
	}
	out := s.project(s.view(s.out, from), list, fields)
	return s.view(out, out.name)
}

// add puts one of Flink's aggregates in the select list, and returns its column.
func (s *summary) add(function, argument string, of *types.Type) expr.Expr {
	suffix := s.frame
	if condition := strings.Join(s.terms, " AND "); condition != "" && s.frame != "" {
		argument = "CASE WHEN " + condition + " THEN " + argument + " END"
	} else if condition != "" {
		suffix = " FILTER (WHERE " + condition + ")"
	}
	if s.distinct {
		argument = "DISTINCT " + argument
	}
	sql := function + "(" + argument + ")"
	if strings.Contains(function, "$") {
		sql = s.own(function, argument)
	}
	if sql += suffix; !of.IsNested() {
		sql = "CAST(" + sql + " AS " + s.typeName(of) + ")"
	}
	s.out = s.out.and(field(function, of), sql)
	return s.out.column(len(s.out.fields) - 1)
}

// sums has the connector's aggregates of doubles.
var sums = map[string]string{
	"sum": "Sums$Sum", "avg": "Sums$Mean", "var_pop": "Sums$Variance", "stddev_pop": "Sums$Variance",
	"var_samp": "Sums$SampleVariance", "stddev_samp": "Sums$SampleVariance",
}

// call returns the expression for a call, over the select list.
func (s *summary) call(call plan.Call) expr.Expr {
	f := call.Func
	if s.terms, s.distinct = slices.Clone(s.always), false; call.Filter.Set {
		s.terms = append(s.terms, s.in.columns[call.Filter.Column])
	}
	if len(call.Args) == 0 && f.Name == "count" {
		return s.add("COUNT", "1", f.Result)
	} else if len(call.Args) == 0 {
		s.refuse("the function %s", f.Name)
		return expr.Null(f.Result)
	}
	x := s.picking(call)
	if x == nil && len(call.Args) == 1 {
		s.distinct = call.Distinct
		x = s.counting(call)
	}
	if x == nil {
		arguments := strings.Join(mapped(f.Args, (*types.Type).String), ", ")
		if call.Distinct {
			arguments = "DISTINCT " + arguments
		}
		s.refuse("the aggregate %s(%s), as it is used here,", f.Name, arguments)
		return expr.Null(f.Result)
	}
	return x
}

// counting translates the aggregates that count or add, or returns nil.
func (s *summary) counting(call plan.Call) expr.Expr {
	name, result, of, argument := call.Func.Name, call.Func.Result, call.Func.Args[0], s.in.columns[call.Args[0]]
	wide := types.Decimal(types.MaxDecimal, of.Scale)
	switch {
	case call.Distinct && (s.frame != "" || of.IsNested() || hasSpellings(of) && name != "count"):
	case name == "count" && call.Distinct:
		s.terms = append(s.terms, argument+" IS NOT NULL")
		return s.add("COUNT", s.keys(s.in, call.Args)[0], result)
	case name == "count":
		return s.add("COUNT", argument, result)
	case name == "count_if":
		return s.add("COUNT", "NULLIF("+argument+", FALSE)", result)
	case name == "sum" && (of.IsInteger() || of.Kind == types.KindDecimal):
		return cast(s.add("SUM", "CAST("+argument+" AS "+s.typeName(wide)+")", wide), result)
	case name == "avg" && of.Kind == types.KindDecimal:
		return step(expr.OpDiv, result, s.add("SUM", argument, wide), s.add("COUNT", argument, types.BigInt))
	case name == "avg" && of.IsInteger(), (name == "sum" || name == "avg") && of.IsFloat() && (!s.retracts || s.options.First.Kept):
		return cast(s.add(strings.ToUpper(name), "CAST("+argument+" AS DOUBLE)", types.Double), result)
	case sums[name] != "" && of.IsFloat():
		x := s.add(sums[name], "CAST("+argument+" AS DOUBLE)", types.Double)
		if strings.HasPrefix(name, "stddev") {
			x = step("sqrt", types.Double, x)
		}
		return cast(x, result)
	}
	return nil
}

// picking translates the aggregates that pick values or put them in order, or returns nil.
func (s *summary) picking(call plan.Call) expr.Expr {
	name, result, value := call.Func.Name, call.Func.Result, call.Args[0]
	of, greatest, hasOrder := call.Func.Args[0], strings.HasPrefix(name, "max") || name == "bool_or", s.in.order != "" || len(call.Order) > 0
	first := func(order []vec.SortKey, present int) expr.Expr {
		s.terms = append(s.terms, s.in.columns[present]+" IS NOT NULL")
		return step("UNRANKED", result, s.add("MIN", s.value(s.ranked(order, value), s.in.withOrder()), types.Varchar))
	}
	switch extreme := name == "min" || name == "max" || name == "bool_and" || name == "bool_or"; {
	case name == "array_agg" && hasOrder && !call.Distinct && s.frame == "":
		return s.sorted(call)
	case name == "listagg" && hasOrder && !call.Distinct && s.frame == "":
		s.terms = append(s.terms, s.in.columns[value]+" IS NOT NULL")
		separator := expr.Expr(expr.Text(""))
		if len(call.Args) > 1 {
			separator = s.add("MIN", s.in.columns[call.Args[1]], types.Varchar)
		}
		return step("array_join", result, s.sorted(call), separator)
	case of.IsNested():
	case extreme && len(call.Args) == 1 && (of.IsInteger() || slices.Contains([]types.Kind{types.KindDecimal, types.KindDate, types.KindTimestamp}, of.Kind)):
		return s.add(strings.ToUpper(name), s.in.columns[value], result)
	case extreme && len(call.Args) == 1:
		return first([]vec.SortKey{{Column: value, Descending: greatest}}, value)
	case (name == "min_by" || name == "max_by") && len(call.Args) == 2:
		return first(append([]vec.SortKey{{Column: call.Args[1], Descending: greatest}}, call.Order...), call.Args[1])
	case name == "arbitrary":
		return first(call.Order, value)
	}
	return nil
}

// ranked returns text that sorts by an order and then as the rows came, and from which a column can be had back.
func (s *summary) ranked(order []vec.SortKey, column int) expr.Expr {
	return step("RANKED", types.Varchar, s.rank(s.in.withOrder(), s.in.thenAsTheyCame(order), nanLast), s.in.column(column))
}

// sorted returns the array of a call's first argument.
func (s *summary) sorted(call plan.Call) expr.Expr {
	value := s.in.column(call.Args[0])
	pair := types.Row(types.Field{Name: "place", Type: types.Varchar}, types.Field{Name: "item", Type: value.Type()})
	item := step(expr.OpRow, pair, s.rank(s.in.withOrder(), s.in.thenAsTheyCame(call.Order), 0), value)
	return step("SORTED", types.Array(value.Type()), s.add("ARRAY_AGG", s.value(item, s.in.withOrder()), types.Array(pair)))
}
