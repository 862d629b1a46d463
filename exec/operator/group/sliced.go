package group

import (
	"slices"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// sliced aggregates by TUMBLE, HOP or CUMULATE. A row is added once, to its key's cell for a slice of time, and
// a window's result is merged from the cells that it covers.
type sliced struct {
	windowed
	// following is a second copy of calendar, so that each can remember one of two windows that are used in turn.
	calendar, following calendar
	// byStart says that windows with different starts share no slice. The start is then part of the key, which keeps
	// the state of each key small.
	byStart           bool
	keyTypes, bySlice []*types.Type
	direct            *slicedPartial
	cellGroups        []int32

	// merged is scratch space for windows of several cells. sources holds the groups of those cells, and targets
	// the place of the window of each.
	merged                   *accumulators
	sources, targets, places []int32
	corrections
}

func newSliced(env *operator.Env, node *plan.WindowAggregate, emit operator.Emit) *sliced {
	input, retracts := plan.Types(node.In[0]), node.In[0].Stream().Updating
	s := &sliced{calendar: newCalendar(node.Windows, input[node.Windows.Time]), keyTypes: operator.TypesAt(input, node.Keys)}
	s.following = s.calendar
	s.init(env, node, node.Windows, node.Keys, emit)
	s.bounds = newBounds(node.Windows, s.out.Cols[len(node.Keys):])
	s.bySlice = append(slices.Clone(s.keyTypes), types.BigInt)
	if s.byStart = s.calendar.tumbles || s.calendar.cumulates; s.byStart {
		s.keyTypes = s.bySlice
	}
	calls := newCalls(node.Calls, input, retracts)
	s.totals, s.merged, s.corrections = newAccumulators(calls, retracts), newAccumulators(calls, retracts), newCorrections(calls)
	s.open(s, s.keyTypes)
	s.direct = s.newPartial()
	return s
}

// slicedPartial finds the slices of a batch, packs its keys and, where they repeat, aggregates it.
type slicedPartial struct {
	of       *sliced
	calendar calendar
	rows     *vec.Batch
	// firstEnd is the earliest end of any row's window. It is operator.NoWatermark if some row has no window.
	firstEnd int64
	// slices holds the start of the slice of each row, or of each group if the rows were combined.
	slices          []int64
	ofRow, starts   *vec.Vector
	cols            []*vec.Vector
	keys, sliceKeys *state.Keys
	combiner        *combiner
	combined        bool
}

func (s *sliced) newPartial() *slicedPartial {
	return &slicedPartial{
		of: s, calendar: s.calendar, ofRow: vec.New(types.BigInt), starts: vec.New(types.BigInt),
		keys: state.NewKeys(s.keyTypes), sliceKeys: state.NewKeys(s.bySlice),
	}
}

// NewPartial implements operator.Splitter.
func (s *sliced) NewPartial(int) operator.Partial {
	p := s.newPartial()
	if !s.totals.retracts {
		p.combiner = newCombiner(s.bySlice, s.totals.fresh())
	}
	return p
}

// Prepare implements operator.Partial. It gives up on a batch with a row that has no window.
func (p *slicedPartial) Prepare(rows *vec.Batch) (err error) {
	p.rows, p.combined, p.firstEnd = rows, false, operator.NoWatermark
	times := rows.Cols[p.of.windows.Time]
	if slices.Contains(times.Nulls, true) || outOfRange(times) != none || !p.findSlices(times.Ints[:rows.Len]) {
		return nil
	}
	keys := len(p.of.keys)
	p.cols = append(rows.Pick(p.cols, p.of.keys), p.ofRow)
	if p.combiner.isReady() {
		p.sliceKeys.Load(p.cols, rows.Len)
		if p.combined, err = p.combiner.combine(p.sliceKeys, rows); p.combined {
			copy(p.cols, p.combiner.keys.Cols)
		}
	}
	p.slices = p.cols[keys].Ints
	if p.calendar.cumulates {
		p.starts.Reset()
		for _, slice := range p.slices {
			p.starts.AppendInt(p.calendar.endingAfter(slice).start)
		}
		p.cols[keys] = p.starts
	}
	p.keys.Load(p.cols[:len(p.of.keyTypes)], len(p.slices))
	return err
}

// findSlices reports whether every time has a window.
func (p *slicedPartial) findSlices(times []int64) bool {
	c, firstEnd := &p.calendar, operator.EndOfTime
	p.ofRow.Resize(len(times))
	for row, t := range times {
		if c.seek(t); c.first.start > t {
			return false
		}
		p.ofRow.Ints[row], firstEnd = c.slice.start, min(firstEnd, c.first.end)
	}
	p.firstEnd = firstEnd
	return true
}

// Merge implements operator.Partial.
func (p *slicedPartial) Merge() error {
	s := p.of
	if s.overflow != nil {
		return s.divert(p.rows)
	}
	if p.firstEnd > s.horizon() && (p.firstEnd > s.watermark || !s.env.Settings.AllChanges()) {
		return s.add(p)
	}
	rows, err := usableRows(s.env, p.rows, s.windows.Time)
	if err != nil {
		return err
	}
	rows = s.withoutLate(rows)
	push := func(rows *vec.Batch) error {
		if err := s.direct.Prepare(rows); err != nil {
			return err
		}
		return s.add(s.direct)
	}
	if s.corrects && s.env.Settings.AllChanges() {
		return s.pushEach(rows, push)
	}
	return push(rows)
}

// withoutLate rejects the rows that have a final window, and leaves out those that fall between windows.
func (s *sliced) withoutLate(rows *vec.Batch) *vec.Batch {
	var kept []int32
	for row, t := range rows.Cols[s.windows.Time].Ints[:rows.Len] {
		switch first := s.calendar.endingAfter(t); {
		case first.start > t:
		case first.end > s.horizon():
			kept = append(kept, int32(row))
		case !rows.Op(row).Retracts():
			s.env.Reject(operator.Late, rows, row)
		}
	}
	return gathered(rows, kept)
}

// Push implements operator.Operator.
func (s *sliced) Push(_ int, rows *vec.Batch) error {
	if err := s.direct.Prepare(rows); err != nil {
		return err
	}
	return s.direct.Merge()
}

func (s *sliced) add(p *slicedPartial) error {
	if err := s.find(p.keys); err != nil {
		return err
	}
	if p.firstEnd <= s.watermark {
		if err := s.noteLate(p.slices); err != nil {
			return err
		}
	}
	s.cellGroups = state.Sized(s.cellGroups, len(p.slices))
	for i, slice := range p.slices {
		at := s.lines[s.ids[i]].last
		if at == none || s.cells[at].start != slice {
			at = s.cellFor(s.ids[i], slice)
		}
		s.cellGroups[i] = at
	}
	if s.grow(); p.combined {
		return s.totals.merge(s.cellGroups, p.combiner.totals, p.combiner.groups)
	}
	return s.totals.apply(s.cellGroups, p.rows, 0)
}

// cellFor returns a key's cell for a slice, which it adds if need be.
func (s *sliced) cellFor(id int32, slice int64) int32 {
	line := &s.lines[id]
	at := s.search(line, slice)
	if at != none && s.cells[at].start == slice {
		return at
	}
	s.arrivals++
	at = s.insert(line, at, window{slice, slice}, s.arrivals)
	if open := s.calendar.endingAfter(max(slice, s.watermark)); open.start <= slice {
		line.nextEnd = min(line.nextEnd, open.end)
	}
	s.keyed.WakeBy(id, s.nextWork(line))
	return at
}

// nextWork returns when a key next has a window to emit or, failing that, cells to free.
func (s *sliced) nextWork(line *timeline) int64 {
	if line.nextEnd != operator.EndOfTime || s.lateness == forever {
		return line.nextEnd
	}
	return max(s.cells[line.last].start+s.windows.Size+s.lateness, s.watermark) + s.windows.Slide
}

// Advance implements operator.Operator.
func (s *sliced) Advance(_ int, watermark int64) (int64, error) {
	if s.waits {
		return operator.NoWatermark, nil
	}
	return watermarkOfEnds(watermark), s.advance(watermark)
}

// cover lists the cells of a window as sources for a place, and reports whether any has rows.
func (s *sliced) cover(line *timeline, w window, place int) bool {
	had := len(s.sources)
	for at := s.search(line, w.start); at != none && s.cells[at].start < w.end; at = s.cells[at].next {
		if !s.totals.isEmpty(at) {
			s.sources, s.targets = append(s.sources, at), append(s.targets, int32(place))
		}
	}
	return len(s.sources) > had
}

// appendResults appends the values of n covered windows to the last columns of out.
func (s *sliced) appendResults(out []*vec.Vector, n int) error {
	sources, targets := s.sources, s.targets
	s.sources, s.targets = sources[:0], targets[:0]
	if len(sources) == n {
		return s.totals.results(out, sources)
	}
	s.places = state.Sequence(s.places, 0, n)
	s.merged.grow(n)
	defer s.merged.reset(s.places)
	if err := s.merged.merge(targets, s.totals, sources); err != nil {
		return err
	}
	return s.merged.results(out, s.places)
}

func (s *sliced) close(id int32, time int64) error {
	line := &s.lines[id]
	if line.nextEnd == time {
		w := s.calendar.endingAfter(time - 1)
		at, arrival := s.search(line, w.start), operator.EndOfTime
		if s.calendar.cumulates && s.lateness == 0 {
			if err := s.absorb(line, at, w.end); err != nil {
				return err
			}
		}
		for ; at != none && s.cells[at].start < w.end; at = s.cells[at].next {
			arrival = min(arrival, s.cells[at].arrival)
		}
		s.closed = state.Append(s.closed, closed{window: w, arrival: arrival, key: id})
		line.nextEnd = s.endAfter(line, time)
	}
	if s.lateness != forever {
		s.unused = state.Append(s.unused, id)
	}
	s.keyed.SetTimer(id, line.nextEnd)
	return nil
}

// endAfter returns the end of the first window after a time that covers any cell, or operator.EndOfTime.
func (s *sliced) endAfter(line *timeline, time int64) int64 {
	if s.calendar.tumbles {
		return operator.EndOfTime
	}
	next := s.following.endingAfter(time)
	at := s.search(line, next.start)
	switch {
	case at == none:
		return operator.EndOfTime
	case s.cells[at].start < next.end:
		return next.end
	}
	later := s.following
	return later.endingAfter(s.cells[at].start).end
}

func (s *sliced) emitClosed() error {
	for some := range slices.Chunk(s.closed, vec.BatchRows) {
		n := 0
		for _, c := range some {
			if s.cover(&s.lines[c.key], c.window, n) {
				some[n] = c
				n++
			}
		}
		s.appendKeys(some[:n])
		if err := s.appendResults(s.out.Cols, n); err != nil {
			return err
		}
		s.out.Len += n
		if err := s.out.sendIfFull(); err != nil {
			return err
		}
	}
	for _, id := range s.unused {
		s.dropFinal(id)
	}
	return nil
}

// dropFinal drops the cells of a key that only final, emitted windows cover.
func (s *sliced) dropFinal(id int32) {
	line := &s.lines[id]
	needed := s.following.endingAfter(min(s.horizon(), line.nextEnd-1)).start
	for line.first != none && s.cells[line.first].start < needed {
		s.drop(line, line.first)
	}
	if line.first != none {
		s.keyed.WakeBy(id, s.nextWork(line))
	}
}
