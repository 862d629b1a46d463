package builtin

import (
	"slices"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

func arrayLambdaFunctions() []*fn.Definition {
	const predicate = "array(T), function(T, boolean) -> "
	return []*fn.Definition{
		define("transform", "The result of a function for each element.", "transform(ARRAY[1, 2], x -> x * 10)",
			on("array(T), function(T, U) -> array(U)", replacing(0).Safe())),
		define("filter", "The elements for which a function is true.", "filter(ARRAY[1, 2, 3], x -> x > 1)", on(predicate+"array(T)", filtering())),
		define("any_match", "Whether a function is true for some element.", "any_match(ARRAY[1, 2], x -> x > 1)", on(predicate+"boolean", matching(true, true))),
		define("all_match", "Whether a function is true for every element.", "all_match(ARRAY[1, 2], x -> x > 1)", on(predicate+"boolean", matching(false, false))),
		define("none_match", "Whether a function is false for every element.", "none_match(ARRAY[1, 2], x -> x > 1)", on(predicate+"boolean", matching(true, false))),
		define("reduce", "A state carried through the elements by one function, and finished by another.", "reduce(ARRAY[1, 2, 3], 0, (s, x) -> s + x, s -> s)",
			on("array(T), S, function(S, T, S), function(S, R) -> R", reduce())),
		define("zip_with", "The result of a function for the elements at each position; the shorter array is padded with NULL.",
			"zip_with(ARRAY[1, 2], ARRAY[3, 4], (x, y) -> x + y)", on("array(T), array(U), function(T, U, R) -> array(R)", zipWith())),
	}
}

// overElements calls the lambda, argument 1, on all the elements of argument 0 at once, and gives finish the results.
func overElements(finish func(c *fn.Call, live *elements, children []*vec.Vector, results *vec.Vector) error) fn.Impl {
	return fn.PerSite(func(s *fn.Site) fn.Impl {
		live := newElements(s.Args[0])
		return fn.Batch(func(c *fn.Call) error {
			children := live.of(c, 0)
			results, err := s.Lambdas[1](live.owners, children...)
			if err != nil {
				return err
			}
			return finish(c, live, children, results)
		})
	})
}

// replacing puts the lambda's results in place of one child.
func replacing(replaced int) fn.Impl {
	return overElements(func(c *fn.Call, live *elements, children []*vec.Vector, results *vec.Vector) error {
		c.Out.Offsets = append(c.Out.Offsets[:0], live.offsets...)
		for f, child := range children {
			if f == replaced {
				child = results
			}
			c.Out.Children[f].RefRange(child, 0, len(live.owners))
		}
		if len(children) == 2 && replaced == 0 {
			return checkAllKeys(c)
		}
		return nil
	})
}

func filtering() fn.Impl {
	return overElements(func(c *fn.Call, live *elements, children []*vec.Vector, results *vec.Vector) error {
		kept := live.picked[:0]
		for i := range c.Len {
			for e := live.offsets[i]; e < live.offsets[i+1]; e++ {
				if results.Bools[e] && !results.IsNull(int(e)) {
					kept = append(kept, e)
				}
			}
			c.Out.Offsets = append(c.Out.Offsets, int32(len(kept)))
		}
		for f, child := range children {
			c.Out.Children[f].RefRows(child, kept)
		}
		return nil
	}).Safe()
}

// stepping walks through the arrays of all rows together, one position at a time.
type stepping struct {
	open, at []int32 // the rows that are still being walked, and their next elements
	values   *vec.Vector
}

func (s *stepping) begin(arrays *vec.Vector, n int) {
	s.open = s.open[:0]
	for i := range n {
		if !arrays.IsNull(i) {
			s.open = append(s.open, int32(i))
		}
	}
}

// load sets values to the element at a position of each open row's array.
func (s *stepping) load(arrays *vec.Vector, position int) {
	s.at = s.at[:0]
	for _, row := range s.open {
		s.at = append(s.at, arrays.Offsets[row]+int32(position))
	}
	s.values.Gather(arrays.Children[0], s.at)
}

// matching gives outcome at the first element for which the lambda is decisive, and does not try the later ones.
func matching(decisive, outcome bool) fn.Impl {
	return fn.PerSite(func(s *fn.Site) fn.Impl {
		walk := stepping{values: vec.New(s.Args[0].Element())}
		return fn.Batch(func(c *fn.Call) error {
			arrays, out := c.Args[0], fn.Results[bool](c)
			for i := range out {
				out[i] = !outcome
			}
			walk.begin(arrays, c.Len)
			for position := 0; len(walk.open) > 0; position++ {
				walk.open = slices.DeleteFunc(walk.open, func(row int32) bool { return out[row] == outcome || listLength(arrays, int(row)) == position })
				walk.load(arrays, position)
				results, err := s.Lambdas[1](walk.open, walk.values)
				if err != nil {
					return err
				}
				for k, row := range walk.open {
					if results.IsNull(k) {
						c.Out.SetNull(int(row))
					} else if results.Bools[k] == decisive {
						out[row] = outcome
					}
				}
			}
			for row, null := range c.Out.Nulls {
				c.Out.Nulls[row] = null && out[row] != outcome
			}
			return nil
		})
	}).Safe()
}

func reduce() fn.Impl {
	return fn.PerSite(func(s *fn.Site) fn.Impl {
		walk := stepping{values: vec.New(s.Args[0].Element())}
		state, spare, final := vec.New(s.Args[1]), vec.New(s.Args[1]), vec.New(s.Args[1])
		var finished, places []int32
		return fn.Batch(func(c *fn.Call) (err error) {
			arrays := c.Args[0]
			walk.begin(arrays, c.Len)
			final.Reset()
			finished, places = finished[:0], places[:0]
			for range c.Len {
				places = append(places, -1)
			}
			spare.Gather(c.Args[1], walk.open)
			for position, latest := 0, spare; len(walk.open) > 0; position++ {
				// The lambda's result may be its own parameter, so the next state is copied to the other vector.
				if latest.Layout == vec.Strs || latest.Type.IsNested() {
					if err := c.HoldAtLeast(2 * fn.Weight(latest, 0, len(walk.open))); err != nil {
						return err
					}
				}
				state.Reset()
				open := walk.open[:0]
				for k, row := range walk.open {
					if listLength(arrays, int(row)) > position {
						state.AppendRow(latest, k)
						open = append(open, row)
					} else {
						final.AppendRow(latest, k)
						places[row], finished = int32(len(finished)), append(finished, row)
					}
				}
				walk.open = open
				walk.load(arrays, position)
				if latest, err = s.Lambdas[2](open, state, walk.values); err != nil {
					return err
				}
				state, spare = spare, state
			}
			results, err := s.Lambdas[3](finished, final)
			if err == nil {
				c.Out.RefRows(results, places)
			}
			return err
		})
	}).Safe().WithNulls()
}

func zipWith() fn.Impl {
	return fn.PerSite(func(s *fn.Site) fn.Impl {
		pairs := []*vec.Vector{vec.New(s.Args[0].Element()), vec.New(s.Args[1].Element())}
		return pairing(s.Lambdas[2], pairs, func(c *fn.Call, i int) { zipRow(pairs, c.Args[:2], i) })
	}).Safe()
}

// pairing makes lists from what a lambda gives for the parameters that add appends for each row.
// If the lists are maps, the first parameter is the key.
func pairing(lambda fn.Lambda, params []*vec.Vector, add func(c *fn.Call, i int)) fn.Impl {
	var owners []int32
	return fn.Batch(func(c *fn.Call) error {
		owners = owners[:0]
		for _, param := range params {
			param.Reset()
		}
		for i := range c.Len {
			if !c.IsNull(i) {
				add(c, i)
			}
			for range params[0].Len() - len(owners) {
				owners = append(owners, int32(i))
			}
			c.Out.Offsets = append(c.Out.Offsets, int32(len(owners)))
		}
		results, err := lambda(owners, params...)
		if err != nil {
			return err
		}
		last := len(c.Out.Children) - 1
		if c.Out.Children[last].RefRange(results, 0, len(owners)); last > 0 {
			c.Out.Children[0].RefRange(params[0], 0, len(owners))
		}
		return nil
	})
}

func sortWith() fn.Impl {
	return fn.PerSite(func(s *fn.Site) fn.Impl {
		pair := []*vec.Vector{vec.New(s.Args[0].Element()), vec.New(s.Args[0].Element())}
		return choosing(func(c *fn.Call, i int, elements []int32) (_ []int32, err error) {
			owner := []int32{int32(i)}
			slices.SortStableFunc(elements, func(a, b int32) int {
				pair[0].Gather(c.Args[0].Children[0], []int32{a})
				pair[1].Gather(c.Args[0].Children[0], []int32{b})
				switch order, failure := s.Lambdas[1](owner, pair...); {
				case failure != nil:
					err = failure
				case order.IsNull(0) || order.Ints[0] < -1 || order.Ints[0] > 1:
					err = usererr.Dataf("the function given to array_sort must return -1, 0 or 1, not %s", fn.Show(order, 0))
				default:
					return int(order.Ints[0])
				}
				return 0
			})
			return elements, err
		})
	})
}
