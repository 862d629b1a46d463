package builtin

import (
	"math"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

func mapFunctions() []*fn.Definition {
	const sample = "map(ARRAY['a', 'b'], ARRAY[1, 2])"
	return []*fn.Definition{
		define("map", "A map from an array of keys and an array of values, or an empty one.", sample,
			on("-> map(K, V)", fn.Rows(endMap).Safe()), on("array(K), array(V) -> map(K, V)", fn.Rows(makeMap))),
		define("map_from_entries", "A map from rows of a key and a value.", "map_from_entries(ARRAY[('a', 1), ('b', 2)])",
			on("array(row(K, V)) -> map(K, V)", fromEntries(func(c *fn.Call, i int, keys, values *vec.Vector, from, to int) error {
				c.Out.Children[0].RefRange(keys, from, to)
				c.Out.Children[1].RefRange(values, from, to)
				return endMap(c, i)
			}))),
		define("multimap_from_entries", "A map from each key to the array of its values.", "multimap_from_entries(ARRAY[('a', 1), ('a', 2)])",
			on("array(row(K, V)) -> map(K, array(V))", fromEntries(groupEntries))),
		define("map_keys", "The keys of a map.", "map_keys("+sample+")", on("map(K, V) -> array(K)", mapParts(0, 1))),
		define("map_values", "The values of a map.", "map_values("+sample+")", on("map(K, V) -> array(V)", mapParts(1, 2))),
		define("map_entries", "The entries of a map, as rows.", "map_entries("+sample+")", on("map(K, V) -> array(row(K, V))", mapParts(0, 2))),
		define("map_concat", "The entries of several maps; for a repeated key, the last value.", "map_concat("+sample+", map(ARRAY['b'], ARRAY[3]))",
			on("map(K, V), map(K, V)... -> map(K, V)", gathering(mapConcat()))),
		define("map_filter", "The entries for which a function is true.", "map_filter("+sample+", (k, v) -> v > 1)",
			on("map(K, V), function(K, V, boolean) -> map(K, V)", filtering())),
		define("transform_keys", "A map with each key replaced by a function's result.", "transform_keys("+sample+", (k, v) -> upper(k))",
			on("map(K, V), function(K, V, R) -> map(R, V)", replacing(0))),
		define("transform_values", "A map with each value replaced by a function's result.", "transform_values("+sample+", (k, v) -> v * 10)",
			on("map(K, V), function(K, V, R) -> map(K, R)", replacing(1).Safe())),
		define("map_zip_with", "A map from the keys of two maps to a function of the key and both values.",
			"map_zip_with("+sample+", map(ARRAY['b'], ARRAY[3]), (k, x, y) -> x + y)",
			on("map(K, V), map(K, W), function(K, V, W, R) -> map(K, R)", mapZipWith())),
		define("cosine_similarity", "The cosine of the angle between two sparse vectors.", "cosine_similarity("+sample+", "+sample+")",
			on("map(varchar, double), map(varchar, double) -> double", withSet(cosineSimilarity).Safe())),
	}
}

func mapValue(lenient bool) fn.Impl {
	return fn.Rows(func(c *fn.Call, i int) error {
		from, to := c.Args[0].List(i)
		switch entry := find(c.Args[0].Children[0], from, to, c.Args[1], i); {
		case entry >= 0:
			refRow(c.Out, c.Args[0].Children[1], entry)
			return nil
		case lenient:
			return fn.ErrNull
		}
		return usererr.Dataf("the map has no key %s", fn.Show(c.Args[1], i)).WithHint("element_at(map, key) gives NULL instead")
	})
}

func makeMap(c *fn.Call, i int) error {
	if keys, values := listLength(c.Args[0], i), listLength(c.Args[1], i); keys != values {
		return usererr.Dataf("cannot make a map of %d keys and %d values", keys, values)
	}
	zipRow(c.Out.Children, c.Args, i)
	return endMap(c, i)
}

func fromEntries(add func(c *fn.Call, i int, keys, values *vec.Vector, from, to int) error) fn.Impl {
	return fn.Rows(func(c *fn.Call, i int) error {
		from, to := c.Args[0].List(i)
		entries := c.Args[0].Children[0]
		return add(c, i, entries.Children[0], entries.Children[1], from, to)
	})
}

// mapParts makes arrays of the children from first up to end: of rows, if that is both.
func mapParts(first, end int) fn.Impl {
	return fn.Batch(func(c *fn.Call) error {
		targets := c.Out.Children
		if end-first == 2 {
			targets = targets[0].Children
		}
		c.Out.Offsets = append(c.Out.Offsets[:0], c.Args[0].Offsets[:c.Len+1]...)
		for f, part := range c.Args[0].Children[first:end] {
			targets[f].RefRange(part, 0, int(c.Out.Offsets[c.Len]))
		}
		return nil
	}).Safe()
}

func mapConcat() fn.Impl {
	return fn.PerSite(func(s *fn.Site) fn.Impl {
		all := vec.New(s.Result)
		var seen fn.Set
		var kept []int32
		return fn.Rows(func(c *fn.Call, i int) error {
			all.Reset()
			for _, arg := range c.Args {
				refRow(all, arg, i)
			}
			seen.Reset(all.Children[0])
			kept = kept[:0]
			for e := range all.Children[0].Len() {
				if position, added := seen.Add(e); added {
					kept = append(kept, int32(e))
				} else {
					kept[position] = int32(e)
				}
			}
			addList(c.Out, all.Children, kept)
			return nil
		})
	}).Safe()
}

func mapZipWith() fn.Impl {
	return fn.PerSite(func(s *fn.Site) fn.Impl {
		keys, left, right := vec.New(s.Args[0].Key()), vec.New(s.Args[0].Element()), vec.New(s.Args[1].Element())
		var inA, inB fn.Set
		return pairing(s.Lambdas[2], []*vec.Vector{keys, left, right}, func(c *fn.Call, i int) {
			a, b := c.Args[0].Children, c.Args[1].Children
			others := distinct(&inB, c.Args[1], i)
			for _, e := range distinct(&inA, c.Args[0], i) {
				refRow(keys, a[0], int(e))
				refRow(left, a[1], int(e))
				if position := inB.Find(a[0], int(e)); position >= 0 {
					refRow(right, b[1], int(others[position]))
				} else {
					right.AppendNull()
				}
			}
			for _, e := range others {
				if inA.Find(b[0], int(e)) < 0 {
					refRow(keys, b[0], int(e))
					left.AppendNull()
					refRow(right, b[1], int(e))
				}
			}
		})
	}).Safe()
}

func cosineSimilarity(inB *fn.Set) fn.Impl {
	return fn.Compute(func(c *fn.Call, i int) (float64, error) {
		var squares [2]float64
		for k, arg := range c.Args {
			for e, to := arg.List(i); e < to; e++ {
				if arg.Children[1].IsNull(e) {
					return 0, fn.ErrNull
				}
				squares[k] += arg.Children[1].Floats[e] * arg.Children[1].Floats[e]
			}
		}
		a, b, others, product := c.Args[0].Children, c.Args[1].Children, distinct(inB, c.Args[1], i), 0.0
		for e, to := c.Args[0].List(i); e < to; e++ {
			if position := inB.Find(a[0], e); position >= 0 {
				product += a[1].Floats[e] * b[1].Floats[others[position]]
			}
		}
		return product / (math.Sqrt(squares[0]) * math.Sqrt(squares[1])), nil
	})
}
