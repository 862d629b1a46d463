package plan

import (
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/internal/types"
)

// Place describes a computed column of a Scan that says where each row stands in the merge of history, whenever the
// row arrives. The value's high word is the greatest time that the row's partition has reached, and its low word
// numbers the table and the partition. In a snapshot, where a join that spills reorders rows, it also numbers the row.
// Rows with equal places are from one partition, and come in order.
type Place struct {
	// ByEventTime says that the time is the scan's event time, and not its publish time.
	ByEventTime bool
	// Table breaks ties between the tables of a union.
	Table int
}

const placeCall = "$place"

// Expr returns what stands for the place in Scan.Computed. Only the runtime can compute it.
func (p Place) Expr() expr.Expr {
	return &expr.Call{Name: placeCall, Args: []expr.Expr{expr.Bool(p.ByEventTime), expr.Int(types.BigInt, int64(p.Table))}, T: types.Decimal(38, 0)}
}

// IsPlace reports whether x stands for a Place.
func IsPlace(x expr.Expr) bool { return expr.AsCall(x, placeCall) != nil }

// AsPlace returns the Place that x stands for, if it does.
func AsPlace(x expr.Expr) (Place, bool) {
	call := expr.AsCall(x, placeCall)
	if call == nil {
		return Place{}, false
	}
	byEventTime, _ := call.Args[0].(*expr.Constant)
	table, _ := call.Args[1].(*expr.Constant)
	return Place{ByEventTime: byEventTime.Value.Bools[0], Table: int(table.Value.Ints[0])}, true
}
