package order

import (
	"errors"
	"slices"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/vec"
)

const (
	// longList is about the length from which a search of a list waits for memory at many of its steps.
	longList = 1 << 12
	// minBacklogged is the smallest batch that starts a backlog, which may then grow as long as the list.
	minBacklogged = vec.BatchRows / 8
)

// backloggedTop is a topN that keeps every row, as a ranking of an aggregate does. While its lists are long it sorts
// changes before it applies them, so that each search follows the path of the one before.
type backloggedTop struct {
	*topN
	// backlog has the input's columns, and then whether the row is retracted.
	backlog  sorter
	retracts *vec.Vector
	view     vec.Batch
}

func newBackloggedTop(t *topN) *backloggedTop {
	keys := slices.Concat(ascending(t.node.Partition), t.node.Order, t.ties)
	columns := append(plan.Types(t.node.In[0]), types.Boolean)
	return &backloggedTop{topN: t, backlog: newSorter(t.env, columns, keys), retracts: vec.New(types.Boolean)}
}

func (b *backloggedTop) Push(input int, rows *vec.Batch) error {
	if b.backlog.isEmpty() && (b.sampledLength < longList || rows.Len < minBacklogged) {
		return b.topN.Push(input, rows)
	}
	b.retracts.Resize(rows.Len)
	for i := range rows.Len {
		b.retracts.Bools[i] = rows.Op(i).Retracts()
	}
	b.view.Cols, b.view.Len = append(append(b.view.Cols[:0], rows.Cols...), b.retracts), rows.Len
	if b.backlog.add(&b.view, 0); b.backlog.pile.count < b.sampledLength {
		return nil
	}
	return b.catchUp()
}

// catchUp applies the backlog. The sort is stable, so a retraction still follows its row.
func (b *backloggedTop) catchUp() error {
	if b.backlog.isEmpty() {
		return nil
	}
	var changes vec.Batch
	return b.backlog.drain(func(rows *vec.Batch) error {
		changes.Cols, changes.Len, changes.Ops = rows.Cols[:b.width], rows.Len, changes.Ops[:0]
		for i, retracts := range rows.Cols[b.width].Bools {
			if retracts {
				changes.SetOp(i, vec.Delete)
			}
		}
		return b.topN.Push(0, &changes)
	})
}

func (b *backloggedTop) Flush(now int64) error {
	if err := b.catchUp(); err != nil {
		return err
	}
	return b.topN.Flush(now)
}

func (b *backloggedTop) End(input int) error {
	if err := b.catchUp(); err != nil {
		return err
	}
	return b.topN.End(input)
}

func (b *backloggedTop) Spill() error {
	if err := b.catchUp(); err != nil {
		return err
	}
	return b.topN.Spill()
}

func (b *backloggedTop) Save(w *operator.Writer) error {
	if err := b.catchUp(); err != nil {
		return err
	}
	return b.topN.Save(w)
}

func (b *backloggedTop) Memory() int64 { return b.topN.Memory() + b.backlog.Memory() }
func (b *backloggedTop) Close() error  { return errors.Join(b.topN.Close(), b.backlog.Close()) }
