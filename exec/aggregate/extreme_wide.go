package aggregate

import (
	"github.com/pulsq/pulsq/internal/int128"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// wideValue is a long decimal, or the microseconds and nanoseconds of a timestamp with its zone.
type wideValue struct {
	rank int128.Int
	zone types.Zone
	seen bool
}

func wideValueAt(v *vec.Vector, i int) wideValue {
	if v.Layout == vec.Wides {
		return wideValue{rank: v.Wides[i], seen: true}
	}
	return wideValue{int128.Int{Hi: v.Ints[i], Lo: uint64(v.Extras[i].Nanos)}, v.Extras[i].Zone, true}
}

func appendWideValue(out *vec.Vector, s *wideValue) error {
	switch {
	case !s.seen:
		out.AppendNull()
	case out.Layout == vec.Wides:
		out.AppendWide(s.rank)
	default:
		out.AppendInstant(s.rank.Hi, vec.Extra{Nanos: uint16(s.rank.Lo), Zone: s.zone})
	}
	return nil
}

// wideExtreme is min or max of such values. It is stored as a best is: an encoded row, or nothing.
type wideExtreme struct {
	fold[wideValue]
	value   []*vec.Vector
	encoded []byte
}

func newWideExtreme(f *Function) Accumulator {
	direction := preferenceOf(f).direction
	offer := func(into, from *wideValue) {
		if from.seen && (!into.seen || direction*from.rank.Cmp(into.rank) < 0) {
			*into = *from
		}
	}
	return &wideExtreme{value: vec.NewBatch(f.Args).Cols, fold: fold[wideValue]{
		nulls: nullFilter{to: 1},
		update: func(states []wideValue, groups []int32, args []*vec.Vector, first int, _ int64) {
			for i, g := range groups {
				if value := wideValueAt(args[0], first+i); g >= 0 {
					offer(&states[g], &value)
				}
			}
		},
		merge: offer, result: appendWideValue,
	}}
}

func (a *wideExtreme) Merge(groups []int32, src Accumulator, from []int32) error {
	return a.fold.Merge(groups, &same(a, src).fold, from)
}

func (a *wideExtreme) Encode(dst []byte, group int32) []byte {
	if a.encoded = a.encoded[:0]; a.states[group].seen {
		a.value[0].Reset()
		_ = appendWideValue(a.value[0], &a.states[group]) // it cannot fail
		a.encoded = vec.EncodeRow(a.encoded, a.value, 0)
	}
	return encodeBytes(dst, a.encoded)
}

func (a *wideExtreme) Decode(group int32, src []byte) ([]byte, error) {
	d := decoder{rest: src}
	if row := d.bytes(); len(row) > 0 {
		a.value[0].Reset()
		_, d.err = vec.DecodeRow(a.value, row)
		a.states[group] = wideValueAt(a.value[0], 0)
	}
	return d.rest, d.err
}
