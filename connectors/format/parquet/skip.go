package parquet

import (
	"cmp"
	"slices"
	"sort"

	"github.com/parquet-go/parquet-go"

	"github.com/pulsq/pulsq/catalog"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// Condition is a constraint on a top-level column.
type Condition struct {
	column   string
	t        *types.Type
	min, max *vec.Vector
	// in is sorted.
	in *vec.Vector
}

// NewCondition returns the condition that the named column meets the constraint.
func NewCondition(column string, c catalog.Constraint) *Condition {
	condition := &Condition{column: column, t: cmp.Or(c.Min, c.Max, c.In).Type, min: c.Min, max: c.Max}
	if c.In != nil {
		order := make([]int32, c.In.Len())
		for i := range order {
			order[i] = int32(i)
		}
		slices.SortFunc(order, func(i, j int32) int { return vec.Compare(c.In, int(i), c.In, int(j)) })
		condition.in = vec.New(c.In.Type)
		condition.in.RefRows(c.In, order)
	}
	return condition
}

// find returns the column among those of a row, or nil if none has both its name and its type.
func (c *Condition) find(row *node) *node {
	if part := row.part(c.column); part != nil && part.t.Equal(c.t) && part.put != nil {
		return part
	}
	return nil
}

// excludes reports whether no value from row least of v up to row greatest meets the condition.
func (c *Condition) excludes(v *vec.Vector, least, greatest int) bool {
	if c.min != nil && vec.Compare(c.min, 0, v, greatest) > 0 || c.max != nil && vec.Compare(c.max, 0, v, least) < 0 {
		return true
	}
	if c.in == nil {
		return false
	}
	first := sort.Search(c.in.Len(), func(i int) bool { return vec.Compare(c.in, i, v, least) >= 0 })
	return first == c.in.Len() || vec.Compare(c.in, first, v, greatest) > 0
}

// Excludes reports whether a row group's statistics show that none of its rows meets the conditions.
func (f *File) Excludes(group int, conditions []*Condition) bool {
	return slices.ContainsFunc(conditions, func(c *Condition) bool {
		column := c.find(f.root)
		if column == nil {
			return false
		}
		bounds := f.bounds(group, column)
		return bounds != nil && c.excludes(bounds, 0, 1)
	})
}

// bounds returns the least and the greatest value of a column, or nil if they are unknown or not in SQL's order.
func (f *File) bounds(group int, n *node) (bounds *vec.Vector) {
	defer guard(new(error))
	if t := n.t; !t.IsInteger() && !t.IsTimestamp() && t.Kind != types.KindDate && t.Kind != types.KindDecimal && !n.isText {
		return nil
	}
	chunk, ok := f.file.RowGroups()[group].ColumnChunks()[n.leaves[0].column].(*parquet.FileColumnChunk)
	if !ok || chunk.Type().Kind() == parquet.Int96 {
		return nil
	}
	v := vec.New(n.t)
	if least, greatest, known := chunk.Bounds(); !known || n.put(v, least) != nil || n.put(v, greatest) != nil || vec.Compare(v, 0, v, 1) > 0 {
		return nil
	}
	return v
}
