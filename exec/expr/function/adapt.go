package function

import (
	"github.com/pulsq/pulsq/internal/int128"
	"github.com/pulsq/pulsq/internal/vec"
)

// Value is what a column that is not nested holds for a row.
type Value interface {
	bool | int64 | float64 | string | int128.Int
}

// Values returns the slice of v that holds values of type T.
func Values[T Value](v *vec.Vector) []T {
	var values []T
	switch p := any(&values).(type) {
	case *[]bool:
		*p = v.Bools
	case *[]int64:
		*p = v.Ints
	case *[]float64:
		*p = v.Floats
	case *[]string:
		*p = v.Strs
	case *[]int128.Int:
		*p = v.Wides
	}
	return values
}

// Arg returns the values of argument k.
func Arg[T Value](c *Call, k int) []T { return Values[T](c.Args[k])[:c.Len] }

// Results sizes c.Out and returns its values, all of which the kernel must assign.
func Results[T Value](c *Call) []T {
	c.Out.Resize(c.Len)
	return Values[T](c.Out)
}

// Batch implements a function by a kernel that keeps no state.
func Batch(kernel Kernel) Impl { return Impl{Build: func(*Site) Kernel { return kernel }, Fails: true} }

// PerSite implements a function by what choose makes for each site, with scratch space of its own.
// The flags of what choose returns do not count: set them on the result.
func PerSite(choose func(s *Site) Impl) Impl {
	return Impl{Build: func(s *Site) Kernel { return choose(s).Build(s) }, Fails: true}
}

// Safe declares that no value makes the function fail.
func (m Impl) Safe() Impl {
	m.Fails = false
	return m
}

// Fast declares that the function is cheap and that no value makes it fail.
func (m Impl) Fast() Impl {
	m.Cheap = true
	return m.Safe()
}

// Slowly declares that the function is slow.
func (m Impl) Slowly() Impl {
	m.Slow = true
	return m
}

// WithNulls declares that the kernel handles NULL arguments itself.
func (m Impl) WithNulls() Impl {
	m.TakesNulls = true
	return m
}

// Rows implements a function a row at a time, as Call.Each does.
func Rows(row func(c *Call, i int) error) Impl {
	return Batch(func(c *Call) error { return c.Each(row) })
}

// Build implements a function that makes text or bytes, which row appends to dst.
func Build(row func(dst []byte, c *Call, i int) ([]byte, error)) Impl {
	return PerSite(func(*Site) Impl {
		var texts textBlock
		return Batch(func(c *Call) error {
			texts.reset()
			out := Results[string](c)
			for i := range out {
				if c.IsNull(i) {
					continue
				}
				built, err := row(texts.free, c, i)
				if err != nil {
					err = c.Fail(i, err)
				} else if out[i] = texts.keep(built); texts.used > UncheckedBytes {
					err = c.share.Raise(int64(texts.used))
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// Build1 is Build for one argument and no errors.
func Build1[A Value](f func(dst []byte, a A) []byte) Impl {
	return PerSite(func(*Site) Impl {
		var texts textBlock
		return Batch(func(c *Call) error {
			texts.reset()
			out := Results[string](c)
			for i, a := range Arg[A](c, 0) {
				if !c.IsNull(i) {
					if out[i] = texts.keep(f(texts.free, a)); texts.used > UncheckedBytes {
						if err := c.share.Raise(int64(texts.used)); err != nil {
							return err
						}
					}
				}
			}
			return nil
		})
	}).Safe()
}

// textBlock lets the texts of a batch be built where they will stay, one after another.
type textBlock struct {
	// free is the empty rest of block, or of an extra one if that has run out.
	block, free []byte
	used        int
}

const spareTextBytes = 1 << 10

// reset makes room for as much as the last batch took.
func (t *textBlock) reset() {
	if needed := t.used + spareTextBytes; needed > cap(t.block) {
		t.block = make([]byte, 0, needed+needed/4)
	}
	t.free, t.used = t.block, 0
}

// keep takes what was appended to free.
func (t *textBlock) keep(built []byte) string {
	t.used += len(built)
	if rest := built[len(built):]; cap(rest) >= spareTextBytes/2 {
		t.free = rest
	} else {
		t.free = make([]byte, 0, min(t.used+spareTextBytes, 1<<20))
	}
	return vec.String(built)
}

// Const implements a function of no arguments.
func Const[R Value](value R) Impl {
	return Batch(func(c *Call) error {
		out := Results[R](c)
		for i := range out {
			out[i] = value
		}
		return nil
	}).Fast()
}

// Map1 implements a function that cannot fail. It is also called on whatever lies under a NULL.
func Map1[A, R Value](f func(A) R) Impl {
	return Batch(func(c *Call) error {
		out := Results[R](c)
		for i, a := range Arg[A](c, 0) {
			out[i] = f(a)
		}
		return nil
	}).Safe()
}

// Map2 is Map1 for two arguments.
func Map2[A, B, R Value](f func(A, B) R) Impl {
	return Batch(func(c *Call) error {
		a, b, out := Arg[A](c, 0), Arg[B](c, 1), Results[R](c)
		for i := range out {
			out[i] = f(a[i], b[i])
		}
		return nil
	}).Safe()
}

// Try1 implements a function that can fail, or give NULL by returning ErrNull.
func Try1[A, R Value](f func(A) (R, error)) Impl {
	return Batch(func(c *Call) error {
		a := Arg[A](c, 0)
		return Fill(c, func(i int) (R, error) { return f(a[i]) })
	})
}

// Try2 is Try1 for two arguments.
func Try2[A, B, R Value](f func(A, B) (R, error)) Impl {
	return Batch(func(c *Call) error {
		a, b := Arg[A](c, 0), Arg[B](c, 1)
		return Fill(c, func(i int) (R, error) { return f(a[i], b[i]) })
	})
}

// Try3 is Try1 for three arguments.
func Try3[A, B, C, R Value](f func(A, B, C) (R, error)) Impl {
	return Batch(func(c *Call) error {
		x, y, z := Arg[A](c, 0), Arg[B](c, 1), Arg[C](c, 2)
		return Fill(c, func(i int) (R, error) { return f(x[i], y[i], z[i]) })
	})
}

// Compute implements a function whose result for a row is what f returns.
func Compute[R Value](f func(c *Call, i int) (R, error)) Impl {
	return Batch(func(c *Call) error { return Fill(c, func(i int) (R, error) { return f(c, i) }) })
}

// Fill sets each result that no NULL argument decides to what f returns.
func Fill[R Value](c *Call, f func(i int) (R, error)) (err error) {
	out := Results[R](c)
	for i := range out {
		if c.IsNull(i) {
			continue
		}
		if out[i], err = f(i); err != nil {
			if err = c.Fail(i, err); err != nil {
				return err
			}
		}
	}
	return nil
}
