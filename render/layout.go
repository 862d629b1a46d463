package render

import (
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"

	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/internal/types"
)

// Orientation says whether rows are shown as a table or one field to a line.
type Orientation uint8

// The orientations.
const (
	// Automatic is a table if the columns fit the display.
	Automatic Orientation = iota
	// Horizontal is always a table; columns that do not fit are left out.
	Horizontal
	Vertical
)

const (
	// cellOverhead is a column's rule and padding.
	cellOverhead = 3
	// leastText is how narrow a column of text may be made, and fairText how much of it matters more than a name.
	leastText, fairText = 12, 20
	// leastName is how short the name of a column may be made where its values leave the choice.
	leastName = 8
)

type column struct {
	name Cell
	// number columns are aligned right. Only elastic columns are ever cut.
	number, elastic bool
	// widest is the widest value met so far, and width what the column was given.
	widest, width int
}

func (c *column) natural() int { return max(c.widest, c.name.Width, 1) }

func (c *column) least() int {
	values := c.widest
	if c.elastic {
		values = min(values, leastText)
	}
	return max(values, min(c.name.Width, leastName), 1)
}

// Layout places a result's columns on a display. Columns only ever grow, so that a live table holds still.
type Layout struct {
	display     Display
	orientation Orientation
	columns     []column
	// The columns from first up to last are shown.
	first, last int
	vertical    bool
}

// NewLayout returns a layout for a result's columns, after an __op__ column if withOp is set.
func NewLayout(columns []exec.Column, withOp bool, display Display, orientation Orientation) *Layout {
	l := &Layout{display: display, orientation: orientation}
	if withOp {
		l.columns = append(l.columns, column{name: TextCell("__op__")})
	}
	for _, c := range columns {
		kind := c.Type.Kind
		elastic := kind == types.KindVarchar || kind == types.KindVarbinary || kind == types.KindJSON || c.Type.IsNested()
		l.columns = append(l.columns, column{name: TextCell(c.Name), number: c.Type.IsNumber(), elastic: elastic})
	}
	l.fit()
	return l
}

// Clone returns a layout that can change without changing l.
func (l *Layout) Clone() *Layout {
	clone := *l
	clone.columns = slices.Clone(l.columns)
	return &clone
}

// Admit makes room for rows, and reports whether anything moved. It leaves the columns where they are if moving
// them would only take room from one text to give it to another.
func (l *Layout) Admit(rows []Row) (moved bool) {
	outgrown := false
	for _, row := range rows {
		for i, cell := range row {
			c := &l.columns[i]
			c.widest = max(c.widest, cell.Width)
			outgrown = outgrown || cell.Width > c.width && (c.least() > c.width || !l.full())
		}
	}
	if !outgrown {
		return false
	}
	before := l.Clone()
	l.fit()
	return l.differs(before)
}

func (l *Layout) differs(other *Layout) bool {
	return other.vertical != l.vertical || !l.vertical && !slices.EqualFunc(other.shown(), l.shown(),
		func(a, b column) bool { return a.width == b.width })
}

// Resize fits the columns to a new display.
func (l *Layout) Resize(display Display) {
	if display != l.display {
		l.display = display
		l.fit()
	}
}

// Pan moves a table that is wider than the display by some columns.
func (l *Layout) Pan(by int) {
	if by < 0 || l.last < len(l.columns) {
		l.first = max(min(l.first+by, len(l.columns)-1), 0)
		l.fit()
	}
}

// Vertical reports whether rows are shown one field to a line.
func (l *Layout) Vertical() bool { return l.vertical }

// Hidden returns how many columns are left out.
func (l *Layout) Hidden() int { return len(l.columns) - len(l.shown()) }

// Cuts reports whether a value met so far is too wide for its column.
func (l *Layout) Cuts() bool {
	return !l.vertical && slices.ContainsFunc(l.shown(), func(c column) bool { return c.widest > c.width })
}

func (l *Layout) shown() []column { return l.columns[l.first:l.last] }

// Width returns the width of the table.
func (l *Layout) Width() int {
	total := 1
	for _, c := range l.shown() {
		total += c.width + cellOverhead
	}
	return total
}

func (l *Layout) full() bool { return l.display.Width > 0 && l.Width() >= l.display.Width }

