package watch

import (
	"time"

	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/internal/vec"
	"github.com/pulsq/pulsq/render"
)

const (
	// heldChanges is how many changes wait for a consistent moment before they are shown anyway.
	heldChanges = 20_000
	// finalRows is how many rows of a stopped live table stay in the scrollback.
	finalRows = 1000
)

// folded is an updating result as of its latest consistent moment.
type folded struct {
	rows *render.Live
	held *vec.Batch
	live bool
	// torn says that changes have been shown since the last consistent moment, so holding more would gain nothing.
	torn bool
}

func newFolded(result exec.Result) folded {
	return folded{rows: render.NewLive(result), held: render.NewBatch(result)}
}

func (f *folded) take(changes *vec.Batch) {
	if f.held.AppendRange(changes, 0, changes.Len); f.torn || f.held.Len >= heldChanges {
		f.settle()
		f.torn = true
	}
}

// settle marks changes only once they are live, because in history everything changes.
func (f *folded) settle() {
	var at time.Time
	if f.live {
		at = time.Now()
	}
	f.rows.Apply(f.held, at)
	f.held.Reset()
	f.torn = false
}

func (f *folded) caughtUp() {
	f.settle()
	f.live = true
}

// tableView redraws an updating result in place.
type tableView struct {
	folded
	result      exec.Result
	orientation render.Orientation
	window      window
}

func newTableView(result exec.Result, display render.Display, orientation render.Orientation) *tableView {
	v := &tableView{folded: newFolded(result), result: result, orientation: orientation}
	v.window = window{
		layout: render.NewLayout(result.Columns, false, display, orientation), columns: len(result.Columns), atEnd: v.rows.GrowsAtEnd(),
	}
	return v
}

func (*tableView) behind() bool { return false }

func (v *tableView) draw(display render.Display, height int) (printed, frame, facts []string) {
	frame = v.window.draw(display, height, v.rows.Len(), func(from, to int) []render.Row {
		return v.rows.Rows(from, to, time.Now())
	})
	return nil, frame, v.window.facts(int64(v.rows.Len()))
}

func (v *tableView) scroll(rows, columns int) bool {
	v.window.scroll(rows, columns)
	return false
}

func (*tableView) resume() {}

func (v *tableView) finish(display render.Display, stopped bool) ([]string, int64) {
	if !stopped {
		v.settle()
	}
	total := v.rows.Len()
	from, to := 0, total
	if stopped && v.window.atEnd {
		from = max(total-finalRows, 0)
	} else if stopped {
		to = min(total, finalRows)
	}
	stream := render.NewStream(exec.Result{Columns: v.result.Columns}, display, v.orientation)
	stream.Skip(int64(from), false)
	lines := append(stream.Lines(v.rows.Batch(from, to), true), stream.Finish()...)
	if unseen := total - (to - from); unseen > 0 {
		lines = append(lines, display.Notice(render.Count(int64(unseen), "row")+" not shown; SET follow = false gives every row", false)...)
	}
	return lines, int64(total)
}
