package function

import (
	"errors"
	"strings"

	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// Runner runs a kernel and applies the rule that a NULL argument gives NULL.
type Runner struct {
	kernel     Kernel
	takesNulls bool
	call       Call
}

// NewRunner builds the kernel for a site.
func NewRunner(impl Impl, site *Site) *Runner {
	return &Runner{kernel: impl.Build(site), takesNulls: impl.TakesNulls, call: Call{Out: vec.New(site.Result), share: site.Env.NewShare()}}
}

// Run returns the results for n rows, borrowed until the next call. Lenient is as in Call.
func (r *Runner) Run(n int, lenient bool, args ...*vec.Vector) (*vec.Vector, error) {
	c := &r.call
	c.Args, c.Len, c.Nulls, c.Lenient = append(c.Args[:0], args...), n, c.Nulls[:0], lenient
	c.share.Release()
	c.Out.Reset()
	for _, arg := range args {
		if !r.takesNulls && arg != nil && arg.MayHaveNulls() {
			c.Nulls = union(c.Nulls, arg.Nulls, n)
		}
	}
	if err := r.kernel(c); err != nil {
		return nil, err
	}
	if c.Out.Layout == vec.Lists {
		const leastElementBytes = 8
		if bytes := leastElementBytes * int64(CountElements(c.Out, 0, n)); bytes > UncheckedBytes {
			if err := c.share.Raise(bytes); err != nil {
				return nil, err
			}
		}
	}
	if len(c.Nulls) > 0 {
		addNulls(c.Out, c.Nulls)
	}
	return c.Out, nil
}

// union lengthens dst to n rows and marks those that src marks.
func union(dst, src []bool, n int) []bool {
	src = src[:min(n, len(src))]
	if len(dst) == 0 {
		dst, src = append(dst, src...), nil
	}
	dst = append(dst, make([]bool, n-len(dst))...)
	for i, null := range src {
		dst[i] = dst[i] || null
	}
	return dst
}

func addNulls(v *vec.Vector, nulls []bool) {
	v.Nulls = union(v.Nulls, nulls, len(nulls))
	if v.Layout == vec.Rows {
		for _, child := range v.Children {
			addNulls(child, nulls)
		}
	}
}

// IsNull reports whether a NULL argument makes row i NULL.
func (c *Call) IsNull(i int) bool { return i < len(c.Nulls) && c.Nulls[i] }

// ErrNull, returned for a row, makes its result NULL.
var ErrNull = errors.New("the result is NULL")

func (c *Call) forgives(err error) bool {
	return errors.Is(err, ErrNull) || c.Lenient && usererr.Is(err, usererr.Data)
}

// Fail reports an error in row i. If it returns nil, the row is NULL and the kernel goes on.
func (c *Call) Fail(i int, err error) error {
	if !c.IsNull(i) && !c.forgives(err) {
		return err
	}
	c.Out.SetNull(i)
	return nil
}

// Each calls row for the rows that no NULL argument decides. It must append one row to c.Out, or fail.
func (c *Call) Each(row func(c *Call, i int) error) error {
	for i := range c.Len {
		if c.IsNull(i) {
			c.Out.AppendNull()
		} else if err := row(c, i); err != nil {
			if !c.forgives(err) {
				return err
			}
			c.Out.Truncate(i)
			c.Out.AppendNull()
		}
	}
	return nil
}

// Quote returns text for an error message: in quotes, and cut short if long.
func Quote(s string) string { return "'" + strings.ReplaceAll(shorten(s), "'", "''") + "'" }

// Show returns row i of v for an error message.
func Show(v *vec.Vector, i int) string {
	if v.Type.Kind == types.KindVarchar && !v.IsNull(i) {
		return Quote(v.Strs[i])
	}
	return shorten(scalar.Text(v, i))
}

func shorten(s string) string {
	const longest = 100
	if len(s) > longest {
		return strings.ToValidUTF8(s[:longest], "") + "…"
	}
	return s
}
