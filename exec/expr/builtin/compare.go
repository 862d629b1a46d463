package builtin

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/exec/expr/search"
	"github.com/pulsq/pulsq/internal/int128"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// relation is the set of outcomes for which a comparison is true.
type relation uint8

const (
	less relation = 1 << iota
	equal
	greater
)

func (r relation) holds(order int) bool { return r>>(order+1)&1 == 1 }

func comparisons() []*fn.Definition {
	return []*fn.Definition{
		operator("=", on("T, T -> boolean", comparison(equal))),
		operator("<>", on("T, T -> boolean", comparison(less|greater))),
		operator("<", on("O, O -> boolean", comparison(less))),
		operator("<=", on("O, O -> boolean", comparison(less|equal))),
		operator(">", on("O, O -> boolean", comparison(greater))),
		operator(">=", on("O, O -> boolean", comparison(greater|equal))),
		operator("IS DISTINCT FROM", on("T, T -> boolean", totalComparison(less|greater).WithNulls())),
		operator("IS NOT DISTINCT FROM", on("T, T -> boolean", totalComparison(equal).WithNulls())),
	}
}

func comparison(r relation) fn.Impl {
	return fn.PerSite(func(s *fn.Site) fn.Impl {
		switch t := s.Args[0]; vec.LayoutOf(t) {
		case vec.Ints:
			return orderedComparison[int64](r)
		case vec.Floats:
			return orderedComparison[float64](r)
		case vec.Strs:
			if constant := slices.IndexFunc(s.Constants, isSet); constant >= 0 && (r == equal || r == less|greater) {
				return textEquality(1-constant, s.Constants[constant].Strs[0], r == equal)
			}
			return orderedComparison[string](r)
		case vec.Instants:
			return instantComparison(r)
		case vec.Lists, vec.Rows:
			return nestedComparison(r)
		default:
			if t.Kind == types.KindDecimal {
				return wideComparison(r)
			}
			return totalComparison(r)
		}
	}).Fast()
}

// isSet reports whether a site's argument is a constant other than NULL.
func isSet(constant *vec.Vector) bool { return constant != nil && !constant.IsNull(0) }

// textEquality compares argument k with a constant.
func textEquality(k int, constant string, wanted bool) fn.Impl {
	return fn.Batch(func(c *fn.Call) error {
		out := fn.Results[bool](c)
		clear(out)
		if search.MarkEqual(out, fn.Arg[string](c, k), constant); !wanted {
			for i, same := range out {
				out[i] = !same
			}
		}
		return nil
	})
}

func wideComparison(r relation) fn.Impl {
	return fn.Batch(func(c *fn.Call) error {
		a, b, out := fn.Arg[int128.Int](c, 0), fn.Arg[int128.Int](c, 1), fn.Results[bool](c)
		for i := range out {
			out[i] = r>>(1+wideBelow(b[i], a[i])-wideBelow(a[i], b[i]))&1 == 1
		}
		return nil
	})
}

// wideBelow is 1 if a < b, and otherwise 0. It does not branch.
func wideBelow(a, b int128.Int) uint64 {
	const sign = 1 << 63
	_, borrow := bits.Sub64(a.Lo, b.Lo, 0)
	_, borrow = bits.Sub64(uint64(a.Hi)^sign, uint64(b.Hi)^sign, borrow)
	return borrow
}

func orderedComparison[T int64 | float64 | string](r relation) fn.Impl {
	return fn.Batch(func(c *fn.Call) error {
		compareSlices(fn.Results[bool](c), r, fn.Arg[T](c, 0), fn.Arg[T](c, 1))
		return nil
	})
}

func compareSlices[T cmp.Ordered](out []bool, r relation, a, b []T) {
	if r == greater || r == greater|equal {
		r, a, b = r^(less|greater), b, a
	}
	a, b = a[:len(out)], b[:len(out)]
	switch r {
	case less:
		for i := range out {
			out[i] = a[i] < b[i]
		}
	case less | equal:
		for i := range out {
			out[i] = a[i] <= b[i]
		}
	default:
		wanted := r == equal
		for i := range out {
			out[i] = (a[i] == b[i]) == wanted
		}
	}
}

func instantComparison(r relation) fn.Impl {
	return fn.Batch(func(c *fn.Call) error {
		a, b, out := c.Args[0], c.Args[1], fn.Results[bool](c)
		compareSlices(out, r, a.Ints, b.Ints)
		if a.Type.Precision > 6 {
			for i := range out {
				if a.Ints[i] == b.Ints[i] {
					out[i] = r.holds(cmp.Compare(a.Extras[i].Nanos, b.Extras[i].Nanos))
				}
			}
		}
		return nil
	})
}

func totalComparison(r relation) fn.Impl {
	return fn.Batch(func(c *fn.Call) error {
		a, b, out := c.Args[0], c.Args[1], fn.Results[bool](c)
		for i := range out {
			out[i] = r.holds(vec.Compare(a, i, b, i))
		}
		return nil
	}).Fast()
}

