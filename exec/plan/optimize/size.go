package optimize

import (
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/plan/rel"
)

// size is a rough guess, good for telling large inputs from small ones. Sources keep no statistics on values.
type size struct {
	rows float64
	// table is the rows before any filter, which bounds how many values a key has.
	table float64
}

const (
	unknownRows  = 1e7
	bytesPerRow  = 150
	rowsPerGroup = 10
	rowsPerList  = 5
)

func (o *optimizer) size(n plan.Node) size {
	if known, ok := o.sizes[n]; ok {
		return known
	}
	whole := func(rows float64) size { return size{rows, rows} }
	var s, last size
	for _, input := range n.Inputs() {
		last = o.size(input)
		if rel.Is[*plan.Union](n) {
			s = size{s.rows + last.rows, s.table + last.table}
		} else if s == (size{}) {
			s = last
		}
	}
	switch n := n.(type) {
	case *plan.Scan:
		return whole(tableRows(n))
	case *plan.Values:
		return whole(float64(n.Rows.Len))
	case *plan.WorkTable:
		return whole(1)
	case *rel.Use:
		o.sizes[n] = o.size(n.Shared.Root)
		return o.sizes[n]
	case *plan.Filter:
		s.rows = max(s.rows*selectivity(n.Condition), min(s.rows, 1))
	case *plan.Aggregate:
		if len(n.Keys) == 0 {
			return whole(1)
		}
		return size{max(s.rows/rowsPerGroup, 1), max(s.table/rowsPerGroup, 1)}
	case *plan.Limit:
		return s.atMost(n.Count)
	case *plan.TopN:
		if len(n.Partition) == 0 {
			return s.atMost(n.Count)
		}
	case *plan.Unnest:
		return size{s.rows * rowsPerList, s.table * rowsPerList}
	case *plan.Join:
		return joinSize(n.Kind, s, last)
	}
	return s
}

func (s size) atMost(count int64) size {
	if count != plan.NoLimit {
		s.rows = min(s.rows, float64(count))
	}
	return s
}

func joinSize(kind plan.JoinKind, left, right size) size {
	switch kind {
	case plan.Semi, plan.Anti:
		left.rows = max(left.rows/4, 1)
	case plan.Inner, plan.Left, plan.Right, plan.Full:
		return size{max(left.rows, right.rows), max(left.table, right.table)}
	}
	return left
}

func tableRows(n *plan.Scan) float64 {
	switch {
	case n.Table.Rows > 0:
		return float64(n.Table.Rows)
	case n.Table.Bytes > 0:
		return max(float64(n.Table.Bytes)/bytesPerRow, 1)
	}
	return unknownRows
}

// selectivity guesses the share of rows that pass a condition.
func selectivity(x expr.Expr) float64 {
	const equal, most = 0.05, 0.9
	call, _ := x.(*expr.Call)
	if call == nil {
		return 0.5
	}
	switch call.Name {
	case expr.OpAnd:
		share := 1.0
		for _, arg := range call.Args {
			share *= selectivity(arg)
		}
		return share
	case expr.OpOr:
		share := 0.0
		for _, arg := range call.Args {
			share += selectivity(arg)
		}
		return min(share, most)
	case expr.OpNot:
		return 1 - selectivity(call.Args[0])
	case expr.OpEq, expr.OpIsNull, expr.OpLike:
		return equal
	case expr.OpIn:
		return min(equal*float64(len(call.Args)-1), 0.5)
	case expr.OpNe:
		return most
	case expr.OpCoalesce, expr.OpTry:
		return selectivity(call.Args[0])
	}
	return 0.4
}
