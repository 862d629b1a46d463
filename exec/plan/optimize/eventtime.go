package optimize

import (
	"slices"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
)

// chooseEventTimes gives each scan that declares no event time the one that the query uses it by. Windows choose first.
// Time is left out of a snapshot that cannot see the order of its rows.
func (o *optimizer) chooseEventTimes() {
	var nodes []plan.Node
	for _, tree := range o.trees {
		plan.Walk(tree.Root, func(n plan.Node) { nodes = append(nodes, n) })
	}
	used := map[*plan.Scan]bool{}
	claim := func(n plan.Node, id int) { o.claim(n, rel.Read(o.Column(id)), used) }
	for _, n := range nodes {
		switch n := n.(type) {
		case *plan.Window:
			claim(n.In[0], n.Windows.Time)
		case *plan.WindowAggregate:
			claim(n.In[0], n.Windows.Time)
		}
	}
	for _, n := range nodes {
		o.claimForJoinOrSort(n, claim)
	}
	for _, n := range nodes {
		scan, ok := n.(*plan.Scan)
		if !ok {
			continue
		}
		if !scan.Ordered && (!scan.Live || !used[scan] && !o.demands[scan].joined) {
			scan.EventTime, scan.Declared, scan.Delay = plan.Optional{}, false, 0
		}
		at := scan.Table.Column(catalog.ColPublishTime)
		if at >= 0 && scan.Table.Columns[at].Visibility == catalog.Internal && (scan.Ordered || scan.EventTime.Set) {
			scan.PublishTime = plan.Some(scan.Out[at].ID)
		}
	}
}

func (o *optimizer) claimForJoinOrSort(n plan.Node, claim func(plan.Node, int)) {
	switch n := n.(type) {
	case *plan.Join:
		if found := o.intervals(n.Residual, rel.Produced(n.In[0])); len(found) > 0 && found[0].IsClosed() {
			claim(n.In[0], found[0].Left)
			claim(n.In[1], found[0].Right)
		}
	case *plan.TemporalJoin:
		claim(n.In[0], n.Times.Left)
		claim(n.In[1], n.Times.Right)
	case *plan.Over:
		// Only a declared watermark is of use to these, so they take no time that is not there already.
		if len(n.Order) > 0 && isDeclared(n) {
			claim(n.In[0], n.Order[0].Column)
		}
	case *plan.Match:
		if len(n.Order) > 0 && isDeclared(n) {
			claim(n.In[0], n.Order[0].Column)
		}
	}
}

func isDeclared(n plan.Node) bool {
	return rel.Contains(n, func(n plan.Node) bool {
		scan, ok := n.(*plan.Scan)
		return ok && scan.Declared
	})
}

// claim follows a time over the columns of n down to the scans that it comes from.
func (o *optimizer) claim(n plan.Node, time expr.Expr, used map[*plan.Scan]bool) {
	const largest = 200
	if !time.Type().IsTimestamp() || !expr.IsDeterministic(time) || len(expr.Columns(time)) == 0 || expr.Size(time) > largest {
		return
	}
	via := func(input plan.Node, from []plan.Column, to []expr.Expr) {
		o.claim(input, rel.Replace(time, rel.Definitions(from, to)), used)
	}
	switch n := n.(type) {
	case *plan.Scan:
		if used[n] = true; !n.EventTime.Set {
			// The scan sees rows that the query's filters drop.
			if time = rel.Instant(time, o.env); expr.CanFail(time) {
				time = rel.Op(expr.OpTry, time)
			}
			o.setEventTime(n, time)
		}
	case *plan.Project:
		via(n.In[0], n.Out, n.Exprs)
	case *rel.Use:
		via(n.Shared.Root, n.Out, rel.ReadAll(n.Shared.Columns))
	case *plan.Union:
		for _, input := range n.In {
			via(input, n.Out, rel.ReadAll(input.Columns()))
		}
	case *plan.Aggregate:
		if len(n.Calls) == 0 {
			o.claim(n.In[0], time, used)
		}
	case *plan.Filter, *plan.Limit, *plan.Unnest, *plan.Window, *plan.Sliding, *plan.Over, *plan.TopN,
		*plan.Join, *plan.TemporalJoin, *plan.LookupJoin:
		for _, input := range n.Inputs() {
			if rel.Produced(input).Covers(time) {
				o.claim(input, time, used)
			}
		}
	}
}

func (o *optimizer) setEventTime(scan *plan.Scan, time expr.Expr) {
	if column, ok := time.(*expr.Column); ok {
		scan.EventTime = plan.Some(column.Index)
		return
	}
	column := o.NewColumn(rel.Label(time), time.Type())
	scan.Computed, scan.Out = append(slices.Clip(scan.Computed), time), append(slices.Clip(scan.Out), column)
	scan.EventTime = plan.Some(column.ID)
}
