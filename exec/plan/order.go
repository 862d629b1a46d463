package plan

import (
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/vec"
)

// Sort orders all its rows, keeping ties as they came. Its input is never live.
type Sort struct {
	Base
	Order []vec.SortKey
}

// Columns implements Node.
func (n *Sort) Columns() []Column { return n.In[0].Columns() }

// Ranking is a way to number ordered rows.
type Ranking uint8

// The rankings. FETCH FIRST … WITH TIES is Rank.
const (
	RowNumber Ranking = iota
	Rank
	DenseRank
)

// TopN keeps the rows of each partition whose number is above Offset and at most Offset+Count. Ties go to the row
// that came first, and Order may be empty. If its input is not live it emits each partition in order.
// Its columns are the input's, then Added.
type TopN struct {
	Base
	Partition []int
	Order     []vec.SortKey
	Ranking   Ranking
	// Count may be NoLimit.
	Offset, Count int64
	// Added is empty, or the BIGINT number of the row.
	Added []Column
	// WindowEnd is one of Partition, set only when time is final. A partition is emitted once, and forgotten, when
	// the watermark reaches its value.
	WindowEnd Optional
}

// Columns implements Node.
func (n *TopN) Columns() []Column { return n.inputAnd(n.Added) }

// Over computes window functions. Its columns are the input's, then one for each call.
//
// If it is live and not Updating, then time is final, the first key of Order is an ascending event time, and no
// call looks ahead: a row is emitted when the watermark passes it. Or else Order is empty and every call is
// row_number or has a ROWS frame that ends by the current row: a row is emitted as it comes.
type Over struct {
	Base
	Partition []int
	Order     []vec.SortKey
	Calls     []OverCall
	Added     []Column
}

// Columns implements Node.
func (n *Over) Columns() []Column { return n.inputAnd(n.Added) }

// OverCall is a function and its frame, which is filled in even where the query left it out.
type OverCall struct {
	Call
	IgnoreNulls bool
	Unit        ast.FrameUnit
	Start, End  Bound
}

// Bound is one end of a frame. Only Preceding and Following use the fields after Kind.
type Bound struct {
	Kind ast.BoundKind
	// Column holds, for Rows and Groups, the BIGINT offset, which is an error if NULL or negative. For Range it holds
	// the row's order key moved by the offset, to be compared with the Key column of the other rows, which is the
	// order key in the same type.
	Column, Key int
	// Constant says that the offset is always Offset: rows, groups, or microseconds of a timestamp.
	Constant bool
	Offset   int64
}