// fit gives each column the least it needs, then shares out the rest: to short texts, to names, to long texts.
func (l *Layout) fit() {
	l.last, l.vertical = len(l.columns), l.orientation == Vertical
	for i := range l.columns {
		c := &l.columns[i]
		if c.width = c.least(); l.display.Width == 0 {
			c.width = c.natural()
		}
	}
	if l.display.Width == 0 {
		return
	}
	if l.Width() > l.display.Width && l.orientation == Automatic {
		l.vertical = true
	}
	for !l.vertical && l.Width() > l.display.Width && l.last > l.first+1 {
		l.last--
	}
	l.share(func(c *column) int { return min(c.widest, fairText) })
	l.share(func(c *column) int { return c.name.Width })
	l.share((*column).natural)
}

// share hands out spare cells, one at a time, to the narrowest column that wants more.
func (l *Layout) share(wants func(*column) int) {
	shown := l.shown()
	for spare := l.display.Width - l.Width(); spare > 0; spare-- {
		var narrowest *column
		for i := range shown {
			if c := &shown[i]; c.width < wants(c) && (narrowest == nil || c.width < narrowest.width) {
				narrowest = c
			}
		}
		if narrowest == nil {
			return
		}
		narrowest.width++
	}
}

// Frame returns the lines that go above a table's rows, and those that go below. A vertical layout has none,
// and nor has one with no columns.
func (l *Layout) Frame() (head, foot []string) {
	if l.vertical || len(l.columns) == 0 {
		return nil, nil
	}
	var names []string
	for _, c := range l.shown() {
		// The names are put in afterwards, so that they are measured and cut exactly as values are.
		names = append(names, strings.Repeat("x", c.width))
	}
	var drawn strings.Builder
	table := tablewriter.NewTable(&drawn, tablewriter.WithEastAsian(tw.Off), tablewriter.WithHeaderAutoWrap(tw.WrapNone),
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{Symbols: tw.NewSymbols(tw.StyleLight)})))
	table.Header(names)
	_ = table.Append(make([]string, len(names))) // writing to a Builder cannot fail
	_ = table.Render()
	lines := strings.Split(strings.TrimSpace(drawn.String()), "\n")

	header := make(Row, len(l.columns))
	for i, c := range l.columns {
		header[i] = c.name
	}
	rule := func(line string) string { return l.display.Paint(Faint, line) }
	return []string{rule(lines[0]), string(l.appendLine(nil, header, Bold)), rule(lines[2])}, []string{rule(lines[len(lines)-1])}
}

// AppendRow appends the lines of a row that was admitted. Number counts the rows from 1.
func (l *Layout) AppendRow(lines []string, row Row, number int64) []string {
	return appendSplit(lines, l.appendRows(nil, []Row{row}, number))
}

// appendRows is AppendRow for many rows, as text.
func (l *Layout) appendRows(dst []byte, rows []Row, number int64) []byte {
	if l.vertical {
		return l.appendRecords(dst, rows, number)
	}
	start := len(dst)
	for i, row := range rows {
		if len(row) > 0 {
			dst = append(l.appendLine(dst, row, Plain), '\n')
		}
		if i == 0 {
			dst = slices.Grow(dst, (len(dst)-start)*(len(rows)-1)) // The lines are of about one length.
		}
	}
	return dst
}

// appendLine joins a row's cells. It does without tablewriter, which is some fifty times slower at it.
func (l *Layout) appendLine(dst []byte, row Row, style Style) []byte {
	d := l.display
	for i := l.first; i < l.last; i++ {
		c, cell := &l.columns[i], row[i]
		mark := ""
		if cell.Width > c.width {
			cell.Text, cell.Width = cutShort(cell.Text, c.width)
			mark = cutMark
		}
		before, after := 0, max(c.width-cell.Width, 0)
		if c.number {
			before, after = after, before
		}
		dst = appendSpaces(d.appendRule(dst), before+1)
		dst = appendSpaces(d.appendPainted(dst, style.With(cell.style()), cell.Text, mark), after+1)
		if cell.Changed && !d.Color {
			dst[len(dst)-1] = '*'
		}
	}
	return d.appendRule(dst)
}

func (d Display) appendRule(dst []byte) []byte {
	if d.Color {
		return append(dst, "\x1b["+Faint+"m│"+unpaint...)
	}
	return append(dst, "│"...)
}

// appendSpaces goes a block at a time, as most runs are short.
func appendSpaces(dst []byte, count int) []byte {
	end := len(dst) + count
	for len(dst) < end {
		dst = append(dst, "                "...)
	}
	return dst[:end]
}
