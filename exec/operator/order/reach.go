package order

import (
	"math"
	"slices"

	"github.com/pulsq/pulsq/exec/aggregate"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/syntax/ast"
)

const unlimited = math.MaxInt64

// reach says which rows the window functions of a node look at, and so which must be kept or computed again.
type reach struct {
	// rows, groups and micros say how far before the last row that has its results the later rows can see.
	// Groups is negative if peers do not matter, and micros if time does not.
	rows, groups, micros int64
	// ahead is how many later rows can change a row's results, besides its peers.
	ahead int64
	// accumulates says that an aggregate runs on from the start of the partition.
	accumulates bool
	// onlyTime says that nothing from before micros matters.
	onlyTime bool
}

func newReach(node *plan.Over) reach {
	r := reach{groups: -1, micros: -1, onlyTime: true}
	inTimeOrder := len(node.Order) > 0 && node.In[0].Columns()[node.Order[0].Column].Type.IsTimestamp()
	for i := range node.Calls {
		switch call := &node.Calls[i]; call.Func.Name {
		case "row_number", "dense_rank":
			r.onlyTime = false
		case "rank":
			r.groups, r.onlyTime = max(r.groups, 0), false
		case "percent_rank", "cume_dist", "ntile":
			r.ahead = unlimited
		case "lag":
			r.rows, r.onlyTime = max(r.rows, offsetOf(node, call)), false
		case "lead":
			r.ahead = max(r.ahead, offsetOf(node, call))
		default:
			r.addFrame(call, inTimeOrder)
		}
	}
	return r
}

// offsetOf returns how many rows away a lag or lead looks, at most.
func offsetOf(node *plan.Over, call *plan.OverCall) int64 {
	switch {
	case call.IgnoreNulls:
		return unlimited
	case len(call.Args) == 1:
		return 1
	}
	for column, input := call.Args[1], node.In[0]; ; input = input.Inputs()[0] {
		switch input := input.(type) {
		case *plan.Over:
			if column < len(input.In[0].Columns()) {
				continue
			}
		case *plan.Project:
			switch e := input.Exprs[column].(type) {
			case *expr.Constant:
				return max(e.Value.Ints[0], 0)
			case *expr.Column:
				column = e.Index
				continue
			}
		}
		return unlimited
	}
}

func (r *reach) addFrame(call *plan.OverCall, inTimeOrder bool) {
	if call.Unit != ast.Rows {
		r.groups = max(r.groups, 0)
	}
	byTime := call.Unit == ast.Range && inTimeOrder
	r.onlyTime = r.onlyTime && byTime && call.Start.Kind != ast.UnboundedPreceding
	for _, bound := range []plan.Bound{call.Start, call.End} {
		offset := int64(unlimited)
		if bound.Constant {
			offset = bound.Offset
		}
		switch {
		case bound.Kind == ast.Following && call.Unit == ast.Rows:
			r.ahead = max(r.ahead, offset)
		case bound.Kind >= ast.Following:
			r.ahead = unlimited
		case bound.Kind != ast.Preceding:
		case call.Unit == ast.Rows:
			r.rows = max(r.rows, offset)
		case call.Unit == ast.Groups:
			r.groups = max(r.groups, offset)
		case byTime && bound.Constant:
			r.micros = max(r.micros, offset)
		default:
			r.rows, r.onlyTime = unlimited, false
		}
	}
	switch {
	case isRunning(call):
		r.accumulates = true
	case call.Start.Kind == ast.UnboundedPreceding && !carries(call):
		r.rows = unlimited
	}
}

// isRunning reports whether a call is an aggregate whose frame starts with the partition and only grows.
func isRunning(call *plan.OverCall) bool {
	end := call.End
	return !aggregate.IsWindow(call.Func.Name) && call.Start.Kind == ast.UnboundedPreceding &&
		(end.Constant || end.Kind == ast.CurrentRow || end.Kind == ast.UnboundedFollowing)
}

// carries reports whether the previous row's result stands for all the rows before it.
func carries(call *plan.OverCall) bool {
	return (call.Func.Name == "first_value" || call.Func.Name == "last_value") &&
		call.Start.Kind == ast.UnboundedPreceding && call.End.Kind == ast.CurrentRow
}

// sees reports whether a row is needed, whatever its time, that is so many rows and groups before the last that has
// its results.
func (r *reach) sees(rows, groups int64) bool { return rows <= r.rows || groups <= r.groups }

// since returns the sort prefix from which rows are needed for their time, given that of the last row with results.
func (r *reach) since(last int64) int64 {
	if r.micros < 0 {
		return math.MaxInt64
	}
	return operator.Later(last, -r.micros)
}

// slides returns the lengths of the frames that reach back in time, longest first, if all of them are aggregates that
// end at the current row and nothing looks ahead.
func (r *reach) slides(node *plan.Over) (lengths []int64) {
	if r.micros < 0 || r.ahead > 0 || r.rows == unlimited || r.groups > 0 {
		return nil
	}
	for _, call := range node.Calls {
		if call.Unit != ast.Range || call.Start.Kind != ast.Preceding && call.End.Kind != ast.Preceding {
			continue
		}
		if aggregate.IsWindow(call.Func.Name) || call.Func.SeesOrder() || call.End.Kind != ast.CurrentRow {
			return nil
		}
		lengths = append(lengths, call.Start.Offset)
	}
	slices.Sort(lengths)
	slices.Reverse(lengths)
	return lengths
}
