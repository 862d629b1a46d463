package parquet

import (
	"slices"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"

	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/internal/int128"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// appendStored appends the values of data from from up to to. Those that it cannot read are NULL, and the
// reasons are returned, by their distance from from.
func (n *node) appendStored(v *vec.Vector, data encoding.Values, from, to int) (bad map[int]error) {
	if from == to || n.appendAsStored(v, data, from, to) {
		return nil
	}
	for i := from; i < to; i++ {
		if err := n.put(v, storedValue(&data, i)); err != nil {
			if v.AppendNull(); bad == nil {
				bad = map[int]error{}
			}
			bad[i-from] = err
		}
	}
	return bad
}

// appendAsStored appends the values at once if they need little conversion, and reports whether it did.
func (n *node) appendAsStored(v *vec.Vector, data encoding.Values, from, to int) bool {
	switch kind, stored := n.t.Kind, data.Kind(); {
	case kind == types.KindBigInt && stored == encoding.Int64:
		copy(extend(&v.Ints, to-from), data.Int64()[from:to])
	case (n.t.IsInteger() && kind != types.KindBigInt || kind == types.KindDate) && stored == encoding.Int32:
		v.Ints = appendWidened(v.Ints, data.Int32()[from:to])
	case kind == types.KindDecimal && v.Layout == vec.Ints && stored == encoding.Int32:
		return appendBelow(v, data.Int32()[from:to], int64(int128.Pow10(n.t.Precision).Lo), 1)
	case kind == types.KindDecimal && v.Layout == vec.Ints && stored == encoding.Int64:
		return appendBelow(v, data.Int64()[from:to], int64(int128.Pow10(n.t.Precision).Lo), 1)
	case n.t.IsTimestamp() && stored == encoding.Int64:
		return appendTimestamps(v, data.Int64()[from:to])
	case stored == encoding.Double:
		copy(extend(&v.Floats, to-from), data.Double()[from:to])
	case stored == encoding.Float:
		v.Floats = appendWidened(v.Floats, data.Float()[from:to])
	case kind == types.KindBoolean:
		bits, added := data.Boolean(), extend(&v.Bools, to-from)
		for i := range added {
			at := uint(from + i)
			added[i] = bits[at/8]>>(at%8)&1 == 1
		}
	case n.isText && stored == encoding.ByteArray:
		text, offsets := data.ByteArray()
		return appendTexts(v, text, offsets[from:to+1])
	default:
		return false
	}
	return true
}

// extend adds count values, yet to be set, to a column and returns them.
func extend[T any](column *[]T, count int) []T {
	had := len(*column)
	if had+count > cap(*column) {
		*column = slices.Grow(*column, max(count, had)) // append would grow it by only a quarter
	}
	*column = (*column)[:had+count]
	return (*column)[had:]
}

func appendWidened[Wide int64 | float64, Narrow int32 | float32](column []Wide, values []Narrow) []Wide {
	added := extend(&column, len(values))
	for i, value := range values {
		added[i] = Wide(value)
	}
	return column
}

// appendBelow appends the values times factor if each is nearer to zero than limit, and reports whether it did.
func appendBelow[T int32 | int64](v *vec.Vector, values []T, limit, factor int64) bool {
	added := extend(&v.Ints, len(values))
	for i, value := range values {
		if int64(value) <= -limit || int64(value) >= limit {
			v.Ints = v.Ints[:len(v.Ints)-len(values)]
			return false
		}
		added[i] = int64(value) * factor
	}
	return true
}

func appendTimestamps(v *vec.Vector, ticks []int64) bool {
	if v.Type.Precision == types.MaxTimePrecision {
		micros, extras := extend(&v.Ints, len(ticks)), extend(&v.Extras, len(ticks))
		for i, nanos := range ticks {
			micros[i], extras[i] = scalar.FloorDiv(nanos, 1000), vec.Extra{Nanos: uint16(scalar.FloorMod(nanos, 1000))}
		}
		return true
	}
	factor := scalar.Tick(v.Type.Precision) / 1000
	if !appendBelow(v, ticks, 1<<62/factor, factor) {
		return false
	}
	if v.Layout == vec.Instants {
		clear(extend(&v.Extras, len(ticks)))
	}
	return true
}

// appendTexts appends the parts of text between offsets if each is UTF-8, and reports whether it did.
func appendTexts(v *vec.Vector, text []byte, offsets []uint32) bool {
	first, last := offsets[0], offsets[len(offsets)-1]
	if !format.IsUTF8(text[first:last]) || slices.ContainsFunc(offsets, func(at uint32) bool { return at < last && !utf8.RuneStart(text[at]) }) {
		return false
	}
	kept := v.Keep(vec.String(text[first:last]))
	added := extend(&v.Strs, len(offsets)-1)
	for i, end := range offsets[1:] {
		added[i] = kept[offsets[i]-first : end-first]
	}
	return true
}

func storedValue(data *encoding.Values, i int) parquet.Value {
	switch data.Kind() {
	case encoding.Boolean:
		return parquet.BooleanValue(data.Boolean()[i/8]>>(i%8)&1 == 1)
	case encoding.Int32:
		return parquet.Int32Value(data.Int32()[i])
	case encoding.Int64:
		return parquet.Int64Value(data.Int64()[i])
	case encoding.Int96:
		return parquet.Int96Value(data.Int96()[i])
	case encoding.Float:
		return parquet.FloatValue(data.Float()[i])
	case encoding.Double:
		return parquet.DoubleValue(data.Double()[i])
	case encoding.FixedLenByteArray:
		all, size := data.FixedLenByteArray()
		return parquet.FixedLenByteArrayValue(all[i*size : (i+1)*size])
	default:
		all, offsets := data.ByteArray()
		return parquet.ByteArrayValue(all[offsets[i]:offsets[i+1]])
	}
}
