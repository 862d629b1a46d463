// Package render turns results, errors and progress into text: tables, live tables, charts, JSON lines and CSV.
// It holds no engine logic and moves no cursor.
package render

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/pulsq/pulsq/internal/vec"
)

// cutMark ends text that was too long for its place.
const cutMark = "…"

// Escape returns text that a terminal will show and not obey: control characters, marks that reorder text and
// invalid bytes are written as escapes.
func Escape(text string) string {
	if plainRun(text) == len(text) || !strings.ContainsFunc(text, func(r rune) bool { return r == utf8.RuneError || isControl(r) }) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\n':
			out.WriteString(`\n`)
		case r == '\r':
			out.WriteString(`\r`)
		case r == '\t':
			out.WriteString(`\t`)
		case size == 1 && (r == utf8.RuneError || r < ' '):
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case isControl(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

func isControl(r rune) bool {
	const firstMark, lastMark = '\u061c', '\u2069'
	return unicode.IsControl(r) || r >= firstMark && r <= lastMark && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// EscapingWriter passes whole lines on to a terminal, escaping all but line feeds and tabs.
type EscapingWriter struct{ To io.Writer }

func (w EscapingWriter) Write(text []byte) (int, error) {
	escaped := make([]byte, 0, len(text))
	for rest := text; len(rest) > 0; {
		n := bytes.IndexAny(rest, "\t\n")
		if n < 0 {
			escaped = append(escaped, Escape(string(rest))...)
			break
		}
		escaped, rest = append(append(escaped, Escape(string(rest[:n]))...), rest[n]), rest[n+1:]
	}
	if _, err := w.To.Write(escaped); err != nil {
		return 0, err
	}
	return len(text), nil
}

// Width returns how many terminal cells text takes. Colours take none.
func Width(text string) int {
	if width, ok := simpleWidth(text); ok {
		return width
	}
	return ansi.StringWidth(text)
}

// Cut shortens text to width cells, and marks it if anything was lost.
func Cut(text string, width int) string {
	if Width(text) <= width {
		return text
	} else if width <= 0 {
		return ""
	}
	start, _ := cutShort(text, width)
	return start + cutMark
}

// cutShort is Cut of text that is known to be too wide. It leaves out the mark, but counts its cell.
func cutShort(text string, width int) (start string, cells int) {
	cells, end := simpleRun(text, width-1)
	if next, _ := utf8.DecodeRuneInString(text[end:]); runeWidth(next) != notSimple {
		return text[:end], cells + 1
	}
	if strings.ContainsRune(text, ansi.ESC) {
		start = ansi.Truncate(text, width-1, "")
		return start, Width(start) + 1
	}
	// Truncate miscounts a character that starts with an ASCII one, such as a keycap.
	for cells, end = 0, 0; end < len(text); {
		character, size := ansi.FirstGraphemeCluster(text[end:], ansi.GraphemeWidth)
		if cells+size >= width {
			break
		}
		cells, end = cells+size, end+len(character)
	}
	return text[:end], cells + 1
}

// Pad fills text with spaces to width cells.
func Pad(text string, width int) string { return text + spaces(width-Width(text)) }

// Wrap breaks text, between words where it can, into lines of at most width cells. A width of zero is no limit.
func Wrap(text string, width int) []string { return strings.Split(ansi.Wrap(text, width, ""), "\n") }

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }

// appendLines appends lines, each with its line feed, and appendSplit undoes that, sharing the text.
func appendLines(dst []byte, lines ...string) []byte {
	for _, line := range lines {
		dst = append(append(dst, line...), '\n')
	}
	return dst
}

func appendSplit(lines []string, text []byte) []string {
	for line := range strings.Lines(vec.String(text)) {
		lines = append(lines, line[:len(line)-1])
	}
	return lines
}

// Style is the look of a piece of text, as the parameters of a terminal's graphic rendition.
type Style string

// The styles. They keep to the terminal's own palette, which suits its background.
const (
	Plain     Style = ""
	Bold      Style = "1"
	Faint     Style = "2"
	Underline Style = "4"
	Selected  Style = "7"
	Bad       Style = "31"
	Good      Style = "32"
	Warning   Style = "33"
	Keyword   Style = "1;34"
	Literal   Style = "35"
	Accent    Style = "36"
	Changed   Style = "1;33"
)

// With returns both styles at once.
func (s Style) With(other Style) Style {
	switch Plain {
	case s:
		return other
	case other:
		return s
	}
	return s + ";" + other
}

// Display describes where text is going. The zero Display is a file or a pipe.
type Display struct {
	// Width is in cells; zero is no limit.
	Width int
	Color bool
}

// Paint returns text in a style, or as it is if the display has no colour.
func (d Display) Paint(style Style, text string) string {
	if !d.Color || style == Plain || text == "" {
		return text
	}
	return string(d.appendPainted(nil, style, text))
}

const unpaint = "\x1b[m"

// appendPainted is Paint of some texts as one.
func (d Display) appendPainted(dst []byte, style Style, texts ...string) []byte {
	painted := d.Color && style != Plain
	if painted {
		dst = append(append(append(dst, "\x1b["...), style...), 'm')
	}
	for _, text := range texts {
		dst = append(dst, text...)
	}
	if painted {
		dst = append(dst, unpaint...)
	}
	return dst
}
