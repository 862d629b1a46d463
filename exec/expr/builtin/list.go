package builtin

import (
	"slices"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// elements lays out the elements of a column of arrays or maps, without any that lie under a NULL.
type elements struct {
	// owners gives each element's row, and offsets each row's range of elements.
	owners, offsets []int32
	picked          []int32
	children        []*vec.Vector
}

func newElements(t *types.Type) *elements { return &elements{children: vec.New(t).Children} }

// of returns the children of argument k.
func (e *elements) of(c *fn.Call, k int) []*vec.Vector {
	v := c.Args[k]
	e.owners, e.picked, e.offsets = e.owners[:0], e.picked[:0], append(e.offsets[:0], 0)
	for i := range c.Len {
		if !c.IsNull(i) {
			for at := v.Offsets[i]; at < v.Offsets[i+1]; at++ {
				e.owners, e.picked = append(e.owners, int32(i)), append(e.picked, at)
			}
		}
		e.offsets = append(e.offsets, int32(len(e.picked)))
	}
	if len(e.picked) == v.Children[0].Len() {
		return v.Children
	}
	for f, child := range e.children {
		child.Gather(v.Children[f], e.picked)
	}
	return e.children
}

// hasNull reports whether array i of v has a NULL element, or map i a NULL key.
func hasNull(v *vec.Vector, i int) bool {
	from, to := v.List(i)
	nulls := v.Children[0].Nulls
	return slices.Contains(nulls[min(from, len(nulls)):min(to, len(nulls))], true)
}

// addList appends an array or map made of some rows of the children.
func addList(out *vec.Vector, children []*vec.Vector, rows []int32) {
	for f, child := range out.Children {
		child.RefRows(children[f], rows)
	}
	out.EndList()
}

// choosing implements a function that gives some elements of its first argument. Choose gets them all, and may change the slice.
func choosing(choose func(c *fn.Call, i int, elements []int32) ([]int32, error)) fn.Impl {
	return fn.PerSite(func(*fn.Site) fn.Impl {
		var all []int32
		return fn.Rows(func(c *fn.Call, i int) error {
			all = all[:0]
			for e := c.Args[0].Offsets[i]; e < c.Args[0].Offsets[i+1]; e++ {
				all = append(all, e)
			}
			chosen, err := choose(c, i, all)
			if err == nil {
				addList(c.Out, c.Args[0].Children, chosen)
			}
			return err
		})
	})
}

func reorder(change func(c *fn.Call, elements []int32)) fn.Impl {
	return choosing(func(c *fn.Call, _ int, elements []int32) ([]int32, error) {
		change(c, elements)
		return elements, nil
	}).Safe()
}

// withSet gives an implementation a Set for its own use.
func withSet(impl func(set *fn.Set) fn.Impl) fn.Impl {
	return fn.PerSite(func(*fn.Site) fn.Impl { return impl(&fn.Set{}) })
}

// find returns the first row of children[from:to] that equals row i of x, which is not NULL, or -1.
func find(children *vec.Vector, from, to int, x *vec.Vector, i int) int {
	for e := from; e < to; e++ {
		if x.Layout == vec.Strs && children.Strs[e] != x.Strs[i] || x.Layout == vec.Ints && children.Ints[e] != x.Ints[i] {
			continue
		}
		if same, _ := equals(children, e, x, i); same {
			return e
		}
	}
	return -1
}

// endMap finishes map i of the result, and checks its keys.
func endMap(c *fn.Call, i int) error {
	c.Out.EndList()
	return checkKeys(c.Out, i)
}

var errNullKey = usererr.Dataf("a map cannot have NULL as a key")

func checkKeys(v *vec.Vector, i int) error {
	if hasNull(v, i) {
		return errNullKey
	}
	if repeated := fn.RepeatedKey(v, i); repeated >= 0 {
		return usererr.Dataf("a map cannot have the key %s twice", fn.Show(v.Children[0], repeated))
	}
	return nil
}

func checkAllKeys(c *fn.Call) error {
	for i := range c.Len {
		if err := checkKeys(c.Out, i); err != nil {
			return err
		}
	}
	return nil
}

// gathering is for a function whose result holds all of its arguments, which may be one large value many times over.
func gathering(impl fn.Impl) fn.Impl {
	build := impl.Build
	impl.Build = func(s *fn.Site) fn.Kernel {
		kernel := build(s)
		return func(c *fn.Call) error {
			var bytes int64
			for _, arg := range c.Args {
				// A row's fields are columns like any others, which may share text.
				if arg.Type.IsNested() || c.Out.Layout != vec.Rows {
					bytes += fn.Weight(arg, 0, c.Len)
				}
			}
			if bytes > fn.UncheckedBytes {
				if err := c.Hold(bytes); err != nil {
					return err
				}
			}
			return kernel(c)
		}
	}
	return impl
}

// addPart appends a part of a text to the array that is being made for row i, unless that has become too long.
func addPart(c *fn.Call, i int, part string) error {
	parts := c.Out.Children[0]
	if parts.AppendRef(part); len(parts.Strs)-int(c.Out.Offsets[i]) > maxElements {
		return fn.TooLarge()
	}
	return nil
}

// maxElements is the most that fit in one value.
const maxElements = fn.MaxValueBytes / fn.ElementBytes

// roomFor is slices.Grow with room that doubles, which leaves less garbage behind a large result.
func roomFor[T any](s []T, n int) []T {
	if len(s)+n <= cap(s) {
		return s
	}
	return slices.Grow(s, max(n, len(s)))
}
