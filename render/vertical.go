package render

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

const (
	// recordRuleWidth is the length of the rule above each row where the display has no width.
	recordRuleWidth = 40
	// valueLines is how many lines a value may take in a layout that is vertical by necessity and not by choice.
	valueLines = 8
)

var recordRule = strings.Repeat("─", recordRuleWidth)

// appendRecord appends a row as one field to a line, with long values wrapped.
func (l *Layout) appendRecord(lines []string, row Row, number int64) []string {
	d := l.display
	nameWidth, ruleWidth := 0, recordRuleWidth
	for _, c := range l.columns {
		nameWidth = max(nameWidth, c.name.Width)
	}
	if d.Width > 0 {
		nameWidth, ruleWidth = min(nameWidth, max(d.Width/3, 1)), min(ruleWidth, d.Width)
	}
	digits := strconv.FormatInt(number, 10)
	rest := max(ruleWidth-utf8.RuneCountInString("── row  ")-len(digits), 0)
	lines = append(lines, d.Paint(Faint, "── row "+digits+" "+recordRule[:rest*len("─")]))
	for i, cell := range row {
		c := &l.columns[i]
		if c.label == "" {
			c.label = d.Paint(Bold, Pad(Cut(c.name.Text, nameWidth), nameWidth)) + d.Paint(Faint, " │ ")
		}
		room := max(d.Width-nameWidth-cellOverhead, 2)
		if d.Width == 0 || cell.Width <= room {
			lines = append(lines, c.label+d.Paint(cell.style(), cell.Text))
			continue
		}
		label := c.label
		for _, part := range l.wrapValue(cell, room) {
			lines = append(lines, label+d.Paint(cell.style(), part))
			label = spaces(nameWidth) + d.Paint(Faint, " │ ")
		}
	}
	return lines
}

func (l *Layout) wrapValue(cell Cell, room int) []string {
	if l.orientation != Vertical {
		cell.Text = Cut(cell.Text, room*valueLines)
	}
	return strings.Split(ansi.Hardwrap(cell.Text, room, true), "\n")
}
