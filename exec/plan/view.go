package plan

import (
	"slices"

	"github.com/pulsq/pulsq/exec/expr"
)

// Versions says how the rows of a table replace one another.
type Versions struct {
	// Table is the name under which rows are rejected.
	Table string
	// Key identifies a row. A row with a NULL in it is keyless: it is rejected and replaces nothing.
	Key []int
	// Tombstone is a boolean column. Where it is true, the row last written under the same MessageKey is deleted.
	Tombstone, MessageKey Optional
	// Error is not NULL in a row that could not be decoded, which replaces nothing. The scan has reported it.
	Error Optional
	// Placed says that the last column is a Place, by which the newest row is told. Otherwise it is the last to come.
	Placed bool
}

// Latest keeps the newest row of each key. Its input updates only when it is a Recent or a Sliding: the row of a key
// is then the newest that has not been retracted.
type Latest struct {
	Base
	Versions Versions
}

// Columns implements Node.
func (n *Latest) Columns() []Column {
	columns := n.In[0].Columns()
	if n.Versions.Placed {
		return slices.Clip(columns[:len(columns)-1])
	}
	return columns
}

// Recent keeps the last Count rows or, if Size is set, the last rows whose BIGINT sizes add up to at most Count.
// Its input never updates.
type Recent struct {
	Base
	Count int64
	Size  Optional
	// Placed says that the last column is a Place, by which the last rows are told.
	Placed bool
}

// Columns implements Node.
func (n *Recent) Columns() []Column { return n.In[0].Columns() }

// Sliding holds each row while From <= now < Until, by the clock. Both are timestamps with a zone, and either
// may be nil for no bound. A row for which one is NULL is dropped. It appears only in followed queries.
type Sliding struct {
	Base
	From, Until expr.Expr
}

// Columns implements Node.
func (n *Sliding) Columns() []Column { return n.In[0].Columns() }
