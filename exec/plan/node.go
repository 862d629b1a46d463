// Package plan holds the nodes of a query plan, from which the runtime makes operators.
//
// In a finished plan every reference to a column is a position in the node's input. A node that is the input of two
// others is run once. While a plan is being made (packages bind and optimize) the same fields hold Column.ID instead.
package plan

import (
	"iter"

	"github.com/pulsq/pulsq/internal/types"
)

// Node is one step of a plan.
type Node interface {
	// Inputs returns the nodes whose rows it takes.
	Inputs() []Node
	// Columns describes its rows. The result must not be changed.
	Columns() []Column
	// Stream says how its rows behave.
	Stream() *Properties
	// Common returns the part that all nodes have.
	Common() *Base
}

// Base is embedded in every node.
type Base struct {
	In []Node
	Properties
}

// On returns the Base of a node with the given inputs.
func On(inputs ...Node) Base { return Base{In: inputs} }

// Inputs implements Node.
func (b *Base) Inputs() []Node { return b.In }

// Stream implements Node.
func (b *Base) Stream() *Properties { return &b.Properties }

// Common implements Node.
func (b *Base) Common() *Base { return b }

// Properties describe a node's output as a stream.
type Properties struct {
	// Live says that the rows come from a table that is being followed. Rows that are not live soon end.
	Live bool
	// Updating says that rows may be retracted. When it is false the operator must never retract, so it waits for
	// the end of any input that is not live. It is never set in a snapshot.
	Updating bool
	// Unique says that no two current rows agree on Key. With an empty Key there is at most one row.
	Unique bool
	Key    []int
	// Time lists the event-time columns, of which the watermark speaks.
	Time []int
	// Final says that the watermark was declared: what it closes stays closed, and rows behind it are late.
	Final bool
}

// Column is one column of a node's rows.
type Column struct {
	// ID tells columns apart while the plan is being made.
	ID int
	// Name is for EXPLAIN.
	Name string
	Type *types.Type
}

// Optional is a column that may be absent, as it is in the zero Optional.
type Optional struct {
	Column int
	Set    bool
}

// Some returns a column that is present.
func Some(column int) Optional { return Optional{Column: column, Set: true} }

// Types returns the types of a node's columns.
func Types(n Node) []*types.Type {
	columns := n.Columns()
	out := make([]*types.Type, len(columns))
	for i, c := range columns {
		out[i] = c.Type
	}
	return out
}

// ColumnRuns yields a node's columns in parts, without the copying that Columns does for a tree of unfinished joins.
func ColumnRuns(n Node) iter.Seq[[]Column] {
	return func(yield func([]Column) bool) { yieldColumns(n, yield) }
}

func yieldColumns(n Node, yield func([]Column) bool) bool {
	switch n := n.(type) {
	case *Filter:
		return yieldColumns(n.In[0], yield)
	case *Join:
		switch {
		case n.Out != nil:
		case n.Kind == Semi || n.Kind == Anti:
			return yieldColumns(n.In[0], yield)
		case n.Kind == Mark:
			return yieldColumns(n.In[0], yield) && yield([]Column{n.Marker})
		default:
			return yieldColumns(n.In[0], yield) && yieldColumns(n.In[1], yield)
		}
	}
	return yield(n.Columns())
}

// Walk calls visit once on each node under root, inputs first.
func Walk(root Node, visit func(Node)) {
	seen := map[Node]bool{}
	var walk func(Node)
	walk = func(n Node) {
		if seen[n] {
			return
		}
		seen[n] = true
		for _, input := range n.Inputs() {
			walk(input)
		}
		visit(n)
	}
	walk(root)
}

// Consumers counts, for each node under root, the inputs that it is.
func Consumers(root Node) map[Node]int {
	consumers := map[Node]int{}
	Walk(root, func(n Node) {
		for _, input := range n.Inputs() {
			consumers[input]++
		}
	})
	return consumers
}

// FirstColumns returns the numbers of the first n columns.
func FirstColumns(n int) []int {
	columns := make([]int, n)
	for c := range columns {
		columns[c] = c
	}
	return columns
}
