package view

import (
	"bytes"

	"github.com/pulsq/pulsq/exec/operator"
	"github.com/pulsq/pulsq/exec/operator/rowstore"
	"github.com/pulsq/pulsq/exec/plan"
	"github.com/pulsq/pulsq/internal/vec"
)

// The lists of a key.
const (
	// written has the key's rows, by place and then by arrival, each with its serial in Count. Unless the input retracts rows,
	// only the newest is kept.
	written = iota
	// replaced has the row that was emitted, if that is no longer in written and has yet to be retracted.
	replaced
	latestLists
)

// The Flags of a row.
const (
	emitted = 1 << iota
	deleted
)

// latest keeps the newest row of each key.
type latest struct {
	operator.Base
	rowstore.Parts
	node     *plan.Latest
	versions *Versions
	stored   *rowstore.Keyed
	rows     *rowstore.Store
	eager    bool
	out      *rowstore.Output
	width    int
	encoded  []byte
	// deletions is set if rows have places and are never retracted. Reached is the greatest time of a place so far.
	deletions *deletions
	reached   int64
}

// NewLatest returns the operator for a Latest.
func NewLatest(env *operator.Env, node *plan.Latest, emit operator.Emit) (operator.Operator, error) {
	columns := plan.Types(node)
	l := &latest{
		node: node, versions: NewVersions(env, node.In[0], node.Versions), eager: node.Updating && env.Settings.AllChanges(),
		stored: rowstore.NewKeyed(env, operator.TypesAt(columns, node.Versions.Key), latestLists, node.Live),
		out:    rowstore.NewOutput(columns, len(columns), emit), width: len(columns), reached: operator.NoWatermark,
	}
	l.rows, l.Parts = &l.stored.Rows, rowstore.Parts{l.stored, l.versions}
	if node.Versions.Placed && !l.versions.updating {
		l.deletions = newDeletions(env, operator.TypesAt(columns, node.Versions.Key))
		l.Parts = append(l.Parts, l.deletions)
	}
	return l, nil
}

func (l *latest) Push(_ int, rows *vec.Batch) error {
	keys, writes, err := l.versions.Resolve(rows, l.stored)
	if err != nil {
		return err
	}
	for i, write := range writes {
		l.stored.Warm(keys, i, written)
		if write.Kind == Ignore {
			continue
		}
		if err := l.apply(keys[i], write, rows, i); err != nil {
			return err
		}
		if l.eager {
			l.settle(keys[i])
		} else {
			l.stored.Mark(keys[i])
		}
	}
	for i, key := range keys {
		if writes[i].Kind != Put || rows.Op(i).Retracts() {
			l.stored.DropIfEmpty(key)
		}
	}
	if err := l.forgetDeleted(); err != nil {
		return err
	}
	return l.out.Flush()
}

func (l *latest) apply(key int32, write Write, rows *vec.Batch, i int) error {
	if write.Kind == Delete && !l.versions.keepsTombstones() {
		return l.undo(key, write, i)
	}
	var at place
	tie := at.tie[:0]
	if l.node.Versions.Placed {
		at, tie = placeOf(rows, i), at.tie[:]
		l.reached = max(l.reached, at.time)
	}
	list := l.stored.List(key, written)
	newest := l.rows.Last(list)
	l.encoded = vec.EncodeRow(l.encoded[:0], rows.Cols[:l.width], i)
	switch {
	case rows.Op(i).Retracts():
		if id := l.rows.Find(list, at.time, tie, l.encoded); id != 0 {
			l.remove(key, id)
		}
		return nil
	case newest == 0:
	case l.rows.Compare(newest, at.time, tie) > 0:
		if !l.versions.updating {
			return nil
		}
	case !l.versions.updating:
		l.remove(key, newest)
	case l.rows.Row(newest).Flags&emitted != 0:
		l.rows.Row(newest).Flags &^= emitted
		l.rows.Insert(l.stored.List(key, replaced), 0, nil, l.rows.Bytes(newest))
	}
	id := l.rows.Insert(list, at.time, tie, l.encoded)
	if l.rows.Row(id).Count = write.Serial; write.Kind == Delete {
		return l.delete(key, id, i)
	}
	return nil
}

