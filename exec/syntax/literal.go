package syntax

import (
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/usererr"
)

func (p *parser) number() *ast.Literal {
	t := p.take()
	out := &ast.Literal{Pos: t.pos(), Kind: ast.IntegerLiteral, Text: strings.ReplaceAll(t.Text, "_", "")}
	switch {
	case basePrefix(t.Text) != "":
		value, err := strconv.ParseUint(out.Text, 0, 64)
		if err != nil {
			fail(usererr.Invalidf(t.Span, "%s is too large for BIGINT", shorten(t.Text)))
		}
		out.Text = strconv.FormatUint(value, 10)
	case strings.ContainsAny(t.Text, "eE"):
		out.Kind = ast.DoubleLiteral
	case strings.Contains(t.Text, "."):
		out.Kind = ast.DecimalLiteral
	}
	return out
}

func (p *parser) integer() *ast.Literal {
	if p.peek(0).Kind != Number {
		p.unexpected("a whole number")
	}
	out := p.number()
	if out.Kind != ast.IntegerLiteral {
		fail(usererr.Invalidf(out.At, "expected a whole number, found %s", shorten(out.Text)))
	}
	return out
}

// smallInteger reads a length, a precision or a count of repeats.
func (p *parser) smallInteger() int {
	literal := p.integer()
	value, err := strconv.ParseInt(literal.Text, 10, 32)
	if err != nil {
		fail(usererr.Invalidf(literal.At, "%s is too large", shorten(literal.Text)))
	}
	return int(value)
}

func (p *parser) stringLiteral() *ast.Literal {
	start, t := p.i, p.peek(0)
	if t.Kind != String {
		p.unexpected("a string in single quotes")
	}
	text := p.take().Text
	if t.escaped {
		escape := `\`
		if p.accept("UESCAPE") {
			if escape = p.peek(0).Text; p.peek(0).Kind != String || len(escape) != 1 {
				p.unexpected("one character in single quotes")
			}
			p.take()
		}
		text = unescapeUnicode(text, escape, t.Span)
	}
	return &ast.Literal{Pos: p.since(start), Kind: ast.StringLiteral, Text: text}
}

// unescapeUnicode replaces the \XXXX and \+XXXXXX of a U&'…' string.
func unescapeUnicode(text, escape string, span usererr.Span) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, escape)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		if text, found = strings.CutPrefix(rest, escape); found {
			out.WriteString(escape)
			continue
		}
		digits := 4
		if rest, found = strings.CutPrefix(rest, "+"); found {
			digits = 6
		}
		code, err := strconv.ParseUint(rest[:min(digits, len(rest))], 16, 32)
		if err != nil || len(rest) < digits || !utf8.ValidRune(rune(code)) {
			fail(usererr.Invalidf(span, "this string has an invalid Unicode escape").WithHint(`write \00e9 or \+01F600`))
		}
		out.WriteRune(rune(code))
		text = rest[digits:]
	}
}

func (p *parser) binaryLiteral() *ast.Literal {
	t := p.take()
	bytes, err := hex.DecodeString(strings.Join(strings.Fields(t.Text), ""))
	if err != nil {
		fail(usererr.Invalidf(t.Span, "a binary literal needs pairs of hexadecimal digits"))
	}
	return &ast.Literal{Pos: t.pos(), Kind: ast.BinaryLiteral, Text: string(bytes)}
}

func (p *parser) atTypedLiteral() bool {
	if p.peek(0).Kind != Word {
		return false
	}
	zoned := p.peek(0).is("TIME", "TIMESTAMP") && p.peek(1).is("WITH", "WITHOUT") && p.peek(4).Kind == String
	return p.peek(1).Kind == String || zoned || p.at("DOUBLE", "PRECISION") && p.peek(2).Kind == String
}

func (p *parser) typedLiteral() *ast.TypedLiteral {
	start := p.i
	out := &ast.TypedLiteral{Type: p.typeName(), Text: p.stringLiteral().Text}
	out.Pos = p.since(start)
	return out
}

var intervalUnits = []string{"year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond"}

// intervalUnit returns the unit that word names in the singular or plural, or "".
func intervalUnit(word string) string {
	unit := strings.TrimSuffix(strings.ToLower(word), "s")
	if !slices.Contains(intervalUnits, unit) {
		return ""
	}
	return unit
}

// atInterval tells a literal from a column named interval, as in interval - 1.
func (p *parser) atInterval() bool {
	if !p.peek(1).is("+", "-") {
		return p.peek(1).Kind == String || p.peek(1).Kind == Number
	}
	return p.peek(2).Kind == String || p.peek(2).Kind == Number && intervalUnit(p.peek(3).key) != ""
}

func (p *parser) interval() *ast.Interval {
	start := p.i
	p.expect("INTERVAL")
	out := &ast.Interval{Negative: p.acceptOne("+", "-") == "-"}
	if p.peek(0).Kind == Number {
		out.Text = p.number().Text
	} else {
		out.Text = p.stringLiteral().Text
	}
	if words := strings.Fields(out.Text); len(words) == 2 && intervalUnit(words[1]) != "" {
		out.Text, out.From = words[0], intervalUnit(words[1])
	} else {
		out.From, out.To = p.unitRange()
	}
	out.Pos = p.since(start)
	return out
}

// unitRange reads unit [TO unit].
func (p *parser) unitRange() (from, to string) {
	start := p.i
	if from = p.unit(); !p.accept("TO") {
		return from, ""
	}
	to = p.unit()
	dayTime := []string{"day", "hour", "minute", "second"}
	first, last := slices.Index(dayTime, from), slices.Index(dayTime, to)
	if (from != "year" || to != "month") && (first < 0 || last <= first) {
		fail(usererr.Invalidf(p.since(start).At, "an interval cannot run from %s to %s", from, to))
	}
	return from, to
}

func (p *parser) unit() string {
	unit := intervalUnit(p.peek(0).key)
	if unit == "" {
		p.unexpected("a unit such as MINUTE or DAY", strings.Fields(strings.ToUpper(strings.Join(intervalUnits, " ")))...)
	}
	p.take()
	if p.at("(") && p.peek(1).Kind == Number && p.peek(2).is(")") {
		p.i += 3 // A precision, which Flink asks for, limits nothing here.
	}
	return unit
}
