package render

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/pulsq/pulsq/internal/secret"
	"github.com/pulsq/pulsq/internal/usererr"
)

// excerptWidth is how much of a long line an error shows where the display has no width.
const excerptWidth = 160

// Error describes a failure: its cause, the user's line with carets under the place, and the hint.
func (d Display) Error(err error) []string {
	e := usererr.From(err)
	lines := d.labelled(Bad.With(Bold), "error", Message(e))
	if line, column := e.Position(); line > 0 {
		if e.File != "" {
			lines = append(lines, fmt.Sprintf("  at %s:%d:%d", Escape(e.File), line, column))
		}
		lines = append(lines, d.excerpt(e, line)...)
	}
	if e.Hint != "" {
		lines = append(lines, d.labelled(Accent, "hint", secret.Mask(e.Hint))...)
	}
	return lines
}

// Message returns an error's message without credentials, also where it quotes them from the statement.
func Message(e *usererr.Error) string { return secret.MaskQuoted(e.Message, e.Text) }

// Notice formats a message that is neither a row nor a failure.
func (d Display) Notice(message string, dataLost bool) []string {
	if dataLost {
		return d.labelled(Warning, "warning", secret.Mask(message))
	}
	return d.labelled(Faint, "note", secret.Mask(message))
}

func (d Display) labelled(style Style, label, message string) []string {
	var lines []string
	for i, paragraph := range strings.Split(message, "\n") {
		if paragraph = Escape(strings.TrimLeft(paragraph, "\t")); i == 0 {
			paragraph = d.Paint(style, label+":") + " " + paragraph
		} else {
			paragraph = "  " + paragraph
		}
		lines = append(lines, paragraph)
	}
	return lines
}

// excerpt shows the line on which the error starts, shortened around the place if it is too long.
func (d Display) excerpt(e *usererr.Error, line int) []string {
	text, start := secret.Mask(e.Text), e.Span.Start
	lineEnd := len(text)
	if n := strings.IndexAny(text[start:], "\r\n"); n >= 0 {
		lineEnd = start + n
	}
	end := min(max(e.Span.End, start), lineEnd)
	show := func(part string) string { return Escape(strings.ReplaceAll(part, "\t", "    ")) }
	before := show(text[strings.LastIndexByte(text[:start], '\n')+1 : start])
	place, after := show(text[start:end]), show(text[end:lineEnd])

	number := strconv.Itoa(line)
	room := excerptWidth
	if d.Width > 0 {
		room = max(d.Width-len(number)-5, 10)
	}
	if keep := max(room/2, room-Width(place+after)-1); Width(before) > keep {
		before = ansi.TruncateLeft(before, Width(before)-keep+1, cutMark)
	}
	carets := strings.Repeat("^", max(1, min(Width(place), room-Width(before))))
	return []string{
		d.Paint(Faint, "  "+number+" | ") + Cut(before+place+after, room),
		d.Paint(Faint, spaces(len(number)+2)+" | ") + spaces(Width(before)) + d.Paint(Bad.With(Bold), carets),
	}
}
