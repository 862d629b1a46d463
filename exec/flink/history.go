package flink

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
)

// history is the messages of a keyed table. The expressions are over the fields of its scan.
type history struct {
	scan    *plan.Scan
	columns []expr.Expr
	// filters depend on the key alone, so they can as well be applied once a version has been chosen.
	filters []expr.Expr
	key     []int
}

// historyOf looks through projections and filters for the scan under a keyed table. It returns nil if it has refused.
func (t *translator) historyOf(n plan.Node, versions plan.Versions) *history {
	h := flatten(n)
	if h == nil || !versions.Tombstone.Set {
		t.refuse("a keyed table that is not latest() of a topic")
		return nil
	}
	for _, x := range pick(h.columns, versions.Key) {
		column, ok := x.(*expr.Column)
		if !ok || !x.Type().IsInteger() && x.Type().Kind != types.KindVarchar {
			t.refuse("latest() by %s, which is not a column of text or whole numbers,", x)
			return nil
		}
		h.key = append(h.key, column.Index)
	}
	allowed := append(expr.Columns(h.columns[versions.Tombstone.Column]), h.key...)
	if slices.ContainsFunc(expr.Columns(h.filters...), func(column int) bool { return !slices.Contains(allowed, column) }) {
		t.refuse("latest() of a filtered topic")
	}
	h.filters = append(h.filters, expr.Not(h.columns[versions.Tombstone.Column]))
	return h
}

func flatten(n plan.Node) *history {
	if scan, ok := n.(*plan.Scan); ok {
		h := &history{scan: scan}
		for i, c := range scan.Out[:len(scan.Fields)] {
			h.columns = append(h.columns, &expr.Column{Index: i, T: c.Type, Name: c.Name})
		}
		h.columns = append(h.columns, scan.Computed...)
		return h
	}
	var h *history
	switch n := n.(type) {
	case *plan.Filter:
		if h = flatten(n.In[0]); h != nil {
			h.filters = append(h.filters, h.overFields(n.Condition))
		}
	case *plan.Project:
		if h = flatten(n.In[0]); h != nil {
			columns := make([]expr.Expr, len(n.Exprs))
			for i, x := range n.Exprs {
				columns[i] = h.overFields(x)
			}
			h.columns = columns
		}
	}
	return h
}

func (h *history) overFields(x expr.Expr) expr.Expr {
	return expr.Substitute(x, func(c *expr.Column) expr.Expr { return h.columns[c.Index] })
}

// latest ranks each key's messages, tombstones included, by their order rather than by their arrival.
func (t *translator) latest(n *plan.Latest) relation {
	h := t.historyOf(n.In[0], n.Versions)
	if h == nil {
		return relation{}
	}
	in := t.source(h.scan, versioning{key: h.key, ordered: true}).timeless()
	values, guards := t.guarded(h.columns, in)
	in.name = fmt.Sprintf("(SELECT %s, %s FROM %s%s)", strings.Join(in.columns, ", "), orderColumn, in.name, where(guards...))
	newest := t.numbered(in, pick(in.columns, h.key), orderColumn+" DESC", "= 1", nil)
	out := relation{fields: n.Columns(), columns: values, origin: in.origin}
	return t.view(out, newest.name+where(t.condition(expr.And(h.filters...), newest)))
}

// temporalJoin has Flink find a version by key and time alone, be it a tombstone, and then decides whether it matches.
func (t *translator) temporalJoin(n *plan.TemporalJoin) relation {
	left, h := t.relation(n.In[0]), t.historyOf(n.In[1], n.Versions)
	if h == nil {
		return relation{}
	}
	if n.Updating {
		t.refuseUndeclared("a temporal join with " + h.scan.Table.Name)
	}
	l := t.timely(left, n.Times.Left, closing{slice: scalar.Milli, takesNull: true}, "a temporal join").as("l")
	table := t.source(h.scan, versioning{key: h.key})
	if !h.scan.EventTime.Set || !expr.Equal(h.columns[n.Times.Right], eventTimeOf(h.scan)) {
		t.refuse("a temporal join with versions that do not date from the table's watermark column")
	}
	r := table.as("r")
	found := t.view(l.and(r.fields, r.columns...), fmt.Sprintf("%s LEFT JOIN %s FOR SYSTEM_TIME AS OF %s AS r\n  ON %s",
		l.name, table.name, l.times[n.Times.Left].column, conjunction(equalities(pick(l.columns, n.LeftKeys), pick(r.columns, h.key)))))

	list := found.all()[:len(l.fields)]
	overFound := func(x expr.Expr) expr.Expr {
		return expr.Substitute(x, func(c *expr.Column) expr.Expr { return found.column(len(l.fields) + c.Index) })
	}
	list = append(list, mapped(h.columns, overFound)...)
	matches := expr.And(append(mapped(h.filters, overFound), expr.Not(expr.IsNull(list[n.Times.Left])))...)
	if n.Residual != nil {
		matches = expr.And(matches, expr.Substitute(n.Residual, func(c *expr.Column) expr.Expr { return list[c.Index] }))
	}
	if !n.Outer {
		found = t.view(found, found.name+where(t.condition(matches, found)))
	}
	for i := len(l.fields); n.Outer && i < len(list); i++ {
		list[i] = step(expr.OpCase, list[i].Type(), matches, list[i], expr.Null(list[i].Type()))
	}
	out := t.project(found, list, n.Columns())
	return t.view(out, out.name)
}
