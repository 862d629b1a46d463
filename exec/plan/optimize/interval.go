package optimize

import (
	"math"
	"slices"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
)

// intervals returns the bounds that a join's residual puts on the difference between a timestamp column of each side.
// Those with two ends come first.
func (o *optimizer) intervals(residual expr.Expr, left rel.Set) []plan.Interval {
	var found []plan.Interval
	for _, term := range expr.Conjuncts(residual) {
		l, op, r, ok := rel.Comparison(term, left.Covers)
		if !ok || !l.Type().IsTimestamp() {
			continue
		}
		l, leftShift := rel.Shifted(l, o.env)
		r, rightShift := rel.Shifted(r, o.env)
		if !rel.IsColumn(l) || !rel.IsColumn(r) || left.Covers(r) {
			continue
		}
		pair := plan.Pair{Left: expr.Columns(l)[0], Right: expr.Columns(r)[0]}
		at := slices.IndexFunc(found, func(i plan.Interval) bool { return i.Pair == pair })
		if at < 0 {
			at, found = len(found), append(found, plan.Interval{Pair: pair, Lower: math.MinInt64, Upper: math.MaxInt64})
		}
		if op != expr.OpGt && op != expr.OpGe {
			found[at].Lower = max(found[at].Lower, leftShift-rightShift)
		}
		if op != expr.OpLt && op != expr.OpLe {
			found[at].Upper = min(found[at].Upper, leftShift-rightShift)
		}
	}
	closed, open := rel.Split(found, plan.Interval.IsClosed)
	return append(closed, open...)
}

// expiry sets the window end or the interval, if any, by which the rows of a live join can be forgotten.
// Any join may get a range.
func (d *deriver) expiry(n *plan.Join, s *plan.Properties) {
	width := len(n.In[0].Columns())
	intervals := d.intervals(n.Residual, rel.SetOf(plan.FirstColumns(width)...))
	for i := range intervals {
		intervals[i].Right -= width
	}
	if len(intervals) > 0 && intervals[0].IsClosed() {
		n.Range = &intervals[0]
	}
	if s.Updating || n.NullAware {
		return
	}
	left, right := d.facts[n.In[0]], d.facts[n.In[1]]
	for i, key := range n.LeftKeys {
		if left.isEnd(key) && right.isEnd(n.RightKeys[i]) {
			n.WindowEnd = &plan.Pair{Left: key, Right: n.RightKeys[i]}
			return
		}
	}
	for _, interval := range intervals {
		if left.isTime(interval.Left) && right.isTime(interval.Right) && (interval.IsClosed() || n.Kind == plan.Inner && s.Final) {
			n.Interval = &interval
			return
		}
	}
}
