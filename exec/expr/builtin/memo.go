package builtin

import (
	"strings"

	fn "github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/usererr"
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
