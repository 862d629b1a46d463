package order

import (
	"github.com/pulsq/pulsq/exec/aggregate"
	"github.com/pulsq/pulsq/exec/expr"
	"github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/usererr"
	"github.com/pulsq/pulsq/internal/vec"
)

// segment is a sorted run of one partition's rows in a batch. The rows from first up to to want results. Those from
// from up to first have had theirs, and are all that the others can see; if there are none, the partition starts here.
type segment struct {
	from, first, to int32
	// ahead is how many rows after to are there to be seen, if the partition goes on. Only the last segment has any.
	ahead int32
	// previous is the row of the earlier results that belongs to the row before first.
	previous int32
	// group is where running aggregates keep the partition's state.
	group int32
	// sparse says that the rows before first leave out those which stay in every sliding frame, whose groups have them.
	sparse bool
}

func (s segment) resumes() bool { return s.first > s.from }
func (s segment) end() int32    { return s.to + s.ahead }

// calculator computes the window functions of a node.
type calculator struct {
	env  *operator.Env
	node *plan.Over
	// results has a column for each call, with a value for each row that wanted one, in order. That of an aggregate is
	// empty, because many rows may share one large value.
	results    []*vec.Vector
	aggregates []*frameAggregate

	rows     *vec.Batch
	earlier  []*vec.Vector
	segments []segment
	// peers numbers each row's group of peers, and peerStarts has the first row of each group, then the number of rows.
	peers, peerStarts []int32
	// starts and ends hold each row's frame.
	starts, ends []int32
	differs      []bool
	picker
}

// newCalculator returns a calculator. If there are slides, RANGE frames take their old rows back out of a running group.
func newCalculator(env *operator.Env, node *plan.Over, slides []int64) *calculator {
	c := &calculator{env: env, node: node, aggregates: make([]*frameAggregate, len(node.Calls))}
	input := plan.Types(node.In[0])
	for i := range node.Calls {
		c.results = append(c.results, vec.New(node.Added[i].Type))
		if call := &node.Calls[i]; !aggregate.IsWindow(call.Func.Name) {
			c.aggregates[i] = newFrameAggregate(call, input, len(slides) > 0 && call.Start.Kind == ast.Preceding && call.Unit == ast.Range)
		}
	}
	return c
}

// compute works out the results, whose strings may point into rows and earlier. The segments cover the first rows, with no gaps.
func (c *calculator) compute(rows *vec.Batch, segments []segment, earlier []*vec.Vector) error {
	c.rows, c.segments, c.earlier, c.peers = rows, segments, earlier, c.peers[:0]
	for i, out := range c.results {
		out.Reset()
		if err := c.computeCall(i, out); err != nil {
			return err
		}
	}
	return nil
}

// appendResults appends to a column for each call the results from from up to to, sharing the bytes of strings.
func (c *calculator) appendResults(out []*vec.Vector, from, to int) {
	for i, a := range c.aggregates {
		if a != nil {
			out[i].RefRows(a.values, a.picks[from:to])
		} else {
			out[i].RefRange(c.results[i], from, to)
		}
	}
}

// fitting returns how many of the results from from up to to can have their own copies of arrays and maps at once.
func (c *calculator) fitting(from, to int) int {
	for _, a := range c.aggregates {
		if a == nil || !a.values.Type.IsNested() {
			continue
		}
		for i, copied := from, 0; i < to; i++ {
			if copied += function.CountElements(a.values, int(a.picks[i]), int(a.picks[i])+1); copied > expr.MaxCopiedElements {
				to = i + 1
			}
		}
	}
	return to - from
}

func (c *calculator) computeCall(i int, out *vec.Vector) error {
	call := &c.node.Calls[i]
	switch call.Func.Name {
	case "row_number", "rank", "dense_rank":
		c.number(call.Func.Name, c.earlier[i], out)
		return nil
	case "percent_rank", "cume_dist":
		c.share(call.Func.Name == "cume_dist", out)
		return nil
	case "ntile":
		return c.tile(c.rows.Cols[call.Args[0]], out)
	case "lag", "lead":
		return c.shift(call, out)
	}
	if err := c.findFrames(call); err != nil {
		return err
	}
	if a := c.aggregates[i]; a != nil {
		return a.compute(c)
	}
	return c.pickInFrame(call, c.earlier[i], out)
}

func (c *calculator) size() int { return int(c.segments[len(c.segments)-1].end()) }

// markChanges sets differs for each row that is not the same in a column as the row before.
func markChanges(differs []bool, v *vec.Vector) {
	switch plain := !v.MayHaveNulls(); {
	case plain && v.Layout == vec.Ints:
		for i := 1; i < len(differs); i++ {
			differs[i] = differs[i] || v.Ints[i] != v.Ints[i-1]
		}
	case plain && v.Layout == vec.Strs:
		for i := 1; i < len(differs); i++ {
			differs[i] = differs[i] || v.Strs[i] != v.Strs[i-1]
		}
	default:
		for i := 1; i < len(differs); i++ {
			differs[i] = differs[i] || vec.Compare(v, i, v, i-1) != 0
		}
	}
}

func (c *calculator) findPeers() {
	if len(c.peers) > 0 {
		return
	}
	c.differs, c.peers, c.peerStarts = state.Sized(c.differs, c.size()), state.Sized(c.peers, c.size()), c.peerStarts[:0]
	clear(c.differs)
	for _, s := range c.segments {
		c.differs[s.from] = true
	}
	for _, key := range c.node.Order {
		markChanges(c.differs, c.rows.Cols[key.Column])
	}
	for i, differs := range c.differs {
		if differs {
			c.peerStarts = append(c.peerStarts, int32(i))
		}
		c.peers[i] = int32(len(c.peerStarts) - 1)
	}
	c.peerStarts = append(c.peerStarts, int32(c.size()))
}

func (c *calculator) number(function string, earlier, out *vec.Vector) {
	byRow, dense := function == "row_number", function == "dense_rank"
	if !byRow {
		c.findPeers()
	}
	for _, s := range c.segments {
		var n int64
		if s.resumes() {
			n = earlier.Ints[s.previous]
		}
		for i := s.first; i < s.to; i++ {
			switch {
			case byRow || i == s.from:
				n++
			case c.peers[i] == c.peers[i-1]:
			case dense:
				n++
			default:
				n += int64(i - c.peerStarts[c.peers[i-1]])
			}
			out.Ints = append(out.Ints, n)
		}
	}
}

func (c *calculator) share(cumulative bool, out *vec.Vector) {
	c.findPeers()
	for _, s := range c.segments {
		for _, group := range c.peers[s.from:s.to] {
			if cumulative {
				out.AppendFloat(float64(c.peerStarts[group+1]-s.from) / float64(s.to-s.from))
			} else {
				out.AppendFloat(float64(c.peerStarts[group]-s.from) / float64(max(s.to-s.from-1, 1)))
			}
		}
	}
}

// tile gives the first buckets one row more than the others, where they cannot be equal.
func (c *calculator) tile(counts, out *vec.Vector) error {
	for _, s := range c.segments {
		for i := int(s.from); i < int(s.to); i++ {
			buckets := counts.Ints[i]
			if counts.IsNull(i) {
				out.AppendNull()
				continue
			} else if buckets <= 0 {
				return usererr.Dataf("ntile needs at least one bucket, not %d", buckets)
			}
			place, total := int64(i)-int64(s.from), int64(s.to-s.from)
			if size, larger := total/buckets, total%buckets; place < larger*(size+1) {
				out.AppendInt(place/(size+1) + 1)
			} else {
				out.AppendInt((place-larger)/size + 1)
			}
		}
	}
	return nil
}
