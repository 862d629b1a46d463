package plan

import (
	"slices"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/internal/vec"
)

// Scan reads a table. Its columns are Fields, then Computed.
type Scan struct {
	Base
	Table  *catalog.Table
	Fields []catalog.Field
	// Computed are expressions over Fields.
	Computed []expr.Expr
	Out      []Column

	// Constraints, Limit and Latest go into the catalog.ScanRequest.
	Constraints []catalog.Constraint
	Limit       int64
	Latest      bool
	// FromStart marks the table side of a join, which the start setting does not shorten.
	FromStart bool

	// EventTime is the timestamp column that drives the watermark, which trails it by Delay microseconds if it is
	// Declared. If it is not, the column was chosen for the way the query uses it.
	EventTime Optional
	Declared  bool
	Delay     int64
	// PublishTime is set when the table has that column and order or time matters.
	PublishTime Optional
	// Ordered says that the query can see the order in which partitions are merged, and Interleaved that it can
	// also see how their rows fall among those of other tables.
	Ordered, Interleaved bool
}

// Columns implements Node.
func (n *Scan) Columns() []Column { return n.Out }

// Values gives constant rows.
type Values struct {
	Base
	Rows *vec.Batch
	Out  []Column
}

// Columns implements Node.
func (n *Values) Columns() []Column { return n.Out }

// Filter keeps the rows for which Condition is true.
type Filter struct {
	Base
	Condition expr.Expr
}

// Columns implements Node.
func (n *Filter) Columns() []Column { return n.In[0].Columns() }

// Project computes one column from each of Exprs.
type Project struct {
	Base
	Exprs []expr.Expr
	Out   []Column
	// Remember is set when the input updates and an expression, such as random() or now(), may not give the same
	// value twice. A retraction must then repeat the output row that was emitted for an equal input row.
	Remember bool
}

// Columns implements Node.
func (n *Project) Columns() []Column { return n.Out }

// NoLimit is the Count of a Limit or TopN that only skips rows.
const NoLimit int64 = -1

// Limit skips Offset rows and passes the next Count. Its input never updates.
type Limit struct {
	Base
	Offset, Count int64
}

// Columns implements Node.
func (n *Limit) Columns() []Column { return n.In[0].Columns() }

// Unnest gives a row for each position in the longest of Lists, which are arrays and maps. Its columns are the input
// columns in Keep; then for each list its element, the fields of an element that is a row, or a key and a value,
// NULL past the list's end; then, with Ordinality, the BIGINT position from 1.
type Unnest struct {
	Base
	Keep       []int
	Lists      []int
	Ordinality bool
	// Outer gives one row, NULL after the kept columns, where every list is empty or NULL.
	Outer bool
	// Added are the columns after the kept ones. Keep and Out are unset until the plan is finished.
	Added, Out []Column
}

// Columns implements Node.
func (n *Unnest) Columns() []Column {
	if n.Out != nil {
		return n.Out
	}
	return n.inputAnd(n.Added)
}

// Union passes on the rows of all its inputs, which have the same types.
type Union struct {
	Base
	Out []Column
}

// Columns implements Node.
func (n *Union) Columns() []Column { return n.Out }

// Recursive gives the rows of In[0], then runs In[1] afresh, with Work holding the rows that the last round gave,
// until a round gives none. Nothing under it is live, and no node under In[1] is used outside it.
type Recursive struct {
	Base
	Work *WorkTable
	// Distinct drops, from the result and from Work, the rows that were given before.
	Distinct bool
	Out      []Column
}

// Columns implements Node.
func (n *Recursive) Columns() []Column { return n.Out }

// WorkTable is the leaf by which a Recursive reads its last round.
type WorkTable struct {
	Base
	Out []Column
}

// Columns implements Node.
func (n *WorkTable) Columns() []Column { return n.Out }

// inputAnd returns the columns of a node's first input, then more.
func (b *Base) inputAnd(more []Column) []Column { return slices.Concat(b.In[0].Columns(), more) }
