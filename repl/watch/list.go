package watch

import (
	"time"

	"github.com/dustin/go-humanize"

	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/internal/vec"
	"github.com/pulsq/pulsq/render"
)

const (
	// printRows and printCells bound what is printed between looks at the keyboard.
	printRows, printCells = 1000, 20_000
	// A followed query may print burstRows at once, and then screenRate rows a second. More is a flood.
	burstRows, screenRate = 200, 100
	// wholeFlood is the size up to which a flood is still printed whole once it has passed.
	wholeFlood = 5000
	// A sample prints sampleRate live rows a second.
	sampleRate = 2
)

// listView prints rows as they come. A snapshot is printed whole. When a followed query outruns the screen, the
// newest rows are shown in place instead, and those between are counted.
type listView struct {
	result      exec.Result
	orientation render.Orientation
	stream      *render.Stream
	recent      recentRows
	// printed counts the rows that were printed or passed over, and unseen those passed over.
	printed, unseen int64
	// historyEnd is how many rows there were on catching up, until that has been marked; otherwise it is -1.
	historyEnd int64
	live       bool

	paced, mayFlood bool
	// credit is how many rows may be printed now, as of refilled.
	credit   float64
	refilled time.Time
	flooding bool
	// flood is the count of rows at the start of the latest second of flooding.
	flood struct {
		since time.Time
		total int64
	}
	// height is the frame's at the latest draw.
	height int
	// browser is not nil while the user scrolls through the recent rows.
	browser *window
}

func newListView(result exec.Result, display render.Display, options Options, redraws bool) *listView {
	return &listView{
		result: result, orientation: options.Orientation, stream: render.NewStream(result, display, options.Orientation),
		recent: newRecentRows(result), historyEnd: -1, height: 20,
		paced: options.Paced, mayFlood: result.Follows && redraws, credit: burstRows, refilled: time.Now(),
	}
}

func (v *listView) take(rows *vec.Batch) {
	keepFrom := v.printed
	if v.flooding || v.paced && v.live {
		keepFrom = v.recent.total()
	}
	v.recent.add(rows, keepFrom)
}

func (*listView) settle() {}

func (v *listView) caughtUp() {
	if !v.live {
		v.historyEnd = v.recent.total()
	}
}

func (v *listView) pending() int64 { return v.recent.total() - v.printed }

func (v *listView) behind() bool {
	full := v.pending() >= v.rowsAtOnce() || v.pending() > 0 && v.recent.bytes > keptBytes
	return v.historyEnd >= 0 || full && !v.flooding && (!v.paced || !v.live)
}

func (v *listView) rowsAtOnce() int64 {
	return int64(min(printRows, printCells/max(len(v.result.Columns), 1)+1))
}

func (v *listView) draw(display render.Display, height int) (printed, frame, facts []string) {
	if v.browser != nil {
		frame = v.browser.draw(display, height, v.recent.kept, func(from, to int) []render.Row {
			return render.Rows(v.recent.rows(from, to), v.result.Updating)
		})
		return nil, frame, v.browser.facts(v.recent.total())
	}
	v.height = height
	v.stream.Resize(display)
	switch {
	case v.paced && v.live:
		if printed = v.printSample(); v.unseen > 0 {
			facts = append(facts, humanize.Comma(v.unseen)+" not shown")
		}
	case v.mayFlood:
		printed = v.printOrFlood()
	default:
		printed = v.print(min(v.pending(), v.rowsAtOnce()), false)
	}
	if v.historyEnd >= 0 && v.printed >= v.historyEnd {
		printed = append(printed, v.stream.Mark(render.Good, "caught up; now live"))
		v.historyEnd, v.live = -1, true
		v.credit = burstRows
	}
	if v.flooding {
		return printed, v.floodFrame(), []string{display.Paint(render.Warning, "too fast for the screen")}
	}
	if v.printed == 0 {
		return printed, v.stream.Clone().Finish(), facts // the names, until there are rows to size the columns by
	}
	return printed, v.stream.Foot(), facts
}