// nestedComparison gives NULL where the answer depends on a NULL inside the values.
func nestedComparison(r relation) fn.Impl {
	return fn.Compute(func(c *fn.Call, i int) (bool, error) {
		if r == equal || r == less|greater {
			same, known := equals(c.Args[0], i, c.Args[1], i)
			return same == (r == equal), nullUnless(known)
		}
		order, known := compareNested(c.Args[0], i, c.Args[1], i)
		return order != unordered && r.holds(order), nullUnless(known)
	})
}

func nullUnless(known bool) error {
	if known {
		return nil
	}
	return fn.ErrNull
}

func isNaN(v *vec.Vector, i int) bool { return v.Layout == vec.Floats && math.IsNaN(v.Floats[i]) }

// equals is SQL's =. The answer is not known if it depends on a NULL.
func equals(a *vec.Vector, i int, b *vec.Vector, j int) (same, known bool) {
	if a.IsNull(i) || b.IsNull(j) {
		return false, false
	}
	known = true
	differs := func(child, x, y int) bool {
		partSame, partKnown := equals(a.Children[child], x, b.Children[child], y)
		known = known && partKnown
		return partKnown && !partSame
	}
	switch a.Layout {
	case vec.Rows:
		for f := range a.Children {
			if differs(f, i, j) {
				return false, true
			}
		}
	case vec.Lists:
		if listLength(a, i) != listLength(b, j) {
			return false, true
		}
		partner := partners(a, b, j)
		for e, to := a.List(i); e < to; e++ {
			if other := partner(e, e-int(a.Offsets[i])); other < 0 || differs(len(a.Children)-1, e, other) {
				return false, true
			}
		}
	default:
		return !isNaN(a, i) && vec.Compare(a, i, b, j) == 0, true
	}
	return known, known
}

// partners returns how to find, in list j of b, the counterpart of an element of a: by position, or in a map by key.
func partners(a, b *vec.Vector, j int) func(element, position int) int {
	from, to := b.List(j)
	if a.Type.Kind == types.KindArray {
		return func(_, position int) int { return from + position }
	}
	var keys fn.Set
	fillSet(&keys, b.Children[0], from, to)
	return func(element, _ int) int {
		if position := keys.Find(a.Children[0], element); position >= 0 {
			return int(keys.Rows()[position])
		}
		return -1
	}
}

func fillSet(set *fn.Set, v *vec.Vector, from, to int) {
	set.Reset(v)
	for e := from; e < to; e++ {
		set.Add(e)
	}
}

func listLength(v *vec.Vector, i int) int { return int(v.Offsets[i+1] - v.Offsets[i]) }

// unordered is the outcome of comparing with NaN.
const unordered = 2

func compareNested(a *vec.Vector, i int, b *vec.Vector, j int) (order int, known bool) {
	switch {
	case a.IsNull(i) || b.IsNull(j):
		return 0, false
	case a.Layout == vec.Rows:
		for f := range a.Children {
			if order, known := compareNested(a.Children[f], i, b.Children[f], j); order != 0 || !known {
				return order, known
			}
		}
		return 0, true
	case a.Layout == vec.Lists:
		for e := range min(listLength(a, i), listLength(b, j)) {
			order, known := compareNested(a.Children[0], int(a.Offsets[i])+e, b.Children[0], int(b.Offsets[j])+e)
			if order != 0 || !known {
				return order, known
			}
		}
		return cmp.Compare(listLength(a, i), listLength(b, j)), true
	case isNaN(a, i) || isNaN(b, j):
		return unordered, true
	}
	return vec.Compare(a, i, b, j), true
}

// In implements x IN (list) for a list of constants that are not nested. Its one argument is x.
func In(list *vec.Vector) fn.Impl {
	const short = 6
	hasNull := slices.Contains(list.Nulls, true)
	var set fn.Set
	fillSet(&set, list, 0, list.Len())
	return fn.Batch(func(c *fn.Call) error {
		x, out := c.Args[0], fn.Results[bool](c)
		switch plain := !hasNull && list.Len() <= short; {
		case plain && x.Layout == vec.Ints:
			for i := range out {
				out[i] = slices.Contains(list.Ints, x.Ints[i])
			}
		case plain && x.Layout == vec.Strs:
			clear(out)
			for _, member := range list.Strs {
				search.MarkEqual(out, x.Strs[:len(out)], member)
			}
		default:
			for i := range out {
				if out[i] = !isNaN(x, i) && set.Find(x, i) >= 0; hasNull && !out[i] {
					c.Out.SetNull(i)
				}
			}
		}
		return nil
	}).Fast()
}

func outOfRange(what string, t *types.Type) error {
	return usererr.Dataf("%s is out of range for %s", what, t)
}
