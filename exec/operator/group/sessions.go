package group

import (
	"slices"

	"github.com/pulsq/pulsq/exec/aggregate"
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// sessions finds each key's sessions, and emits either their aggregates or their rows. Rows that are at most the gap
// apart share a session, so one closes only when the watermark is past its end.
type sessions struct {
	windowed
	// listsRows says that the output is the rows of each session.
	listsRows bool
	gap       int64
	packed    *state.Keys
	cols      []*vec.Vector
	// row is the input as one column, and listed the members of some sessions.
	row, listed *vec.Vector
	// groups holds the group of each row of the current batch. Those from applied on have yet to be added.
	groups, picked []int32
	applied        int
	// broken lists the sessions that have lost rows, and so may have shrunk or split.
	broken []closed
}

func newSessions(env *operator.Env, node plan.Node, windows plan.Windowing, keys []int, calls []plan.Call, emit operator.Emit) *sessions {
	in := node.Inputs()[0]
	input, retracts := plan.Types(in), in.Stream().Updating
	s := &sessions{gap: windows.Size, packed: state.NewKeys(operator.TypesAt(input, keys))}
	s.init(env, node, windows, keys, emit)
	firstBound := len(keys)
	if _, s.listsRows = node.(*plan.Window); s.listsRows {
		firstBound = len(input)
	}
	s.bounds, s.totals = newBounds(windows, s.out.Cols[firstBound:]), newAccumulators(newCalls(calls, input, false), false)
	if s.listsRows || retracts {
		fields := make([]types.Field, len(input))
		for c, t := range input {
			fields[c].Type = t
		}
		row := types.Row(fields...)
		list := &aggregate.Function{Name: "array_agg", Args: []*types.Type{row}, Result: types.Array(row)}
		s.newMembers = func() aggregate.Accumulator { return list.New(aggregate.Options{Retracts: retracts}) }
		s.members, s.row, s.listed = s.newMembers(), vec.New(row), vec.New(list.Result)
	}
	s.open(s, operator.TypesAt(input, keys))
	return s
}

// Push implements operator.Operator.
func (s *sessions) Push(_ int, rows *vec.Batch) error {
	if s.overflow != nil {
		return s.divert(rows)
	}
	rows, err := usableRows(s.env, rows, s.windows.Time)
	if err != nil {
		return err
	}
	push := func(rows *vec.Batch) error { return s.add(rows, s.horizon()) }
	if s.corrects && s.env.Settings.AllChanges() {
		return s.pushEach(rows, push)
	}
	return push(rows)
}

// add applies rows, rejecting those that would change a session that ends before horizon.
func (s *sessions) add(rows *vec.Batch, horizon int64) error {
	s.cols = rows.Pick(s.cols, s.keys)
	s.packed.Load(s.cols, rows.Len)
	if err := s.find(s.packed); err != nil {
		return err
	}
	s.groups, s.applied = state.Sized(s.groups, rows.Len), 0
	for row, t := range rows.Cols[s.windows.Time].Ints[:rows.Len] {
		// Most rows extend their key's last session, which is still open.
		if last := s.lines[s.ids[row]].last; last != none && row >= len(rows.Ops) {
			if c := &s.cells[last]; c.start <= t && t <= c.end && c.end >= s.watermark {
				c.end, s.groups[row] = max(c.end, t+s.gap), last
				continue
			}
		}
		if err := s.place(rows, row, horizon); err != nil {
			return err
		}
	}
	if err := s.applyUpTo(rows, rows.Len); err != nil {
		return err
	}
	s.recycle()
	return s.out.sendIfFull()
}

// applyUpTo adds the rows before end that have been given their groups.
func (s *sessions) applyUpTo(rows *vec.Batch, end int) error {
	first, groups := s.applied, s.groups[s.applied:end]
	s.applied = end
	if s.grow(); s.members != nil {
		s.row.Children = rows.Cols
		if err := s.members.Add(groups, []*vec.Vector{s.row}, first); err != nil {
			return err
		}
	}
	return s.totals.apply(groups, rows, first)
}

// place finds a row's session, joining those that it bridges.
func (s *sessions) place(rows *vec.Batch, row int, horizon int64) error {
	id, t, retracts := s.ids[row], rows.Cols[s.windows.Time].Ints[row], rows.Op(row).Retracts()
	line, reach := &s.lines[id], t+s.gap
	if retracts {
		reach = t
	}
	// The row touches the sessions from at up to after.
	after := s.search(line, reach+1)
	at := after
	for earlier := s.before(line, at); earlier != none && s.cells[earlier].end >= t; earlier = s.cells[earlier].previous {
		at = earlier
	}
	s.groups[row] = none
	inside := at != after && s.cells[at].start <= t
	if at != after && s.cells[at].end < horizon || !inside && (reach < horizon || retracts) {
		if s.unused = append(s.unused, id); !retracts {
			s.env.Reject(operator.Late, rows, row)
		}
		return nil
	}
	if at == after {
		s.arrivals++
		at = s.insert(line, after, window{t, reach}, s.arrivals)
	} else if c := &s.cells[at]; c.next != after || c.shown || retracts {
		if err := s.reopen(rows, row, at, reach+1); err != nil {
			return err
		}
	}
	if retracts {
		s.markBroken(id, at)
		return s.members.Retract([]int32{at}, []*vec.Vector{s.row}, row)
	}
	c := &s.cells[at]
	c.start, c.end, s.groups[row] = min(c.start, t), max(c.end, reach), at
	s.keyed.WakeBy(id, c.end+1)
	return nil
}

// reopen makes one session of a first and the later ones that start before a time, and retracts any that were emitted.
func (s *sessions) reopen(rows *vec.Batch, row int, first int32, before int64) error {
	if err := s.applyUpTo(rows, row); err != nil {
		return err
	}
	id := s.ids[row]
	for at := first; at != none && s.cells[at].start < before; at = s.cells[at].next {
		c := &s.cells[at]
		if c.broken {
			s.markBroken(id, first)
		}
		if c.shown {
			if err := s.appendSessions([]closed{{c.window, c.arrival, id, at}}, vec.Delete); err != nil {
				return err
			}
		}
		c.shown = false
	}
	return s.absorb(&s.lines[id], first, before)
}

func (s *sessions) markBroken(id, at int32) {
	if !s.cells[at].broken {
		s.cells[at].broken, s.broken = true, append(s.broken, closed{key: id, cell: at})
	}
}

// correct takes apart the sessions that have lost rows, and adds what is left of them again.
func (s *sessions) correct() error {
	if len(s.broken) == 0 {
		return nil
	}
	s.picked = s.picked[:0]
	// A cell that was absorbed may since have been used for another key, so its last mention is the one that counts.
	for _, b := range slices.Backward(s.broken) {
		if c := &s.cells[b.cell]; c.broken {
			c.broken, s.picked, s.unused = false, append(s.picked, b.cell), append(s.unused, b.key)
			s.drop(&s.lines[b.key], b.cell)
		}
	}
	s.broken = s.broken[:0]
	left := vec.New(s.listed.Type)
	if err := s.members.Result(left, s.picked); err != nil {
		return err
	}
	return s.add(&vec.Batch{Cols: left.Children[0].Children, Len: left.Children[0].Len()}, operator.NoWatermark)
}

// Advance implements operator.Operator.
func (s *sessions) Advance(_ int, watermark int64) (int64, error) {
	if s.waits || watermark < -maxEventTime {
		return operator.NoWatermark, nil
	}
	return watermark - millisecond, s.advance(watermark)
}

// close lists the key's session that ends just before a time. A final session is remembered for one more gap, since
// until then a row that belongs to it could be taken for the start of another.
func (s *sessions) close(id int32, time int64) error {
	line, next := &s.lines[id], operator.EndOfTime
	// The timer is never later than the end of the first session that is not shown, which bounds where that is.
	at := s.before(line, s.search(line, time-s.gap))
	if at == none {
		at = line.first
	}
	for ; at != none && next == operator.EndOfTime; at = s.cells[at].next {
		switch c := &s.cells[at]; {
		case c.shown:
		case c.end >= time:
			next = c.end + 1
		default:
			c.shown, s.closed = true, state.Append(s.closed, closed{c.window, c.arrival, id, at})
		}
	}
	for s.lateness != forever && line.first != none && s.cells[line.first].shown {
		if forgotten := s.cells[line.first].end + s.gap + s.lateness + 1; forgotten > s.watermark {
			next = min(next, forgotten)
			break
		}
		s.drop(line, line.first)
	}
	if line.first == none {
		s.unused = append(s.unused, id)
	}
	s.keyed.SetTimer(id, next)
	return nil
}

func (s *sessions) emitClosed() error {
	for some := range slices.Chunk(s.closed, vec.BatchRows/8) {
		if err := s.appendSessions(some, vec.Insert); err != nil {
			return err
		}
		if err := s.out.sendIfFull(); err != nil {
			return err
		}
	}
	return nil
}

func (s *sessions) appendSessions(list []closed, op vec.Op) error {
	s.picked = s.picked[:0]
	for _, c := range list {
		s.picked = append(s.picked, c.cell)
	}
	if !s.listsRows {
		s.appendKeys(list)
		for range list {
			s.out.EndRow(op)
		}
		return s.totals.results(s.out.Cols, s.picked)
	}
	s.listed.Reset()
	if err := s.members.Result(s.listed, s.picked); err != nil {
		return err
	}
	for c, col := range s.listed.Children[0].Children {
		s.out.Cols[c].AppendRange(col, 0, col.Len())
	}
	for i, c := range list {
		for from, to := s.listed.List(i); from < to; from++ {
			s.bounds.append(c.window)
			s.out.EndRow(op)
		}
	}
	return nil
}
