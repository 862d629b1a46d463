package json

import (
	"bytes"
	"iter"
	"slices"
)

// ByteOrderMark may start a file, and is no part of its content.
const ByteOrderMark = "\uFEFF"

const (
	// lineBlock is how many bytes findLineEnds looks at together, and maxLineEnds how many ends it finds in a call.
	lineBlock   = 64
	maxLineEnds = 3 * lineBlock
)

// Lines yields the lines of data that are not blank, without their line ends.
func Lines(data []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var room [maxLineEnds][]byte
		for rest := data; len(rest) > 0; {
			var count int
			count, rest = CutLines(room[:], rest)
			for _, line := range room[:count] {
				if !yield(line) {
					return
				}
			}
		}
	}
}

// CutLines puts the first of the Lines of data in room, until that is full or there are no more.
func CutLines(room [][]byte, data []byte) (count int, rest []byte) {
	var ends [maxLineEnds]int
	for len(data) > 0 && count < len(room) {
		found, start := lineEnds(data, &ends, len(room)-count), 0
		for _, end := range found {
			line := data[start:end]
			if start = end + 1; len(line) == 0 || line[0] != '{' || line[len(line)-1] != '}' {
				if line = trimLine(line); len(line) == 0 {
					continue
				}
			}
			room[count] = line
			count++
		}
		data = data[min(start, len(data)):]
	}
	return count, data
}

// lineEnds returns where the first few lines of data end: at least one, and at most wanted.
// The last line needs no line feed.
func lineEnds(data []byte, ends *[maxLineEnds]int, wanted int) []int {
	var found, scanned int
	if hasVectors {
		if found, scanned = findLineEnds(data, ends, min(wanted, maxLineEnds-lineBlock)); found > 0 {
			return ends[:min(found, wanted)]
		}
	}
	ends[0] = scanned + len(firstLine(data[scanned:]))
	return ends[:1]
}

// trimLine also drops a byte order mark, which joined files have in the middle.
func trimLine(line []byte) []byte {
	line = bytes.TrimPrefix(line, []byte(ByteOrderMark))
	for len(line) > 0 && isSpace(line[len(line)-1]) {
		line = line[:len(line)-1]
	}
	return line
}

// Framing is how a file sets its values apart.
type Framing uint8

// The framings.
const (
	// Undecided means that more of the file is needed.
	Undecided Framing = iota
	// ByLine is JSON lines. A malformed line harms no other.
	ByLine
	// ByBracket is values in any layout, one after another. An outermost array stands for its elements.
	ByBracket
)

// DetectFraming looks at the start of a file, which is all of it if final.
func DetectFraming(head []byte, final bool) Framing {
	s := scanner{text: bytes.TrimPrefix(head, []byte(ByteOrderMark))}
	start := s.space(0)
	end, first := s.value(start, 0), s.at(start)
	unfinished := end < 0 && ^end >= len(s.text)
	if first == '[' {
		element := s.space(start + 1)
		switch {
		case s.at(element) == '{' || bytes.IndexByte(s.text[start:element], '\n') >= 0:
			return ByBracket
		case end >= 0 && s.space(end) == len(s.text) && final:
			return ByBracket
		case unfinished && len(head) >= longArray:
			return ByBracket
		case end >= 0 && s.space(end) == len(s.text) && !final:
			return Undecided
		}
	}
	switch {
	case unfinished && !final:
		return Undecided
	case end < 0 && first == '{' && bytes.HasPrefix(trimLine(firstLine(s.text[start:])), []byte("{\"")):
		return ByLine
	case end < 0 && first == '{' && len(trimLine(firstLine(s.text[start:]))) == 1 && s.at(s.space(start+1)) == '"':
		return ByBracket
	case end < 0:
		return ByLine
	}
	after := s.space(end)
	sameLine := bytes.IndexByte(s.text[end:after], '\n') < 0
	if bytes.IndexByte(s.text[start:end], '\n') >= 0 || first == '{' && sameLine && (s.at(after) == '{' || s.at(after) == ',') {
		return ByBracket
	}
	return ByLine
}

// longArray is the length past which a first line that is an array is taken for the whole file.
const longArray = 1 << 20

func firstLine(text []byte) []byte {
	line, _, _ := bytes.Cut(text, []byte{'\n'})
	return line
}

// Framer cuts a file, which it is shown in order, into payloads.
type Framer struct {
	Framing Framing
	// InArray is whether what has been cut ends inside an outermost array.
	InArray bool
}

// Cut returns the whole payloads at the start of data, and how many bytes they use up.
// If final, nothing follows data and all of it is used.
func (f *Framer) Cut(data []byte, final bool) (payloads iter.Seq[[]byte], used int) {
	if f.Framing == Undecided {
		f.Framing = DetectFraming(data, final)
	}
	switch f.Framing {
	case ByLine:
		// A whole object is not kept waiting for its line end.
		used = bytes.LastIndexByte(data, '\n') + 1
		if final || bytes.HasSuffix(data, []byte{'}'}) && isWellFormed(data[used:]) {
			used = len(data)
		}
		return Lines(data[:used]), used
	case ByBracket:
		return f.cutValues(data, final)
	default:
		return nil, 0
	}
}

func isWellFormed(text []byte) bool {
	_, err := Check(text)
	return err == nil
}

func (f *Framer) cutValues(data []byte, final bool) (iter.Seq[[]byte], int) {
	var values [][]byte
	i := 0
	for i < len(data) {
		switch c := data[i]; {
		case isSpace(c) || c == ',':
			i++
		case c == '[' && !f.InArray, c == ']' && f.InArray:
			f.InArray = !f.InArray
			i++
		case bytes.HasPrefix(data[i:], []byte(ByteOrderMark)):
			i += len(ByteOrderMark)
		default:
			end, whole := valueEnd(data, i)
			if !whole && !final {
				return slices.Values(values), i
			}
			values, i = append(values, data[i:end]), end
		}
	}
	return slices.Values(values), i
}

// valueEnd finds where the value at start ends by its quotes and brackets alone, so that one malformed value
// need not spoil the others. No string goes past the end of a line.
func valueEnd(data []byte, start int) (end int, whole bool) {
	depth := 0
	for i := start; i < len(data); i++ {
		switch data[i] {
		case '"':
			for i, _ = plainRun(data, i+1); i < len(data) && data[i] != '"' && data[i] != '\n'; {
				if data[i] == '\\' && i+1 < len(data) {
					i++
				}
				i, _ = plainRun(data, i+1)
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth == 0 && i > start {
				return i, true
			}
			if depth--; depth <= 0 {
				return i + 1, true
			}
		case ',', '\n':
			if depth == 0 {
				return i, true
			}
		}
	}
	return len(data), false
}
