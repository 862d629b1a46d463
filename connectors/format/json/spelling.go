package json

import (
	"github.com/pulsq/pulsq/connectors/format"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// spelling tells readNumbers and readTimes how values are written, so that they can read four at once.
type spelling struct {
	// A byte may be from its least to spread more than that. A time is checked from its opening quote on. A number is
	// moved to the end of either half, with '0' taken from each byte.
	least, spread [32]byte
	// order picks sixteen digits. Neighbours are summed, and then those sums with the weights of fours, and so on.
	order    [16]byte
	fours    [8]uint16
	eights   [4]uint16
	sixteens uint64
	// day is added to a time.
	day int64
}

// noDigit, in an order, picks a zero.
const noDigit = 0x80

// numberSpelling is that of numbers with no sign, at most whole digits before the point, and scale digits after it.
func numberSpelling(whole, scale int) *spelling {
	s := &spelling{fours: [8]uint16{100, 1, 100, 1, 100, 1, 100, 1}, eights: [4]uint16{1e4, 1, 1e4, 1}, sixteens: 1e8}
	const size = len(s.order)
	s.order[0] = noDigit
	for at, digits := size-1, 0; at >= 0; at-- {
		if scale > 0 && at == size-1-scale {
			s.least[at] = '.' - '0' + 256
			continue
		}
		if s.order[size-1-digits] = byte(at); digits < whole+scale {
			s.spread[at] = 9
		}
		digits++
	}
	copy(s.least[size:], s.least[:])
	copy(s.spread[size:], s.spread[:])
	return s
}

// wideLoopFor returns a loop like usualLoopFor's that is quicker but takes less, or nil.
// It needs vector instructions, and Padding after every payload.
func wideLoopFor(t *types.Type, fit format.Fit) usualLoop {
	switch {
	case t.IsInteger():
		_, greatest := scalar.IntRange(t.Kind)
		return numberSpelling(len(scalar.AppendInt(nil, greatest))-1, 0).takeNumbers
	case t.Kind == types.KindDecimal && vec.LayoutOf(t) == vec.Ints && t.Scale < len(spelling{}.order)-1:
		return numberSpelling(t.Precision-t.Scale, t.Scale).takeNumbers
	case t.IsTimestamp():
		return (&timestamps{fit: fit}).takeAlike
	}
	return nil
}

func (s *spelling) takeNumbers(v *vec.Vector, from values) int {
	return keep(&v.Ints, readNumbers(room(&v.Ints, len(from.payloads)), &from, s))
}

// clockStart is where the hour is in a quoted time.
const clockStart = len(`"2020-01-31T`)

// timeSpelling is that of the times on the same day as one, micros, that are written like its text.
func timeSpelling(text []byte, micros int64) spelling {
	s := spelling{
		order: [16]byte{0, 1, 3, 4, 6, 7, noDigit, noDigit, noDigit, noDigit, 9, 10, 11, 12, 13, 14},
		fours: [8]uint16{60, 1, 1, 0, 0, 1, 100, 1}, eights: [4]uint16{60, 1, 1e4, 1}, sixteens: 1e6,
		day: micros - scalar.FloorMod(micros, scalar.Day),
	}
	for at := copy(s.least[:], text); at < len(s.spread); at++ {
		s.spread[at] = 0xff
	}
	const spreads = "295959  " + "  999999"
	for i, offset := range s.order {
		if at := clockStart + int(offset); at < len(text) && isDigit(text[at]) {
			s.least[at], s.spread[at] = '0', spreads[i]-'0'
		} else {
			s.order[i] = noDigit
		}
	}
	return s
}

// millisSpelling is that of counts of milliseconds up to the year 2286.
var millisSpelling = numberSpelling(13, 0)

// takeAlike takes times for as long as they are written like the first.
func (t *timestamps) takeAlike(v *vec.Vector, from values) (count int) {
	out, first := room(&v.Ints, len(from.payloads)), from.payloads[0]
	micros, ok := t.read(v.Type, first, from.spans[0])
	if !ok {
		return 0
	}
	if text := from.spans[0].in(first).text; text[0] == '"' {
		s := timeSpelling(text, micros)
		return keepTimes(v, readTimes(out, &from, &s))
	}
	count = readNumbers(out, &from, millisSpelling)
	for i := range out[:count] {
		out[i] *= scalar.Milli
	}
	return keepTimes(v, count)
}
