package builtin

import (
	"slices"
	"strings"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/exec/expr/jsonval"
	"github.com/pulsq/pulsq/internal/int128"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// SameValues reports whether a cast leaves what the column holds as it is.
func SameValues(from, to *types.Type) bool {
	switch {
	case vec.LayoutOf(from) != vec.LayoutOf(to):
		return false
	case from.IsNested():
		return from.Kind == to.Kind &&
			slices.EqualFunc(from.Fields, to.Fields, func(a, b types.Field) bool { return SameValues(a.Type, b.Type) })
	case from.Kind == types.KindVarchar && to.Kind == types.KindVarbinary:
		return true
	}
	return fn.CanCoerce(from, to) && from.Scale == to.Scale && (from.Kind == to.Kind || from.IsNumber())
}

// Cast returns the implementation of a cast, and whether there is one.
func Cast(from, to *types.Type) (fn.Impl, bool) {
	numeric := func(t *types.Type) bool { return t.IsNumber() || t.Kind == types.KindBoolean }
	switch {
	case SameValues(from, to):
		return identity(), true
	case from.Kind == types.KindUnknown:
		return fn.Rows(func(*fn.Call, int) error { return fn.ErrNull }).Fast(), true
	case numeric(from) && numeric(to):
		return castNumber(from, to), true
	case to.Kind == types.KindJSON:
		return castToJSON(), jsonval.Converts(from)
	case from.Kind == types.KindJSON:
		return castFromJSON(), jsonval.Converts(to)
	case from.IsNested() || to.IsNested():
		return castNested(from, to)
	case to.Kind == types.KindVarchar:
		return fn.Build(castToText).Safe(), from.Kind != types.KindVarbinary
	case from.Kind == types.KindVarchar:
		return castFromText(), true
	case from.Kind == types.KindUUID && to.Kind == types.KindVarbinary:
		return fn.Build1(func(dst []byte, id int128.Int) []byte { return id.AppendBytes(dst) }), true
	case from.Kind == types.KindVarbinary && to.Kind == types.KindUUID:
		return fn.Compute(bytesToUUID), true
	}
	return castTime(from, to)
}

func identity() fn.Impl {
	return fn.Batch(func(c *fn.Call) error {
		c.Out.RefRange(c.Args[0], 0, c.Len)
		return nil
	}).Fast()
}

func cannotCast(c *fn.Call, i int) error {
	if c.Lenient {
		return fn.ErrNull
	}
	return usererr.Dataf("cannot cast %s to %s", fn.Show(c.Args[0], i), c.Out.Type)
}

func castUnless(ok bool, c *fn.Call, i int) error {
	if ok {
		return nil
	}
	return cannotCast(c, i)
}

func castToText(dst []byte, c *fn.Call, i int) ([]byte, error) {
	return appendAsText(dst, c.Args[0], i), nil
}

func appendAsText(dst []byte, v *vec.Vector, i int) []byte {
	if v.Type.IsFloat() {
		return scalar.AppendScientific(dst, v.Floats[i], scalar.FloatBits(v.Type))
	}
	return scalar.AppendText(dst, v, i)
}

func castFromText() fn.Impl {
	return fn.PerSite(func(s *fn.Site) fn.Impl {
		return fn.Rows(func(c *fn.Call, i int) error {
			return castUnless(scalar.ParseInto(c.Out, strings.TrimSpace(c.Args[0].Strs[i]), s.Env.Zone), c, i)
		})
	})
}

func castToJSON() fn.Impl {
	return gathering(fn.Build(func(dst []byte, c *fn.Call, i int) ([]byte, error) { return jsonval.Append(dst, c.Args[0], i), nil })).Safe()
}

func castFromJSON() fn.Impl {
	return fn.PerSite(func(s *fn.Site) fn.Impl {
		return fn.Rows(func(c *fn.Call, i int) error {
			text := c.Args[0].Strs[i]
			if len(text) > fn.UncheckedBytes && s.Result.IsNested() {
				if err := c.Hold(fn.ElementBytes * int64(strings.Count(text, ","))); err != nil {
					return err
				}
			}
			return castUnless(jsonval.Read(c.Out, text, s.Env.Zone), c, i)
		})
	})
}

func bytesToUUID(c *fn.Call, i int) (int128.Int, error) {
	raw := c.Args[0].Strs[i]
	id, _ := int128.FromBytes(vec.Bytes(raw))
	return id, castUnless(len(raw) == 16, c, i)
}

// castNested casts each part. An error in one is the whole batch's, as TRY cannot make just an element NULL.
func castNested(from, to *types.Type) (fn.Impl, bool) {
	if from.Kind != to.Kind || len(from.Fields) != len(to.Fields) {
		return fn.Impl{}, false
	}
	parts, fails := make([]fn.Impl, len(from.Fields)), to.Kind == types.KindMap
	for f := range parts {
		var ok bool
		if parts[f], ok = Cast(from.Fields[f].Type, to.Fields[f].Type); !ok {
			return fn.Impl{}, false
		}
		fails = fails || parts[f].Fails
	}
	return fn.Impl{Fails: fails, Build: func(s *fn.Site) fn.Kernel {
		runners, live := make([]*fn.Runner, len(parts)), newElements(from)
		for f, part := range parts {
			runners[f] = fn.NewRunner(part, &fn.Site{Args: []*types.Type{from.Fields[f].Type}, Result: to.Fields[f].Type, Env: s.Env})
		}
		return func(c *fn.Call) error {
			sources := c.Args[0].Children
			if to.Kind != types.KindRow {
				sources = live.of(c, 0)
				c.Out.Offsets = append(c.Out.Offsets[:0], live.offsets...)
			}
			for f, source := range sources {
				cast, err := runners[f].Run(source.Len(), false, source)
				if err != nil {
					return err
				}
				c.Out.Children[f].RefRange(cast, 0, source.Len())
			}
			if to.Kind == types.KindMap && !SameValues(from.Key(), to.Key()) {
				return checkAllKeys(c)
			}
			return nil
		}
	}}, true
}
