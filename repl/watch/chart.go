package watch

import (
	"slices"
	"time"

	"github.com/pulsq/pulsq/exec"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
	"github.com/pulsq/pulsq/render"
)

// chartView redraws a chart of a result in place.
type chartView struct {
	folded
	result exec.Result
	chart  *render.Chart
	// recent holds the rows of a result that does not update, or the readings of one that is clocked.
	recent recentRows
	// clocked means that the result has no time of its own, so its line is drawn from a reading each second.
	clocked bool
	read    time.Time
	height  int
}

func newChartView(result exec.Result, shape render.Shape) (*chartView, error) {
	v := &chartView{folded: newFolded(result), result: result, height: 20}
	columns := result.Columns
	onlyNumbers := !slices.ContainsFunc(columns, func(c exec.Column) bool { return !c.Type.IsNumber() })
	ungrouped := onlyNumbers && len(result.Key) == 0 && len(result.Order) == 0
	if result.Updating && render.TimeColumn(columns) < 0 && (shape == render.Line || shape == render.AnyShape && ungrouped) {
		v.clocked, columns = true, append(slices.Clone(columns), exec.Column{Name: "time", Type: types.Timestamp(0)})
	}
	v.recent = newRecentRows(exec.Result{Columns: columns})
	var err error
	v.chart, err = render.NewChart(columns, result.Key, shape)
	return v, err
}

func (v *chartView) take(rows *vec.Batch) {
	if v.result.Updating {
		v.folded.take(rows)
	} else {
		v.recent.add(rows, v.recent.total())
	}
}

func (*chartView) behind() bool { return false }

// points returns the rows to draw, and how many there are in all.
func (v *chartView) points() (*vec.Batch, int64) {
	if !v.result.Updating {
		return v.recent.rows(v.recent.kept-keptRows, v.recent.kept), v.recent.total()
	}
	total := v.rows.Len()
	from, to := 0, min(total, keptRows)
	if v.rows.GrowsAtEnd() {
		from, to = total-to, total
	}
	rows := v.rows.Batch(from, to)
	if !v.clocked {
		return rows, int64(total)
	}
	if now := time.Now(); v.live && now.Sub(v.read) >= time.Second {
		times := vec.New(types.Timestamp(0))
		for range rows.Len {
			times.AppendInt(now.Truncate(time.Second).UnixMicro())
		}
		rows.Cols, v.read = append(rows.Cols, times), now.Truncate(time.Second)
		v.recent.add(rows, v.recent.total())
	}
	return v.recent.rows(v.recent.kept-keptRows, v.recent.kept), v.recent.total()
}

func (v *chartView) draw(display render.Display, height int) (printed, frame, facts []string) {
	v.height = height
	rows, total := v.points()
	newest := v.result.Follows && !v.result.Updating
	return nil, v.chart.Draw(rows, total, newest, display, height), nil
}

func (*chartView) scroll(int, int) bool { return false }

func (*chartView) resume() {}

func (v *chartView) finish(display render.Display, stopped bool) ([]string, int64) {
	if !stopped {
		v.settle()
	}
	_, frame, _ := v.draw(display, v.height)
	if v.result.Updating {
		return frame, int64(v.rows.Len())
	}
	return frame, v.recent.total()
}
