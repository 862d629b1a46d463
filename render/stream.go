package render

import (
	"fmt"
	"strings"
	"sync"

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
}

// NewStream returns a Stream for a result. Changes to an updating result are listed, after an __op__ column.
func NewStream(result exec.Result, display Display, orientation Orientation) *Stream {
	return &Stream{Layout: NewLayout(result.Columns, result.Updating, display, orientation), result: result}
}

// Clone returns a stream that goes on from where s is, without changing it.
func (s *Stream) Clone() *Stream {
	clone := *s
	clone.Layout = s.Layout.Clone()
	return &clone
}

// Resize fits later rows to a new display. If that moves the columns they begin a new table.
func (s *Stream) Resize(display Display) {
	before := s.Layout.Clone()
	if s.Layout.Resize(display); s.differs(before) {
		s.end() // the old foot would not fit either
	}
}

// Lines returns the lines for the rows of a batch from from up to to. Last says that no more will follow.
func (s *Stream) Lines(batch *vec.Batch, from, to int, last bool) []string {
	spare, _ := drafts.Get().(*draft)
	defer drafts.Put(spare)
	spare.text = s.appendRange(spare.text[:0], &spare.cells, batch, from, to, last)
	return splitLines(spare.text)
}

// draft is the memory that Lines works in.
type draft struct {
	cells sheet
	text  []byte
}

var drafts = sync.Pool{New: func() any { return new(draft) }}

// appendRange is Lines as text, with memory for the cells.
func (s *Stream) appendRange(dst []byte, cells *sheet, batch *vec.Batch, from, to int, last bool) []byte {
	if s.result.Text {
		for _, text := range batch.Cols[0].Strs[from:to] {
			for line := range strings.SplitSeq(text, "\n") {
				dst = appendLines(dst, Escape(line))
			}
		}
		return dst
	}
	rows := cells.fill(batch, from, to, s.result.Updating)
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
