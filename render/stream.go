package render

import (
	"fmt"
	"strings"

	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/internal/vec"
)

// Stream lays out rows that are printed once, as they come. When a value outgrows its column the table is closed
// and a wider one begun.
type Stream struct {
	*Layout
	result exec.Result
	// foot closes the table that is open.
	foot  []string
	open  bool
	count int64
	// gap is how many rows were left out before the next.
	gap int64
	draft
}

// NewStream returns a Stream for a result. Changes to an updating result are listed, after an __op__ column.
func NewStream(result exec.Result, display Display, orientation Orientation) *Stream {
	return &Stream{Layout: NewLayout(result.Columns, result.Updating, display, orientation), result: result}
}

// Clone returns a stream that goes on from where s is, without changing it.
func (s *Stream) Clone() *Stream {
	clone := *s
	clone.Layout, clone.draft = s.Layout.Clone(), draft{}
	return &clone
}

// Resize fits later rows to a new display. If that moves the columns they begin a new table.
func (s *Stream) Resize(display Display) {
	before := s.Layout.Clone()
	if s.Layout.Resize(display); s.differs(before) {
		s.end() // the old foot would not fit either
	}
}

// Lines returns the lines for some rows. They last until it is called again. Last says that no more will follow.
func (s *Stream) Lines(rows *vec.Batch, last bool) []string {
	s.text = s.appendText(s.text[:0], rows, last)
	s.lines = appendSplit(s.lines[:0], s.text)
	return s.lines
}

// draft is the memory that a Stream works in.
type draft struct {
	cells sheet
	text  []byte
	lines []string
}

// appendText is Lines as text.
func (s *Stream) appendText(dst []byte, batch *vec.Batch, last bool) []byte {
	if s.result.Text {
		for _, text := range batch.Cols[0].Strs[:batch.Len] {
			for line := range strings.SplitSeq(text, "\n") {
				dst = appendLines(dst, Escape(line))
			}
		}
		return dst
	}
	rows := s.cells.fill(batch, s.result.Updating)
	if len(rows) == 0 {
		return dst
	}
	if s.Admit(rows) {
		dst = appendLines(dst, s.end()...)
	}
	if last && s.count == 0 && len(rows) == 1 && s.orientation == Automatic && s.Cuts() {
		s.vertical = true // a lone row has the room to be shown whole
	}
	if dst = appendLines(dst, s.begin()...); s.gap > 0 {
		dst, s.gap = appendLines(dst, s.Mark(Warning, Count(s.gap, "row")+" not shown")), 0
	}
	dst = s.appendRows(dst, rows, s.count+1)
	s.count += int64(len(rows))
	return dst
}

// begin returns the head of the table, unless that has been given.
func (s *Stream) begin() (head []string) {
	if !s.open && !s.result.Text {
		head, s.foot = s.Frame()
		s.open = true
	}
	return head
}

// Foot returns the lines that would close the table.
func (s *Stream) Foot() []string { return s.foot }

// end returns the lines that close the table. Further rows begin a new one.
func (s *Stream) end() []string {
	foot := s.foot
	s.foot, s.open = nil, false
	return foot
}

// Finish returns the last lines of the result. If there were no rows they include the names of the columns.
func (s *Stream) Finish() []string {
	var lines []string
	if s.count == 0 {
		lines = s.begin()
	}
	lines = append(lines, s.end()...)
	if hidden := s.Hidden(); hidden > 0 {
		lines = append(lines, s.display.Paint(Warning, fmt.Sprintf(`%s not shown; \x auto shows all`, Count(int64(hidden), "column"))))
	}
	return lines
}

// Skip counts rows that are not shown. If marked, a line before the next row says so.
func (s *Stream) Skip(rows int64, marked bool) {
	if s.count += rows; marked {
		s.gap += rows
	}
}

// Mark returns a line that goes between rows and says something.
func (s *Stream) Mark(style Style, text string) string {
	width := recordRuleWidth
	left, right := "──", "─"
	if s.open && !s.vertical {
		width, left, right = s.Width(), "├─", "┤"
	}
	fill := width - Width(text) - 5
	if fill < 0 {
		return s.display.Paint(Faint, left+" ") + s.display.Paint(style, text)
	}
	return s.display.Paint(Faint, left+" ") + s.display.Paint(style, text) + s.display.Paint(Faint, " "+strings.Repeat("─", fill)+right)
}
