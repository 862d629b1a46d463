package builtin

import (
	"math/rand/v2"
	"slices"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

func arrayFunctions() []*fn.Definition {
	return slices.Concat([]*fn.Definition{
		define("cardinality", "The number of elements of an array or entries of a map.", "cardinality(ARRAY[1, 2])",
			forEach([]string{"array(T)", "map(K, V)"}, "$ -> bigint",
				fn.Compute(func(c *fn.Call, i int) (int64, error) { return int64(listLength(c.Args[0], i)), nil }).Fast())...),
		define("element_at", "The element at a position, counted from 1 or back from the end, or the value of a key; NULL if there is none.",
			"element_at(ARRAY['a', 'b'], -1)", on("array(T), bigint -> T", arrayElement(true)), on("map(K, V), K -> V", mapValue(true).Safe())),
		define("contains", "Whether an array holds a value.", "contains(ARRAY[1, 2], 2)", on("array(T), T -> boolean", fn.Compute(contains).Safe())),
		define("array_position", "The position of a value's first occurrence, or 0.", "array_position(ARRAY['a', 'b'], 'b')",
			on("array(T), T -> bigint", fn.Compute(func(c *fn.Call, i int) (int64, error) {
				from, to := c.Args[0].List(i)
				return int64(max(0, find(c.Args[0].Children[0], from, to, c.Args[1], i)-from+1)), nil
			}).Safe())),
		define("contains_sequence", "Whether an array holds another's elements in a row.", "contains_sequence(ARRAY[1, 2, 3], ARRAY[2, 3])",
			on("array(T), array(T) -> boolean", fn.Compute(containsSequence).Safe())),
		define("array_min", "The least element, or NULL if any is NULL.", "array_min(ARRAY[3, 1])", on("array(O) -> O", extremeElement(-1))),
		define("array_max", "The greatest element, or NULL if any is NULL.", "array_max(ARRAY[3, 1])", on("array(O) -> O", extremeElement(1))),
		define("array_join", "The elements as text with a separator; NULLs are left out unless a replacement is given.", "array_join(ARRAY[1, 2], '-')",
			typed("array(T), varchar -> varchar", joinable, fn.Build(arrayJoin)), typed("array(T), varchar, varchar -> varchar", joinable, fn.Build(arrayJoin))),
		define("array_remove", "An array without the elements that equal a value.", "array_remove(ARRAY[1, 2, 1], 1)",
			on("array(T), T -> array(T)", choosing(func(c *fn.Call, i int, elements []int32) ([]int32, error) {
				return slices.DeleteFunc(elements, func(e int32) bool { return find(c.Args[0].Children[0], int(e), int(e)+1, c.Args[1], i) >= 0 }), nil
			}).Safe())),
		define("array_sort", "An array in ascending order with NULLs last, or in the order of a function that gives -1, 0 or 1.", "array_sort(ARRAY[3, 1, 2])",
			on("array(O) -> array(O)", reorder(func(c *fn.Call, elements []int32) {
				values := c.Args[0].Children[0]
				slices.SortStableFunc(elements, func(a, b int32) int { return vec.Compare(values, int(a), values, int(b)) })
			})), on("array(T), function(T, T, bigint) -> array(T)", sortWith())),
		volatile(fn.Random, define("shuffle", "An array in random order.", "shuffle(ARRAY[1, 2, 3])",
			on("array(T) -> array(T)", reorder(func(_ *fn.Call, e []int32) { rand.Shuffle(len(e), func(a, b int) { e[a], e[b] = e[b], e[a] }) })))),
		define("slice", "So many elements from a position, counted from 1 or back from the end.", "slice(ARRAY[1, 2, 3, 4], 2, 2)",
			on("array(T), bigint, bigint -> array(T)", choosing(slice))),
		define("trim_array", "An array without its last n elements.", "trim_array(ARRAY[1, 2, 3], 1)", on("array(T), bigint -> array(T)", choosing(trimArray))),
		define("flatten", "The elements of an array's arrays.", "flatten(ARRAY[ARRAY[1], ARRAY[2, 3]])",
			on("array(array(T)) -> array(T)", fn.Rows(func(c *fn.Call, i int) error {
				for e, to := c.Args[0].List(i); e < to; e++ {
					refElements(c.Out.Children[0], c.Args[0].Children[0], e)
				}
				c.Out.EndList()
				return nil
			}).Safe())),
		define("zip", "Rows of the elements at each position; the shorter arrays are padded with NULL.", "zip(ARRAY[1, 2], ARRAY['a'])",
			on("array(A), array(B) -> array(row(A, B))", zip()),
			on("array(A), array(B), array(C) -> array(row(A, B, C))", zip()),
			on("array(A), array(B), array(C), array(D) -> array(row(A, B, C, D))", zip()),
			on("array(A), array(B), array(C), array(D), array(E) -> array(row(A, B, C, D, E))", zip())),
	}, setFunctions(), generatingFunctions(), arrayLambdaFunctions())
}

func subscriptOverloads() []fn.Overload {
	return []fn.Overload{on("array(T), bigint -> T", arrayElement(false)), on("map(K, V), K -> V", mapValue(false))}
}

// refElements appends the elements of array i of v, if it is not NULL.
func refElements(out, v *vec.Vector, i int) {
	if !v.IsNull(i) {
		from, to := v.List(i)
		out.RefRange(v.Children[0], from, to)
	}
}

func arrayConcatOverloads() []fn.Overload {
	impl := fn.Rows(func(c *fn.Call, i int) error {
		var bytes int64
		for _, arg := range c.Args {
			if bytes += fn.Weight(arg, i, i+1); arg.Type.Equal(c.Out.Type) {
				bytes -= fn.ElementBytes
			}
		}
		if err := c.Reserve(bytes, 1); err != nil {
			return err
		}
		out := c.Out.Children[0]
		for _, arg := range c.Args {
			if arg.Type.Equal(c.Out.Type) {
				refElements(out, arg, i)
			} else {
				refRow(out, arg, i)
			}
		}
		c.Out.EndList()
		return nil
	})
	return []fn.Overload{on("array(T), array(T)... -> array(T)", impl), on("array(T), T -> array(T)", impl), on("T, array(T) -> array(T)", impl)}
}

func arrayElement(lenient bool) fn.Impl {
	return fn.Rows(func(c *fn.Call, i int) error {
		position, length := c.Args[1].Ints[i], int64(listLength(c.Args[0], i))
		switch {
		case position == 0:
			return usererr.Dataf("array positions count from 1, not 0")
		case position < 0 && lenient:
			position += length + 1
		}
		if position >= 1 && position <= length {
			refRow(c.Out, c.Args[0].Children[0], int(c.Args[0].Offsets[i])+int(position)-1)
			return nil
		}
		if lenient {
			return fn.ErrNull
		}
		return usererr.Dataf("an array of length %d has no position %d", length, position).WithHint("element_at(array, position) gives NULL instead")
	})
}

func contains(c *fn.Call, i int) (bool, error) {
	from, to := c.Args[0].List(i)
	values := c.Args[0].Children[0]
	if find(values, from, to, c.Args[1], i) >= 0 {
		return true, nil
	}
	for e := from; e < to && (values.MayHaveNulls() || values.Type.IsNested()); e++ {
		if _, known := equals(values, e, c.Args[1], i); !known {
			return false, fn.ErrNull
		}
	}
	return false, nil
}

func containsSequence(c *fn.Call, i int) (bool, error) {
	from, to := c.Args[0].List(i)
	first, length := int(c.Args[1].Offsets[i]), listLength(c.Args[1], i)
	for start := from; start+length <= to; start++ {
		n := 0
		for n < length && vec.Compare(c.Args[0].Children[0], start+n, c.Args[1].Children[0], first+n) == 0 {
			n++
		}
		if n == length {
			return true, nil
		}
	}
	return false, nil
}

func extremeElement(direction int) fn.Impl {
	return fn.Rows(func(c *fn.Call, i int) error {
		values := c.Args[0].Children[0]
		best, to := c.Args[0].List(i)
		if best == to || hasNull(c.Args[0], i) {
			return fn.ErrNull
		}
		for e := best + 1; e < to; e++ {
			if beats(values, e, values, best, direction) {
				best = e
			}
		}
		refRow(c.Out, values, best)
		return nil
	}).Safe()
}

func joinable(s *fn.Site) (*types.Type, error) {
	if _, ok := Cast(s.Args[0].Element(), types.Varchar); !ok {
		return nil, usererr.Invalidf(usererr.Span{}, "array_join cannot turn %s into text", s.Args[0].Element())
	}
	return types.Varchar, nil
}

func arrayJoin(dst []byte, c *fn.Call, i int) ([]byte, error) {
	var replacement *string
	if len(c.Args) == 3 {
		replacement = &c.Args[2].Strs[i]
	}
	return joinElements(dst, c, c.Args[0], i, c.Args[1].Strs[i], replacement)
}

func joinElements(dst []byte, c *fn.Call, v *vec.Vector, i int, separator string, replacement *string) ([]byte, error) {
	values, before := v.Children[0], ""
	for e, to := v.List(i); e < to && len(dst) <= fn.MaxValueBytes; e++ {
		switch {
		case !values.IsNull(e):
			dst, before = appendAsText(append(dst, before...), values, e), separator
		case replacement != nil:
			dst, before = append(append(dst, before...), *replacement...), separator
		}
	}
	return dst, c.Reserve(int64(len(dst)), 1)
}

func slice(c *fn.Call, i int, elements []int32) ([]int32, error) {
	start, length := c.Args[1].Ints[i], c.Args[2].Ints[i]
	if start == 0 || length < 0 {
		return nil, usererr.Dataf("slice needs a start other than 0 and a length that is not negative, not %d and %d", start, length)
	}
	from, to := sliceBounds(len(elements), start, length)
	return elements[from:to], nil
}

func trimArray(c *fn.Call, i int, elements []int32) ([]int32, error) {
	n := c.Args[1].Ints[i]
	if n < 0 || n > int64(len(elements)) {
		return nil, usererr.Dataf("cannot trim %d elements from an array of %d", n, len(elements))
	}
	return elements[:len(elements)-int(n)], nil
}

// zipRow appends the elements of row i of each array to a column of its own, padded with NULL, and returns how many each got.
func zipRow(columns, arrays []*vec.Vector, i int) (longest int) {
	for _, array := range arrays {
		longest = max(longest, listLength(array, i))
	}
	for f, array := range arrays {
		refElements(columns[f], array, i)
		for range longest - listLength(array, i) {
			columns[f].AppendNull()
		}
	}
	return longest
}

func zip() fn.Impl {
	return gathering(fn.Rows(func(c *fn.Call, i int) error {
		zipRow(c.Out.Children[0].Children, c.Args, i)
		c.Out.EndList()
		return nil
	})).Safe()
}
