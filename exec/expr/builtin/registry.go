// Package builtin holds the operators, casts and scalar functions that every session has.
package builtin

import (
	"strings"
	"sync"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
)

// Category is a group of functions on the reference page. Operators have no description, and are not shown.
type Category struct {
	Name        string
	Definitions []*fn.Definition
}

var categories = sync.OnceValue(func() []Category {
	return []Category{
		{"Operators", operators()},
		{"General", generalFunctions()},
		{"Maths", mathFunctions()},
		{"Bits", bitFunctions()},
		{"Text", textFunctions()},
		{"Regular expressions", regexpFunctions()},
		{"Dates and times", timeFunctions()},
		{"Arrays", arrayFunctions()},
		{"Maps", mapFunctions()},
		{"JSON", jsonFunctions()},
		{"URLs", urlFunctions()},
		{"Bytes, encodings and hashes", binaryFunctions()},
	}
})

var byName = sync.OnceValue(func() map[string]*fn.Definition {
	index := make(map[string]*fn.Definition, 512)
	for _, category := range categories() {
		for _, definition := range category.Definitions {
			index[definition.Name] = definition
			for _, alias := range definition.Aliases {
				index[alias] = definition
			}
		}
	}
	return index
})

// Categories returns every definition. The result must not be changed.
func Categories() []Category { return categories() }

// Lookup returns the operator or function with a name, or nil.
func Lookup(name string) *fn.Definition { return byName()[name] }

// define declares a function. Names holds its name and then its aliases, separated by spaces.
func define(names, description, example string, overloads ...fn.Overload) *fn.Definition {
	all := strings.Fields(names)
	return &fn.Definition{Name: all[0], Aliases: all[1:], Description: description, Example: example, Overloads: overloads}
}

func operator(name string, overloads ...fn.Overload) *fn.Definition {
	return &fn.Definition{Name: name, Overloads: overloads}
}

func volatile(volatility fn.Volatility, definition *fn.Definition) *fn.Definition {
	definition.Volatility = volatility
	return definition
}

// on gives an implementation a signature, in the form that fn.ParseSignature reads.
func on(signature string, impl fn.Impl) fn.Overload { return typed(signature, nil, impl) }

// typed is on for a result type that depends on the arguments.
func typed(signature string, result func(s *fn.Site) (*types.Type, error), impl fn.Impl) fn.Overload {
	return fn.Overload{Signature: sync.OnceValue(func() fn.Signature { return fn.ParseSignature(signature) }), Result: result, Impl: impl}
}

// forEach repeats a signature with each of some types in place of $.
func forEach(names []string, signature string, impl fn.Impl) []fn.Overload {
	overloads := make([]fn.Overload, len(names))
	for i, name := range names {
		overloads[i] = on(strings.ReplaceAll(signature, "$", name), impl)
	}
	return overloads
}

var (
	integers = []string{"bigint", "integer", "smallint", "tinyint"}
	floats   = []string{"double", "real"}
)

// memo remembers what parse makes of a text, such as a pattern, that is mostly the same from row to row.
type memo[T any] struct {
	parse  func(text string) (T, error)
	text   string
	value  T
	parsed map[string]T
	// size adds up the sizes of the values that have one, and a share of the texts' lengths.
	size int
}

func (m *memo[T]) get(text string) (T, error) {
	if m.parsed != nil && text == m.text {
		return m.value, nil
	}
	return m.load(strings.Clone(text))
}

func (m *memo[T]) load(text string) (value T, err error) {
	const most, mostSize = 256, 20_000
	value, known := m.parsed[text]
	if !known {
		if value, err = m.parse(text); err != nil {
			return value, err
		}
		if m.parsed == nil || len(m.parsed) == most || m.size > mostSize {
			m.parsed, m.size = map[string]T{}, 0
		}
		if sized, ok := any(value).(interface{ Size() int }); ok {
			m.size += sized.Size()
		}
		m.parsed[text], m.size = value, m.size+len(text)/64
	}
	m.text, m.value = text, value
	return value, nil
}

// parsing implements a function whose argument k is text for parse. Row appends one result, as for fn.Rows.
func parsing[T any](k int, parse func(string) (T, error), row func(c *fn.Call, i int, parsed T) error) fn.Impl {
	return fn.PerSite(func(*fn.Site) fn.Impl {
		cache := memo[T]{parse: parse}
		return fn.Rows(func(c *fn.Call, i int) error {
			parsed, err := cache.get(c.Args[k].Strs[i])
			if err != nil {
				return err
			}
			return row(c, i, parsed)
		})
	}).Slowly()
}

// parsingBuild is parsing for a function that makes text, as for fn.Build.
func parsingBuild[T any](k int, parse func(string) (T, error), row func(dst []byte, c *fn.Call, i int, parsed T) ([]byte, error)) fn.Impl {
	return fn.PerSite(func(*fn.Site) fn.Impl {
		cache := memo[T]{parse: parse}
		return fn.Build(func(dst []byte, c *fn.Call, i int) ([]byte, error) {
			parsed, err := cache.get(c.Args[k].Strs[i])
			if err != nil {
				return nil, err
			}
			return row(dst, c, i, parsed)
		})
	}).Slowly()
}

// intOr returns argument k, or fallback if the call has no such argument.
func intOr(c *fn.Call, k, i int, fallback int64) int64 {
	if k < len(c.Args) {
		return c.Args[k].Ints[i]
	}
	return fallback
}

// textOr is intOr for text.
func textOr(c *fn.Call, k, i int, fallback string) string {
	if k < len(c.Args) {
		return c.Args[k].Strs[i]
	}
	return fallback
}

// maxPatternBytes limits a format or a JSON path, which takes many times its length once it is parsed.
const maxPatternBytes = 1 << 20

// bounded makes parse refuse a text past maxPatternBytes.
func bounded[T any](parse func(string) (T, error)) func(string) (T, error) {
	return func(text string) (none T, _ error) {
		if len(text) > maxPatternBytes {
			return none, usererr.Dataf("a format or a JSON path is longer than the limit of %d MiB", maxPatternBytes>>20)
		}
		return parse(text)
	}
}
