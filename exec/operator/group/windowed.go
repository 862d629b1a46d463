package group

import (
	"cmp"
	"errors"
	"slices"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// NewWindowAggregate returns the operator that aggregates by window.
func NewWindowAggregate(env *operator.Env, node *plan.WindowAggregate, emit operator.Emit) (operator.Operator, error) {
	if node.Windows.Kind == plan.Session {
		return newSessions(env, node, node.Windows, node.Keys, node.Calls, emit), nil
	}
	return newSliced(env, node, emit), nil
}

// forever is the lateness of windows that can always be corrected.
const forever = 4 * maxEventTime

// closing is the part of a window operator that depends on its kind of window.
type closing interface {
	Push(input int, rows *vec.Batch) error
	// close handles a key whose timer, at a time, has been cleared.
	close(id int32, time int64) error
	// emitClosed emits the windows that close has listed.
	emitClosed() error
	// correct emits what late rows have changed.
	correct() error
}

// closed is a window of a key, waiting to be emitted.
type closed struct {
	window
	arrival int64
	// cell is set only for a session.
	key, cell int32
}

// windowed is what the operators that keep cells by key have in common.
type windowed struct {
	cellStore
	env      *operator.Env
	input    plan.Node
	overflow overflow
	windows  plan.Windowing
	kind     closing
	keyed    *state.Keyed
	keys     []int
	out      output
	bounds   bounds

	// watermark is how far windows have closed. Once it is lateness past a window, that is final and its state freed.
	watermark, lateness int64
	// corrects says that the output may hold retractions, and waits that only the end of the input closes windows.
	corrects, waits bool
	arrivals        int64

	closed []closed
	// unused lists keys that may have no cells left.
	ids, due, unused, shownIDs []int32
}

func (w *windowed) init(env *operator.Env, node plan.Node, windows plan.Windowing, keys []int, emit operator.Emit) {
	w.env, w.windows, w.keys, w.out = env, windows, keys, output{vec.NewBatch(plan.Types(node)), emit}
	w.input, w.watermark, w.corrects, w.waits = node.Inputs()[0], operator.NoWatermark, node.Stream().Updating, !windows.Watermarked
	if !w.corrects {
		return
	}
	if w.lateness = forever; !windows.Watermarked {
		w.watermark = forever / 2
	} else if ttl := env.Settings.StateTTL; ttl > 0 {
		w.lateness = ttl.Microseconds()
	}
}

// open makes the table. Where event time cannot free state, state_ttl goes by the clock.
func (w *windowed) open(kind closing, key []*types.Type) {
	w.kind, w.keyed = kind, state.NewKeyed(w.env, key, &w.cellStore, w.corrects && w.waits)
}

// horizon returns the time up to which windows are final.
func (w *windowed) horizon() int64 {
	if w.watermark == operator.NoWatermark || w.lateness == forever {
		return operator.NoWatermark
	}
	return w.watermark - w.lateness
}

// find sets ids to the id of each key.
func (w *windowed) find(keys *state.Keys) (err error) {
	if w.ids, err = w.keyed.Insert(keys, w.ids); err != nil {
		return err
	}
	for _, row := range w.keyed.Added() {
		w.startLine(w.ids[row])
	}
	return nil
}

// fire handles the timers up to the watermark.
func (w *windowed) fire() (err error) {
	for next := w.keyed.NextTimer(); next <= w.watermark; next = w.keyed.NextTimer() {
		if w.due, err = w.keyed.Due(next, w.due); err != nil {
			return err
		}
		first := len(w.closed)
		for _, id := range w.due {
			if err := w.kind.close(id, next); err != nil {
				return err
			}
		}
		slices.SortFunc(w.closed[first:], func(a, b closed) int { return cmp.Compare(a.arrival, b.arrival) })
		// The next step of a CUMULATE changes the cell that this one's result comes from.
		if len(w.closed)+len(w.unused) >= vec.BatchRows || w.windows.Kind == plan.Cumulate || w.keyed.Spilled() {
			if err := w.release(); err != nil {
				return err
			}
		}
	}
	if len(w.closed)+len(w.unused)+len(w.dropped)+w.out.Len == 0 {
		return nil
	}
	if err := w.release(); err != nil {
		return err
	}
	return w.out.send()
}

// release emits the closed windows, and then frees what they no longer need.
func (w *windowed) release() error {
	if err := w.kind.emitClosed(); err != nil {
		return err
	}
	for _, id := range w.unused {
		if w.keyed.Has(id) && w.lines[id].first == none {
			w.keyed.Delete(id)
		}
	}
	w.closed, w.unused = w.closed[:0], w.unused[:0]
	if w.recycle(); w.keyed.Spilled() {
		return w.keyed.Fit()
	}
	return nil
}

// appendKeys appends the keys and bounds of windows to the output.
func (w *windowed) appendKeys(windows []closed) {
	w.shownIDs = w.shownIDs[:0]
	for _, c := range windows {
		w.shownIDs = append(w.shownIDs, c.key)
		w.bounds.append(c.window)
	}
	for c := range w.keys {
		w.keyed.AppendColumn(w.out.Cols[c], c, w.shownIDs)
	}
}

// advance closes the windows up to a watermark.
func (w *windowed) advance(watermark int64) error {
	// Pending corrections refer to cells and ids that closing may free.
	if w.lateness != forever || w.keyed.Spilled() || w.windows.Kind == plan.Session {
		if err := w.kind.correct(); err != nil {
			return err
		}
	}
	w.watermark = max(w.watermark, min(watermark, forever/2))
	return w.fire()
}

// Flush implements operator.Operator.
func (w *windowed) Flush(now int64) error {
	if err := w.settle(); err != nil {
		return err
	}
	err := w.keyed.Expire(now)
	w.recycle()
	return err
}

// settle emits everything that the rows so far call for.
func (w *windowed) settle() error {
	if err := w.kind.correct(); err != nil {
		return err
	}
	if err := w.fire(); err != nil {
		return err
	}
	return w.out.send()
}

// End implements operator.Operator.
func (w *windowed) End(int) error {
	if sort := w.overflow; sort != nil {
		w.overflow = nil
		if err := errors.Join(sort.End(0), sort.Close()); err != nil {
			return err
		}
	}
	if err := w.kind.correct(); err != nil {
		return err
	}
	w.watermark, w.lateness = forever/2, 0
	return w.settle()
}

// Due implements operator.Timed.
func (w *windowed) Due() int64 { return w.keyed.NextExpiry() }

// NextClose implements operator.Windowed.
func (w *windowed) NextClose() int64 { return w.keyed.NextTimer() }

// Memory implements operator.Stateful.
func (w *windowed) Memory() int64 {
	if w.overflow != nil {
		return w.keyed.Memory() + w.overflow.Memory()
	}
	return w.keyed.Memory()
}

// Spill implements operator.Stateful.
func (w *windowed) Spill() error {
	if w.overflow != nil {
		return w.overflow.Spill()
	}
	err := w.settle()
	seesOrder := slices.ContainsFunc(w.totals.calls, func(c call) bool { return c.function.SeesOrder() })
	if err == nil && !w.env.Follow && !seesOrder {
		err = w.startOverflow()
	}
	if err != nil {
		return err
	}
	return w.keyed.Spill()
}

// Save implements operator.Stateful.
func (w *windowed) Save(out *operator.Writer) error {
	out.Int(w.watermark)
	out.Int(w.arrivals)
	return w.keyed.Save(out)
}

// Restore implements operator.Stateful.
func (w *windowed) Restore(in *operator.Reader) error {
	w.watermark, w.arrivals = in.Int(), in.Int()
	return w.keyed.Restore(in)
}

// Close implements operator.Stateful.
func (w *windowed) Close() error {
	if w.overflow != nil {
		return errors.Join(w.keyed.Close(), w.overflow.Close())
	}
	return w.keyed.Close()
}

// pushEach pushes rows one at a time and settles after each, for changes = 'all'.
func (w *windowed) pushEach(rows *vec.Batch, push func(*vec.Batch) error) error {
	one := rows
	if rows.Len > 1 {
		one = vec.NewBatch(rows.Types())
	}
	for row := range rows.Len {
		if one != rows {
			one.Slice(rows, row, row+1)
		}
		if err := push(one); err != nil {
			return err
		}
		if err := w.settle(); err != nil {
			return err
		}
	}
	return nil
}
