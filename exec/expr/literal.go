package expr

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/exec/expr/jsonval"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/int128"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// Literal returns the value of a literal.
func Literal(literal *ast.Literal) (*Constant, error) {
	text, span := literal.Text, literal.Span()
	switch literal.Kind {
	case ast.NullLiteral:
		return Null(types.Unknown), nil
	case ast.BoolLiteral:
		return Bool(text == "true"), nil
	case ast.StringLiteral:
		return Text(text), checkText(text, span)
	case ast.BinaryLiteral:
		return parseConstant(types.Varbinary, text, span)
	case ast.DoubleLiteral:
		return parseConstant(types.Double, text, span)
	case ast.IntegerLiteral:
		if n, ok := scalar.ParseInt(text); ok && n >= math.MinInt32 && n <= math.MaxInt32 {
			return Int(types.Integer, n), nil
		} else if ok {
			return Int(types.BigInt, n), nil
		}
	case ast.DecimalLiteral:
	}
	return decimalLiteral(text, span)
}

// checkText keeps the promise that functions rely on: a VARCHAR is UTF-8.
func checkText(text string, span usererr.Span) error {
	if utf8.ValidString(text) {
		return nil
	}
	return usererr.Invalidf(span, "this string is not valid UTF-8").WithHint("save the statement as UTF-8, or write bytes as X'e9'")
}

func decimalLiteral(text string, span usererr.Span) (*Constant, error) {
	precision, scale, ok := scalar.DecimalShape(text)
	if ok && precision > types.MaxDecimal {
		return nil, usererr.Invalidf(span, "the number %s has more than %d digits", function.Quote(text), types.MaxDecimal)
	}
	return parseConstant(types.Decimal(min(precision, types.MaxDecimal), scale), text, span)
}

func parseConstant(t *types.Type, text string, span usererr.Span) (*Constant, error) {
	v := vec.New(t)
	if !scalar.ParseInto(v, text, types.UTC) {
		return nil, usererr.Invalidf(span, "%s is not a valid %s", function.Quote(text), t.Kind)
	}
	return &Constant{v}, nil
}

// TypedLiteral returns the value of DATE '…' and its kin.
func TypedLiteral(literal *ast.TypedLiteral) (*Constant, error) {
	t, err := TypeOf(literal.Type)
	if err != nil {
		return nil, err
	}
	text, span, digits := strings.TrimSpace(literal.Text), literal.Span(), 0
	if err := checkText(text, span); err != nil {
		return nil, err
	}
	switch t.Kind {
	case types.KindVarchar, types.KindVarbinary:
		text = literal.Text
	case types.KindDecimal:
		return decimalLiteral(text, span)
	case types.KindJSON:
		canonical, err := jsonval.AppendCanonical(nil, text)
		if err != nil {
			return nil, usererr.Invalidf(span, "%w", err)
		}
		v := vec.New(t)
		v.AppendBytes(canonical)
		return &Constant{v}, nil
	case types.KindTime:
		_, digits, _ = scalar.ParseTime(text)
		t = types.Time(digits)
	case types.KindTimestamp, types.KindTimestampTZ:
		written, _ := scalar.ParseTimestamp(text)
		digits = written.Digits
		if t = types.Timestamp(digits); written.HasZone {
			t = types.TimestampTZ(digits)
		}
	default:
	}
	if digits > types.MaxTimePrecision {
		return nil, usererr.Invalidf(span, "times have at most %d digits after the point", types.MaxTimePrecision)
	}
	return parseConstant(t, text, span)
}

// intervalUnit is a field of an interval literal. Separator comes before it when a larger field does.
type intervalUnit struct {
	name, separator string
	size            int64
	t               *types.Type
}

var intervalUnits = []intervalUnit{
	{"quarter", "", 3, types.IntervalYear},
	{"year", "", 12, types.IntervalYear},
	{"month", "-", 1, types.IntervalYear},
	{"week", "", 7 * 86_400_000, types.IntervalDay},
	{"day", "", 86_400_000, types.IntervalDay},
	{"hour", " ", 3_600_000, types.IntervalDay},
	{"minute", ":", 60_000, types.IntervalDay},
	{"second", ":", 1000, types.IntervalDay},
	{"millisecond", "", 1, types.IntervalDay},
}

// Interval returns the value of an interval literal.
func Interval(literal *ast.Interval) (*Constant, error) {
	find := func(name string) int {
		return slices.IndexFunc(intervalUnits, func(u intervalUnit) bool { return u.name == name })
	}
	first, last, fields := find(literal.From), find(literal.From), strings.ToUpper(literal.From)
	if literal.To != "" {
		last, fields = find(literal.To), fields+" TO "+strings.ToUpper(literal.To)
	}
	if first < 0 || last < first || slices.ContainsFunc(intervalUnits[first+1:last+1], func(u intervalUnit) bool { return u.separator == "" }) {
		return nil, usererr.Invalidf(literal.Span(), "there is no INTERVAL %s", fields)
	}
	text, negative := strings.CutPrefix(strings.TrimPrefix(strings.TrimSpace(literal.Text), "+"), "-")
	n, ok := intervalSize(text, intervalUnits[first:last+1])
	t := intervalUnits[first].t
	if _, greatest := scalar.IntRange(t.Kind); !ok || n > greatest {
		return nil, usererr.Invalidf(literal.Span(), "%s is not a valid INTERVAL %s", function.Quote(literal.Text), fields)
	}
	if negative != literal.Negative {
		n = -n
	}
	return Int(t, n), nil
}

// intervalSize adds up the fields of text. The smaller ones may be left out.
func intervalSize(text string, units []intervalUnit) (int64, bool) {
	var total int128.Int
	for i, unit := range units {
		field, more := text, false
		if i+1 < len(units) {
			field, text, more = strings.Cut(text, units[i+1].separator)
		}
		if unit.name == "second" {
			whole, fraction, _ := strings.Cut(field, ".")
			field, unit.size = whole+(fraction + "000")[:3], 1
			if whole+fraction == "" || strings.Trim(fraction, "0123456789") != "" {
				return 0, false
			}
		}
		n, ok := scalar.ParseInt(field)
		if !ok || n < 0 {
			return 0, false
		}
		if total, _ = total.Add(int128.Product(n, unit.size)); !more {
			break
		}
	}
	return total.Int64()
}
