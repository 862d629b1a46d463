// Package jsonval works on values of the JSON type: taking them apart, following paths, and converting to and from columns.
//
// Only AppendCanonical and IsValid check their input. The rest expect valid JSON with no space around it.
package jsonval

import (
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// MaxDepth limits how deeply the text given to AppendCanonical may nest.
const MaxDepth = 1000

// IsValid reports whether text is one JSON value.
func IsValid(text string) bool {
	return jsontext.Value(vec.Bytes(text)).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// Trim removes the space around a value.
func Trim(text string) string { return strings.Trim(text, " \t\r\n") }

// skipSeparators moves past space, commas and colons.
func skipSeparators(s string) string {
	for s[0] <= ' ' || s[0] == ',' || s[0] == ':' {
		s = s[1:]
	}
	return s
}

func stringEnd(s string, start int) int {
	i := start + 1
	for ; s[i] != '"'; i++ {
		if s[i] == '\\' {
			i++
		}
	}
	return i
}

// cut splits off the value that s starts with, which is inside an array or object.
func cut(s string) (value, rest string) {
	for i, depth := 0, 0; ; i++ {
		switch s[i] {
		case '"':
			i = stringEnd(s, i)
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < 0 {
				return s[:i], s[i:]
			}
		case ',', ':', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return s[:i], s[i:]
			}
		}
	}
}

// Items yields the elements of an array with empty keys, or the members of an object with their keys still quoted.
// Any other value has none.
func Items(text string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		if IsScalar(text) {
			return
		}
		for rest := skipSeparators(text[1:]); rest[0] != '}' && rest[0] != ']'; rest = skipSeparators(rest) {
			var key, value string
			if value, rest = cut(rest); text[0] == '{' {
				key = value
				value, rest = cut(skipSeparators(rest))
			}
			if !yield(key, value) {
				return
			}
		}
	}
}

// IsScalar reports whether a value is neither an array nor an object.
func IsScalar(text string) bool { return text[0] != '{' && text[0] != '[' }

// Size counts the items of a value.
func Size(text string) (n int64) {
	for range Items(text) {
		n++
	}
	return n
}

// Unquote returns the text of a string, and any other value as it is.
func Unquote(value string) string {
	if value[0] != '"' {
		return value
	}
	if strings.IndexByte(value, '\\') < 0 {
		return value[1 : len(value)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, value) // half a surrogate pair becomes U+FFFD
	return vec.String(text)
}

// AppendQuoted appends text as a JSON string.
func AppendQuoted(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // a VARCHAR is valid UTF-8
	return dst
}

// AppendCompact appends a value without the space between its tokens, spelling numbers as AppendCanonical does.
func AppendCompact(dst []byte, text string) []byte {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			end := stringEnd(text, i)
			dst, i = append(dst, text[i:end+1]...), end
		case c == '-' || c-'0' <= 9:
			end := len(text) - len(strings.TrimLeft(text[i:], "0123456789.eE+-"))
			dst, i = appendNumber(dst, text[i:end]), end-1
		case c > ' ':
			dst = append(dst, c)
		}
	}
	return dst
}

// AppendCanonical checks text and appends it as json_parse gives it: compact, with each object's keys sorted and single.
func AppendCanonical(dst []byte, text string) ([]byte, error) {
	if !IsValid(text) {
		return dst, usererr.Dataf("%s is not valid JSON", function.Quote(text))
	}
	return appendCanonical(dst, Trim(text), 0)
}

type member struct{ key, value string }

func appendCanonical(dst []byte, text string, depth int) (_ []byte, err error) {
	switch {
	case text[0] == '"':
		return AppendQuoted(dst, Unquote(text)), nil
	case IsScalar(text):
		return appendNumber(dst, text), nil
	case depth == MaxDepth:
		return dst, usererr.Dataf("JSON is nested deeper than the limit of %d levels", MaxDepth)
	case text[0] == '{':
		return appendSortedObject(dst, text, depth)
	}
	dst = append(dst, '[')
	for _, value := range Items(text) {
		if dst, err = appendCanonical(dst, value, depth+1); err != nil {
			return dst, err
		}
		dst = append(dst, ',')
	}
	return closeWith(dst, ']'), nil
}

func appendSortedObject(dst []byte, text string, depth int) (_ []byte, err error) {
	members := make([]member, 0, 16)
	for key, value := range Items(text) {
		members = append(members, member{Unquote(key), value})
	}
	slices.SortStableFunc(members, func(a, b member) int { return strings.Compare(a.key, b.key) })
	dst = append(dst, '{')
	for i, m := range members {
		if i+1 < len(members) && members[i+1].key == m.key {
			continue
		}
		if dst, err = appendCanonical(append(AppendQuoted(dst, m.key), ':'), m.value, depth+1); err != nil {
			return dst, err
		}
		dst = append(dst, ',')
	}
	return closeWith(dst, '}'), nil
}

func isNumber(value string) bool { return value[0] <= '9' && value[0] != '"' }

func isFloat(value string) bool { return isNumber(value) && strings.ContainsAny(value, ".eE") }

// appendNumber spells a number with a point or an exponent as a double, unless that would lose digits.
func appendNumber(dst []byte, value string) []byte {
	if isFloat(value) {
		f, _ := scalar.ParseFloat(value, 64)
		respelt := scalar.AppendFloat(dst, f, 64)
		if !math.IsInf(f, 0) && significant(vec.String(respelt[len(dst):])) == significant(value) {
			return respelt
		}
	}
	return append(dst, value...)
}

func significant(number string) string {
	if exponent := strings.IndexAny(number, "eE"); exponent >= 0 {
		number = number[:exponent]
	}
	return strings.Replace(strings.Trim(number, "-0."), ".", "", 1)
}
