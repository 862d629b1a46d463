package optimize

import (
	"slices"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/aggregate"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
	"github.com/pulsq/pulsq/exec/syntax/ast"
)

// demand is what the consumers of some rows can see of them.
type demand struct {
	order orderNeed
	// interleaved says that they meet the rows of another table, in an order that is seen.
	interleaved bool
	// kept says that a consumer remembers the rows, so that it matters when they leave.
	kept bool
	// joined says that they are joined, and fromStart that they are the table side of a join.
	joined, fromStart bool
}

type orderNeed uint8

const (
	orderUnseen   orderNeed = iota
	orderShown              // the rows are listed in their order, or it settles ties that their values could
	orderDecisive           // their order decides which rows or values there are
)

func (d demand) with(o demand) demand {
	return demand{max(d.order, o.order), d.interleaved || o.interleaved, d.kept || o.kept, d.joined || o.joined, d.fromStart || o.fromStart}
}

// spreadDemands tells each scan how its rows are used, and drops the sorts that nothing can see.
func (o *optimizer) spreadDemands() {
	shared := map[*rel.Shared]demand{o.trees[len(o.trees)-1]: {order: orderShown}}
	var spread func(n plan.Node, d demand) plan.Node
	spread = func(n plan.Node, d demand) plan.Node {
		switch n := n.(type) {
		case *rel.Use:
			shared[n.Shared] = shared[n.Shared].with(d)
		case *plan.Scan:
			replayed := n.Live && o.settings.AllChanges()
			n.Ordered, n.Interleaved, n.FromStart = d.order != orderUnseen || replayed, d.interleaved || replayed, d.fromStart
			o.demands[n] = d
		case *plan.Filter:
			o.demands[n] = d
		case *plan.Sort:
			if o.demands[n] = d; d.order == orderUnseen {
				return spread(n.In[0], d)
			}
		case *plan.Latest:
			o.allowCompaction(n)
		}
		for i, input := range n.Inputs() {
			n.Common().In[i] = spread(input, inputDemand(n, i, d))
		}
		return n
	}
	for _, tree := range slices.Backward(o.trees) {
		tree.Root = spread(tree.Root, shared[tree])
	}
}

func inputDemand(n plan.Node, input int, d demand) demand {
	keeps := func(seesOrder bool) {
		if d.kept, d.order = true, orderUnseen; seesOrder {
			d.order = orderDecisive
		}
	}
	switch n := n.(type) {
	case *plan.Limit:
		d.order = orderDecisive
	case *plan.Aggregate:
		keeps(slices.ContainsFunc(n.Calls, seesOrder) || len(n.Calls) == 0 && d.order == orderDecisive)
	case *plan.WindowAggregate:
		keeps(slices.ContainsFunc(n.Calls, seesOrder))
	case *plan.Union:
		d.interleaved = d.interleaved || d.order != orderUnseen
	case *plan.Join:
		d.interleaved = d.interleaved || d.order == orderDecisive
		keeps(input == 0 && d.order == orderDecisive)
		d.joined = true
	case *plan.TemporalJoin:
		if d.joined = true; input == 1 {
			d = demand{order: orderDecisive, fromStart: true}
		}
	case *plan.TopN:
		if d.kept, d.order = true, min(d.order, orderShown); n.Ranking == plan.RowNumber {
			d.order = orderShown
		}
	case *plan.Over:
		if keeps(d.order == orderDecisive); slices.ContainsFunc(n.Calls, seesTies) {
			d.order = max(d.order, orderShown)
		}
	case *plan.Latest:
		keeps(true)
		d.fromStart = d.fromStart || d.joined
	case *plan.Recent, *plan.Match:
		d.order, d.kept = orderDecisive, false
	}
	return d
}

func seesOrder(call plan.Call) bool { return call.Func.SeesOrder() }

// seesTies reports whether a window function can tell the order of rows that sort alike.
func seesTies(call plan.OverCall) bool {
	if aggregate.IsWindow(call.Func.Name) {
		return !slices.Contains([]string{"rank", "dense_rank", "percent_rank", "cume_dist"}, call.Func.Name)
	}
	return call.Unit == ast.Rows || call.Func.SeesOrder()
}

// allowCompaction tells a scan when only the newest message of each message key matters.
func (o *optimizer) allowCompaction(n *plan.Latest) {
	v := n.Versions
	if !v.MessageKey.Set || !slices.Equal(v.Key, []int{v.MessageKey.Column}) || o.env.Following && o.settings.AllChanges() {
		return
	}
	below := n.In[0]
	for {
		filter, ok := below.(*plan.Filter)
		if !rel.Is[*plan.Project](below) && (!ok || !rel.SetOf(v.Key...).Covers(filter.Condition)) {
			break
		}
		below = below.Inputs()[0]
	}
	if scan, ok := below.(*plan.Scan); ok {
		scan.Latest = scan.Table.Column(catalog.ColKey) >= 0
	}
}
