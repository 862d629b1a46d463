package plan

import (
	"math"
	"slices"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/expr"
)

// JoinKind says which rows a Join gives.
type JoinKind uint8

// The kinds of join.
const (
	Inner JoinKind = iota
	Left
	Right
	Full
	// Semi gives each left row that has a match, and Anti each that has none.
	Semi
	Anti
	// Mark gives each left row and whether it has a match.
	Mark
	// Single is Left, but fails if a left row has two matches, as a scalar subquery must.
	Single
)

// Join pairs the rows of In[0], the left, with those of In[1], the right, which is the side to build on.
type Join struct {
	Base
	Kind JoinKind
	// Rows match when their keys, which have the same types and may be none, are equal and Residual is true.
	// NULL equals NULL only in the keys for which NullEqual is set. NaN matches as NULL does.
	LeftKeys, RightKeys []int
	NullEqual           []bool
	// Residual is over the left columns followed by the right ones. It may be nil.
	Residual expr.Expr
	// NullAware makes a Mark join three-valued, for IN. The mark of a left row with no match is NULL if some right
	// row matches in all but the last key, and either row's last key is NULL.
	NullAware bool

	// Output picks the join's columns from the left columns followed by the right ones. Semi, Anti and Mark pick only
	// left ones, and Mark adds Marker after them. Out describes the result; both are unset until the plan is finished.
	Output []int
	Out    []Column
	Marker Column

	// Interval, if not nil, bounds the times of rows that match. Residual still checks it.
	Interval *Interval
	// Range may take the place of Interval where no watermark speaks of the times. It only narrows the search.
	Range *Interval
	// WindowEnd, if not nil, names two keys. Their rows are complete when the watermark reaches their value.
	WindowEnd *Pair
}

// Pair is a column of a join's left input and a column of its right input.
type Pair struct{ Left, Right int }

// Interval says that rows match only if the right time less the left time is from Lower to Upper microseconds,
// inclusive. Each input's watermark speaks of its time. Rows may be forgotten only if the join's time is Final.
type Interval struct {
	Pair
	// One end may be open, as math.MinInt64 or math.MaxInt64, in an Inner join whose inputs' times are final.
	Lower, Upper int64
}

// IsClosed reports whether the interval has both ends.
func (i Interval) IsClosed() bool { return i.Lower != math.MinInt64 && i.Upper != math.MaxInt64 }

// Columns implements Node.
func (n *Join) Columns() []Column {
	if n.Out != nil {
		return n.Out
	}
	return slices.Concat(slices.Collect(ColumnRuns(n))...)
}

// TemporalJoin pairs each row of In[0] with the version of a row of In[1] that was current at its time.
// In[1] never updates: it is the table's history. The columns are the left ones, then the right ones.
type TemporalJoin struct {
	Base
	// Outer keeps the left rows that have no match.
	Outer bool
	// LeftKeys are compared with Versions.Key. A NULL matches nothing.
	LeftKeys []int
	Versions Versions
	// Times are the left row's time and the time from which a version holds.
	Times Pair
	// Published is a right column of the same type, which dates a tombstone that has no time of its own.
	Published Optional
	// Watermarked says that the left input's watermark speaks of its time. The right input's always does.
	Watermarked bool
	// Residual is over the left columns followed by the right ones. It may be nil.
	Residual expr.Expr
}

// Columns implements Node.
func (n *TemporalJoin) Columns() []Column { return n.inputAnd(n.In[1].Columns()) }

// LookupJoin asks a table, whose Source is a catalog.Lookup, for the rows that match each row of its one input.
// Its columns are the input's, then Fields. If the input updates, a retraction must repeat what was emitted.
type LookupJoin struct {
	Base
	// Outer keeps the rows that have no match.
	Outer bool
	Table *catalog.Table
	// Keys are input columns with the types of the table's KeyColumns. A NULL matches nothing.
	Keys       []int
	KeyColumns []int
	Fields     []catalog.Field
	Added      []Column
	// Residual is over the node's columns. It may be nil.
	Residual expr.Expr
}

// Columns implements Node.
func (n *LookupJoin) Columns() []Column { return slices.Concat(n.In[0].Columns(), n.Added) }
