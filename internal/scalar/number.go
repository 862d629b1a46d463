package scalar

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pulsq/pulsq/internal/int128"
	"github.com/pulsq/pulsq/internal/types"
)

// ParseBool reads true, false, t, f, 1 or 0, in any letter case.
func ParseBool(s string) (value, ok bool) {
	if s == "1" || strings.EqualFold(s, "true") || strings.EqualFold(s, "t") {
		return true, true
	}
	return false, s == "0" || strings.EqualFold(s, "false") || strings.EqualFold(s, "f")
}

func cutSign(s string) (rest string, negative bool) {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[1:], s[0] == '-'
	}
	return s, false
}

// ParseInt reads decimal digits, with or without a sign.
func ParseInt(s string) (int64, bool) {
	s, negative := cutSign(s)
	var n uint64
	for i := range len(s) {
		digit := s[i] - '0'
		if digit > 9 || n > 1<<63/10 {
			return 0, false
		}
		n = n*10 + uint64(digit)
	}
	if negative {
		return -int64(n), s != "" && n <= 1<<63
	}
	return int64(n), s != "" && n < 1<<63
}

// IntRange returns the least and greatest values of an integer kind.
func IntRange(kind types.Kind) (least, greatest int64) {
	switch kind {
	case types.KindTinyInt:
		return math.MinInt8, math.MaxInt8
	case types.KindSmallInt:
		return math.MinInt16, math.MaxInt16
	case types.KindInteger, types.KindIntervalYear, types.KindDate:
		return math.MinInt32, math.MaxInt32
	default:
		return math.MinInt64, math.MaxInt64
	}
}

// ParseFloat reads a decimal number, NaN or Infinity as a float of 32 or 64 bits. One too large is infinite.
func ParseFloat(s string, bits int) (float64, bool) {
	magnitude, negative := cutSign(s)
	if f, ok := shortFloat(magnitude); ok && bits == 64 {
		if negative {
			f = -f
		}
		return f, true
	}
	if magnitude == "NaN" {
		return math.NaN(), true
	}
	if magnitude != "Infinity" {
		for i := range len(magnitude) {
			if c := magnitude[i]; c > '9' && c|0x20 != 'e' {
				return 0, false
			}
		}
	}
	f, err := strconv.ParseFloat(s, bits)
	return f, err == nil || errors.Is(err, strconv.ErrRange)
}

// shortFloat reads a few digits with at most a point among them. Both they and the power of ten are exact as doubles,
// so one division rounds correctly.
func shortFloat(s string) (float64, bool) {
	const exactDigits = 15
	if len(s) == 0 || len(s) > exactDigits || s[0] == '.' {
		return 0, false
	}
	n, point := int64(0), -1
	for i := range len(s) {
		if digit := s[i] - '0'; digit <= 9 {
			n = n*10 + int64(digit)
		} else if s[i] == '.' && point < 0 {
			point = i
		} else {
			return 0, false
		}
	}
	if point < 0 {
		return float64(n), true
	}
	return float64(n) / exactPowers[len(s)-1-point], true
}

var exactPowers = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13}

// decimalText is a number split into its parts. Its value is whole.fraction times ten to the exponent.
type decimalText struct {
	whole, fraction string
	exponent        int
	negative        bool
}

func cutDigits(s string) (digits, rest string) {
	n := 0
	for n < len(s) && s[n]-'0' <= 9 {
		n++
	}
	return s[:n], s[n:]
}

func splitDecimal(s string) (d decimalText, ok bool) {
	s, d.negative = cutSign(s)
	d.whole, s = cutDigits(s)
	if s != "" && s[0] == '.' {
		d.fraction, s = cutDigits(s[1:])
	}
	if s != "" {
		exponent, ok := ParseInt(s[1:])
		if !ok || s[0]|0x20 != 'e' || exponent != int64(int32(exponent)) {
			return d, false
		}
		d.exponent = int(exponent)
	}
	return d, d.whole != "" || d.fraction != ""
}

func (d *decimalText) digit(i int) int64 {
	if i < len(d.whole) {
		return int64(d.whole[i] - '0')
	}
	return int64(d.fraction[i-len(d.whole)] - '0')
}

