package builtin

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/exec/expr/timefmt"
	"github.com/pulsq/pulsq/internal/int128"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// maxFormatWidth limits a width or a precision in format.
const maxFormatWidth = 10_000

func formatFunctions() []*fn.Definition {
	return []*fn.Definition{
		define("format", "Values as text, by a Java format string.", "format('%s costs %,.2f', 'tea', 1234.5)",
			on("varchar, any... -> varchar", parsingBuild(0, bounded(parseFormat), format).WithNulls())),
		define("format_number", "A number in about three digits, with K, M, B, T or Q for its size.", "format_number(123456)",
			on("double -> varchar", fn.Build1(formatNumber))),
		define("parse_data_size", "The bytes that a number and a unit spell: B, kB, MB and so on, each 1024 of the last.", "parse_data_size('1.5MB')",
			typed("varchar -> decimal", func(*fn.Site) (*types.Type, error) { return types.Decimal(types.MaxDecimal, 0), nil }, fn.Try1(parseDataSize))),
	}
}

// directive is a literal, and then perhaps one %[argument$][flags][width][.precision]verb.
type directive struct {
	literal, written, flags    string
	argument, width, precision int // precision is -1 if there is none
	verb                       byte
	upper                      bool
	layout                     *timefmt.Layout // for the verb t
}

func (d *directive) has(flag byte) bool { return strings.IndexByte(d.flags, flag) >= 0 }

// timeVerbs gives the Joda pattern for each letter that may follow %t.
var timeVerbs = map[byte]string{
	'Y': "yyyy", 'y': "yy", 'C': "CC", 'm': "MM", 'B': "MMMM", 'b': "MMM", 'h': "MMM", 'd': "dd", 'e': "d", 'j': "DDD", 'A': "EEEE", 'a': "EEE",
	'H': "HH", 'k': "H", 'I': "hh", 'l': "h", 'M': "mm", 'S': "ss", 'L': "SSS", 'z': "Z", 'Z': "z",
	'F': "yyyy-MM-dd", 'D': "MM/dd/yy", 'T': "HH:mm:ss", 'R': "HH:mm", 'r': "hh:mm:ss a",
}

func cutNumber(s string) (n int, rest string) {
	rest = strings.TrimLeft(s, "0123456789")
	n, _ = strconv.Atoi(s[:len(s)-len(rest)])
	return n, rest
}

func parseFormat(text string) (directives []directive, err error) {
	next, previous := 1, 0
	for rest, found := text, true; found; {
		d := directive{precision: -1}
		if d.literal, rest, found = strings.Cut(rest, "%"); found {
			var ok bool
			if rest, ok = d.parse(rest); !ok {
				return nil, usererr.Dataf("%s is not valid in the format %s", d.written, fn.Quote(text))
			}
		}
		switch {
		case d.verb == '%' || d.verb == 'n' || !found:
		case d.has('<'):
			d.argument = previous
		case d.argument == 0:
			d.argument, previous, next = next, next, next+1
		default:
			previous = d.argument
		}
		directives = append(directives, d)
	}
	return directives, nil
}

func (d *directive) parse(text string) (rest string, ok bool) {
	rest = text
	if n, after := cutNumber(text); strings.HasPrefix(after, "$") {
		d.argument, rest = n, after[1:]
	}
	d.flags = rest[:len(rest)-len(strings.TrimLeft(rest, "-#+ 0,(<"))]
	if d.width, rest = cutNumber(rest[len(d.flags):]); strings.HasPrefix(rest, ".") {
		d.precision, rest = cutNumber(rest[1:])
	}
	if rest != "" {
		d.verb, d.upper, rest = rest[0]|0x20, rest[0] >= 'A' && rest[0] <= 'Z', rest[characterSize(rest):]
	}
	if d.verb == 't' && rest != "" && timeVerbs[rest[0]] != "" {
		d.layout, _ = timefmt.Joda(timeVerbs[rest[0]])
		rest = rest[1:]
	}
	d.written = "%" + text[:len(text)-len(rest)]
	known := d.layout != nil || strings.IndexByte("%nsbcdoxefg", d.verb) >= 0
	return rest, known && max(d.width, d.precision) <= maxFormatWidth
}

func format(dst []byte, c *fn.Call, i int, directives []directive) ([]byte, error) {
	if c.Args[0].IsNull(i) {
		return nil, fn.ErrNull
	}
	for n := range directives {
		d := &directives[n]
		dst = append(dst, d.literal...)
		start := len(dst)
		switch {
		case d.verb == 0:
		case d.verb == '%':
			dst = append(dst, '%')
		case d.verb == 'n':
			dst = append(dst, '\n')
		case d.argument < 1 || d.argument >= len(c.Args):
			return nil, usererr.Dataf("no argument is left for %s in the format %s", d.written, fn.Show(c.Args[0], i))
		default:
			var ok bool
			if dst, ok = d.appendValue(dst, c.Args[d.argument], i); !ok {
				return nil, usererr.Dataf("%s cannot format the %s %s", d.written, c.Args[d.argument].Type, fn.Show(c.Args[d.argument], i))
			}
		}
		if dst = d.finish(dst, start); len(dst) > fn.MaxValueBytes {
			break
		}
	}
	return dst, c.Reserve(int64(len(dst)), 1)
}

// finish gives dst[start:] its letter case and its width.
func (d *directive) finish(dst []byte, start int) []byte {
	if d.upper {
		dst = append(dst[:start], bytes.ToUpper(dst[start:])...)
	}
	missing := d.width - int(textLength(vec.String(dst[start:])))
	if d.has('-') {
		start = len(dst)
	}
	return insertRepeated(dst, start, ' ', missing)
}

