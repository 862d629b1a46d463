package order

import (
	"slices"

	"github.com/pulsq/pulsq/exec/aggregate"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

// frameAggregate applies an aggregate to the frame of each row. A frame that only grows is one running group.
// Any other is put together from a segment tree, in which node j of level k holds the 2^k rows from row j<<k.
type frameAggregate struct {
	call    *plan.OverCall
	columns []int
	fresh   func() aggregate.Accumulator
	// running is nil where the tree is used. If it slides, rows are also retracted from it.
	slides  bool
	running aggregate.Accumulator
	levels  []aggregate.Accumulator
	frames  aggregate.Accumulator

	args   []*vec.Vector
	groups []int32
	// values holds a result for each distinct frame, and picks the one for each row.
	values       *vec.Vector
	picks        []int32
	starts, ends []int32
	numbers      []int32
	heads        merges
	tails        []merges
}

// merges lists groups, and the node to be merged into each.
type merges struct{ groups, nodes []int32 }

func (m *merges) add(group int, node int32) {
	m.groups, m.nodes = append(m.groups, int32(group)), append(m.nodes, node)
}

func (m *merges) apply(into, level aggregate.Accumulator) error {
	err := into.Merge(m.groups, level, m.nodes)
	m.groups, m.nodes = m.groups[:0], m.nodes[:0]
	return err
}

func newFrameAggregate(call *plan.OverCall, input []*types.Type, slides bool) *frameAggregate {
	columns, options := call.Inputs(input)
	options.Retracts = slides
	a := &frameAggregate{call: call, columns: columns, slides: slides, values: vec.New(call.Func.Result)}
	a.fresh = func() aggregate.Accumulator { return call.Func.New(options) }
	if slides || isRunning(call) {
		a.running = a.fresh()
	} else {
		a.frames = a.fresh()
	}
	return a
}

// compute fills values and picks.
func (a *frameAggregate) compute(c *calculator) error {
	a.args, a.picks = c.rows.Pick(a.args, a.columns), state.Sized(a.picks, c.size())[:0]
	a.values.Reset()
	if a.running != nil {
		return a.run(c)
	}
	return a.combine(c)
}

// filter takes out of their groups the rows that FILTER leaves out.
func (a *frameAggregate) filter(rows *vec.Batch) {
	if !a.call.Filter.Set {
		return
	}
	keep := rows.Cols[a.call.Filter.Column]
	for i := range a.groups {
		if !keep.Bools[i] || keep.IsNull(i) {
			a.groups[i] = -1
		}
	}
}

func (a *frameAggregate) run(c *calculator) error {
	a.groups = state.Sized(a.groups, c.size())
	for _, s := range c.segments {
		for i := s.from; i < s.end(); i++ {
			a.groups[i] = s.group
		}
	}
	a.filter(c.rows)
	value, group := int32(-1), []int32{0}
	for _, s := range c.segments {
		if group[0] = s.group; s.first == s.to {
			continue
		}
		a.running.Grow(int(s.group) + 1)
		removed, added := c.starts[s.first], c.starts[s.first]
		if s.resumes() && (s.sparse || !a.slides) {
			removed, added = c.starts[s.first-1], c.ends[s.first-1]
		} else {
			a.running.Reset(group)
		}
		for i := s.first; i < s.to; i++ {
			if start, end := c.starts[i], max(c.ends[i], added); start > removed || end > added || i == s.first {
				if err := a.move(removed, start, added, end, group); err != nil {
					return err
				}
				removed, added, value = start, end, value+1
			}
			a.picks = append(a.picks, value)
		}
	}
	return nil
}

// move takes a running group from one frame to the next, and appends its value.
func (a *frameAggregate) move(oldStart, start, oldEnd, end int32, group []int32) error {
	err := a.running.Add(a.groups[oldEnd:end], a.args, int(oldEnd))
	if err == nil && start > oldStart {
		err = a.running.Retract(a.groups[oldStart:start], a.args, int(oldStart))
	}
	if err != nil {
		return err
	}
	return a.running.Result(a.values, group)
}

func (a *frameAggregate) combine(c *calculator) error {
	a.starts, a.ends = a.starts[:0], a.ends[:0]
	var widest int32
	for _, s := range c.segments {
		for i := s.first; i < s.to; i++ {
			start, end := c.starts[i], c.ends[i]
			if n := len(a.starts); n == 0 || start != a.starts[n-1] || end != a.ends[n-1] {
				a.starts, a.ends, widest = append(a.starts, start), append(a.ends, end), max(widest, end-start)
			}
			a.picks = append(a.picks, int32(len(a.starts)-1))
		}
	}
	if len(a.numbers) < c.size() {
		a.numbers = state.Sequence(a.numbers, 0, c.size())
	}
	height, err := a.buildTree(c, widest)
	for from := 0; from < len(a.starts) && err == nil; from += vec.BatchRows {
		to := min(from+vec.BatchRows, len(a.starts))
		if err = a.query(a.starts[from:to], a.ends[from:to], height); err == nil {
			err = c.env.Context.Err()
		}
	}
	for k, level := range a.levels[:height] {
		level.Reset(a.numbers[:c.size()>>k])
	}
	return err
}

// buildTree fills the levels whose nodes fit in the widest frame, and returns how many they are.
func (a *frameAggregate) buildTree(c *calculator, widest int32) (height int, err error) {
	for ; widest>>height > 0 && err == nil; height++ {
		if height == len(a.levels) {
			a.levels, a.tails = append(a.levels, a.fresh()), append(a.tails, merges{})
		}
		level, nodes := a.levels[height], c.size()>>height
		level.Grow(nodes)
		if height == 0 {
			a.groups = append(a.groups[:0], a.numbers[:nodes]...)
			a.filter(c.rows)
			err = level.Add(a.groups, a.args, 0)
			continue
		}
		for half := int32(0); half < 2 && err == nil; half++ {
			for node := range nodes {
				a.heads.add(node, 2*int32(node)+half)
			}
			err = a.heads.apply(level, a.levels[height-1])
		}
	}
	return height, err
}

// query appends the value of each frame, whose nodes it merges in the order of their rows. It uses up the bounds.
func (a *frameAggregate) query(starts, ends []int32, height int) error {
	groups := a.numbers[:len(starts)]
	a.frames.Grow(len(groups))
	defer a.frames.Reset(groups)
	for k, level := range a.levels[:height] {
		for f, start := range starts {
			end := ends[f]
			if start < end && start&1 == 1 {
				a.heads.add(f, start)
				start++
			}
			if start < end && end&1 == 1 {
				a.tails[k].add(f, end-1)
			}
			starts[f], ends[f] = start>>1, end>>1
		}
		if err := a.heads.apply(a.frames, level); err != nil {
			return err
		}
	}
	for k, level := range slices.Backward(a.levels[:height]) {
		if err := a.tails[k].apply(a.frames, level); err != nil {
			return err
		}
	}
	return a.frames.Result(a.values, groups)
}
