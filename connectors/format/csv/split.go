// Package csv reads delimited text as people and spreadsheets save it, and writes it so that it is safe to open.
package csv

import (
	"bytes"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/pulsq/pulsq/internal/vec"
)

// dialect is how a file sets its records and fields apart. A quote is special only at the start of a field.
type dialect struct {
	separator, lineEnd byte
	quoting            Quoting
}

// Quoting is how a field holds a quote or a separator.
type Quoting uint8

const (
	// Doubled has such a field in quotes, and its own quotes twice, as in RFC 4180.
	Doubled Quoting = iota
	// Backslashed has a backslash before its own quotes and backslashes, as Spark writes them.
	Backslashed
	// Unquoted has no special quotes, so no field holds a separator.
	Unquoted
)

// field is the text of a field, without any quotes around it. If escaped, it is still as its Quoting has it.
type field struct {
	text            string
	quoted, escaped bool
}

var backslashes = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

func (d dialect) value(f field) string {
	switch {
	case !f.escaped:
		return f.text
	case d.quoting == Backslashed:
		return backslashes.Replace(f.text)
	}
	return strings.ReplaceAll(f.text, `""`, `"`)
}

func (f field) isBlank() bool { return strings.TrimSpace(f.text) == "" }

const quotingHint = "; if the file does not double its quotes, give quoting = 'backslash' or 'none'"

var (
	errOpenQuote  = errors.New("a quote is never closed" + quotingHint)
	errAfterQuote = errors.New("a field goes on after its closing quote" + quotingHint)
)

// closingQuote returns the position of the quote that ends a field whose text starts at i, or -1.
func (d dialect) closingQuote(s string, i int) (_ int, escaped bool) {
	for ; d.quoting == Backslashed && i < len(s); i++ {
		if s[i] == '"' {
			return i, escaped
		}
		if s[i] == '\\' {
			i, escaped = i+1, true
		}
	}
	for i < len(s) {
		next := strings.IndexByte(s[i:], '"')
		if next < 0 {
			break
		}
		if i += next; i+1 == len(s) || s[i+1] != '"' {
			return i, escaped
		}
		i, escaped = i+2, true
	}
	return -1, escaped
}

func skipSpaces(s string, i int) int {
	for i < len(s) && s[i] == ' ' {
		i++
	}
	return i
}

// split appends the fields of a record to fields.
func (d dialect) split(fields []field, record string) ([]field, error) {
	for i := 0; ; i++ {
		start := i
		if i = skipSpaces(record, i); i < len(record) && record[i] == '"' && d.quoting != Unquoted {
			end, escaped := d.closingQuote(record, i+1)
			if end < 0 {
				return fields, errOpenQuote
			}
			fields = append(fields, field{record[i+1 : end], true, escaped})
			if i = skipSpaces(record, end+1); i < len(record) && record[i] != d.separator {
				return fields, errAfterQuote
			}
		} else {
			if length := strings.IndexByte(record[i:], d.separator); length >= 0 {
				i += length
			} else {
				i = len(record)
			}
			fields = append(fields, field{text: record[start:i]})
		}
		if i == len(record) {
			return fields, nil
		}
	}
}

// recordLength returns the length of the first record of s, without its line end, or -1 if it is not all there.
func (d dialect) recordLength(s string) int {
	end := strings.IndexByte(s, d.lineEnd)
	for i := 0; end >= 0 && d.quoting != Unquoted; {
		quote := strings.IndexByte(s[i:end], '"')
		if quote < 0 {
			break
		}
		before := strings.TrimRight(s[:i+quote], " ")
		if i += quote + 1; before != "" && before[len(before)-1] != d.separator {
			continue
		}
		if i, _ = d.closingQuote(s, i); i < 0 {
			return -1
		}
		if i++; i > end {
			if end = strings.IndexByte(s[i:], d.lineEnd); end >= 0 {
				end += i
			}
		}
	}
	return end
}

// isBlank reports whether a record has nothing but separators, spaces and quotes.
func (d dialect) isBlank(record []byte) bool {
	for _, c := range record {
		if c != d.separator && c > ' ' && (c != '"' || d.quoting == Unquoted) {
			return false
		}
	}
	return !bytes.Contains(record, []byte(`"""`))
}

// walk yields each whole record of data, blank or not, and the position after it. If final the last needs no line end.
func (d dialect) walk(data []byte, final bool) iter.Seq2[[]byte, int] {
	return func(yield func([]byte, int) bool) {
		for at := 0; at < len(data); {
			length := d.recordLength(vec.String(data[at:]))
			if length < 0 && !final {
				return
			}
			if length < 0 {
				length = len(data) - at
			}
			record := data[at : at+length]
			for len(record) > 0 && record[len(record)-1] == '\r' {
				record = record[:len(record)-1]
			}
			if at = min(at+length+1, len(data)); !yield(record, at) {
				return
			}
		}
	}
}

// Cut returns the whole records at the start of data, which comes after the head, and how many bytes they use up.
// It leaves out blank rows, repeats of the header and the totals. If final, nothing follows data and all of it is used.
func (h *Head) Cut(data []byte, final bool) (records iter.Seq[[]byte], used int) {
	wanted := func(record []byte) bool {
		return !h.isBlank(record) && string(record) != h.Totals &&
			(len(h.names) == 1 || string(bytes.TrimPrefix(record, []byte(byteOrderMark))) != h.header)
	}
	if bytes.IndexByte(data, '"') >= 0 {
		var found [][]byte
		for record, end := range h.walk(data, final) {
			if used = end; wanted(record) {
				found = append(found, record)
			}
		}
		return slices.Values(found), used
	}
	// With no quotes the records can be found later, in parallel.
	if used = len(data); !final {
		used = bytes.LastIndexByte(data, h.lineEnd) + 1
	}
	return func(yield func([]byte) bool) {
		for record := range h.walk(data[:used], true) {
			if wanted(record) && !yield(record) {
				return
			}
		}
	}, used
}