// print returns the lines of the next rows, which last until it is called again.
func (v *listView) print(rows int64, last bool) []string {
	from := int(v.printed - v.recent.first)
	v.printed += rows
	return v.stream.Lines(v.recent.rows(from, from+int(rows)), last)
}

func (v *listView) refill(rate, most float64) {
	now := time.Now()
	v.credit, v.refilled = min(v.credit+rate*now.Sub(v.refilled).Seconds(), most), now
}

func (v *listView) printSample() []string {
	if v.refill(sampleRate, sampleRate); v.credit < 1 {
		return nil
	}
	rows := min(v.pending(), int64(v.credit))
	v.credit -= float64(rows)
	return v.printNewest(rows, false)
}

func (v *listView) printOrFlood() []string {
	v.refill(screenRate, burstRows)
	if !v.flooding {
		rows := min(v.pending(), int64(v.credit))
		v.credit -= float64(rows)
		lines := v.print(rows, false)
		if v.flooding = v.credit < 1 && v.pending() > 0; v.flooding {
			v.flood.since, v.flood.total = time.Now(), v.recent.total()
		}
		return lines
	}
	calm := v.historyEnd >= 0
	if elapsed := time.Since(v.flood.since); elapsed >= time.Second {
		calm = calm || float64(v.recent.total()-v.flood.total) < screenRate*elapsed.Seconds()
		v.flood.since, v.flood.total = time.Now(), v.recent.total()
	}
	if !calm {
		return nil
	}
	v.flooding = false
	return v.printNewest(v.afterFlood(), false)
}

// afterFlood returns how many of a flood's rows are worth their place in the scrollback.
func (v *listView) afterFlood() int64 {
	if v.pending() <= wholeFlood {
		return v.pending()
	}
	return v.screenful()
}

func (v *listView) screenful() int64 {
	return int64(rowsThatFit(v.stream.Layout, len(v.result.Columns), v.height-2))
}

// printNewest prints at most so many rows, and leaves out those before them.
func (v *listView) printNewest(rows int64, last bool) []string {
	skipped := max(v.pending()-min(rows, int64(v.recent.kept)), 0)
	v.printed += skipped
	v.unseen += skipped
	v.stream.Skip(skipped, !v.paced)
	return v.print(v.pending(), last)
}

// floodFrame shows what printNewest would print now.
func (v *listView) floodFrame() []string {
	preview, kept := v.stream.Clone(), v.recent.kept
	rows := min(v.pending(), v.screenful(), int64(kept))
	preview.Skip(v.pending()-rows, true)
	lines := append(preview.Lines(v.recent.rows(kept-int(rows), kept), false), preview.Foot()...)
	return lines[:min(len(lines), v.height)]
}

func (v *listView) scroll(rows, columns int) bool {
	if v.result.Text || v.recent.kept == 0 {
		return false
	}
	if v.browser == nil {
		v.browser = &window{layout: v.stream.Layout.Clone(), columns: len(v.result.Columns), before: v.recent.first, atEnd: true}
	}
	v.browser.scroll(rows, columns)
	return true
}

func (v *listView) resume() { v.browser = nil }

func (v *listView) finish(display render.Display, stopped bool) ([]string, int64) {
	v.stream.Resize(display)
	rows := v.pending()
	switch {
	case stopped && v.paced && v.live:
		rows = 0
	case stopped && v.flooding:
		rows = v.afterFlood()
	}
	lines := append(v.printNewest(rows, true), v.stream.Finish()...)
	if v.stream.Cuts() {
		lines = append(lines, display.Paint(render.Faint, `Text was cut to fit; \x shows it whole.`))
	}
	if v.unseen > 0 && !v.paced {
		lines = append(lines, display.Notice(render.Count(v.unseen, "row")+` not shown; \o FILE or SET follow = false gives every row`, false)...)
	}
	return lines, v.recent.total()
}