// ParseDecimal reads a number, which may have an exponent, as the unscaled value of a DECIMAL(precision, scale).
// Further digits are rounded half away from zero. It fails if the number is too large.
func ParseDecimal(s string, precision, scale int) (int128.Int, bool) {
	d, ok := splitDecimal(s)
	written := len(d.whole) + len(d.fraction)
	wanted := len(d.whole) + d.exponent + scale
	kept := min(written, wanted)
	var short int64
	i := 0
	for ; i < min(kept, types.MaxShortDecimal); i++ {
		short = short*10 + d.digit(i)
	}
	n := int128.From(short)
	for ; i < kept && ok; i++ {
		ok = n.Fits(int128.MaxDigits - 1)
		n, _ = n.Rescale(1)
		n, _ = n.Add(int128.From(d.digit(i)))
	}
	if wanted > written && ok {
		n, ok = n.Rescale(wanted - written)
	} else if wanted >= 0 && wanted < written && d.digit(wanted) >= 5 {
		n, _ = n.Add(int128.From(1))
	}
	if d.negative {
		n = n.Neg()
	}
	return n, ok && n.Fits(precision)
}

// DecimalShape returns the least precision and scale that hold a number as it is written, trailing zeros included.
// The precision may be more than a DECIMAL can have.
func DecimalShape(s string) (precision, scale int, ok bool) {
	d, ok := splitDecimal(s)
	zeros := 0
	for zeros < len(d.whole)+len(d.fraction) && d.digit(zeros) == 0 {
		zeros++
	}
	scale = max(len(d.fraction)-d.exponent, 0)
	return max(max(len(d.whole)+d.exponent-zeros, 0)+scale, 1), scale, ok
}

// AppendDecimal appends an unscaled value with exactly scale digits after the point.
func AppendDecimal(dst []byte, n int128.Int, scale int) []byte {
	if n.Hi < 0 {
		dst, n = append(dst, '-'), n.Neg()
	}
	if n.Hi == 0 && scale > 0 && scale <= 8 {
		unit := uint64(powersOfTen[scale])
		dst = append(appendUint(dst, n.Lo/unit), '.')
		return binary.LittleEndian.AppendUint64(dst, eightDigits(uint32(n.Lo%unit))>>(64-8*scale))[:len(dst)+scale]
	}
	start := len(dst)
	if n.Hi == 0 {
		dst = appendUint(dst, n.Lo)
	} else {
		const lowDigits = 19
		high, low := n.QuoRem(int128.Pow10(lowDigits))
		dst = AppendPadded(strconv.AppendUint(dst, high.Lo, 10), low.Lo, lowDigits)
	}
	if scale == 0 {
		return dst
	}
	if missing := scale + 1 - (len(dst) - start); missing > 0 {
		dst = slices.Insert(dst, start, []byte(zeros)[:missing]...)
	}
	dst = append(dst, 0)
	point := len(dst) - 1 - scale
	copy(dst[point+1:], dst[point:])
	dst[point] = '.'
	return dst
}

const zeros = "0000000000000000000000000000000000000000"

// AppendPadded appends n with leading zeros up to a width.
func AppendPadded(dst []byte, n uint64, width int) []byte {
	var digits [20]byte
	text := strconv.AppendUint(digits[:0], n, 10)
	for range width - len(text) {
		dst = append(dst, '0')
	}
	return append(dst, text...)
}

// AppendFloat appends a float of 32 or 64 bits as Trino's clients show it: 1.5, 100.0, 1.0E10, NaN, -Infinity.
// Every finite result is a JSON number.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	if size := math.Abs(f); f != 0 && !(size >= 1e-3 && size < 1e7) {
		return AppendScientific(dst, f, bits)
	}
	// No two decimals of up to 15 digits are the same double, so one that gives f is its shortest form.
	if scaled := math.RoundToEven(math.Abs(f) * 1e8); bits == 64 && scaled/1e8 == math.Abs(f) {
		if math.Signbit(f) {
			dst = append(dst, '-')
		}
		return appendEightPlaces(dst, uint64(int64(scaled)))
	}
	dst = strconv.AppendFloat(dst, f, 'f', -1, bits)
	if f == math.Trunc(f) {
		dst = append(dst, ".0"...)
	}
	return dst
}

// AppendScientific appends a float as CAST to VARCHAR gives it: 1.5E0, 1.0E2, 0E0.
func AppendScientific(dst []byte, f float64, bits int) []byte {
	if math.IsNaN(f) {
		return append(dst, "NaN"...)
	}
	if math.Signbit(f) {
		dst, f = append(dst, '-'), -f
	}
	switch {
	case math.IsInf(f, 0):
		return append(dst, "Infinity"...)
	case f == 0:
		return append(dst, "0E0"...)
	}
	var buffer [32]byte
	text := strconv.AppendFloat(buffer[:0], f, 'e', -1, bits)
	end := bytes.IndexByte(text, 'e')
	dst = append(dst, text[:end]...)
	if end == 1 {
		dst = append(dst, ".0"...)
	}
	dst = append(dst, 'E')
	if text[end+1] == '-' {
		dst = append(dst, '-')
	}
	exponent := text[end+2:]
	if exponent[0] == '0' {
		exponent = exponent[1:]
	}
	return append(dst, exponent...)
}
