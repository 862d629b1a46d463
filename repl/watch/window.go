package watch

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/pulsq/pulsq/render"
)

// window is a screenful of rows that can be scrolled.
type window struct {
	layout  *render.Layout
	columns int
	// before is how many of the result's rows can no longer be scrolled to.
	before int64
	// atEnd keeps the last row in view. Otherwise top is the first row shown.
	atEnd bool
	top   int
	// moved is how far the user has scrolled since the last draw, and shown how many rows that drew.
	moved, shown int
}

// rowsThatFit returns how many rows a layout can show, with its frame, in so many lines.
func rowsThatFit(layout *render.Layout, columns, lines int) int {
	if layout.Vertical() {
		return max(lines/(columns+1), 1)
	}
	return max(lines-4, 1)
}

func (w *window) scroll(rows, columns int) {
	w.moved += rows
	w.layout.Pan(columns)
}

// draw returns at most height lines of a result of total rows.
func (w *window) draw(display render.Display, height, total int, fetch func(from, to int) []render.Row) []string {
	w.layout.Resize(display)
	w.shown = min(rowsThatFit(w.layout, w.columns, height), total)
	last := total - w.shown
	if w.atEnd {
		w.top = last
	}
	w.top = max(min(w.top+w.moved, last), 0)
	if w.moved != 0 && last > 0 {
		w.atEnd = w.top == last
	}
	w.moved = 0
	rows := fetch(w.top, w.top+w.shown)
	wasVertical := w.layout.Vertical()
	if w.layout.Admit(rows); w.layout.Vertical() != wasVertical {
		return w.draw(display, height, total, fetch)
	}
	lines, foot := w.layout.Frame()
	for i, row := range rows {
		lines = w.layout.AppendRow(lines, row, w.before+int64(w.top+i+1))
	}
	lines = append(lines, foot...)
	return lines[:min(len(lines), height)]
}

// facts says what is out of sight.
func (w *window) facts(total int64) []string {
	var facts []string
	if first := w.before + int64(w.top); w.shown == 1 && total > 1 {
		facts = append(facts, fmt.Sprintf("row %s of %s", humanize.Comma(first+1), humanize.Comma(total)))
	} else if int64(w.shown) < total {
		facts = append(facts, fmt.Sprintf("rows %s–%s of %s", humanize.Comma(first+1), humanize.Comma(first+int64(w.shown)), humanize.Comma(total)))
	}
	if hidden := w.layout.Hidden(); hidden > 0 {
		facts = append(facts, render.Count(int64(hidden), "more column")+" ←→")
	}
	return facts
}
