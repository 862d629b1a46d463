package order

import (
	"slices"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/exec/syntax/ast"
	"github.com/pulsq/pulsq/internal/vec"
)

// NewOver returns the operator for an Over.
func NewOver(env *operator.Env, node *plan.Over, emit operator.Emit) (operator.Operator, error) {
	if node.Live {
		return newLiveOver(env, node, emit), nil
	}
	columns := plan.Types(node.In[0])
	o := &sortedOver{
		calculator: newCalculator(env, node, nil), reach: newReach(node), partition: ascending(node.Partition), emit: emit,
		pending: vec.NewBatch(columns), spare: vec.NewBatch(columns), out: vec.NewBatch(plan.Types(node)),
		last: vec.NewBatch(plan.Types(node)[len(columns):]),
	}
	s := newSorting(env, node.In[0], slices.Concat(o.partition, node.Order, overTies(node)), o.take)
	s.finish = func() error { return o.process(true) }
	return s, nil
}

// overTies returns the tie-breakers of a node, which needs none if it treats peers alike.
func overTies(node *plan.Over) []vec.SortKey {
	for _, call := range node.Calls {
		switch call.Func.Name {
		case "rank", "dense_rank", "percent_rank", "cume_dist":
			continue
		case "count", "count_if", "sum", "avg", "min", "max", "bool_and", "bool_or":
			if call.Unit != ast.Rows || call.Start.Kind == ast.UnboundedPreceding && call.End.Kind == ast.UnboundedFollowing {
				continue
			}
		}
		return TieBreakers(node.In[0], node.Order, node.Partition)
	}
	return nil
}

// sortedOver computes window functions over rows that come sorted. It holds a whole partition only if they need it.
type sortedOver struct {
	*calculator
	reach     reach
	partition []vec.SortKey
	emit      operator.Emit
	// pending has rows from one partition on. The first done have been emitted, and last has the results of the last of those.
	pending, spare *vec.Batch
	done           int32
	last           *vec.Batch
	// kept is how many rows were left pending last time. Waiting for twice as many keeps the work linear.
	kept int

	starts   []bool
	runs     []segment
	prefixes []int64
	out      *vec.Batch
}

func (o *sortedOver) take(rows *vec.Batch) error {
	o.pending.AppendRange(rows, 0, rows.Len)
	waits := o.pending.Len < 2*o.kept
	if o.reach.ahead == unlimited || o.reach.rows == unlimited {
		// The whole partition is held in any case, so it is computed once.
		waits = vec.CompareBy(o.partition, o.pending.Cols, 0, o.pending.Cols, o.pending.Len-1) == 0
	}
	if waits {
		return nil
	}
	return o.process(false)
}

// process emits the pending rows that later ones cannot change.
func (o *sortedOver) process(ended bool) error {
	size := int32(o.pending.Len)
	o.starts, o.runs = state.Sized(o.starts, int(size)), o.runs[:0]
	clear(o.starts)
	for _, c := range o.node.Partition {
		markChanges(o.starts, o.pending.Cols[c])
	}
	open := segment{first: o.done}
	for i, starts := range o.starts {
		if starts {
			open.to = int32(i)
			o.runs, open = append(o.runs, open), segment{from: int32(i), first: int32(i)}
		}
	}
	if open.to = size; !ended {
		open.to = o.settledUpTo(open.first)
		open.ahead = size - open.to
	}
	if open.to > open.first {
		o.runs = append(o.runs, open)
	}
	if o.kept = int(size); len(o.runs) == 0 {
		return nil
	}
	if err := o.compute(o.pending, o.runs, o.last.Cols); err != nil {
		return err
	}
	if err := o.emitResults(); err != nil {
		return err
	}
	o.keep(open)
	return nil
}

// settledUpTo returns the first row, from first on, whose results may depend on rows that have yet to come.
func (o *sortedOver) settledUpTo(first int32) int32 {
	size := int32(o.pending.Len)
	to := size - int32(min(o.reach.ahead, int64(size-first)))
	if o.reach.groups >= 0 {
		for to = min(to, size-1); to > first && o.arePeers(to-1, to); {
			to--
		}
	}
	return to
}

func (o *sortedOver) arePeers(i, j int32) bool {
	return vec.CompareBy(o.node.Order, o.pending.Cols, int(i), o.pending.Cols, int(j)) == 0
}

func (o *sortedOver) emitResults() error {
	width, done, to := len(o.pending.Cols), int(o.done), int(o.runs[len(o.runs)-1].to)
	for from := done; from < to; from += o.out.Len {
		o.out.Reset()
		o.out.Len = o.fitting(from-done, min(to, from+2*vec.BatchRows)-done)
		for c, col := range o.pending.Cols {
			o.out.Cols[c].RefRange(col, from, from+o.out.Len)
		}
		o.appendResults(o.out.Cols[width:], from-done, from-done+o.out.Len)
		if err := o.emit(o.out); err != nil {
			return err
		}
	}
	return nil
}

// keep leaves pending the rows of the open partition that have no results, and those that they can see.
func (o *sortedOver) keep(open segment) {
	from := open.to
	if from > open.from {
		last := vec.NewBatch(o.last.Types())
		o.appendResults(last.Cols, int(open.to-o.done)-1, int(open.to-o.done))
		last.Len = 1
		o.last, o.prefixes = last.Clone(), vec.SortPrefixes(o.prefixes, o.node.Order, o.pending.Cols, int(open.to))
		anchor := open.to - 1
		var groups int64
		for from = anchor; from > open.from; from-- {
			if !o.arePeers(from-1, from) {
				groups++
			}
			if !o.reach.sees(int64(anchor-from+1), groups) && o.prefixes[from-1] < o.reach.since(o.prefixes[anchor]) {
				break
			}
		}
	}
	o.spare.Reset()
	o.spare.AppendRange(o.pending, int(from), o.pending.Len)
	// Swapping the two would have both grow to the size of the largest partition.
	o.pending.Reset()
	o.pending.AppendRange(o.spare, 0, o.spare.Len)
	o.done, o.kept = open.to-from, o.spare.Len
}
