package group

import (
	"github.com/pulsq/pulsq/exec/state"
	"github.com/pulsq/pulsq/internal/vec"
)

// status says how a group of an updating result stands to what was emitted.
type status uint8

const (
	absent status = iota
	shown
	changed
)

// pending is what an updating Aggregate knows of the changes that it has not yet emitted.
type pending struct {
	statuses []status
	// dirty lists the changed groups, and before gives each one's row of old values, or none.
	dirty, before []int32
	changes       differ
	wereShown     []int32
	emptied       []int32
	// latest has, by id, the last row of values of each group that applyEach is changing, and olds those of a run.
	latest, olds []int32
}

// touch notes that groups are about to change.
func (a *Aggregate) touch(ids []int32) error {
	a.statuses, a.wereShown = state.Grown(a.statuses, a.groups.IDs()), a.wereShown[:0]
	values := a.changes.values
	for _, id := range ids {
		was := a.statuses[id]
		if was == changed {
			continue
		}
		before := int32(none)
		if was == shown {
			before, a.wereShown = int32(values.Len), state.Append(a.wereShown, id)
			values.Len++
		}
		a.statuses[id], a.dirty, a.before = changed, state.Append(a.dirty, id), state.Append(a.before, before)
	}
	return a.totals.results(values.Cols, a.wereShown)
}

// applyEach emits the change that each row makes, working on runs of rows in which no group comes twice.
func (a *Aggregate) applyEach(rows *vec.Batch) error {
	if err := a.touch(a.ids); err != nil {
		return err
	}
	a.latest = state.Grown(a.latest, a.groups.IDs())
	for i, id := range a.dirty {
		a.latest[id] = a.before[i]
	}
	values := a.changes.values
	for first := 0; first < rows.Len; first += len(a.olds) {
		start := int32(values.Len)
		a.olds = a.olds[:0]
		for _, id := range a.ids[first:] {
			if a.latest[id] >= start {
				break
			}
			a.olds, a.latest[id] = append(a.olds, a.latest[id]), int32(values.Len)
			values.Len++
		}
		run := a.ids[first:][:len(a.olds)]
		if err := a.totals.apply(run, rows, first); err != nil {
			return err
		}
		if err := a.totals.results(values.Cols, run); err != nil {
			return err
		}
		for i, id := range run {
			a.latest[id] = a.noteChange(id, a.olds[i], a.latest[id])
		}
		if len(a.changes.items) >= vec.BatchRows || first+len(run) == rows.Len {
			if err := a.appendNoted(values.Len); err != nil {
				return err
			}
		}
	}
	a.dirty = a.dirty[:0]
	return a.emitChanges()
}

// noteChange notes that a group's values have gone from one row to another. It returns that, or none if the group has gone.
func (a *Aggregate) noteChange(id, before, after int32) int32 {
	if a.statuses[id] = shown; a.isGone(id) {
		after, a.statuses[id], a.emptied = none, absent, append(a.emptied, id)
	}
	a.changes.note(id, before, after)
	return after
}

// appendNoted adds the changes that have been noted to the output, and drops the values from row keep on.
func (a *Aggregate) appendNoted(keep int) error {
	a.groups.AppendKeys(a.out.Cols, a.changes.items)
	a.changes.finishRows(a.out.Batch, keep)
	return a.out.sendIfFull()
}

// appendChanges adds the pending changes to the output. Every id stays valid.
func (a *Aggregate) appendChanges() error {
	values := a.changes.values
	old := values.Len
	for from := 0; from < len(a.dirty); from += vec.BatchRows / 2 {
		ids := a.dirty[from:min(from+vec.BatchRows/2, len(a.dirty))]
		if err := a.totals.results(values.Cols, ids); err != nil {
			return err
		}
		for i, id := range ids {
			a.noteChange(id, a.before[from+i], int32(old+i))
		}
		if err := a.appendNoted(old); err != nil {
			return err
		}
	}
	values.Reset()
	a.dirty, a.before = a.dirty[:0], a.before[:0]
	return nil
}

// emitChanges emits the pending changes, and forgets the groups that have no rows left.
func (a *Aggregate) emitChanges() error {
	if err := a.appendChanges(); err != nil {
		return err
	}
	for _, id := range a.emptied {
		if a.groups.Has(id) && a.isGone(id) {
			a.groups.Delete(id)
		}
	}
	a.emptied = a.emptied[:0]
	return a.out.send()
}

// groupPayload is an Aggregate's state for each key. It is stored only when no change is pending.
type groupPayload struct{ *Aggregate }

// Encode implements state.Payload.
func (p groupPayload) Encode(dst []byte, id int32) []byte { return p.totals.encode(dst, id) }

// Decode implements state.Payload.
func (p groupPayload) Decode(id int32, src []byte) error {
	p.statuses, p.started = state.Grown(p.statuses, int(id)+1), true
	p.statuses[id] = shown
	_, err := p.totals.decode(id, src)
	return err
}

// Free implements state.Payload.
func (p groupPayload) Free(id int32) {
	p.one[0] = id
	p.totals.reset(p.one[:])
	if int(id) < len(p.statuses) {
		p.statuses[id] = absent
	}
}

// Clear implements state.Payload.
func (p groupPayload) Clear() {
	p.totals = p.totals.fresh()
	p.pending = pending{changes: newDiffer(p.totals.calls)}
}

// Memory implements state.Payload.
func (p groupPayload) Memory() int64 {
	return p.totals.memory() + int64(cap(p.statuses)+8*cap(p.dirty)+4*cap(p.latest)) + p.changes.values.Memory()
}
