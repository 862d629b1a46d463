package rel

import (
	"maps"
	"math/bits"
	"slices"

	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/plan"
)

// Set is a set of column IDs. It holds a word of bits for each 64 IDs among which it has any.
type Set map[int]uint64

// SetOf returns the set of the given IDs.
func SetOf(ids ...int) Set {
	s := Set{}
	s.Add(ids...)
	return s
}

// Produced returns the columns of a node.
func Produced(n plan.Node) Set {
	s := Set{}
	for columns := range plan.ColumnRuns(n) {
		for i := 0; i < len(columns); {
			word, ids := columns[i].ID/64, uint64(0)
			for ; i < len(columns) && columns[i].ID/64 == word; i++ {
				ids |= 1 << (columns[i].ID % 64)
			}
			s[word] |= ids
		}
	}
	return s
}

// Has reports whether an ID is in the set.
func (s Set) Has(id int) bool { return s[id/64]>>(id%64)&1 == 1 }

// Add puts IDs in the set.
func (s Set) Add(ids ...int) {
	for _, id := range ids {
		s[id/64] |= 1 << (id % 64)
	}
}

// AddAll puts another set's IDs in the set.
func (s Set) AddAll(o Set) {
	for word, ids := range o {
		s[word] |= ids
	}
}

// Intersection returns the IDs that are in both sets.
func (s Set) Intersection(o Set) Set {
	both := Set{}
	for word, ids := range s {
		if ids &= o[word]; ids != 0 {
			both[word] = ids
		}
	}
	return both
}

// Sorted returns the IDs in ascending order.
func (s Set) Sorted() (ids []int) {
	for _, word := range slices.Sorted(maps.Keys(s)) {
		for rest := s[word]; rest != 0; rest &= rest - 1 {
			ids = append(ids, 64*word+bits.TrailingZeros64(rest))
		}
	}
	return ids
}

// HasAll reports whether every ID is in the set.
func (s Set) HasAll(ids []int) bool {
	return !slices.ContainsFunc(ids, func(id int) bool { return !s.Has(id) })
}

// Disjoint reports whether the sets have no ID in common.
func (s Set) Disjoint(o Set) bool {
	for word, ids := range s {
		if o[word]&ids != 0 {
			return false
		}
	}
	return true
}

// Touches reports whether x, which may be nil, reads a column of the set.
func (s Set) Touches(x expr.Expr) bool {
	return x != nil && expr.Any(x, func(e expr.Expr) bool {
		column, ok := e.(*expr.Column)
		return ok && s.Has(column.Index)
	})
}

// Covers reports whether x reads only columns of the set.
func (s Set) Covers(x expr.Expr) bool {
	return !expr.Any(x, func(e expr.Expr) bool {
		column, ok := e.(*expr.Column)
		return ok && !s.Has(column.Index)
	})
}