// undo applies the tombstone in row i to the row that it names. Only by place can that be other than the newest, and still matter.
func (l *latest) undo(key int32, write Write, i int) error {
	id := l.rows.Last(l.stored.List(key, written))
	for id != 0 && l.node.Versions.Placed && !write.Deletes(l.rows.Row(id).Count) {
		id = l.rows.Previous(id)
	}
	if id == 0 || !write.Deletes(l.rows.Row(id).Count) {
		return nil
	}
	return l.delete(key, id, i)
}

// delete keeps a deleted row for as long as it may have older ones to hide.
func (l *latest) delete(key int32, id rowstore.ID, i int) error {
	l.rows.Row(id).Flags |= deleted
	if l.deletions != nil {
		return l.deletions.add(l.rows.Row(id).Order, l.versions.keyColumns(), i)
	}
	if !l.versions.updating {
		l.remove(key, id)
	}
	return nil
}

// forgetDeleted drops the deleted rows that have had their time.
func (l *latest) forgetDeleted() error {
	if l.deletions == nil || !l.node.Live || l.reached == operator.NoWatermark {
		return nil
	}
	upTo := operator.Later(l.reached, -deletionLife)
	due, err := l.deletions.takeUpTo(upTo)
	if err != nil || due.Len == 0 {
		return err
	}
	keys, err := l.stored.Look(due, l.versions.all)
	if err != nil {
		return err
	}
	for _, key := range keys {
		if key < 0 {
			continue
		}
		if id := l.rows.Last(l.stored.List(key, written)); id != 0 && l.rows.Row(id).Flags&deleted != 0 && l.rows.Row(id).Order <= upTo {
			l.remove(key, id)
			l.stored.DropIfEmpty(key)
		}
	}
	return nil
}

func (l *latest) remove(key int32, id rowstore.ID) {
	if l.rows.Row(id).Flags&emitted != 0 {
		l.rows.Move(id, l.stored.List(key, replaced))
	} else {
		l.rows.Remove(id)
	}
}

// settle emits the difference between a key's row and the one that was emitted for it.
func (l *latest) settle(key int32) {
	before, after := l.rows.First(l.stored.List(key, replaced)), l.rows.Last(l.stored.List(key, written))
	if after != 0 {
		switch row := l.rows.Row(after); row.Flags {
		case emitted:
			return
		case 0:
			row.Flags = emitted
		case emitted | deleted:
			row.Flags = deleted
			l.out.Add(vec.Delete, l.rows.Bytes(after))
			return
		default:
			after = 0
		}
	}
	switch {
	case before == 0 && after == 0:
	case before == 0:
		l.out.Add(vec.Insert, l.rows.Bytes(after))
	case after == 0:
		l.out.Add(vec.Delete, l.rows.Bytes(before))
	case !bytes.Equal(l.rows.Bytes(before), l.rows.Bytes(after)):
		l.out.Add(vec.UpdateBefore, l.rows.Bytes(before))
		l.out.Add(vec.UpdateAfter, l.rows.Bytes(after))
	}
	if before != 0 {
		l.rows.Remove(before)
	}
}

func (l *latest) visit(keys []int32) error {
	for i, key := range keys {
		l.stored.Warm(keys, i, written)
		if l.settle(key); !l.node.Live && l.stored.Spilled() {
			l.stored.Delete(key) // so that it does not go back to disk
		} else {
			l.stored.DropIfEmpty(key)
		}
	}
	return l.out.Flush()
}

func (l *latest) Flush(now int64) error {
	if !l.node.Live {
		return nil
	}
	if err := l.End(0); err != nil {
		return err
	}
	if err := l.versions.Expire(now); err != nil {
		return err
	}
	return l.stored.Expire(now)
}

func (l *latest) End(int) error { return l.stored.Settle(l.visit) }
func (l *latest) Due() int64    { return min(l.stored.NextExpiry(), l.versions.NextExpiry()) }