func insertRepeated(dst []byte, at int, b byte, n int) []byte {
	if n <= 0 {
		return dst
	}
	return slices.Insert(dst, at, bytes.Repeat([]byte{b}, n)...)
}

func (d *directive) appendValue(dst []byte, v *vec.Vector, i int) (_ []byte, ok bool) {
	switch t := v.Type; {
	case d.verb == 'b':
		return strconv.AppendBool(dst, !v.IsNull(i) && (t.Kind != types.KindBoolean || v.Bools[i])), true
	case v.IsNull(i):
		return append(dst, "null"...), true
	case d.verb == 's':
		start := len(dst)
		if dst = scalar.AppendISO(dst, v, i); d.precision >= 0 {
			dst = dst[:start+len(firstCharacters(vec.String(dst[start:]), int64(d.precision)))]
		}
		return dst, true
	case d.verb == 't' && t.Kind >= types.KindDate && t.Kind <= types.KindTimestampTZ:
		return d.layout.Append(dst, momentAt(v, i)), true
	case t.IsInteger() && d.verb == 'c':
		return append(dst, string(rune(v.Ints[i]))...), true
	case t.IsInteger() && d.verb == 'd':
		return d.appendNumber(dst, scalar.Text(v, i)), d.precision < 0
	case t.IsInteger() && d.verb == 'x':
		return d.appendNumber(dst, strconv.FormatUint(uint64(v.Ints[i]), 16)), true
	case t.IsInteger() && d.verb == 'o':
		return d.appendNumber(dst, strconv.FormatUint(uint64(v.Ints[i]), 8)), true
	case t.IsInteger() || !t.IsNumber() || d.verb < 'e' || d.verb > 'g':
		return dst, false
	case t.IsFloat() && !isFinite(v.Floats[i]):
		return scalar.AppendText(dst, v, i), true
	case t.IsFloat():
		return d.appendNumber(dst, d.roundedText(strconv.FormatFloat(v.Floats[i], 'f', -1, 64))), true
	}
	return d.appendNumber(dst, d.roundedText(scalar.Text(v, i))), true
}

// roundedText applies %e, %f or %g to a plain number. As in Java, halves of the written digits round up.
func (d *directive) roundedText(plain string) string {
	places := d.precision
	if places < 0 {
		places = 6
	}
	if n, fits := scalar.ParseDecimal(plain, types.MaxDecimal, places); d.verb == 'f' && fits && n.Sign() != 0 && places <= types.MaxDecimal {
		return string(scalar.AppendDecimal(nil, n, places))
	}
	value, _ := new(big.Rat).SetString(plain)
	if d.verb == 'f' {
		return value.FloatString(places)
	}
	if d.verb == 'g' {
		places = max(places-1, 0)
	}
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(plain, "-"), ".")
	exponent := len(strings.TrimLeft(whole+fraction, "0")) - len(fraction) - 1
	if value.Sign() == 0 {
		exponent = 0
	}
	mantissa := func() string {
		unit, _ := new(big.Rat).SetString("1e" + strconv.Itoa(-exponent))
		return unit.Mul(unit, value).FloatString(places)
	}
	if strings.HasPrefix(strings.TrimPrefix(mantissa(), "-"), "10") {
		exponent++
	}
	if d.verb == 'g' && exponent >= -4 && exponent <= places {
		return value.FloatString(places - exponent)
	}
	sign := "e+"
	if exponent < 0 {
		sign = "e-"
	}
	return string(scalar.AppendPadded([]byte(mantissa()+sign), uint64(max(exponent, -exponent)), 2))
}

// appendNumber applies the flags for signs, thousands and leading zeros.
func (d *directive) appendNumber(dst []byte, number string) []byte {
	start, closing := len(dst), ""
	number, negative := strings.CutPrefix(number, "-")
	switch {
	case negative && d.has('('):
		dst, closing = append(dst, '('), ")"
	case negative:
		dst = append(dst, '-')
	case d.has('+'):
		dst = append(dst, '+')
	case d.has(' '):
		dst = append(dst, ' ')
	case d.has('#') && d.verb == 'x':
		dst = append(dst, "0x"...)
	}
	digits := len(dst)
	whole, _, _ := strings.Cut(number, ".")
	for i := range len(whole) {
		if i > 0 && (len(whole)-i)%3 == 0 && d.has(',') {
			dst = append(dst, ',')
		}
		dst = append(dst, whole[i])
	}
	if dst = append(append(dst, number[len(whole):]...), closing...); d.has('0') {
		return insertRepeated(dst, digits, '0', d.width-(len(dst)-start))
	}
	return dst
}

func formatNumber(dst []byte, n float64) []byte {
	if !isFinite(n) {
		return scalar.AppendFloat(dst, n, 64)
	}
	n, suffix, places := math.Trunc(n), "", 0
	for _, larger := range []string{"K", "M", "B", "T", "Q"} {
		if math.Abs(n) >= 1000 {
			n, suffix = n/1000, larger
		}
	}
	if n < 10 {
		places = 2
	} else if n < 100 {
		places = 1
	}
	return append(strconv.AppendFloat(dst, roundFloat(n, int64(places)), 'f', -1, 64), suffix...)
}

func parseDataSize(text string) (int128.Int, error) {
	number, unit := cutQuantity(text)
	power := slices.Index([]string{"B", "kB", "MB", "GB", "TB", "PB", "EB", "ZB", "YB"}, unit)
	if value, ok := new(big.Rat).SetString(number); ok && power >= 0 {
		size := new(big.Int).Lsh(value.Num(), uint(10*power))
		if n, fits := int128.FromBig(size.Quo(size, value.Denom())); fits && n.Fits(types.MaxDecimal) {
			return n, nil
		}
	}
	return int128.Int{}, usererr.Dataf("%s is not a size such as 1.5MB", fn.Quote(text))
}
