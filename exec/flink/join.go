package flink

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

var joinKinds = map[plan.JoinKind]string{plan.Inner: "JOIN", plan.Left: "LEFT JOIN", plan.Right: "RIGHT JOIN", plan.Full: "FULL JOIN"}

// pairing is the two sides of a join, under the aliases l and r, and the terms by which their rows match.
type pairing struct {
	l, r relation
	// both has the columns of the join's inputs, and keys a term for each of its keys.
	both       relation
	keys, rest []string
}

func (t *translator) join(n *plan.Join) relation {
	p := t.pair(n)
	on, out := slices.Concat(p.keys, p.rest), p.both.timeless()
	timed := n.WindowEnd == nil && n.Interval != nil && n.Interval.IsClosed()
	switch closes := timed || n.WindowEnd != nil; {
	case n.Kind == plan.Single:
		t.refuse("a scalar subquery that is not known to give one row at most")
	case n.Kind == plan.Mark && !n.Updating:
		t.refuse("IN or EXISTS as a value, over windows or an interval,")
	case n.Kind == plan.Mark:
		return t.mark(n, p)
	case n.Kind != plan.Inner && n.Kind != plan.Semi && !n.Updating && !closes:
		t.refuse("an outer join whose rows are final")
	case n.Kind == plan.Semi || n.Kind == plan.Anti && !timed:
		return t.view(out.only(n.Output), p.l.name+where(p.exists(n.Kind == plan.Semi, on)))
	}
	kind, filter := joinKinds[n.Kind], ""
	if timed {
		left, right := p.l.times[n.Interval.Left].column, p.r.times[n.Interval.Right].column
		on = append(on, right+" >= "+t.shifted(left, n.Interval.Lower), right+" <= "+t.shifted(left, n.Interval.Upper))
	}
	switch {
	case timed && n.Kind == plan.Anti:
		kind, filter = joinKinds[plan.Left], where(p.r.columns[n.Interval.Right]+" IS NULL")
	case timed && n.Kind == plan.Inner:
		out.times = map[int]attribute{n.Interval.Left: p.l.times[n.Interval.Left], len(n.In[0].Columns()) + n.Interval.Right: p.r.times[n.Interval.Right]}
	case n.WindowEnd != nil && (n.Kind == plan.Inner || n.Kind == plan.Left):
		out.times = p.l.times
	}
	return t.view(out.only(n.Output), fmt.Sprintf("%s %s %s\n  ON %s%s", p.l.name, kind, p.r.name, conjunction(on), filter))
}

func conjunction(terms []string) string {
	if len(terms) == 0 {
		return "TRUE"
	}
	return strings.Join(terms, " AND ")
}

func (t *translator) pair(n *plan.Join) (p pairing) {
	l, leftKeys := t.withKeys(t.relation(n.In[0]), n.LeftKeys, n.NullEqual)
	r, rightKeys := t.withKeys(t.relation(n.In[1]), n.RightKeys, n.NullEqual)
	switch {
	case n.WindowEnd != nil:
		l, r = t.byWindow(l, n.WindowEnd.Left), t.byWindow(r, n.WindowEnd.Right)
		l.name, r.name = "(SELECT * FROM "+l.name+")", "(SELECT * FROM "+r.name+")"
		p.rest = []string{"l.window_start = r.window_start", "l.window_end = r.window_end"}
	case n.Interval != nil && n.Interval.IsClosed():
		c := closing{slice: scalar.Milli, takesNull: true}
		l, r = t.timely(l, n.Interval.Left, c, "an interval join"), t.timely(r, n.Interval.Right, c, "an interval join")
	}
	p.l, p.r = l.as("l"), r.as("r")
	p.keys = equalities(pick(p.l.columns, leftKeys), pick(p.r.columns, rightKeys))
	right := p.r.only(upTo(len(n.In[1].Columns())))
	if p.both = p.l.only(upTo(len(n.In[0].Columns()))).and(right.fields, right.columns...); n.Residual != nil {
		p.rest = append(p.rest, t.value(n.Residual, p.both))
	}
	return p
}

// withKeys adds a column for each key that Flink's equality would be wrong for, and returns the columns to compare.
func (t *translator) withKeys(in relation, keys []int, nullEqual []bool) (relation, []int) {
	out, compared := in, slices.Clone(keys)
	for i, key := range keys {
		switch of := in.fields[key].Type; {
		case of.IsFloat() || of.IsNested():
			t.refuse("joining by a value of type %s", of)
		case i < len(nullEqual) && nullEqual[i]:
			compared[i], out = len(out.fields), out.and(field("key", types.Varchar), t.value(t.rank(in, []vec.SortKey{{Column: key}}, 0), in))
		case of.Kind == types.KindTimestampTZ:
			compared[i], out = len(out.fields), out.and(field("key", types.Timestamp(of.Precision)), in.columns[key]+".utc")
		}
	}
	if len(out.fields) == len(in.fields) {
		return in, compared
	}
	return t.view(out, in.name), compared
}

// exists returns the condition that a left row has a match, or that it has none.
func (p pairing) exists(wanted bool, on []string) string {
	sql := "EXISTS (SELECT 1 FROM " + p.r.name + " WHERE " + conjunction(on) + ")"
	if !wanted {
		return "NOT " + sql
	}
	return sql
}

// mark gives each left row from the one branch that is for its mark, as Flink has no such join.
func (t *translator) mark(n *plan.Join, p pairing) relation {
	on := slices.Concat(p.keys, p.rest)
	branch := func(mark string, terms ...string) relation {
		return t.view(p.both.timeless().only(n.Output).and([]plan.Column{n.Marker}, "CAST("+mark+" AS BOOLEAN)"), p.l.name+where(terms...))
	}
	matched, unmatched := branch("TRUE", p.exists(true, on)), p.exists(false, on)
	if !n.NullAware {
		return t.union([]relation{matched, branch("FALSE", unmatched)})
	}
	last := len(p.keys) - 1
	unknown := expr.Or(expr.IsNull(p.both.column(n.LeftKeys[last])), expr.IsNull(p.both.column(len(n.In[0].Columns())+n.RightKeys[last])))
	perhaps := slices.Concat(p.keys[:last], p.rest, []string{t.value(unknown, p.both)})
	return t.union([]relation{matched, branch("NULL", unmatched, p.exists(true, perhaps)), branch("FALSE", unmatched, p.exists(false, perhaps))})
}

// shifted returns a time attribute moved by the whole milliseconds in so many microseconds. The join's own
// condition still has the exact bounds.
func (t *translator) shifted(time string, micros int64) string {
	if micros < 0 {
		return time + " - " + t.interval(-micros/scalar.Milli*scalar.Milli)
	}
	return time + " + " + t.interval(micros/scalar.Milli*scalar.Milli)
}

func equalities(left, right []string) []string {
	return mapped(upTo(len(left)), func(i int) string { return left[i] + " = " + right[i] })
}
