package render

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/pulsq/pulsq/internal/scalar"
	"github.com/pulsq/pulsq/internal/vec"
)

const (
	// recordRuleWidth is the length of the rule above each row where the display has no width.
	recordRuleWidth = 40
	// valueLines is how many lines a value may take in a layout that is vertical by necessity and not by choice.
	valueLines = 8
)

// appendRecords appends rows as one field to a line, with long values wrapped.
func (l *Layout) appendRecords(dst []byte, rows []Row, number int64) []byte {
	d := l.display
	nameWidth, ruleWidth := 0, recordRuleWidth
	for _, c := range l.columns {
		nameWidth = max(nameWidth, c.name.Width)
	}
	if d.Width > 0 {
		nameWidth, ruleWidth = min(nameWidth, max(d.Width/3, 1)), min(ruleWidth, d.Width)
	}
	bar, labels := d.Paint(Faint, " │ "), make([]string, len(l.columns))
	for i, c := range l.columns {
		if c.name.Width > nameWidth {
			c.name.Text = Cut(c.name.Text, nameWidth)
		}
		labels[i] = d.Paint(Bold, Pad(c.name.Text, nameWidth)) + bar
	}
	room, rule := max(d.Width-nameWidth-cellOverhead, 2), strings.Repeat("─", ruleWidth)
	var title []byte
	for n, row := range rows {
		title = append(scalar.AppendInt(append(title[:0], "── row "...), number+int64(n)), ' ')
		titleWidth := len(title) - len("──") + 2
		title = append(title, rule[:max(ruleWidth-titleWidth, 0)*len("─")]...)
		dst = append(d.appendPainted(dst, Faint, vec.String(title)), '\n')
		for i, cell := range row {
			label := labels[i]
			if d.Width == 0 || cell.Width <= room {
				dst = append(d.appendPainted(append(dst, label...), cell.style(), cell.Text), '\n')
				continue
			}
			for _, part := range l.wrapValue(cell.Text, room) {
				dst = append(d.appendPainted(append(dst, label...), cell.style(), part), '\n')
				label = spaces(nameWidth) + bar
			}
		}
	}
	return dst
}

func (l *Layout) wrapValue(text string, room int) []string {
	if l.orientation != Vertical {
		text = Cut(text, room*valueLines)
	}
	return strings.Split(ansi.Hardwrap(text, room, true), "\n")
}
