package order

import (
	"errors"
	"slices"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/operator/rowstore"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/vec"
)

// sortedTop is the number of rows past which a full sort is the cheaper way to find the first of them.
const sortedTop = 100_000

// snapshotTop is a TopN of an input that is not live. To spill, it moves the rows that are in the lead to a sorter and
// starts afresh. The sorted rows then go through once more, a partition at a time.
type snapshotTop struct {
	operator.Base
	top  top
	core *topCore
	// list is nil if rows go straight to top.
	list    *shortlist
	leaders sorter
}

func newSnapshotTop(core *topCore, t top, emit operator.Emit) operator.Operator {
	node := core.node
	keys := slices.Concat(ascending(node.Partition), node.Order, core.ties)
	if core.last > sortedTop && len(node.Partition)+len(node.Added) == 0 && node.Ranking == plan.RowNumber {
		return newSorting(core.env, node.In[0], keys, slice(node, core.last, emit))
	}
	s := &snapshotTop{top: t, core: core, leaders: newSorter(core.env, plan.Types(node.In[0]), keys)}
	if !core.isShort() && len(node.Partition) > 0 && len(node.Order) > 0 && core.last > 0 && core.last <= maxShortlisted {
		s.list = &shortlist{size: int(core.last), rows: vec.NewBatch(s.leaders.columns)}
	}
	return s
}

// slice passes on the rows numbered from after the node's offset to last.
func slice(node *plan.TopN, last int64, emit operator.Emit) operator.Emit {
	var seen int64
	part := vec.NewBatch(plan.Types(node))
	return func(rows *vec.Batch) error {
		from, to := max(node.Offset-seen, 0), min(last-seen, int64(rows.Len))
		if seen += int64(rows.Len); from >= to {
			return nil
		}
		part.Slice(rows, int(from), int(to))
		return emit(part)
	}
}

func (s *snapshotTop) Push(input int, rows *vec.Batch) error {
	if s.list == nil {
		return s.top.Push(input, rows)
	}
	t := s.core
	ids, err := t.partitions.Add(rows, t.node.Partition)
	if err != nil {
		return err
	}
	t.prefixes = vec.SortPrefixes(t.prefixes, t.node.Order, rows.Cols, rows.Len)
	if s.list.add(rows, ids, t.prefixes, t.partitions.IDs()); s.list.isLong() {
		s.list.drain(s.top.takeAll)
	}
	return nil
}

// emptyList stores the rows that are held back, and forgets their ids, which are about to end.
func (s *snapshotTop) emptyList() {
	if s.list != nil {
		s.list.drain(s.top.takeAll)
		s.list = &shortlist{size: s.list.size, rows: vec.NewBatch(s.leaders.columns)}
	}
}

func (s *snapshotTop) Advance(int, int64) (int64, error) { return operator.NoWatermark, nil }

func (s *snapshotTop) End(input int) error {
	if s.emptyList(); s.leaders.isEmpty() {
		return s.top.End(input)
	}
	if err := s.Spill(); err != nil {
		return err
	}
	if err := s.leaders.drain(s.takeSorted); err != nil {
		return err
	}
	return s.top.End(input)
}

// takeSorted emits and forgets every partition but that of the last row.
func (s *snapshotTop) takeSorted(rows *vec.Batch) error {
	partitions := s.core.partitions
	ids, err := partitions.Add(rows, s.core.node.Partition)
	if err != nil {
		return err
	}
	s.top.takeAll(rows, ids)
	open := ids[len(ids)-1]
	whole := slices.DeleteFunc(partitions.TakeMarked(), func(id int32) bool { return id == open })
	err = s.top.visit(whole)
	for _, id := range whole {
		partitions.Delete(id)
	}
	partitions.Mark(open)
	return err
}

func (s *snapshotTop) Memory() int64 {
	total := s.top.Memory() + s.leaders.Memory()
	if s.list != nil {
		total += s.list.memory()
	}
	return total
}

func (s *snapshotTop) Spill() error {
	s.emptyList()
	columns := s.leaders.columns
	out := rowstore.NewOutput(columns, len(columns), func(rows *vec.Batch) error {
		s.leaders.add(rows, 0)
		return nil
	})
	for id := range int32(s.core.partitions.IDs()) {
		s.top.addRows(id, out)
	}
	return errors.Join(out.Flush(), s.top.Close(), s.leaders.Spill())
}

func (s *snapshotTop) Save(w *operator.Writer) error {
	if err := s.Spill(); err != nil {
		return err
	}
	return s.leaders.Save(w)
}

func (s *snapshotTop) Restore(r *operator.Reader) error { return s.leaders.Restore(r) }
func (s *snapshotTop) Close() error                     { return s.leaders.Close() }
