package json

import (
	"encoding/binary"
	"slices"

	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/internal/int128"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// values is one field of some payloads. The span for payload i is spans[i*width].
type values struct {
	payloads [][]byte
	spans    []span
	width    int
}

func (v values) slice(from, to int) values {
	return values{v.payloads[from:to], v.spans[from*v.width:], v.width}
}

// usualLoop appends values to a column for as long as they have the usual spelling of its type, and counts them.
// It gives what the field's reader would, only sooner.
type usualLoop func(v *vec.Vector, from values) int

// usualLoopFor returns the loop for a type, or nil.
func usualLoopFor(t *types.Type, fit format.Fit) usualLoop {
	switch {
	case t.Kind == types.KindVarchar:
		return takeStrings
	case t.Kind == types.KindBoolean:
		return takeBooleans
	case t.IsInteger():
		return takeIntegers
	case t.Kind == types.KindDecimal && vec.LayoutOf(t) == vec.Ints && t.Scale > 0 && t.Scale <= 8:
		return takeDecimals
	case t.IsTimestamp():
		return (&timestamps{fit: fit}).take
	}
	return nil
}

// room returns the unused capacity of a column, grown to hold count values.
func room[T any](column *[]T, count int) []T {
	*column = slices.Grow(*column, count)
	return (*column)[len(*column):][:count]
}

// keep adds the first count values in the room to the column, and returns count.
func keep[T any](column *[]T, count int) int {
	*column = (*column)[:len(*column)+count]
	return count
}

// isPlain reports whether the value is there, and has no escapes and only ASCII.
func (s span) isPlain() bool { return s.end-1 < maxPayload }

func takeStrings(v *vec.Vector, from values) int {
	out, at := room(&v.Strs, len(from.payloads)), 0
	for i, payload := range from.payloads {
		s := from.spans[at]
		if s.end == 0 || marks(s.end)&escaped != 0 || payload[s.start] != '"' {
			return keep(&v.Strs, i)
		}
		text := vec.String(payload)[s.start+1 : s.end&maxPayload-1]
		if !s.isPlain() && !format.IsUTF8(vec.Bytes(text)) {
			return keep(&v.Strs, i)
		}
		out[i], at = text, at+from.width
	}
	return keep(&v.Strs, len(out))
}

func takeBooleans(v *vec.Vector, from values) int {
	out, at := room(&v.Bools, len(from.payloads)), 0
	for i, payload := range from.payloads {
		// Of all values only true and false end in an e.
		s := from.spans[at]
		if !s.isPlain() || payload[s.end-1] != 'e' {
			return keep(&v.Bools, i)
		}
		out[i], at = payload[s.start] == 't', at+from.width
	}
	return keep(&v.Bools, len(out))
}

// digitsAt reads the count bytes at start, from one to eight, as digits. The payload has eight bytes of capacity there.
func digitsAt(payload []byte, start, count uint32) (n, bad uint64) {
	return scalar.LastDigits(binary.LittleEndian.Uint64(payload[start:start+8:start+8])<<(-8*int64(count)&63), count)
}

// integerAt reads a whole number of up to nineteen bytes. It fails on anything else, and too near the end of the capacity.
func integerAt(payload []byte, start, end uint32) (n int64, ok bool) {
	if end-start-1 > types.MaxShortDecimal || int(end)+8 > cap(payload) {
		return 0, false
	}
	var sign uint32
	if payload[start] == '-' {
		sign = 1
	}
	start += sign
	count := (end-start-1)%8 + 1
	size, bad := digitsAt(payload, start, count)
	for start += count; start < end; start += 8 {
		more, badMore := digitsAt(payload, start, 8)
		size, bad = size*1e8+more, bad|badMore
	}
	return int64(size) * (1 - 2*int64(sign)), bad == 0 && size < 1<<63
}

func takeIntegers(v *vec.Vector, from values) int {
	out := room(&v.Ints, len(from.payloads))
	least, greatest := scalar.IntRange(v.Type.Kind)
	for i := 0; i < len(out); i++ {
		if greatest >= 1e8 {
			if i += shortIntegers(out[i:], from.payloads[i:], from.spans[i*from.width:], from.width); i == len(out) {
				break
			}
		}
		s := from.spans[i*from.width]
		n, ok := integerAt(from.payloads[i], s.start, s.end)
		if out[i] = n; !ok || n < least || n > greatest {
			return keep(&v.Ints, i)
		}
	}
	return keep(&v.Ints, len(out))
}

// shortIntegers reads values for as long as they are one to eight digits, and counts them.
func shortIntegers(out []int64, payloads [][]byte, spans []span, width int) int {
	at := 0
	for i, payload := range payloads[:len(out)] {
		s := spans[at]
		count := s.end - s.start
		if count-1 >= 8 || s.end < 8 {
			return i
		}
		n, bad := scalar.LastDigits(binary.LittleEndian.Uint64(payload[s.end-8:s.end:s.end]), count)
		if bad != 0 {
			return i
		}
		out[i], at = int64(n), at+width
	}
	return len(out)
}

func takeDecimals(v *vec.Vector, from values) int {
	out, at := room(&v.Ints, len(from.payloads)), 0
	scale, wholeDigits, unit := uint32(v.Type.Scale), uint32(v.Type.Precision-v.Type.Scale), int64(int128.Pow10(v.Type.Scale).Lo)
	for i, payload := range from.payloads {
		s := from.spans[at]
		point := s.end - scale - 1
		if !s.isPlain() || s.end < 8 || point-s.start > wholeDigits || payload[point] != '.' {
			return keep(&v.Ints, i)
		}
		whole, ok := integerAt(payload, s.start, point)
		fraction, bad := scalar.LastDigits(binary.LittleEndian.Uint64(payload[s.end-8:]), scale)
		if !ok || bad != 0 {
			return keep(&v.Ints, i)
		}
		if payload[s.start] == '-' {
			fraction = -fraction
		}
		out[i], at = whole*unit+int64(fraction), at+from.width
	}
	return keep(&v.Ints, len(out))
}

// timestamps reads times in UTC that need no rounding and, for a declared column of milliseconds, counts of those.
type timestamps struct {
	fit    format.Fit
	reader scalar.WallReader
}

func (t *timestamps) take(v *vec.Vector, from values) int {
	out := room(&v.Ints, len(from.payloads))
	for i, payload := range from.payloads {
		var ok bool
		if out[i], ok = t.read(v.Type, payload, from.spans[i*from.width]); !ok {
			return keepTimes(v, i)
		}
	}
	return keepTimes(v, len(out))
}

func (t *timestamps) read(as *types.Type, payload []byte, s span) (micros int64, ok bool) {
	if !s.isPlain() {
		return 0, false
	}
	if payload[s.start] != '"' {
		millis, ok := integerAt(payload, s.start, s.end)
		return millis * scalar.Milli, ok && t.fit == format.Round && as.Precision == 3 && uint64(millis) < uint64(maxDays*scalar.Day/scalar.Milli)
	}
	end := s.end - 1
	if payload[end-1] == 'Z' && (t.fit == format.Round || as.Kind == types.KindTimestampTZ) {
		end--
	}
	minute, nanos, ok := t.reader.Read(vec.String(payload)[s.start+1:end], min(as.Precision, 6))
	return minute + int64(uint64(nanos)/1000), ok
}

// keepTimes is keep for times in UTC, to the microsecond.
func keepTimes(v *vec.Vector, count int) int {
	if v.Layout == vec.Instants {
		clear(room(&v.Extras, count))
		keep(&v.Extras, count)
	}
	return keep(&v.Ints, count)
}
